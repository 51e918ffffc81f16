import { closeSync, existsSync, mkdirSync, openSync, readdirSync, statfsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DatabaseSync, type SQLInputValue } from 'node:sqlite';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { messageOf, UserError } from '../model/errors.ts';

const BUSY_MS = 10_000;
/**
 * The journal may grow to this share of the disk. A checkpoint can need as much again, which must fit in the reserve.
 */
const JOURNAL_SHARE = 1 / 64;

export interface DatabaseOptions {
  /** The SQL that takes the schema from each version to the next. A released entry never changes. */
  migrations: readonly string[];
  readOnly?: boolean;
  pageSize?: number;
  /** How many pages the journal collects before they are copied into the file, unless the disk is small. */
  journalPages?: number;
  /** Runs before the file is created or migrated, and may refuse that by throwing. */
  beforeUpgrade?: () => void;
}

export interface Query<Row> {
  get(...values: SQLInputValue[]): Row | undefined;
  all(...values: SQLInputValue[]): Row[];
  iterate(...values: SQLInputValue[]): IteratorObject<Row>;
}

/** Prepares a statement that gives rows. Nothing checks `Row` against the SQL, so keep the two side by side. */
export function query<Row>(database: DatabaseSync, sql: string): Query<Row> {
  return database.prepare(sql) as unknown as Query<Row>;
}

function migrate(database: DatabaseSync, file: string, { migrations, readOnly, beforeUpgrade }: DatabaseOptions): void {
  const readVersion = (): number => Number(database.prepare('PRAGMA user_version').get()!.user_version);
  const version = readVersion();
  if (version > migrations.length) {
    throw new UserError(
      'newer_data',
      `${file} was written by a newer Turnmark (format ${version}; this one reads up to ${migrations.length}).`,
      'Upgrade Turnmark, or point data_dir at another folder.',
    );
  }
  if (version === migrations.length) return;
  if (readOnly)
    throw new UserError('older_data', `${file} has an older format.`, 'Start `turnmark serve` to upgrade it.');
  beforeUpgrade?.();
  transaction(database, () => {
    // Read again under the lock: another process may have got there first.
    for (const migration of migrations.slice(readVersion())) database.exec(migration);
    database.exec(`PRAGMA user_version = ${migrations.length}`);
  });
}

/** By default the folder lies in the user's repository, and it holds conversations, so git is told to ignore it. */
export function createDataDir(dataDir: string): void {
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  // A folder that already holds files may be the user's own, so git is not told to ignore it.
  if (readdirSync(dataDir).length === 0) writeFileSync(join(dataDir, '.gitignore'), '*\n', { mode: 0o600 });
}

/** Opens a database that is private to the user and synced at each commit, creating and upgrading it as needed. */
export function openDatabase(file: string, options: DatabaseOptions): DatabaseSync {
  const { readOnly = false, pageSize = 4096, journalPages = 1000 } = options;
  if (readOnly && !existsSync(file)) {
    throw new UserError('no_data', `There is no Turnmark data in ${dirname(file)}.`, 'Check data_dir and --config.');
  }
  let database: DatabaseSync | undefined;
  try {
    // Only for a new file: closing a descriptor would drop the locks of this process's other connections.
    if (!existsSync(file)) {
      options.beforeUpgrade?.();
      createDataDir(dirname(file));
      closeSync(openSync(file, 'a', 0o600));
    }
    database = new DatabaseSync(file, { readOnly, timeout: BUSY_MS });
    // Limit the page cache to 2 MiB. Some builds default to eight times that, which duplicates the system's cache.
    database.exec('PRAGMA cache_size = -2048');
    if (!readOnly) {
      const isNew = database.prepare('PRAGMA page_count').get()!.page_count === 0;
      if (isNew) database.exec(`PRAGMA page_size = ${pageSize}; PRAGMA auto_vacuum = INCREMENTAL`);
      database.exec(
        `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = ${32 * 2 ** 20}`,
      );
      const { blocks, bsize } = statfsSync(dirname(file));
      const fitting = Math.ceil((JOURNAL_SHARE * blocks * bsize) / pageSize) || journalPages;
      database.exec(`PRAGMA wal_autocheckpoint = ${Math.min(journalPages, fitting)}`);
    }
    migrate(database, file, options);
    return database;
  } catch (error) {
    database?.close();
    throw error instanceof UserError
      ? error
      : Object.assign(new UserError('data_unusable', `Cannot open ${file}: ${messageOf(error)}`), { cause: error });
  }
}

export function transaction<Value>(database: DatabaseSync, work: () => Value): Value {
  database.exec('BEGIN IMMEDIATE');
  try {
    const value = work();
    database.exec('COMMIT');
    return value;
  } catch (error) {
    // A full disk has already rolled the transaction back.
    if (database.isTransaction) database.exec('ROLLBACK');
    throw error;
  }
}

const RELEASE_STEP_BYTES = 2 * 2 ** 20;

/**
 * Returns some free pages to the disk, keeping `spareBytes` for reuse, and says whether it did. With `spareBytes` of 0,
 * a result of false means that no deleted text is left in the file or its journal.
 */
export function releaseFreePages(database: DatabaseSync, spareBytes: number): boolean {
  const sql = 'SELECT freelist_count AS free, page_size AS pageSize FROM pragma_freelist_count, pragma_page_size';
  const { free, pageSize } = query<{ free: number; pageSize: number }>(database, sql).get()!;
  const pages = Math.floor(Math.min(free * pageSize - spareBytes, RELEASE_STEP_BYTES) / pageSize);
  if (pages > 0) database.exec(`PRAGMA incremental_vacuum(${pages})`);
  // Do not wait for the lock, or a reader in another process would block this thread.
  else if (spareBytes === 0) {
    const { timeout } = query<{ timeout: number }>(database, 'PRAGMA busy_timeout').get()!;
    database.exec(`PRAGMA busy_timeout = 0; ${EMPTY_JOURNAL}; PRAGMA busy_timeout = ${timeout}`);
  }
  return pages > 0;
}

/** Its `busy` is 1 where a reader kept it from finishing. */
export const EMPTY_JOURNAL = 'PRAGMA wal_checkpoint(TRUNCATE)';

export function stillRead(file: string): UserError {
  return new UserError(
    'store_busy',
    `The rows are deleted, but their text stays in ${file} and its journal while another program reads it.`,
    'Close that program, and run the deletion again.',
  );
}

/** Runs `work` so that what it deletes is overwritten, and is left in neither the file nor its journal. */
export async function eraseCleanly<Value>(database: DatabaseSync, work: () => Value | Promise<Value>): Promise<Value> {
  database.exec('PRAGMA secure_delete = ON');
  const value = await work();
  // Pages that retention freed earlier may hold older copies.
  while (releaseFreePages(database, 0)) await setImmediate();
  database.exec('PRAGMA busy_timeout = 0');
  for (
    const deadline = performance.now() + BUSY_MS;
    database.prepare(EMPTY_JOURNAL).get()!.busy;
    await setTimeout(100)
  ) {
    if (performance.now() > deadline) throw stillRead(database.location()!);
  }
  return value;
}
