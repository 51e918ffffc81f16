import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { sql } from '../../src/store/database/sql.ts';
import { recordQueries, recordsOf, tallies, turnRecords } from '../../src/store/results/reader.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { unpackTurn } from '../../src/store/results/turn-packing.ts';
import { openStore, type StoreLocation } from '../../src/store/store.ts';

/** All stored turns with their results, oldest first. */
export async function storedTurns(location: StoreLocation) {
  await using store = await openStore(location);
  const database = store.database(RESULTS);
  const ids = (await database.all<{ id: number }>(sql`SELECT id FROM turns`)).map(({ id }) => id);
  return await turnRecords(database, ids);
}

/** How many results the sums behind the trends hold. */
export async function countInSums(location: StoreLocation) {
  await using store = await openStore(location);
  const all = await tallies(store.database(RESULTS));
  return all.reduce((sum, { tally }) => sum + tally.passed + tally.failed + tally.errored + tally.skipped, 0);
}

export function readSqlite<Value>(dataDir: string, query: (file: { database: DatabaseSync }) => Value) {
  using database = new DatabaseSync(join(dataDir, 'results.db'), { readOnly: true, timeout: 10_000 });
  database.exec('BEGIN');
  return query({ database });
}

const isMigrated = (database: DatabaseSync) =>
  database.prepare('PRAGMA user_version').get()!.user_version === RESULTS.migrations.length;

export function countSqliteTurns(dataDir: string) {
  return readSqlite(dataDir, ({ database }) =>
    isMigrated(database) ? Number(database.prepare('SELECT count(*) AS n FROM turns').get()!.n) : 0,
  );
}

/** Like `storedTurns`, for the newest `limit` of them, and synchronous, which only SQLite allows. */
export function sqliteTurns(dataDir: string, limit = -1) {
  return readSqlite(dataDir, ({ database }) => {
    if (!isMigrated(database)) return [];
    const ids = database.prepare('SELECT id FROM turns ORDER BY id DESC LIMIT ?').all(limit);
    const [turns, results] = recordQueries(ids.map(({ id }) => Number(id)))
      .map((statement) => statement.compile('sqlite'))
      .map(({ text, values }) => database.prepare(text).all(...values) as any[]);
    const text = database.prepare('SELECT turn FROM turn_texts WHERE turn_id = ?');
    const piece = database.prepare('SELECT content FROM messages WHERE hash = ?');
    return recordsOf(turns!, results!, (id) => {
      const row = text.get(id);
      return row ? unpackTurn(JSON.parse(String(row.turn)), (hash) => String(piece.get(hash)!.content)) : null;
    });
  });
}
