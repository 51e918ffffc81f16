import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts';
import type { Database, Queries } from '../database/database.ts';
import { databaseNow, isIn, perEngine, raw, sql, type Sql } from '../database/sql.ts';
import { isDisliked } from '../analysis/opinions.ts';
import { DIMENSION_WIDTHS, type RollupTable } from './rollups.ts';
import { indexedBy } from './schema.ts';
import { removeTexts, removeTurns } from './turn-texts.ts';

/** Turns removed in one transaction, during which SQLite stores no results. A round trip to PostgreSQL costs more. */
const STEP_TURNS = { sqlite: 200, postgres: 1000 };
const MINUTE_ROLLUPS_MS = 7 * DAY_MS;
/** A row of `turns` or `results` in PostgreSQL, with its indexes. The server's own sizes do not fall when rows go. */
const POSTGRES_ROW_BYTES = 250;

/** A condition on `turns`: no pending result, open conversation or outbox entry needs it. */
const IS_FINISHED = sql`NOT EXISTS (SELECT 1 FROM results WHERE turn_id = turns.id AND status = 'pending')
  AND NOT EXISTS (SELECT 1 FROM open_conversations WHERE turn_id = turns.id)
  AND NOT EXISTS (SELECT 1 FROM outbox WHERE first_turn_id <= turns.id AND ${perEngine({
    sqlite: sql`TRUE`,
    // Ignore an outbox entry without a live owner, or it would block retention for good.
    postgres: sql`owner IN (SELECT id FROM sidecars)`,
  })})`;

const WITH_TEXT = sql`${indexedBy('turns_with_text_by_time')} WHERE has_text = 1`;
const KEPT_FOR_REVIEW = sql`${indexedBy('turns_kept_for_review')} WHERE has_text = 2`;
const WITH_SCORES = sql`${indexedBy('turns_by_time')} WHERE TRUE`;

const whole = (time: number): number => Math.floor(Math.max(0, Math.min(time, Number.MAX_SAFE_INTEGER)));

async function expireTexts(tx: Queries, ids: number[]): Promise<void> {
  await tx.batch([
    sql`UPDATE turns SET has_text = 0 WHERE id ${isIn(ids)}`,
    sql`UPDATE results SET detail = NULL, details = NULL WHERE turn_id ${isIn(ids)}`,
  ]);
  await removeTexts(tx, ids);
}

/**
 * Removes the oldest text and the oldest scores in short steps. It leaves the turns that are still being scored.
 * On PostgreSQL it locks only the turns that it removes, so writers and other sidecars' steps go on beside it.
 */
export class ResultPruner {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** By the database's clock, so that one sidecar whose clock is ahead cannot remove the history of all. */
  async now(): Promise<number> {
    return (await this.#database.get<{ now: number }>(sql`SELECT ${databaseNow} AS now`))!.now;
  }

  /** `scores` is all that is not text. */
  async bytes(): Promise<{ text: number; scores: number }> {
    const scores = perEngine({
      sqlite: sql`(SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size) - text_bytes`,
      postgres: sql`score_rows * ${POSTGRES_ROW_BYTES}`,
    });
    return (await this.#database.get(sql`SELECT text_bytes AS text, ${scores} AS scores FROM totals`))!;
  }

  /**
   * Removes some of the text of turns received before `time`, and says whether there was any. With `sparesFailures`,
   * the turns that failed or were disliked keep theirs, until `removeSparedTextBefore` takes it.
   */
  removeTextBefore(time: number, sparesFailures: boolean = false): Promise<boolean> {
    return this.#step(WITH_TEXT, time, async (tx, ids) => {
      const spare = sql`UPDATE turns SET has_text = 2 WHERE id ${isIn(ids)} AND (${isDisliked}
        OR EXISTS (SELECT 1 FROM results WHERE turn_id = turns.id AND passed = 0)) RETURNING id`;
      const spared = new Set(sparesFailures ? (await tx.all<{ id: number }>(spare)).map(({ id }) => id) : []);
      await expireTexts(
        tx,
        ids.filter((id) => !spared.has(id)),
      );
    });
  }

  removeSparedTextBefore(time: number): Promise<boolean> {
    return this.#step(KEPT_FOR_REVIEW, time, expireTexts);
  }

  /** Removes the feedback whose turn never came, because it was not sampled or the id was wrong. */
  async removeUnlinkedFeedbackBefore(time: number): Promise<void> {
    await this.#database.run(
      sql`DELETE FROM feedback WHERE turn_id IS NULL AND is_unexported = 0 AND time < ${whole(time)}`,
    );
  }

  /** Likewise for whole turns with their scores. The sums stay. */
  removeScoresBefore(time: number): Promise<boolean> {
    return this.#step(WITH_SCORES, time, removeTurns);
  }

  /** Removes the sums from before `time`. Sums by the minute go sooner. */
  async removeSumsBefore(time: number, now: number): Promise<void> {
    const sums = (table: RollupTable, width: number, before: number): Sql =>
      sql`DELETE FROM ${raw(table)} WHERE width = ${width} AND bucket < ${whole(before - width)}`;
    await this.#database.batch([
      sums('rollups', MINUTE_MS, Math.max(time, now - MINUTE_ROLLUPS_MS)),
      sums('rollups', HOUR_MS, time),
      sums('rollups', DAY_MS, time),
      ...DIMENSION_WIDTHS.map((width) => sums('dimension_rollups', width, time)),
    ]);
  }

  /** A deletion's conversation or user id goes at `idsBefore`, and the rest of it at `before`. */
  async forgetDeletions(idsBefore: number, before: number): Promise<void> {
    await this.#database.batch([
      sql`UPDATE deletions SET subject_id = NULL WHERE subject_id IS NOT NULL AND time < ${whole(idsBefore)}`,
      sql`DELETE FROM deletions WHERE time < ${whole(before)}`,
    ]);
  }

  releaseSpace(spareBytes: number): Promise<boolean> {
    return this.#database.releaseSpace(spareBytes);
  }

  async #step(among: Sql, time: number, remove: (tx: Queries, ids: number[]) => Promise<void>): Promise<boolean> {
    const oldest = (limit: number): Sql =>
      sql`SELECT id FROM turns ${among} AND received_at < ${whole(time)} AND ${IS_FINISHED}
        ORDER BY received_at LIMIT ${limit}`;
    // Asked first without a transaction, since there is usually nothing to do.
    if (!(await this.#database.get(oldest(1)))) return false;
    const work = async (tx: Queries): Promise<void> => {
      const idsOf = async (select: Sql): Promise<number[]> =>
        (await tx.all<{ id: number }>(select)).map(({ id }) => id);
      if (tx.engine === 'sqlite') return remove(tx, await idsOf(oldest(STEP_TURNS.sqlite)));
      const locked = await idsOf(sql`${oldest(STEP_TURNS.postgres)} FOR UPDATE SKIP LOCKED`);
      // Other transactions have locked all the remaining turns. Wait for them, or the caller would remove more valuable
      // data instead.
      if (locked.length === 0) await tx.run(sql`${oldest(1)} FOR UPDATE`);
      // A writer may have given a turn new work just before it was locked.
      else await remove(tx, await idsOf(sql`SELECT id FROM turns WHERE id ${isIn(locked)} AND ${IS_FINISHED}`));
    };
    await this.#database.transaction(work, { isConcurrent: true, isUnsynced: true });
    return true;
  }
}
