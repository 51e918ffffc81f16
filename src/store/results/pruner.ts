import type { DatabaseSync } from 'node:sqlite';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts';
import { query, releaseFreePages, transaction } from '../../data-folder/database.ts';

const STEP_TURNS = 200;
const MINUTE_ROLLUPS_MS = 7 * DAY_MS;

// The first turn that waiting work still needs.
const FIRST_NEEDED = `min(
  coalesce((SELECT min(turn_id) FROM results INDEXED BY results_pending WHERE status = 'pending'), 1e18),
  coalesce((SELECT min(turn_id) FROM open_conversations), 1e18),
  coalesce((SELECT first_turn_id FROM outbox), 1e18))`;

/** Removes old text, and later old scores, in short steps. It stops at the first turn that is still being scored. */
export class ResultPruner {
  readonly #database: DatabaseSync;

  constructor(database: DatabaseSync) {
    this.#database = database;
  }

  textBytes(): number {
    const sql = `SELECT (SELECT position + octet_length(turn) FROM turn_texts ORDER BY turn_id DESC LIMIT 1)
      - (SELECT position FROM turn_texts ORDER BY turn_id LIMIT 1) AS bytes`;
    return Number(this.#database.prepare(sql).get()!.bytes);
  }

  /** Removes some of the text of turns received before `time`, and says whether there was any. */
  removeTextBefore(time: number): boolean {
    const step = this.#oldest('SELECT id, received_at FROM turn_texts JOIN turns ON id = turn_id', 'turn_id', time);
    if (!step) return false;
    transaction(this.#database, () => {
      this.#database.prepare('DELETE FROM turn_texts WHERE turn_id <= ?').run(step.last);
      this.#database
        .prepare('UPDATE results SET detail = NULL, details = NULL WHERE turn_id BETWEEN ? AND ?')
        .run(step.first, step.last);
    });
    return true;
  }

  /** Likewise for whole turns with their scores. */
  removeScoresBefore(time: number, now: number): boolean {
    const step = this.#oldest('SELECT id, received_at FROM turns', 'id', time);
    transaction(this.#database, () => {
      const removeRollups = this.#database.prepare('DELETE FROM rollups WHERE width = ? AND bucket < ?');
      removeRollups.run(MINUTE_MS, Math.max(time, now - MINUTE_ROLLUPS_MS) - MINUTE_MS);
      for (const width of [HOUR_MS, DAY_MS]) removeRollups.run(width, time - width);
      if (!step) return;
      for (const rows of ['turns WHERE id', 'turn_texts WHERE turn_id', 'results WHERE turn_id']) {
        this.#database.prepare(`DELETE FROM ${rows} <= ?`).run(step.last);
      }
    });
    return step !== undefined;
  }

  releaseSpace(spareBytes: number): boolean {
    return releaseFreePages(this.#database, spareBytes);
  }

  /** The ids of the leading run of `turns` that were received before `time`. */
  #oldest(turns: string, idColumn: string, time: number): { first: number; last: number } | undefined {
    const rows = query<{ id: number; received_at: number }>(
      this.#database,
      `${turns} WHERE ${idColumn} < ${FIRST_NEEDED} ORDER BY ${idColumn} LIMIT ${STEP_TURNS}`,
    ).all();
    const firstKept = rows.findIndex((row) => row.received_at >= time);
    const old = firstKept < 0 ? rows : rows.slice(0, firstKept);
    return old.length === 0 ? undefined : { first: old[0]!.id, last: old.at(-1)!.id };
  }
}
