import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { UserError } from '../model/errors.ts';
import type { JsonObject } from '../model/json.ts';
import { rowFromTurn } from '../model/row.ts';
import { openDatabase, query, releaseFreePages, transaction } from '../data-folder/database.ts';
import type { StoredResult, TurnRecord } from './results/reader.ts';

const FILE = 'labels.db';
const PREVIEW_LENGTH = 200;

const migrations = [
  `CREATE TABLE turns (id INTEGER PRIMARY KEY, trace_id TEXT NOT NULL, answer_span_id TEXT NOT NULL, level TEXT NOT NULL,
     conversation_id TEXT, query TEXT, row TEXT NOT NULL, UNIQUE (trace_id, answer_span_id, level));
   CREATE TABLE labels (id INTEGER PRIMARY KEY, result_id TEXT NOT NULL UNIQUE, turn_id INTEGER NOT NULL,
     eval_name TEXT NOT NULL, name TEXT NOT NULL, passed INTEGER NOT NULL, should_pass INTEGER NOT NULL,
     time INTEGER NOT NULL);
   CREATE INDEX labels_by_turn ON labels (turn_id);`,
];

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

const MARK = "iif(passed = should_pass, 'right', 'wrong')";

/** People's marks on verdicts. Each keeps a copy of its turn, so that it outlives retention. */
export class LabelStore implements Disposable {
  readonly #database: DatabaseSync;

  constructor(dataDir: string) {
    this.#database = openDatabase(join(dataDir, FILE), { migrations });
    this.#database.exec('PRAGMA secure_delete = ON');
  }

  /** Undefined until the first label, so that looking at a folder writes nothing to it. */
  static ifPresent(dataDir: string): LabelStore | undefined {
    return existsSync(join(dataDir, FILE)) ? new LabelStore(dataDir) : undefined;
  }

  set(record: TurnRecord, { id, evalName, criterion, outcome }: StoredResult, mark: Mark): void {
    if (outcome.status !== 'scored') throw new UserError('conflict', 'This result has no verdict to mark.');
    const { traceId, answerSpanId, level, conversationId, turn } = record;
    if (!turn) throw new UserError('conflict', "This turn's text is past retention, so a label could not be used.");
    transaction(this.#database, () => {
      const preview = turn.query?.slice(0, PREVIEW_LENGTH) ?? null;
      const stored = this.#database
        .prepare('INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET id = id RETURNING id')
        .get(traceId, answerSpanId, level, conversationId, preview, JSON.stringify(rowFromTurn(turn)))!;
      const shouldPass = outcome.passed === (mark === 'right');
      this.#database
        .prepare('REPLACE INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)')
        .run(id, stored.id!, evalName, criterion.name, Number(outcome.passed), Number(shouldPass), Date.now());
    });
  }

  markOf(resultId: string): Mark | undefined {
    const sql = `SELECT ${MARK} AS mark FROM labels WHERE result_id = ?`;
    return query<{ mark: Mark }>(this.#database, sql).get(resultId)?.mark;
  }

  /** Newest first, from below the id `before`. */
  list(limit: number, before: number = Infinity): Label[] {
    const sql = `SELECT labels.id, result_id AS resultId, trace_id AS traceId, eval_name AS evalName, name, query,
          iif(passed, 'pass', 'fail') AS verdict, ${MARK} AS mark, time
        FROM labels JOIN turns ON turns.id = turn_id WHERE labels.id < ? ORDER BY labels.id DESC LIMIT ?`;
    return query<Label>(this.#database, sql).all(before, limit);
  }

  countsByEvaluator(): MarkCounts[] {
    const sql = `SELECT name AS evaluator, sum(passed = should_pass) AS "right", sum(passed != should_pass) AS wrong
        FROM labels GROUP BY name ORDER BY name`;
    return query<MarkCounts>(this.#database, sql).all();
  }

  /** Dataset rows for `calibrate`, oldest first. `human.<name>` is true where the answer should pass that evaluator. */
  *rows(after: number = 0): Generator<{ id: number; row: JsonObject }> {
    const labelsOf = this.#database.prepare('SELECT name, should_pass FROM labels WHERE turn_id = ? ORDER BY id');
    const turns = query<{ id: number; trace_id: string; row: string }>(
      this.#database,
      'SELECT id, trace_id, row FROM turns WHERE id > ? ORDER BY id',
    );
    for (const turn of turns.iterate(after)) {
      const human = Object.fromEntries(labelsOf.all(turn.id).map((label) => [label.name, label.should_pass === 1]));
      yield { id: turn.id, row: { ...JSON.parse(turn.row), trace_id: turn.trace_id, human } };
    }
  }

  delete(resultId: string): number {
    return this.#deleteWhere('result_id = ?', resultId);
  }

  deleteOfTurns(traceIds: string[], conversationIds: string[]): number {
    const turns = `SELECT id FROM turns WHERE trace_id IN (SELECT value FROM json_each(?))
      OR conversation_id IN (SELECT value FROM json_each(?))`;
    return this.#deleteWhere(`turn_id IN (${turns})`, JSON.stringify(traceIds), JSON.stringify(conversationIds));
  }

  [Symbol.dispose](): void {
    this.#database.close();
  }

  /** A turn's copy goes with its last label, and is left in neither the file nor its journal. */
  #deleteWhere(condition: string, ...values: string[]): number {
    const deleted = transaction(this.#database, () => {
      const { changes } = this.#database.prepare(`DELETE FROM labels WHERE ${condition}`).run(...values);
      this.#database.exec('DELETE FROM turns WHERE id NOT IN (SELECT turn_id FROM labels)');
      return Number(changes);
    });
    while (releaseFreePages(this.#database, 0));
    return deleted;
  }
}

/** Removes the labels of these traces and conversations with their copies of the text, and says how many there were. */
export function deleteLabels(
  dataDir: string,
  { traceIds = [], conversationIds = [] }: { traceIds?: string[]; conversationIds?: string[] },
): number {
  using labels = LabelStore.ifPresent(dataDir);
  return labels?.deleteOfTurns(traceIds, conversationIds) ?? 0;
}
