import { existsSync, globSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { SET_ASIDE_FOLDER } from '../export/set-aside.ts';
import type { Attributes } from '../model/attributes.ts';
import type { LogEntry, Signal } from '../model/log.ts';
import { Pacer } from '../model/pacer.ts';
import { checkRequest } from '../otlp/check.ts';
import { decodeLogs, decodeSpans } from '../otlp/decode.ts';
import { splitRequest } from '../otlp/split.ts';
import { eraseCleanly } from '../data-folder/database.ts';
import { Packer } from '../log/sqlite/packing.ts';
import { readRetained } from '../log/sqlite/retained.ts';
import { hasLog, openLogDatabase } from '../log/sqlite/table.ts';

const CONVERSATION_KEY = /conversation|session|thread/i;

/** The whole log, with pauses in which a running sidecar can acknowledge requests. */
async function* scanLog(dataDir: string): AsyncGenerator<LogEntry> {
  const pacer = new Pacer(5);
  for (const entry of hasLog(dataDir) ? readRetained(dataDir) : []) {
    if (entry.payload.signal !== 'metrics') yield entry;
    await pacer.pause();
  }
}

/** Includes traces that were never sampled, and so never became turns. */
export async function tracesNaming(dataDir: string, conversationId: string): Promise<Set<string>> {
  const names = (attributes: Attributes): boolean =>
    Object.entries(attributes).some(
      ([key, value]) => CONVERSATION_KEY.test(key) && typeof value !== 'object' && String(value) === conversationId,
    );
  const traceIds = new Set<string>();
  for await (const { payload } of scanLog(dataDir)) {
    const bytes = payload.plain();
    // A numeric id may have been sent as an integer, whose digits are not in the bytes.
    if (!/^\d+$/.test(conversationId) && !bytes.includes(conversationId)) continue;
    for (const { traceId, attributes, resource } of payload.signal === 'traces'
      ? decodeSpans(bytes)
      : decodeLogs(bytes)) {
      if (traceId !== '' && (names(attributes) || names(resource))) traceIds.add(traceId);
    }
  }
  return traceIds;
}

/** The request without those traces' records, or undefined where it has none. */
function without(
  signal: Signal,
  bytes: Buffer,
  traceIds: ReadonlySet<string>,
): { rest: Buffer; removed: number } | undefined {
  if (!traceIds.values().some((id) => bytes.includes(id, 0, 'hex'))) return undefined;
  let removed = 0;
  const parts = splitRequest(signal, bytes, (traceId) => (traceIds.has(traceId) && ++removed ? undefined : 'rest'));
  return removed === 0 ? undefined : { rest: parts.get('rest') ?? Buffer.alloc(0), removed };
}

/** Entries keep their offsets, so that no reader's place changes. */
export async function eraseFromLog(dataDir: string, traceIds: ReadonlySet<string>): Promise<number> {
  if (!hasLog(dataDir)) return 0;
  using database = openLogDatabase(dataDir);
  const update = database.prepare(
    "UPDATE entries SET bytes = coalesce(?, x''), items = ?, gzipped = 0, unpacked_size = ? WHERE offset = ?",
  );
  return await eraseCleanly(database, async () => {
    let count = 0;
    for await (const { offset, payload } of scanLog(dataDir)) {
      const change = without(payload.signal, payload.plain(), traceIds);
      if (!change) continue;
      const { signal, origin } = payload;
      const items = checkRequest(signal, change.rest);
      // Compressed, or the entry could outgrow the size that the log's limits have counted for it.
      const { blob, unpackedSize } = new Packer().pack(
        { signal, origin, items, gzipped: false, bytes: change.rest },
        false,
      );
      update.run(blob, items, unpackedSize, offset);
      count += change.removed;
    }
    return count;
  });
}

export async function eraseFromSetAside(dataDir: string, traceIds: ReadonlySet<string>): Promise<number> {
  let count = 0;
  for (const signal of ['traces', 'logs'] as const) {
    for (const name of globSync(`${SET_ASIDE_FOLDER}/*/*.${signal}.pb`, { cwd: dataDir })) {
      const file = join(dataDir, name);
      const change = existsSync(file) ? without(signal, readFileSync(file), traceIds) : undefined;
      if (change?.rest.length === 0) rmSync(file);
      else if (change) {
        writeFileSync(`${file}.new`, change.rest, { mode: 0o600, flush: true });
        renameSync(`${file}.new`, file);
      }
      count += change?.removed ?? 0;
      await setImmediate();
    }
  }
  return count;
}
