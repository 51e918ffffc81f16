import type { DatabaseSync, SQLInputValue } from 'node:sqlite';
import type { SkipReason } from '../../model/result.ts';
import { addTally, emptyTally, type Tally } from '../../model/stats.ts';
import { HOUR_MS, MINUTE_MS } from '../../model/time.ts';
import type { Level, Turn } from '../../model/turn.ts';
import { query } from '../../data-folder/database.ts';
import { TALLY_SQL } from './rollups.ts';
import { openResultsDatabase, traceKey } from './schema.ts';
import { prepareResultsOfTurn, type StoredResult } from './stored-results.ts';

export type { StoredResult };

export interface TurnRecord {
  id: number;
  traceId: string;
  spanId: string;
  answerSpanId: string;
  level: Level;
  serviceName: string;
  agentName: string;
  agentVersion: string;
  model: string;
  conversationId: string | null;
  receivedAt: number;
  skipReason: SkipReason | null;
  /** Null where no eval selected the turn, or where retention has ended. */
  turn: Turn | null;
  results: StoredResult[];
}

export interface EvaluatorTally {
  evalName: string;
  name: string;
  tally: Tally;
  /** How many results have each skip reason or cause of error. */
  reasons: Record<string, number>;
}

/** Reads live turns and their results, from any process, while the sidecar runs or after it has stopped. */
export class ResultReader implements Disposable {
  readonly database: DatabaseSync;
  readonly #turn;
  readonly #resultsOf;

  constructor(dataDir: string) {
    this.database = openResultsDatabase(dataDir, true);
    this.#turn = query<Omit<TurnRecord, 'turn' | 'results'> & { turn: string | null }>(
      this.database,
      `SELECT turns.id, trace_id AS traceId, span_id AS spanId, answer_span_id AS answerSpanId,
        level, service_name AS serviceName, agent_name AS agentName, agent_version AS agentVersion, model,
        conversation_id AS conversationId, received_at AS receivedAt, skip_reason AS skipReason, turn
      FROM turns JOIN sources ON sources.id = source_id LEFT JOIN turn_texts ON turn_id = turns.id WHERE turns.id = ?`,
    );
    this.#resultsOf = prepareResultsOfTurn(this.database);
  }

  turn(id: number): TurnRecord | undefined {
    const row = this.#turn.get(id);
    if (!row) return undefined;
    return { ...row, turn: JSON.parse(row.turn ?? 'null'), results: this.#resultsOf(id, row) };
  }

  turnsOfTrace(traceId: string): TurnRecord[] {
    const sql = 'SELECT id FROM turns WHERE trace_key = ? AND trace_id = ? ORDER BY id';
    return this.#load(sql, traceKey(traceId), traceId);
  }

  /** The newest turns first. With `failedOnly` or `evalName`, those that have such a result. */
  turns({
    evalName,
    failedOnly,
    limit = -1,
  }: { evalName?: string | undefined; failedOnly?: boolean; limit?: number } = {}): TurnRecord[] {
    if (evalName === undefined && !failedOnly) {
      return this.#load('SELECT id FROM turns ORDER BY id DESC LIMIT ?', limit);
    }
    const sql = `SELECT DISTINCT turn_id AS id FROM results
      WHERE +criterion_id IN (SELECT id FROM criteria WHERE ?1 IS NULL OR eval_name = ?1) ${failedOnly ? 'AND passed = 0' : ''}
      ORDER BY turn_id DESC LIMIT ?2`;
    return this.#load(sql, evalName ?? null, limit);
  }

  /** By eval and evaluator, over turns received from `from` up to `to`, to the minute. Without bounds, over all. */
  tallies(range?: { from: number; to: number }): EvaluatorTally[] {
    const sql = `SELECT eval_name AS evalName, name, reason, ${TALLY_SQL} FROM rollups JOIN criteria ON id = criterion_id
      WHERE width = ? AND bucket >= ? AND bucket < ? GROUP BY eval_name, name, reason ORDER BY min(id)`;
    const width = range && (range.from % HOUR_MS || range.to % HOUR_MS) ? MINUTE_MS : HOUR_MS;
    const rows = query<Tally & { evalName: string; name: string; reason: string }>(this.database, sql).all(
      width,
      range?.from ?? 0,
      range?.to ?? Infinity,
    );
    return [...Map.groupBy(rows, ({ evalName, name }) => `${evalName}\0${name}`).values()].map((group) => ({
      evalName: group[0]!.evalName,
      name: group[0]!.name,
      tally: group.reduce(addTally, emptyTally()),
      reasons: Object.fromEntries(
        group.flatMap((row) => (row.reason ? [[row.reason, row.errored + row.skipped]] : [])),
      ),
    }));
  }

  [Symbol.dispose](): void {
    this.database.close();
  }

  #load(idsSql: string, ...values: SQLInputValue[]): TurnRecord[] {
    return query<{ id: number }>(this.database, idsSql)
      .all(...values)
      .flatMap(({ id }) => this.turn(id) ?? []);
  }
}
