import { UserError } from '../model/errors.ts';
import type { JsonObject } from '../model/json.ts';
import { rowFromTurn } from '../model/row.ts';
import type { Schema } from './database/database.ts';
import { postgresMigration } from './database/postgres-sql.ts';
import { allOf, isIn, sql, type Sql } from './database/sql.ts';
import type { StoredResult, TurnRecord } from './results/reader.ts';
import { userHash } from './results/schema.ts';
import type { Store } from './store.ts';

const PREVIEW_LENGTH = 200;

const VERSION_1 = `CREATE TABLE turns (id INTEGER PRIMARY KEY, trace_id TEXT NOT NULL, answer_span_id TEXT NOT NULL, level TEXT NOT NULL,
     conversation_id TEXT, query TEXT, row TEXT NOT NULL, UNIQUE (trace_id, answer_span_id, level));
   CREATE TABLE labels (id INTEGER PRIMARY KEY, result_id TEXT NOT NULL UNIQUE, turn_id INTEGER NOT NULL,
     eval_name TEXT NOT NULL, name TEXT NOT NULL, passed INTEGER NOT NULL, should_pass INTEGER NOT NULL,
     time INTEGER NOT NULL);
   CREATE INDEX labels_by_turn ON labels (turn_id);`;

/** In PostgreSQL these tables lie beside those of live results, which have the name `turns` too. */
export const LABELS: Schema = {
  name: 'labels',
  migrations: [
    { sqlite: VERSION_1, postgres: postgresMigration(VERSION_1.replace('TABLE turns', 'TABLE labelled_turns')) },
    { sqlite: 'ALTER TABLE turns RENAME TO labelled_turns', postgres: '' },
    'ALTER TABLE labelled_turns ADD COLUMN user_hash TEXT',
  ],
};

/** What a person says of a verdict. */
export type Mark = 'right' | 'wrong';

export interface Label {
  id: number;
  resultId: string;
  traceId: string;
  evalName: string;
  name: string;
  query: string | null;
  verdict: 'pass' | 'fail';
  mark: Mark;
  time: number;
}

interface MarkCounts {
  evaluator: string;
  right: number;
  wrong: number;
}

export interface LabelledRows {
  id: number;
  /** One, or where two evals have a result of the same name, one for each eval. */
  rows: JsonObject[];
}

const MARK = sql`CASE WHEN passed = should_pass THEN 'right' ELSE 'wrong' END`;

