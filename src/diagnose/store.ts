import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import type { Config } from '../config/load.ts';
import { databaseNow, sql } from '../store/database/sql.ts';
import { damagedFile, explained } from '../store/database/sqlite-files.ts';
import { RESULTS } from '../store/results/schema.ts';
import { openStore, storeFiles } from '../store/store.ts';

/** Reads every page, since a damaged one shows only when a query reaches it. It changes nothing. */
function checkFile(file: string): void {
  try {
    using database = new DatabaseSync(file, { readOnly: true, timeout: 10_000 });
    const found = String(database.prepare('PRAGMA quick_check(1)').get()!.quick_check);
    if (found !== 'ok') throw damagedFile(file, found.split('\n').at(-1)!);
  } catch (error) {
    throw explained(error, file);
  }
}

/** Throws an error that names the file or the server, and the way back. */
export async function checkStore(config: Config): Promise<string> {
  if (!config.store) {
    const files = storeFiles(config.data_dir);
    for (const name of files) checkFile(join(config.data_dir, name));
    return files.length === 0 ? 'It is SQLite, and has no files yet.' : `No damage in ${files.join(', ')}.`;
  }
  await using store = await openStore(config);
  // Use a transaction, so that a read-only server fails the check.
  const [, running] = await store
    .database(RESULTS)
    .batch<[unknown, { count: number }]>([
      sql`UPDATE totals SET text_bytes = text_bytes WHERE FALSE`,
      sql`SELECT count(*) AS count FROM sidecars WHERE expires_at > ${databaseNow}`,
    ]);
  return `PostgreSQL takes writes, and ${running.rows[0]!.count} sidecar(s) are running on it.`;
}
