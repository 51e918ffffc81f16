import { existsSync, globSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Mapping } from '../assemble/dialects/mapped.ts';
import { SET_ASIDE_FOLDER } from '../export/set-aside.ts';
import type { LogEntry, Signal } from '../model/log.ts';
import { checkRequest } from '../otlp/check.ts';
import { splitRequest } from '../otlp/split.ts';
import { eraseCleanly } from '../data-folder/database.ts';
import { retainedPartitions, type LogSource } from '../log/retained.ts';
import { Packer } from '../log/sqlite/packing.ts';
import { hasLog, openLogDatabase } from '../log/sqlite/table.ts';
import { recordsWithFeedbackOn } from '../pipeline/feedback-events.ts';
import type { Subject } from '../store/results/deletions.ts';
import { recordsOfSubject } from './subject-records.ts';

/** With more trace ids than this, walking a request is quicker than searching its bytes for each. */
const FEW_TRACES = 8;

/** What to remove: every record of these traces, and of the traces in which a record names one of these subjects. */
export interface Erasure {
  traceIds: ReadonlySet<string>;
  /** The response ids of the deleted turns. Feedback can name a turn by one of these, from outside its trace. */
  responseIds?: ReadonlySet<string>;
  /** With when each was deleted. A conversation or a user may go on, and what is received later stays. */
  subjects: readonly (Subject & { time: number })[];
  /** Those of `assembly.mappings`, which may say where a conversation's id is. */
  mappings: Mapping[];
}

export type Subjects = Omit<Erasure, 'traceIds'>;

/** Every entry that may hold a trace's records. */
async function* scanLog(source: LogSource, signal?: AbortSignal): AsyncGenerator<LogEntry> {
  if (!source.kafka && !hasLog(source.data_dir)) return;
  for await (const entries of retainedPartitions(source, 0, signal)) {
    for await (const entry of entries) if (entry.payload.signal !== 'metrics') yield entry;
  }
}

function recordsNaming(
  signal: Signal,
  bytes: Buffer,
  { subjects, mappings }: Subjects,
  receivedAt: number,
): ReturnType<typeof recordsOfSubject> {
  return subjects.flatMap((subject) =>
    receivedAt <= subject.time ? recordsOfSubject(signal, bytes, subject, mappings) : [],
  );
}

function* setAsideFiles(dataDir: string): Generator<{ signal: Signal; file: string; bytes: Buffer }> {
  for (const signal of ['traces', 'logs'] as const) {
    for (const name of globSync(`${SET_ASIDE_FOLDER}/*/*.${signal}.pb`, { cwd: dataDir })) {
      const file = join(dataDir, name);
      if (existsSync(file)) yield { signal, file, bytes: readFileSync(file) };
    }
  }
}

/** Includes traces that were never sampled, and so never became turns. */
export async function tracesNaming(source: LogSource, wanted: Subjects, abort?: AbortSignal): Promise<Set<string>> {
  const traceIds = new Set<string>();
  if (wanted.subjects.length === 0) return traceIds;
  const search = (signal: Signal, bytes: Buffer, receivedAt: number): void => {
    for (const { traceId } of recordsNaming(signal, bytes, wanted, receivedAt)) if (traceId) traceIds.add(traceId);
  };
  for await (const { payload, receivedAt } of scanLog(source, abort))
    search(payload.signal, payload.plain(), receivedAt);
  for (const { signal, bytes } of setAsideFiles(source.data_dir)) {
    search(signal, bytes, 0);
    await setImmediate();
  }
  return traceIds;
}

/** The request without those records, or undefined where it has none. */
export function without(
  signal: Signal,
  bytes: Buffer,
  erasure: Erasure,
  receivedAt: number = 0,
): { rest: Buffer; removed: number } | undefined {
  const { traceIds } = erasure;
  const named = recordsNaming(signal, bytes, erasure, receivedAt);
  const mayHoldTrace = traceIds.size > FEW_TRACES || traceIds.values().some((id) => bytes.includes(id, 0, 'hex'));
  const feedback = erasure.responseIds?.size ? recordsWithFeedbackOn(signal, bytes, erasure.responseIds) : [];
  if (named.length + feedback.length === 0 && !mayHoldTrace) return undefined;
  // A log record may have no trace id, and is then known by its position.
  const positions = new Set([...named.map(({ index }) => index), ...feedback]);
  const namedTraces = new Set(named.flatMap(({ traceId }) => traceId || []));
  let removed = 0;
  const parts = splitRequest(signal, bytes, (traceId, index) =>
    (traceIds.has(traceId) || namedTraces.has(traceId) || positions.has(index)) && ++removed ? undefined : 'rest',
  );
  return removed === 0 ? undefined : { rest: parts.get('rest') ?? Buffer.alloc(0), removed };
}

/** Rewrites entries in place, so that readers' offsets stay valid. */
export async function eraseFromLog(dataDir: string, erasure: Erasure, abort?: AbortSignal): Promise<number> {
  if (!hasLog(dataDir)) return 0;
  using database = openLogDatabase(dataDir);
  const update = database.prepare(
    "UPDATE entries SET bytes = coalesce(?, x''), items = ?, gzipped = 0, unpacked_size = ? WHERE offset = ?",
  );
  return await eraseCleanly(database, async () => {
    let count = 0;
    for await (const { offset, receivedAt, payload } of scanLog({ data_dir: dataDir, directory: '.' }, abort)) {
      const change = without(payload.signal, payload.plain(), erasure, receivedAt);
      if (!change) continue;
      const { signal, origin } = payload;
      const { items } = checkRequest(signal, change.rest);
      // Compress the entry again, or it could outgrow the size that the log has counted for it.
      const { blob, unpackedSize } = new Packer().pack({ signal, origin, items, gzipped: false, bytes: change.rest });
      update.run(blob, items, unpackedSize, offset);
      count += change.removed;
    }
    return count;
  });
}

export async function eraseFromSetAside(dataDir: string, erasure: Erasure): Promise<number> {
  let count = 0;
  for (const { signal, file, bytes } of setAsideFiles(dataDir)) {
    const change = without(signal, bytes, erasure);
    if (change?.rest.length === 0) rmSync(file);
    else if (change) {
      writeFileSync(`${file}.new`, change.rest, { mode: 0o600, flush: true });
      renameSync(`${file}.new`, file);
    }
    count += change?.removed ?? 0;
    await setImmediate();
  }
  return count;
}
