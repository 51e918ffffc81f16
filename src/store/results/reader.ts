import type { DatabaseSync, SQLOutputValue } from 'node:sqlite';
import type { SkipReason } from '../../model/result.ts';
import type { Tally } from '../../model/stats.ts';
import { HOUR_MS, MINUTE_MS } from '../../model/time.ts';
import type { Level, Turn } from '../../model/turn.ts';
import { TALLY_SQL } from './rollups.ts';
import { openResultsDatabase, traceKey } from './schema.ts';
import { prepareResultsOfTurn, type StoredResult } from './stored-results.ts';

export type { StoredResult };

type Row = Record<string, SQLOutputValue>;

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

/** Reads live turns and their results, from any process, while the sidecar runs or after it has stopped. */
export class ResultReader implements Disposable {
  readonly database: DatabaseSync;
  readonly #turn;
  readonly #resultsOf;

  constructor(dataDir: string) {
    this.database = openResultsDatabase(dataDir, true);
    this.#turn = this.database
      .prepare(`SELECT turns.id, trace_id AS traceId, span_id AS spanId, answer_span_id AS answerSpanId,
        level, service_name AS serviceName, agent_name AS agentName, agent_version AS agentVersion, model,
        conversation_id AS conversationId, received_at AS receivedAt, skip_reason AS skipReason, turn
      FROM turns JOIN sources ON sources.id = source_id LEFT JOIN turn_texts ON turn_id = turns.id WHERE turns.id = ?`);
    this.#resultsOf = prepareResultsOfTurn(this.database);
  }

  turn(id: number): TurnRecord | undefined {
    const row = this.#turn.get(id);
    if (!row) return undefined;
    const record = { ...row, turn: JSON.parse(row.turn as string) } as unknown as TurnRecord;
    record.results = this.#resultsOf(id, record);
    return record;
  }

  turnsOfTrace(traceId: string): TurnRecord[] {
    const sql = 'SELECT id FROM turns WHERE trace_key = ? AND trace_id = ? ORDER BY id';
    return this.#load(this.database.prepare(sql).all(traceKey(traceId), traceId));
  }

  /** The newest turns first. With `failedOnly` or `evalName`, those that have such a result. */
  turns({
    evalName,
    failedOnly,
    limit = -1,
  }: { evalName?: string | undefined; failedOnly?: boolean; limit?: number } = {}): TurnRecord[] {
    if (evalName === undefined && !failedOnly) {
      return this.#load(this.database.prepare('SELECT id FROM turns ORDER BY id DESC LIMIT ?').all(limit));
    }
    const sql = `SELECT DISTINCT turn_id AS id FROM results
      WHERE +criterion_id IN (SELECT id FROM criteria WHERE ?1 IS NULL OR eval_name = ?1) ${failedOnly ? 'AND passed = 0' : ''}
      ORDER BY turn_id DESC LIMIT ?2`;
    return this.#load(this.database.prepare(sql).all(evalName ?? null, limit));
  }

  /** By eval and evaluator, over turns received from `from` up to `to`, to the minute. Without bounds, over all. */
  tallies(range?: { from: number; to: number }): { evalName: string; name: string; tally: Tally }[] {
    const sql = `SELECT eval_name, name, ${TALLY_SQL} FROM rollups JOIN criteria ON id = criterion_id
      WHERE width = ? AND bucket >= ? AND bucket < ? GROUP BY eval_name, name ORDER BY min(id)`;
    const width = range && (range.from % HOUR_MS || range.to % HOUR_MS) ? MINUTE_MS : HOUR_MS;
    const rows = this.database.prepare(sql).all(width, range?.from ?? 0, range?.to ?? Infinity);
    return rows.map(({ eval_name, name, ...tally }) => ({
      evalName: eval_name as string,
      name: name as string,
      tally: tally as unknown as Tally,
    }));
  }

  [Symbol.dispose](): void {
    this.database.close();
  }

  #load(rows: Row[]): TurnRecord[] {
    return rows.flatMap(({ id }) => this.turn(id as number) ?? []);
  }
}
