import { createHash } from 'node:crypto';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { LogUnavailableError, type Cursor } from '../../src/model/log.ts';
import { createPayload } from '../../src/otlp/payload.ts';
import { openDatabase } from '../../src/data-folder/database.ts';
import { readRetained } from '../../src/log/sqlite/retained.ts';
import { SqliteLog } from '../../src/log/sqlite/sqlite-log.ts';
import { tempDir } from '../support/cli.ts';
import { logContract } from './log-contract.ts';

describe('the SQLite log', () => {
  logContract(async () => {
    const dir = tempDir();
    return async () => new SqliteLog(dir, { maxBacklogBytes: 1e9 });
  });
});

/** Does not compress, so that it takes `size` on disk too. */
const noise = (seed: number, size: number) => createHash('shake128', { outputLength: size }).update(`${seed}`).digest();
const payloadOf = (bytes: Buffer) =>
  createPayload({ signal: 'traces', origin: 'app', items: 1, gzipped: false, bytes });
const payload = (seed: number, size: number) => payloadOf(noise(seed, size));

/** A log whose cursors the test moves by hand. */
function openLog(dir: string, maxBacklogBytes: number, readers: Record<string, object>) {
  const log = new SqliteLog(dir, { maxBacklogBytes });
  const cursors: Record<string, Cursor> = {};
  const handles = Object.entries(readers).map(([name, options]) =>
    log.read({ name, onFull: 'refuse', ...options }, async (cursor) => {
      cursors[name] = cursor;
    }),
  );
  return { log, cursors, handles };
}

test('a request’s memory is freed when its last holder releases it, and not before', async () => {
  const { log, cursors } = openLog(tempDir(), 1e9, { fast: {}, slow: {} });
  const bytes = noise(1, 100_000);
  const sent = createPayload({ signal: 'traces', origin: 'app', items: 1, gzipped: false, bytes, isOwned: true });
  await log.append(sent);
  sent.release();
  const [{ payload: first }] = await cursors.fast.next(1);
  first.release();
  first.release();
  const [{ payload: second }] = await cursors.slow.next(1);

  expect(() => first.plain()).toThrow('after its release');
  expect(second.plain().equals(noise(1, 100_000))).toBe(true);
  second.release();
  expect(bytes.length).toBe(0);
  await log.close();
});

test('a payload that shares its memory with others frees none of it', () => {
  const fetched = noise(1, 200_000);
  payloadOf(fetched.subarray(0, 100_000)).release();
  expect(fetched.equals(noise(1, 200_000))).toBe(true);
});