/** People's marks on verdicts. Each keeps a copy of its turn, so that it outlives retention. Reading creates no file. */
export class LabelStore {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  async set(record: TurnRecord, { id, evalName, criterion, outcome }: StoredResult, mark: Mark): Promise<void> {
    if (outcome.status !== 'scored') throw new UserError('conflict', 'This result has no verdict to mark.');
    const { traceId, answerSpanId, level, conversationId, turn } = record;
    if (!turn) throw new UserError('conflict', "This turn's text is past retention, so a label could not be used.");
    const preview = turn.query?.slice(0, PREVIEW_LENGTH);
    await this.#store.database(LABELS).transaction(async (tx) => {
      const stored = await tx.get<{ id: number }>(sql`
        INSERT INTO labelled_turns (trace_id, answer_span_id, level, conversation_id, user_hash, query, "row")
        VALUES (${traceId}, ${answerSpanId}, ${level}, ${conversationId}, ${turn.userId && userHash(turn.userId)}, ${preview},
          ${JSON.stringify(rowFromTurn(turn))})
        ON CONFLICT (trace_id, answer_span_id, level) DO UPDATE SET level = excluded.level RETURNING id`);
      await tx.batch([
        sql`DELETE FROM labels WHERE result_id = ${id}`,
        sql`INSERT INTO labels (result_id, turn_id, eval_name, name, passed, should_pass, time) VALUES (${id}, ${stored!.id},
          ${evalName}, ${criterion.name}, ${outcome.passed}, ${outcome.passed === (mark === 'right')}, ${Date.now()})`,
      ]);
    });
  }

  /** By result id. */
  async marksOf(resultIds: string[]): Promise<Map<string, Mark>> {
    const found = await this.#all<{ id: string; mark: Mark }>(
      sql`SELECT result_id AS id, ${MARK} AS mark FROM labels WHERE result_id ${isIn(resultIds)}`,
    );
    return new Map(found.map(({ id, mark }) => [id, mark]));
  }

  /** Newest first, from below the id `before`. */
  list(limit: number, before: number = Number.MAX_SAFE_INTEGER): Promise<Label[]> {
    return this.#all(sql`SELECT labels.id, result_id AS resultId, trace_id AS traceId, eval_name AS evalName, name, query,
        CASE WHEN passed = 1 THEN 'pass' ELSE 'fail' END AS verdict, ${MARK} AS mark, time
      FROM labels JOIN labelled_turns ON labelled_turns.id = turn_id
      WHERE labels.id < ${before} ORDER BY labels.id DESC LIMIT ${limit}`);
  }

  countsByEvaluator(): Promise<MarkCounts[]> {
    return this.#all(sql`SELECT name AS evaluator, count(*) FILTER (WHERE passed = should_pass) AS "right",
      count(*) FILTER (WHERE passed != should_pass) AS wrong FROM labels GROUP BY name ORDER BY name`);
  }

  countsByVerdict(): Promise<{ evalName: string; name: string; passed: 0 | 1; isGood: 0 | 1; count: number }[]> {
    return this.#all(sql`SELECT eval_name AS evalName, name, passed, should_pass AS isGood, count(*) AS count
      FROM labels GROUP BY 1, 2, 3, 4`);
  }

  /** Dataset rows for `calibrate`, oldest turn first. `human.<name>` is true where the answer should pass that evaluator. */
  async rows({
    after = 0,
    limit,
    traceId,
  }: {
    after?: number | undefined;
    limit: number;
    traceId?: string | undefined;
  }): Promise<LabelledRows[]> {
    const turns = await this.#all<{ id: number; trace_id: string; row: string }>(sql`
      SELECT id, trace_id, "row" FROM labelled_turns
      WHERE ${allOf(sql`id > ${after}`, traceId && sql`trace_id = ${traceId}`)} ORDER BY id LIMIT ${limit}`);
    const labels = await this.#all<{ turn_id: number; eval_name: string; name: string; should_pass: number }>(sql`
      SELECT turn_id, eval_name, name, should_pass FROM labels WHERE turn_id ${isIn(turns.map(({ id }) => id))} ORDER BY id`);
    const byTurn = Map.groupBy(labels, ({ turn_id }) => turn_id);
    return turns.map(({ id, trace_id, row }) => {
      const all = byTurn.get(id) ?? [];
      const isSplit = Map.groupBy(all, ({ name }) => name)
        .values()
        .some((same) => same.some(({ eval_name }) => eval_name !== same[0]!.eval_name));
      const rows = [...Map.groupBy(all, ({ eval_name }) => (isSplit ? eval_name : ''))].map(([evalName, own]) => {
        const human = Object.fromEntries(own.map(({ name, should_pass }) => [name, should_pass === 1]));
        return { ...JSON.parse(row), trace_id, ...(isSplit && { eval: evalName }), human };
      });
      return { id, rows };
    });
  }

  delete(resultId: string): Promise<number> {
    return this.#deleteWhere(sql`result_id = ${resultId}`);
  }

  /**
   * Removes the labels of these traces and conversations with their copies of the text, and says how many there were.
   * `quoting` are the traces' own conversations, whose copy as a whole holds that text too.
   */
  deleteOfTurns(traceIds: string[], conversationIds: string[], quoting: string[] = []): Promise<number> {
    return this.#deleteWhere(sql`turn_id IN (
      SELECT id FROM labelled_turns WHERE trace_id ${isIn(traceIds)} OR conversation_id ${isIn(conversationIds)}
        OR (level = 'conversation' AND conversation_id ${isIn(quoting)}))`);
  }

  deleteOfUser(id: string): Promise<number> {
    return this.#deleteWhere(sql`turn_id IN (SELECT id FROM labelled_turns WHERE user_hash = ${userHash(id)})`);
  }

  async #all<Row>(statement: Sql): Promise<Row[]> {
    return this.#store.has(LABELS) ? this.#store.database(LABELS).all(statement) : [];
  }

  /** A turn's copy goes with its last label, and is left in neither the file nor its journal. */
  async #deleteWhere(condition: Sql): Promise<number> {
    if (!this.#store.has(LABELS)) return 0;
    return this.#store.database(LABELS).erase(async (tx) => {
      const deleted = await tx.run(sql`DELETE FROM labels WHERE ${condition}`);
      await tx.run(sql`DELETE FROM labelled_turns WHERE id NOT IN (SELECT turn_id FROM labels)`);
      return deleted;
    });
  }
}
