import { closeSync, fdatasync, openSync } from 'node:fs';
import type { DatabaseSync } from 'node:sqlite';
import { promisify } from 'node:util';

const syncFile = promisify(fdatasync);

/**
 * Takes the wait for the disk out of a connection's commits, since it would stop the whole thread for a millisecond or
 * more each time. `synchronous = FULL` differs from `NORMAL` only by syncing the journal after a commit, and `sync`
 * does that in Node's thread pool instead.
 */
export class JournalSync {
  /** SQLite holds no lock on the journal file, so this second descriptor cannot drop one. */
  readonly #file: number;
  readonly #running = new Set<Promise<void>>();

  constructor(database: DatabaseSync) {
    this.#file = openSync(`${database.location()}-wal`, 'r+');
    database.exec('PRAGMA synchronous = NORMAL');
  }

  /** Resolves when every commit so far would survive a power cut. */
  sync(): Promise<void> {
    const syncing = syncFile(this.#file).finally(() => this.#running.delete(syncing));
    this.#running.add(syncing);
    return syncing;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#running);
    closeSync(this.#file);
  }
}