test('any order of appends, reads, commits, pruning and restarts agrees with a list', async () => {
  const LIMIT = 60_000;
  const reader = fc.constantFrom('a', 'b');
  const step = fc.oneof(
    { weight: 3, arbitrary: fc.record({ do: fc.constant('append'), size: fc.integer({ min: 1, max: 20_000 }) }) },
    { weight: 3, arbitrary: fc.record({ do: fc.constant('read'), reader, size: fc.integer({ min: 1, max: 40_000 }) }) },
    { weight: 2, arbitrary: fc.record({ do: fc.constant('commit'), reader }) },
    fc.record({ do: fc.constantFrom('prune', 'restart') }),
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 40 }), async (steps: any[]) => {
    const dir = tempDir();
    const sizes: number[] = [];
    const places = { a: { read: 0, committed: 0 }, b: { read: 0, committed: 0 } };
    const backlogOf = (name) => sizes.slice(places[name].committed).reduce((sum, size) => sum + size, 0);
    let front = 0;
    let { log, cursors, handles } = openLog(dir, LIMIT, { a: {}, b: {} });
    for (const { do: action, reader: name, size } of steps) {
      if (action === 'append') {
        const appended = log.append(payload(sizes.length, size));
        if (Math.max(backlogOf('a'), backlogOf('b')) + size > LIMIT)
          await expect(appended).rejects.toThrow(LogUnavailableError);
        else sizes.push(await appended.then(() => size));
      } else if (action === 'read' && !cursors[name].isCaughtUp()) {
        for (const entry of await cursors[name].next(size)) {
          expect(entry.offset).toBe(places[name].read++);
          expect(entry.payload.bytes.equals(noise(entry.offset, sizes[entry.offset]))).toBe(true);
        }
      } else if (action === 'commit') {
        cursors[name].commit((places[name].committed = places[name].read));
      } else if (action === 'prune') {
        while (log.pruner.removeBefore(Infinity, Infinity));
        front = Math.min(places.a.committed, places.b.committed);
      } else if (action === 'restart') {
        await log.close();
        ({ log, cursors, handles } = openLog(dir, LIMIT, { a: {}, b: {} }));
        for (const place of Object.values(places)) place.read = place.committed;
      }
      expect(handles.map((handle) => handle.backlog().bytes)).toEqual([backlogOf('a'), backlogOf('b')]);
      expect(cursors.a.isCaughtUp()).toBe(places.a.read === sizes.length);
    }
    expect([...readRetained(dir)].map((entry) => entry.payload.bytes.length)).toEqual(sizes.slice(front));
    await log.close();
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test('a drop_oldest reader gives up its own oldest entries, counted, and refuses nothing', async () => {
  let dropped = 0;
  const { log, cursors } = openLog(tempDir(), 10_000, {
    lossy: { onFull: 'drop_oldest', onDropped: (items) => (dropped += items) },
  });
  for (let index = 0; index < 30; index++) await log.append(payload(index, 1000));
  const kept = await cursors.lossy.next(1e6);
  expect(kept.at(-1)!.offset).toBe(29);
  expect(kept.length).toBeLessThanOrEqual(10);
  expect(dropped + kept.length).toBe(30);
  await log.close();
});

test('pruning gives the disk space back, and the files are private', async () => {
  const dir = tempDir();
  const { log, cursors } = openLog(dir, 1e9, { reader: {} });
  for (let index = 0; index < 20; index++) await log.append(payload(index, 1e6));
  cursors.reader.commit(20);
  while (log.pruner.removeBefore(Infinity, Infinity));
  while (log.pruner.releaseSpace(0));
  for (const name of ['log.db', 'log.db-wal']) {
    expect(statSync(join(dir, name)).size).toBeLessThan(500_000);
    expect(statSync(join(dir, name)).mode & 0o077).toBe(0);
  }
  await log.close();
});

test('a database is upgraded in one step or not at all, and a newer one is refused', () => {
  const file = join(tempDir(), 'test.db');
  const first = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')";
  openDatabase(file, { migrations: [first] }).close();
  expect(() => openDatabase(file, { migrations: [first, 'DELETE FROM notes', 'NOT SQL'] })).toThrow('Cannot open');
  const upgraded = openDatabase(file, { migrations: [first, 'ALTER TABLE notes ADD COLUMN rank DEFAULT 1'] });
  expect(upgraded.prepare('SELECT * FROM notes').all()).toEqual([{ text: 'kept', rank: 1 }]);
  upgraded.close();
  expect(() => openDatabase(file, { migrations: [first] })).toThrow('written by a newer Turnmark');
});

test('requests that repeat take less room, and are read back as they arrived beside those that do not', async () => {
  const dir = tempDir();
  const { log, handles } = openLog(dir, 1e9, { a: {} });
  const bodies = [Buffer.alloc(1e6, noise(1, 500)), noise(2, 1e5), Buffer.alloc(1e5, 'x'), noise(3, 10)];
  await log.append(payloadOf(bodies[0]));
  expect(handles[0].backlog().bytes).toBeLessThan(1e5);
  for (const body of bodies.slice(1)) await log.append(payloadOf(body));
  await log.close();
  const read = [...readRetained(dir)].map(({ payload: { bytes } }, index) => bytes.equals(bodies[index]));
  expect(read).toEqual([true, true, true, true]);
});

test("another program's lock refuses requests while it lasts, and is not taken for a full disk", async () => {
  const dir = tempDir();
  const { log } = openLog(dir, 1e9, {});
  using other = new DatabaseSync(join(dir, 'log.db'));
  other.exec('BEGIN IMMEDIATE');
  await expect(log.append(payload(1, 10))).rejects.toThrow(LogUnavailableError);
  expect(log.pruner.isShortOfSpace).toBe(false);
  other.exec('COMMIT');
  await log.append(payload(2, 10));
  await log.close();
  expect([...readRetained(dir)]).toHaveLength(1);
});

test('a damaged entry is passed over, and those around it are read', async () => {
  const dir = tempDir();
  const bodies = [noise(1, 300_000), noise(2, 300_000), noise(3, 300_000)];
  const { log } = openLog(dir, 1e9, { a: {} });
  for (const body of bodies) await log.append(payloadOf(body));
  await log.close();
  // A page of a long entry begins with the number of the next one.
  const file = readFileSync(join(dir, 'log.db'));
  const inside = file.indexOf(bodies[1].subarray(150_000, 150_016));
  file.writeUInt32BE(2 ** 31, inside - (inside % 65_536));
  writeFileSync(join(dir, 'log.db'), file);

  const again = openLog(dir, 1e9, { a: {} });
  const sizes: number[] = [];
  while (!again.cursors.a.isCaughtUp())
    sizes.push(...(await again.cursors.a.next(1e9)).map((entry) => entry.payload.bytes.length));
  expect(sizes).toEqual([300_000, 0, 300_000]);
  await again.log.close();
});
