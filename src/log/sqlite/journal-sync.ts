import { closeSync, fdatasync, openSync } from 'node:fs';
import type { DatabaseSync } from 'node:sqlite';
import { promisify } from 'node:util';
import { EMPTY_JOURNAL } from '../../data-folder/database.ts';

const syncFile = promisify(fdatasync);

/**
 * Takes the wait for the disk out of a connection's commits, since it would stop the whole thread for a millisecond or
 * more each time. `synchronous = FULL` differs from `NORMAL` only by syncing the journal after a commit, and `sync`
 * does that in Node's thread pool instead.
 */
export class JournalSync {
  /** SQLite holds no lock on the journal file, so this second descriptor cannot drop one. */
  readonly #file: number;
  readonly #database: DatabaseSync;
  readonly #running = new Set<Promise<void>>();
  #hasFailed = false;

  constructor(database: DatabaseSync) {
    this.#database = database;
    this.#file = openSync(`${database.location()}-wal`, 'r+');
    database.exec('PRAGMA synchronous = NORMAL');
  }

  /** Resolves when every commit so far would survive a power cut. */
  sync(): Promise<void> {
    const syncing = this.#sync().finally(() => this.#running.delete(syncing));
    this.#running.add(syncing);
    return syncing;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#running);
    closeSync(this.#file);
  }

  async #sync(): Promise<void> {
    await syncFile(this.#file).catch((error) => {
      this.#hasFailed = true;
      throw error;
    });
    // A failed sync may leave a gap in the journal, which would hide every later commit. So the journal starts anew.
    if (this.#hasFailed && this.#database.prepare(EMPTY_JOURNAL).get()!.busy) throw new Error('its journal is in use');
    this.#hasFailed = false;
  }
}
