import { UserError } from '../../model/errors.ts';
import type { LogEntry, ReaderOffsets } from '../../model/log.ts';
import type { KafkaAccess } from './client.ts';
import { Cluster, LATEST, type Topics } from './cluster.ts';
import { Fetcher } from './fetcher.ts';
import { partitionOf } from './partitioning.ts';
import { entryOf } from './records.ts';

const PATIENCE_MS = 60_000;

/**
 * For each partition in turn, the telemetry received from `from` on, in milliseconds.
 * With `only`, it reads the one partition of that topic in which the trace lies.
 * It joins no group, so any process may read. It fails when Kafka gives nothing for a minute.
 */
export async function* readRetainedPartitions(
  access: KafkaAccess,
  from: number,
  stop?: AbortSignal,
  only?: { traceId: string; topic: keyof Topics },
): AsyncGenerator<AsyncIterable<LogEntry>> {
  await using opened = new AsyncDisposableStack();
  const cluster = opened.use(new Cluster(access));
  const topic = cluster.topics[only?.topic ?? 'telemetry'];
  if ((await cluster.prepare({ creates: false })).includes(topic))
    throw new UserError('not_found', `Kafka has no topic ${topic}.`, 'Check kafka.topic and kafka.brokers.');
  const fetcher = opened.adopt(new Fetcher(cluster), (each) => each.close());
  const silence = new AbortController();
  const signal = AbortSignal.any([silence.signal, ...(stop ? [stop] : [])]);
  let isWaiting = true;
  const giveUp = (): void => {
    if (isWaiting) silence.abort(new UserError('kafka_failed', `Kafka stopped answering while ${topic} was read.`));
  };
  const watchdog = opened.use(setTimeout(giveUp, PATIENCE_MS));
  const ends = await cluster.offsetsUntil(topic, LATEST, signal);
  const starts = await cluster.offsetsUntil(topic, from, signal);

  async function* entriesOf(partition: number, start: number): AsyncGenerator<LogEntry> {
    let uptime = 0;
    watchdog.refresh();
    for await (const record of fetcher.range(topic, partition, start, ends[partition]!, signal)) {
      // A window's replay must not depend on where it began, so every gap counts in full.
      uptime = Math.max(uptime, record.receivedAt);
      const entry = entryOf({ ...record, uptime });
      isWaiting = false;
      if (entry) yield entry;
      isWaiting = true;
      watchdog.refresh();
    }
  }
  for (const [partition, start] of starts.entries()) {
    const isWanted = !only || partition === partitionOf(only.traceId, starts.length);
    if (isWanted && start >= 0) yield entriesOf(partition, start);
  }
}

/** In the partitions of this trace, the first offsets that a reader has yet to finish. */
export async function readerOffsetsFor(
  access: KafkaAccess,
  readerName: string,
  traceId: string,
): Promise<ReaderOffsets> {
  await using cluster = new Cluster(access);
  await cluster.prepare({ creates: false });
  const offsetIn = async (topic: string): Promise<number> =>
    (await cluster.committedOffsets(readerName, topic)).get(partitionOf(traceId, cluster.partitions)) ?? 0;
  return { app: await offsetIn(cluster.topics.telemetry), result: await offsetIn(cluster.topics.results) };
}
