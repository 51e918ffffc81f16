import type { Config } from '../config/load.ts';
import type { LogEntry } from '../model/log.ts';
import { Pacer } from '../model/pacer.ts';
import { readRetained } from './sqlite/retained.ts';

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
