import { basename, dirname } from 'node:path';
import type { DatabaseSync, StatementSync } from 'node:sqlite';
import { LRUCache } from 'lru-cache';
import { openDatabase, releaseFreePages, transaction } from '../../data-folder/database.ts';
import { refuseUnderOtherVersion } from '../../data-folder/lock.ts';
import { reportOf, type ErrorReport } from '../../model/error-report.ts';
import { messageOf } from '../../model/errors.ts';
import { storeError, type Outcome } from './database.ts';
import { statementsOf, type Compiled } from './sql.ts';

/** One statement for many rows takes half the time of one for each. */
const ROWS_AT_ONCE = 20;
const SETTINGS = 'PRAGMA busy_timeout = 0';
/**
 * Ids are random, so each batch changes pages all over their indexes. With more of those in memory and fewer checkpoints,
 * a page is read and copied less often. A statement's own journal need not reach the disk.
 */
const WRITER_SETTINGS = 'PRAGMA cache_size = -8192; PRAGMA temp_store = MEMORY';
const JOURNAL_PAGES = 3000;
const [BUSY, LOCKED, READ_ONLY, IO_ERROR, CORRUPT, FULL, CANNOT_OPEN, NOT_A_DATABASE] = [5, 6, 8, 10, 11, 13, 14, 26];
/** The I/O errors that a quota gives: on a write, a sync, and on creating or growing the shared memory file. */
const FAILED_WRITES = [778, 1034, 4618, 4874];

/** A file has two connections, so that a read does not wait for an open transaction or see its changes. */
export interface Target {
  file: string;
  isTransaction: boolean;
}

export type Request = Target & ({ statements: Compiled[] } | { spareBytes: number } | { migrations: string[] });

export type Reply = { value: unknown } | { error: ErrorReport };

interface Connection {
  database: DatabaseSync;
  prepared: LRUCache<string, { statement: StatementSync; givesRows: boolean }>;
}

export function damagedFile(file: string, how: string): Error {
  const name = basename(file);
  return storeError(
    'damaged',
    `${file} is damaged: ${how}.`,
    `Stop the sidecar. Restore ${name} from a backup, or move it away with ${name}-wal and ${name}-shm to start it anew.`,
  );
}

export function explained(error: unknown, file: string): unknown {
  const cause = (error as Error).cause ?? error;
  const { errcode = 0 } = cause as { errcode?: number };
  const code = errcode & 0xff;
  if (code === BUSY || code === LOCKED) {
    return storeError('busy', `Another program holds a lock on ${file}.`, 'Close it, or end its transaction.');
  }
  if (code === FULL || FAILED_WRITES.includes(errcode)) {
    return storeError('full', `Cannot write ${file}: ${messageOf(cause)}.`, "Check the room on data_dir's disk.");
  }
  if (code === READ_ONLY || code === CANNOT_OPEN || code === IO_ERROR) {
    return storeError(
      'refused',
      `Cannot use ${file}: ${messageOf(cause)}.`,
      "Check the file's permissions and its disk.",
    );
  }
  return code === CORRUPT || code === NOT_A_DATABASE ? damagedFile(file, messageOf(cause)) : error;
}

/** The open SQLite files of one thread. No call waits for a lock: it fails as `busy`, and the caller tries again. */
export class SqliteFiles {
  readonly #connections = new Map<string, Connection>();

  /** Errors are returned as data, since their class would not survive the crossing to another thread. */
  answer(request: Request): Reply {
    try {
      return { value: this.#answer(request) };
    } catch (error) {
      return { error: reportOf(explained(error, request.file)) };
    }
  }

  close(): void {
    for (const { database } of this.#connections.values()) database.close();
    this.#connections.clear();
  }

  #answer(request: Request): unknown {
    const key = `${request.isTransaction} ${request.file}`;
    let connection = this.#connections.get(key);
    if ('migrations' in request) {
      const database = openDatabase(request.file, {
        migrations: request.migrations,
        journalPages: JOURNAL_PAGES,
        beforeUpgrade: () => refuseUnderOtherVersion(dirname(request.file)),
      });
      database.exec(request.isTransaction ? `${SETTINGS}; ${WRITER_SETTINGS}` : SETTINGS);
      connection?.database.close();
      this.#connections.set(key, (connection = { database, prepared: new LRUCache({ max: 300 }) }));
      return undefined;
    }
    if (!connection) throw new Error(`${request.file} is closed`);
    if ('spareBytes' in request) return releaseFreePages(connection.database, request.spareBytes);
    const { statements } = request;
    const runAll = (): Outcome[] => statements.map((statement) => run(connection, statement));
    const isAtomic = request.isTransaction || (statements.length === 1 && !statements[0]!.rows);
    // Reads need no lock, and so no transaction.
    if (isAtomic || statements.every(({ text }) => /^\s*SELECT\b/.test(text))) return runAll();
    return transaction(connection.database, runAll);
  }
}

function run({ database, prepared }: Connection, compiled: Compiled): Outcome {
  const outcome: Outcome = { rows: [], changes: 0 };
  for (const { text, values } of statementsOf(compiled, ROWS_AT_ONCE)) {
    let known = prepared.get(text);
    if (!known) {
      const statement = database.prepare(text);
      known = { statement, givesRows: statement.columns().length > 0 };
      // Many pragmas take effect when they are prepared.
      if (!text.startsWith('PRAGMA')) prepared.set(text, known);
    }
    if (known.givesRows) for (const row of known.statement.all(...values)) outcome.rows.push(row);
    else outcome.changes += Number(known.statement.run(...values).changes);
    if (known.givesRows) outcome.changes = outcome.rows.length;
  }
  return outcome;
}
