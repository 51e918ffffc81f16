import { expect, test, vi } from 'vitest';
import { faultOf } from '../../src/store/database/database.ts';
import { allOf, insertRows, isIn, sql } from '../../src/store/database/sql.ts';
import { Leases } from '../../src/store/leases.ts';
import type { StoreLocation } from '../../src/store/store.ts';
import { openTestStore } from '../support/stores.ts';

export const NOTES = {
  name: 'notes',
  migrations: [
    `CREATE TABLE notes (id INTEGER PRIMARY KEY, title TEXT NOT NULL UNIQUE, size INTEGER, weight REAL, bytes BLOB)`,
  ],
};

/** What both engines must do alike. */
export function databaseContract(newLocation: () => StoreLocation, hasOwnThread = false) {
  const open = async (location = newLocation(), schema = NOTES) =>
    (await openTestStore(location, hasOwnThread)).database(schema);
  const titles = sql`SELECT title FROM notes ORDER BY title`;

  test('values come back as they were stored, under camelCase names', async () => {
    const database = await open();
    const title = `it's "quoted" ? \\ {a,b} 日本語 isCamel`;
    await database.run(
      insertRows('notes', [{ title, size: 2 ** 52, weight: 0.1 + 0.2, bytes: Uint8Array.of(0, 255) }]),
    );
    const row = await database.get<{ bytes: Uint8Array }>(sql`
      SELECT id, title AS theTitle, size, weight, bytes, size > ${0} AS isLarge, 'isCamel?' AS kept,
        (SELECT sum(size) FROM notes) AS total, CAST(size AS INTEGER) AS whole
      FROM notes WHERE ${allOf(sql`title ${isIn([title, 'other'])}`, undefined, sql`id ${isIn([1, 2])}`)}`);
    expect({ ...row, bytes: [...row!.bytes] }).toEqual({
      id: 1,
      theTitle: title,
      size: 2 ** 52,
      weight: 0.1 + 0.2,
      bytes: [0, 255],
      isLarge: 1,
      kept: 'isCamel?',
      total: 2 ** 52,
      whole: 2 ** 52,
    });
    expect(await database.all(sql`SELECT id FROM notes WHERE id ${isIn([])}`)).toEqual([]);
    expect(await database.run(insertRows('notes', [{ title: 'a\0b' }]))).toBe(1);
  });

  test('any number of rows is inserted, and those that were absent are named', async () => {
    const database = await open();
    const rows = Array.from({ length: 40_001 }, (_, size) => ({ title: `note ${size}`, size }));
    expect(await database.run(insertRows('notes', []))).toBe(0);
    expect(await database.run(insertRows('notes', rows.slice(2)))).toBe(39_999);
    const added = await database.all(insertRows('notes', rows, 'ON CONFLICT DO NOTHING RETURNING size'));
    expect(added).toEqual([{ size: 0 }, { size: 1 }]);
  });

  test('a batch and a transaction are all or nothing, and unseen until they commit', async () => {
    const database = await open();
    const add = (title: string) => insertRows('notes', [{ title }]);
    const error = await database.batch([add('a'), add('a')]).catch((error) => error);
    expect(error).toBeInstanceOf(Error);
    expect(faultOf(error)).toBeUndefined();
    const failing = database.transaction(async (tx) => {
      await tx.run(add('b'));
      expect(await tx.all(titles)).toEqual([{ title: 'b' }]);
      expect(await database.all(titles)).toEqual([]);
      throw new Error('Changed my mind');
    });
    await expect(failing).rejects.toThrow('Changed my mind');
    await database.transaction((tx) => tx.run(add('c')), { isUnsynced: true });
    expect(await database.erase((tx) => tx.run(sql`DELETE FROM notes WHERE title = 'none'`))).toBe(0);
    expect(await database.all(titles)).toEqual([{ title: 'c' }]);
  });

  test('transactions of several processes run one at a time', async () => {
    const location = newLocation();
    const databases = [await open(location), await open(location)];
    await databases[0]!.run(insertRows('notes', [{ title: 'count', size: 0 }]));
    const increments = Array.from({ length: 40 }, (_, index) =>
      databases[index % 2]!.transaction(async (tx) => {
        const { size } = (await tx.get<{ size: number }>(sql`SELECT size FROM notes WHERE title = 'count'`))!;
        await tx.run(sql`UPDATE notes SET size = ${size + 1} WHERE title = 'count'`);
      }),
    );
    await Promise.all([...increments, databases[0]!.run(insertRows('notes', [{ title: 'beside', size: 2 }]))]);
    expect(await databases[1]!.get(sql`SELECT sum(size) AS total FROM notes`)).toEqual({ total: 42 });
  });

  test('processes that start at once migrate once, and a newer format is refused', async () => {
    const location = newLocation();
    const next = { ...NOTES, migrations: [...NOTES.migrations, "INSERT INTO notes (title) VALUES ('once')"] };
    const databases = await Promise.all(Array.from({ length: 4 }, () => open(location, next)));
    for (const rows of await Promise.all(databases.map((database) => database.all(titles)))) {
      expect(rows).toEqual([{ title: 'once' }]);
    }
    await expect((await open(location)).all(titles)).rejects.toMatchObject({ code: 'newer_data' });
  });

  test('a lease has one holder until it is released or lapses', async () => {
    const location = newLocation();
    const leases = async (holder: string) => new Leases(await openTestStore(location, hasOwnThread), holder);
    const [a, b] = [await leases('a'), await leases('b')];
    expect([await a.acquire('job', 60_000), await b.acquire('job', 60_000)]).toEqual([true, false]);
    await b.release('job');
    expect(await b.holderOf('job')).toBe('a');
    await a.release('job');
    expect(await b.acquire('job', 60_000)).toBe(true);
    expect(await b.acquire('job', 1)).toBe(true);
    await vi.waitFor(async () => expect(await a.acquire('job', 60_000)).toBe(true));
  });
}
