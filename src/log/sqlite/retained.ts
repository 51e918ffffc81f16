import type { LogEntry } from '../../model/log.ts';
import { LogTable, openLogDatabase, readPlaces } from './table.ts';

const BATCH_BYTES = 4 * 2 ** 20;

/**
 * The entries received from `from` up to but not including `to`, in milliseconds, as the log stood when reading began.
 * Any process may read while the sidecar runs. No transaction stays open between batches, so it holds nothing up.
 */
export function* readRetained(
  dataDir: string,
  { from = 0, to = Infinity }: { from?: number; to?: number } = {},
): Generator<LogEntry> {
  using database = openLogDatabase(dataDir, true);
  const table = new LogTable(database);
  const end = table.search(({ receivedAt }) => receivedAt >= to);
  let offset = table.search(({ receivedAt }) => receivedAt >= from);
  while (offset < end) {
    const entries = table.read(offset, BATCH_BYTES).filter((entry) => entry.offset < end);
    yield* entries;
    offset = (entries.at(-1)?.offset ?? end) + 1;
  }
}

/** Retention has removed nothing that was received after this time. */
export function retainedSince(dataDir: string): number {
  using database = openLogDatabase(dataDir, true);
  return new LogTable(database).front().receivedAt;
}

/** Each reader's first unfinished offset, as last saved. */
export function readerPlaces(dataDir: string): Map<string, number> {
  using database = openLogDatabase(dataDir, true);
  return readPlaces(database);
}
