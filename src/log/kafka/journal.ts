import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { unlessAborted } from '../../model/abort.ts';
import type { Payload } from '../../model/log.ts';
import { RETRY_MS, warnOfKafka } from './client.ts';
import { EARLIEST, LATEST } from './cluster.ts';
import type { Fetcher } from './fetcher.ts';
import type { KafkaLog } from './kafka-log.ts';
import { counts, recordOf, sizeOfWrite } from './records.ts';

export interface JournalPlace {
  log: KafkaLog;
  fetcher: Fetcher;
  topic: string;
  partition: number;
}

interface Written<Note> {
  id: string;
  note: Note;
}

/**
 * A partition in which two writers cannot contradict each other, even if one has lost it without knowing.
 *
 * A write is a note and the results that it describes, in one Kafka batch. Each record names the offset that its
 * writer expects, and counts only if it lands there. So a write counts only if its writer had read all before it, and
 * any reader can tell which records count from the record alone. Methods reject only when `signal` aborts.
 */
export class Journal<Note> {
  readonly #place: JournalPlace;
  readonly #signal: AbortSignal;
  readonly #onNote: (note: Note) => void;
  #next = 0;

  /** `onNote` is given each note that counts, in order, whoever wrote it. */
  constructor(place: JournalPlace, signal: AbortSignal, onNote: (note: Note) => void) {
    this.#place = place;
    this.#signal = signal;
    this.#onNote = onNote;
  }

  /** The newest note that counts, however old. */
  async last(): Promise<Note | undefined> {
    const earliest = await this.#offset(EARLIEST);
    for (let to = await this.#offset(LATEST), reach = 4; to > earliest; to -= reach, reach *= 4) {
      const found = await Array.fromAsync(this.#read(Math.max(earliest, to - reach), to));
      if (found.length > 0) return found.at(-1)!.note;
    }
    return undefined;
  }

  /** Reads what was written from `time` on. Call it once, before any `append`. */
  async recall(time: number): Promise<void> {
    const end = await this.#offset(LATEST);
    const start = await this.#offset(Math.max(0, time));
    this.#next = start < 0 ? end : start;
    await this.#catchUp();
  }

  /** `overtaken` means that another writer came first, and that its notes have now been read. */
  async append(note: Note, payloads: Payload[]): Promise<'written' | 'overtaken' | 'too_large'> {
    const { log, topic, partition } = this.#place;
    const id = randomUUID();
    const records = [{ label: {}, value: Buffer.from(JSON.stringify({ id, note })) }, ...payloads.map(recordOf)];
    if (sizeOfWrite(records) > log.cluster.maxBytes) return 'too_large';
    for (;;) {
      this.#signal.throwIfAborted();
      const expected = this.#next;
      const placed = records.map(({ label, value }, index) => ({
        label: { ...label, expected: expected + index },
        value,
      }));
      const writing = log.writer.write(topic, partition, placed).catch((error) => warnOfKafka('store results', error));
      const offset = await unlessAborted(writing, this.#signal);
      if (offset === expected) {
        this.#next += records.length;
        this.#onNote(note);
        return 'written';
      }
      // At random, since two writers in step would void each other's writes for ever.
      await sleep(Math.random() * RETRY_MS, undefined, { signal: this.#signal });
      // A write that seemed to fail may count all the same.
      const ids = await this.#catchUp();
      if (ids.size > 0) return ids.has(id) ? 'written' : 'overtaken';
    }
  }

  async #catchUp(): Promise<Set<string>> {
    const end = await this.#offset(LATEST);
    const ids = new Set<string>();
    for await (const { id, note } of this.#read(this.#next, end)) {
      ids.add(id);
      this.#onNote(note);
    }
    this.#next = end;
    return ids;
  }

  async *#read(from: number, to: number): AsyncGenerator<Written<Note>> {
    const { fetcher, topic, partition } = this.#place;
    for await (const record of fetcher.range(topic, partition, from, to, this.#signal)) {
      if (counts(record) && !record.label!.payload) yield JSON.parse(record.value.toString());
    }
  }

  #offset(time: number): Promise<number> {
    const { log, topic, partition } = this.#place;
    return log.cluster.offset(topic, partition, time, this.#signal);
  }
}
