import { findErrorBy, Producer } from '@platformatic/kafka';
import { LogUnavailableError } from '../../model/log.ts';
import { causeOf } from './client.ts';
import type { Cluster } from './cluster.ts';
import { LABEL_HEADER, sizeOfWrite, type NewRecord } from './records.ts';

const ALL_REPLICAS = -1;
const MOST_SENDS = 5;
const HEADER = Buffer.from(LABEL_HEADER);

interface Write {
  records: NewRecord[];
  bytes: number;
  done: PromiseWithResolvers<number>;
}

interface Queue {
  topic: string;
  partition: number;
  writes: Write[];
  /** One send at a time, which keeps a partition's order. */
  isSending: boolean;
}

/** Writes that wait together share a request to the broker. A failed write may still have been stored. */
export class Writer {
  readonly #cluster: Cluster;
  readonly #producer: Producer;
  /** The one that has waited longest comes first. */
  readonly #queues = new Map<string, Queue>();
  #sends = 0;
  #isScheduled = false;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    // Whoever writes tries again, and a sender is better told at once than kept waiting.
    this.#producer = new Producer({ ...cluster.options, retries: 0 });
  }

  /** Stores all of `records` or none, one after another, and gives the first one's offset. They must fit `maxBytes`. */
  write(topic: string, partition: number, records: NewRecord[]): Promise<number> {
    const key = `${topic}:${partition}`;
    const queue = this.#queues.get(key) ?? { topic, partition, writes: [], isSending: false };
    const bytes = sizeOfWrite(records);
    const done = Promise.withResolvers<number>();
    queue.writes.push({ records, bytes, done });
    this.#queues.set(key, queue);
    if (!this.#isScheduled) setImmediate(() => this.#sendWaiting());
    this.#isScheduled = true;
    return done.promise;
  }

  close(): Promise<void> {
    return this.#producer.close();
  }

  #sendWaiting(): void {
    this.#isScheduled = false;
    while (this.#sends < MOST_SENDS) {
      const taken = this.#takeOneRequest();
      if (taken.length === 0) return;
      void this.#send(taken);
    }
  }

  #takeOneRequest(): [Queue, Write[]][] {
    const taken: [Queue, Write[]][] = [];
    let bytes = 0;
    for (const queue of this.#queues.values()) {
      if (queue.isSending) continue;
      let count = 0;
      for (const write of queue.writes) {
        if (bytes > 0 && bytes + write.bytes > this.#cluster.maxBytes) break;
        bytes += write.bytes;
        count++;
      }
      queue.isSending = count > 0;
      if (count > 0) taken.push([queue, queue.writes.splice(0, count)]);
    }
    return taken;
  }

  async #send(taken: [Queue, Write[]][]): Promise<void> {
    this.#sends++;
    const messages = taken.flatMap(([{ topic, partition }, writes]) =>
      writes
        .flatMap(({ records }) => records)
        .map(({ label, value }) => ({
          topic,
          partition,
          value,
          headers: new Map([[HEADER, Buffer.from(JSON.stringify(label))]]),
        })),
    );
    try {
      const { compression } = this.#cluster.settings;
      const { offsets } = await this.#producer.send({ messages, acks: ALL_REPLICAS, compression });
      for (const [{ topic, partition }, writes] of taken) {
        let offset = Number(offsets!.find((first) => first.topic === topic && first.partition === partition)!.offset);
        for (const { done, records } of writes) {
          done.resolve(offset);
          offset += records.length;
        }
      }
    } catch (error) {
      const fix = findErrorBy(error as Error, 'apiId', 'MESSAGE_TOO_LARGE') ? ' Lower kafka.max_record_size.' : '';
      const failure = new LogUnavailableError(`Kafka cannot be written to: ${causeOf(error)}.${fix}`);
      for (const [, writes] of taken) for (const { done } of writes) done.reject(failure);
    }
    for (const [queue] of taken) {
      const key = `${queue.topic}:${queue.partition}`;
      queue.isSending = false;
      this.#queues.delete(key);
      if (queue.writes.length > 0) this.#queues.set(key, queue);
    }
    this.#sends--;
    this.#sendWaiting();
  }
}
