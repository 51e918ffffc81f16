import type { DatabaseSync, SQLInputValue } from 'node:sqlite';
import type { Result } from '../../model/result.ts';
import { transaction } from '../../data-folder/database.ts';
import type { Batch } from './batch.ts';
import { Dimensions } from './dimensions.ts';
import { Outbox } from './outbox.ts';
import { reasonOf, Rollups } from './rollups.ts';
import { traceKey } from './schema.ts';

const RESULT_COLUMNS = 10;
/** One statement for many rows takes half the time of one for each. */
const ROWS_AT_ONCE = 20;

/** The columns of `results` from `status` on. */
function outcomeColumns(result: Result): SQLInputValue[] {
  const { outcome, probability, time } = result;
  if (outcome.status !== 'scored')
    return [outcome.status, reasonOf(result), null, null, probability, time, outcome.detail, null];
  const { score, passed, explanation, details } = outcome;
  return [
    'scored',
    null,
    score,
    Number(passed),
    probability,
    time,
    explanation,
    details ? JSON.stringify(details) : null,
  ];
}

/** The sidecar's side of `results.db`. There is one writer, which holds the data folder's lock. */
export class ResultWriter {
  readonly outbox: Outbox;
  readonly #database: DatabaseSync;
  readonly #dimensions: Dimensions;
  readonly #rollups: Rollups;
  readonly #sql;
  #lastTurnId: number;
  #textPosition: number;

  constructor(database: DatabaseSync) {
    this.#database = database;
    this.outbox = new Outbox(database);
    this.#dimensions = new Dimensions(database);
    this.#rollups = new Rollups(database);
    const resultRow = `(${Array(RESULT_COLUMNS).fill('?').join()})`;
    this.#sql = {
      turn: database.prepare('INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)'),
      text: database.prepare('INSERT INTO turn_texts VALUES (?, ?, ?)'),
      result: database.prepare(`REPLACE INTO results VALUES ${resultRow}`),
      results: database.prepare(`REPLACE INTO results VALUES ${Array(ROWS_AT_ONCE).fill(resultRow).join()}`),
      openConversation: database.prepare('INSERT INTO open_conversations VALUES (?, ?)'),
      closeConversation: database.prepare('DELETE FROM open_conversations WHERE turn_id = ? AND eval_name = ?'),
      state: database.prepare('REPLACE INTO state VALUES (?, ?)'),
    };
    this.#lastTurnId = Number(database.prepare('SELECT max(id) AS id FROM turns').get()!.id);
    const lastText = database
      .prepare('SELECT position + octet_length(turn) AS size FROM turn_texts ORDER BY turn_id DESC')
      .get();
    this.#textPosition = Number(lastText?.size ?? 0);
  }

  nextTurnId(): number {
    return ++this.#lastTurnId;
  }

  /** All or nothing. The batch's outgoing results replace the last one's, which must be in the log by now. */
  write(batch: Batch): void {
    try {
      transaction(this.#database, () => {
        this.#writeTurns(batch);
        this.#writeResults(batch);
        for (const { turnId, evalName, isOpen } of batch.conversationTurns) {
          (isOpen ? this.#sql.openConversation : this.#sql.closeConversation).run(turnId, evalName);
        }
        this.outbox.replace(batch.outgoing);
        for (const [name, value] of batch.state) this.#sql.state.run(name, JSON.stringify(value));
      });
    } catch (error) {
      this.#dimensions.forget();
      throw error;
    } finally {
      this.#rollups.reset();
    }
  }

  #writeTurns({ turns }: Batch): void {
    for (const { stored, usedSpanIds, keepsText } of turns) {
      const { id, turn, receivedAt } = stored;
      const { traceId, spanId, answerSpanId, level, conversationId, skip } = turn;
      const sourceId = this.#dimensions.sourceId(turn);
      this.#sql.turn.run(
        id,
        traceKey(traceId),
        traceId,
        spanId,
        answerSpanId,
        level,
        usedSpanIds.join(),
        sourceId,
        conversationId,
        receivedAt,
        skip?.reason ?? null,
      );
      if (!keepsText) continue;
      const text = JSON.stringify(turn);
      this.#sql.text.run(id, this.#textPosition, text);
      this.#textPosition += Buffer.byteLength(text);
    }
  }

  #writeResults(batch: Batch): void {
    const values: SQLInputValue[] = [];
    const addRow = (turnId: number, criterionId: number, columns: SQLInputValue[]): void => {
      if (values.push(turnId, criterionId, ...columns) < RESULT_COLUMNS * ROWS_AT_ONCE) return;
      this.#sql.results.run(...values.splice(0));
    };
    for (const { turnId, pending } of batch.pending) {
      const { evalName, criteria, isAdmitted, probability, since } = pending;
      const columns = ['pending', isAdmitted ? null : 'undecided', null, null, probability, since, null, null];
      for (const criterion of criteria) addRow(turnId, this.#dimensions.criterionId(evalName, criterion), columns);
    }
    const firstNewTurn = batch.turns[0]?.stored.id ?? Infinity;
    for (const { stored, results } of batch.results) {
      const sourceId = this.#dimensions.sourceId(stored.turn);
      for (const result of results) {
        const criterionId = this.#dimensions.criterionId(result.evalName, result.criterion);
        if (stored.id < firstNewTurn) this.#rollups.retract(stored.id, criterionId);
        addRow(stored.id, criterionId, outcomeColumns(result));
        this.#rollups.add(result, criterionId, sourceId, stored.receivedAt);
      }
    }
    while (values.length > 0) this.#sql.result.run(...values.splice(0, RESULT_COLUMNS));
    this.#rollups.write();
  }
}
