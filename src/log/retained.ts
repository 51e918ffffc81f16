import type { Config } from '../config/load.ts';
import type { LogEntry, ReaderOffsets } from '../model/log.ts';
import { Pacer } from '../model/pacer.ts';
import { readerPlaces, readRetained } from './sqlite/retained.ts';
import { hasLog } from './sqlite/table.ts';

export type LogSource = Pick<Config, 'data_dir' | 'kafka' | 'directory'>;

/** With pauses, in which a running sidecar can acknowledge requests. */
async function* readLocal(dataDir: string, from: number, signal?: AbortSignal): AsyncGenerator<LogEntry> {
  const pacer = new Pacer(5);
  for (const entry of readRetained(dataDir, { from })) {
    yield entry;
    await pacer.pause();
    signal?.throwIfAborted();
  }
}

/** For each partition in turn, the entries received from `from` on. A trace lies in one partition. */
export async function* retainedPartitions(
  source: LogSource,
  from: number,
  signal?: AbortSignal,
): AsyncGenerator<AsyncIterable<LogEntry>> {
  if (source.kafka) yield* (await import('./kafka/retained.ts')).readRetainedPartitions(source, from, signal);
  else yield readLocal(source.data_dir, from, signal);
}

/** The entries from `from` on among which this trace's records and results are, if the log has any. */
export async function* entriesNear(source: LogSource, traceId: string, from: number): AsyncGenerator<LogEntry> {
  if (!source.kafka) return yield* hasLog(source.data_dir) ? readLocal(source.data_dir, from) : [];
  const { readRetainedPartitions } = await import('./kafka/retained.ts');
  for (const topic of ['telemetry', 'results'] as const) {
    for await (const entries of readRetainedPartitions(source, from, undefined, { traceId, topic })) yield* entries;
  }
}

/** How far a reader has come in the entries that `entriesNear` gives. Undefined for one that the log does not know. */
export async function readerOffsetsNear(
  source: LogSource,
  traceId: string,
  readerName: string,
): Promise<ReaderOffsets | undefined> {
  if (source.kafka) return (await import('./kafka/retained.ts')).readerOffsetsFor(source, readerName, traceId);
  const offset = readerPlaces(source.data_dir).get(readerName);
  return offset === undefined ? undefined : { app: offset, result: offset };
}
