import { existsSync, globSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { SET_ASIDE_FOLDER } from '../export/set-aside.ts';
import type { LogEntry, Signal } from '../model/log.ts';
import { Pacer } from '../model/pacer.ts';
import { checkRequest } from '../otlp/check.ts';
import { splitRequest } from '../otlp/split.ts';
import { eraseCleanly } from '../data-folder/database.ts';
import { Packer } from '../log/sqlite/packing.ts';
import { readRetained } from '../log/sqlite/retained.ts';
import { hasLog, openLogDatabase } from '../log/sqlite/table.ts';
import { recordsOfConversation } from './conversation-records.ts';

/** What to remove: every record of these traces, and every log record that names one of these conversations. */
export interface Erasure {
  traceIds: ReadonlySet<string>;
  conversationIds: string[];
}

/** The whole log, with pauses in which a running sidecar can acknowledge requests. */
async function* scanLog(dataDir: string): AsyncGenerator<LogEntry> {
  const pacer = new Pacer(5);
  for (const entry of hasLog(dataDir) ? readRetained(dataDir) : []) {
    if (entry.payload.signal !== 'metrics') yield entry;
    await pacer.pause();
  }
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
export async function tracesNaming(dataDir: string, conversationId: string): Promise<Set<string>> {
  const traceIds = new Set<string>();
  const search = (signal: Signal, bytes: Buffer): void => {
    for (const { traceId } of recordsOfConversation(signal, bytes, conversationId)) if (traceId) traceIds.add(traceId);
  };
  for await (const { payload } of scanLog(dataDir)) search(payload.signal, payload.plain());
  for (const { signal, bytes } of setAsideFiles(dataDir)) {
    search(signal, bytes);
    await setImmediate();
  }
  return traceIds;
}

/** The request without those records, or undefined where it has none. */
function without(
  signal: Signal,
  bytes: Buffer,
  { traceIds, conversationIds }: Erasure,
): { rest: Buffer; removed: number } | undefined {
  // Only a log record can lack a trace id.
  const named = signal === 'logs' ? conversationIds.flatMap((id) => recordsOfConversation(signal, bytes, id)) : [];
  if (named.length === 0 && !traceIds.values().some((id) => bytes.includes(id, 0, 'hex'))) return undefined;
  const positions = new Set(named.map(({ index }) => index));
  let removed = 0;
  const parts = splitRequest(signal, bytes, (traceId, index) =>
    (traceIds.has(traceId) || positions.has(index)) && ++removed ? undefined : 'rest',
  );
  return removed === 0 ? undefined : { rest: parts.get('rest') ?? Buffer.alloc(0), removed };
}

/** Entries keep their offsets, so that no reader's place changes. */
export async function eraseFromLog(dataDir: string, erasure: Erasure): Promise<number> {
  if (!hasLog(dataDir)) return 0;
  using database = openLogDatabase(dataDir);
  const update = database.prepare(
    "UPDATE entries SET bytes = coalesce(?, x''), items = ?, gzipped = 0, unpacked_size = ? WHERE offset = ?",
  );
  return await eraseCleanly(database, async () => {
    let count = 0;
    for await (const { offset, payload } of scanLog(dataDir)) {
      const change = without(payload.signal, payload.plain(), erasure);
      if (!change) continue;
      const { signal, origin } = payload;
      const items = checkRequest(signal, change.rest);
      // Compressed, or the entry could outgrow the size that the log's limits have counted for it.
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
