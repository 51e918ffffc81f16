import type { DatabaseSync } from 'node:sqlite';
import { releaseFreePages, transaction } from '../../data-folder/database.ts';
import type { LogTable } from './table.ts';

const STEP_BYTES = 4 * 2 ** 20;

/** Removes entries from the front of the log in short steps, and never one that a reader has yet to finish. */
export class LogPruner {
  /** Set after a failed write, so that retention removes delivered entries early. */
  isShortOfSpace: boolean = false;
  readonly #database: DatabaseSync;
  readonly #table: LogTable;
  readonly #finishedOffset: () => number;

  constructor(database: DatabaseSync, table: LogTable, finishedOffset: () => number) {
    this.#database = database;
    this.#table = table;
    this.#finishedOffset = finishedOffset;
  }

  deliveredBytes(): number {
    const finished = this.#table.header(this.#finishedOffset()) ?? this.#table.head();
    return finished.position - this.#table.front().position;
  }

  /** When the oldest delivered entry was received. */
  oldestAt(): number | undefined {
    const { offset } = this.#table.front();
    return offset < this.#finishedOffset() ? this.#table.header(offset)?.receivedAt : undefined;
  }

  /** Removes some of the entries received before `time`, about `maxBytes` at most. Says whether there were any. */
  removeBefore(time: number, maxBytes: number): boolean {
    // Retention asks every second, and each step of the search reads a page.
    if ((this.oldestAt() ?? Infinity) >= time) return false;
    const front = this.#table.front();
    const stepEnd = front.position + Math.min(maxBytes, STEP_BYTES);
    const end = Math.min(
      this.#finishedOffset(),
      this.#table.search(({ receivedAt, position }) => receivedAt >= time || position >= stepEnd),
    );
    if (end <= front.offset) return false;
    const { position } = this.#table.header(end) ?? this.#table.head();
    const { receivedAt, uptime } = this.#table.header(end - 1)!;
    transaction(this.#database, () => {
      this.#database.prepare('DELETE FROM entries WHERE offset < ?').run(end);
      this.#database
        .prepare('UPDATE front SET offset = ?, position = ?, received_at = ?, uptime = max(uptime, ?)')
        .run(end, position, receivedAt, uptime);
      this.#database
        .prepare('DELETE FROM clock WHERE offset < (SELECT max(offset) FROM clock WHERE offset <= ?)')
        .run(end);
    });
    return true;
  }

  releaseSpace(spareBytes: number): boolean {
    return releaseFreePages(this.#database, spareBytes);
  }
}
