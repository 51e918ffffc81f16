import { resultId } from '../../model/result-id.ts';
import type { Criterion, ErrorCause, Outcome, Result, SkipReason } from '../../model/result.ts';
import { addTally, emptyTally, type Tally } from '../../model/stats.ts';
import { HOUR_MS, MINUTE_MS } from '../../model/time.ts';
import type { Level, Turn } from '../../model/turn.ts';
import type { Queries } from '../database/database.ts';
import { allOf, isIn, sql, type Sql } from '../database/sql.ts';
import { TALLY_SQL } from './rollups.ts';
import { traceKey } from './schema.ts';
import { readTurns } from './turn-texts.ts';

/** A stored result, or the place of one that is still being worked on. Its text is empty once retention has ended. */
export type StoredResult = Omit<Result, 'outcome' | 'usage'> & {
  outcome: Outcome | { status: 'pending'; isAdmitted: boolean };
};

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

type OutcomeRow = { detail: string | null } & (
  | { status: 'pending'; reason: 'undecided' | null }
  | { status: 'skipped'; reason: SkipReason }
  | { status: 'errored'; reason: ErrorCause }
  | { status: 'scored'; score: number; passed: 0 | 1; details: string | null }
);

type ResultRow = OutcomeRow &
  Pick<Result, 'evalName' | 'probability' | 'time'> & { turn_id: number; criterion: string; sampling: string | null };

type RecordRow = Omit<TurnRecord, 'turn' | 'results'>;

function outcomeOf(row: OutcomeRow): StoredResult['outcome'] {
  const { status } = row;
  const text = row.detail ?? '';
  if (status === 'pending') return { status, isAdmitted: row.reason === null };
  if (status === 'skipped') return { status, reason: row.reason, detail: text };
  if (status === 'errored') return { status, cause: row.reason, detail: text };
  const more = row.details === null ? {} : { details: JSON.parse(row.details) };
  return { status, score: row.score, passed: row.passed === 1, explanation: text, ...more };
}

function storedResult(row: ResultRow, turn: RecordRow): StoredResult {
  const { evalName, probability, time, sampling } = row;
  const criterion: Criterion = JSON.parse(row.criterion);
  const more = sampling === null || row.status === 'pending' ? {} : { sampling: JSON.parse(sampling) };
  return {
    id: resultId(turn, evalName, criterion),
    evalName,
    criterion,
    outcome: outcomeOf(row),
    probability,
    time,
    ...more,
  };
}

/** The two statements whose rows `recordsOf` takes. */
export function recordQueries(ids: number[]): Sql[] {
  return [
    sql`SELECT turns.id, trace_id AS traceId, span_id AS spanId, answer_span_id AS answerSpanId, level,
        service_name AS serviceName, agent_name AS agentName, agent_version AS agentVersion, model,
        conversation_id AS conversationId, received_at AS receivedAt, skip_reason AS skipReason
      FROM turns JOIN sources ON sources.id = source_id WHERE turns.id ${isIn(ids)} ORDER BY turns.id`,
    sql`SELECT results.*, eval_name AS evalName, criterion FROM results JOIN criteria ON id = criterion_id
      WHERE turn_id ${isIn(ids)} ORDER BY turn_id, criterion_id`,
  ];
}

export function recordsOf(turns: RecordRow[], results: ResultRow[], turnOf: (id: number) => Turn | null): TurnRecord[] {
  const byTurn = Map.groupBy(results, (row) => row.turn_id);
  return turns.map((row) => ({
    ...row,
    turn: turnOf(row.id),
    results: (byTurn.get(row.id) ?? []).map((result) => storedResult(result, row)),
  }));
}

/** Those of the turns that are stored, with their text and results, in the order of their ids. */
export async function turnRecords(database: Queries, ids: number[]): Promise<TurnRecord[]> {
  const [turns, results] = await database.batch<[RecordRow, ResultRow]>(recordQueries(ids));
  const texts = await readTurns(database, ids);
  return recordsOf(turns.rows, results.rows, (id) => texts.get(id)?.turn ?? null);
}

/** A condition on `turns`. */
export const isOfTraces = (traceIds: string[]): Sql =>
  sql`trace_key ${isIn(traceIds.map(traceKey))} AND trace_id || '' ${isIn(traceIds)}`;

export async function turnsOfTrace(database: Queries, traceId: string): Promise<TurnRecord[]> {
  const rows = await database.all<{ id: number }>(sql`SELECT id FROM turns WHERE ${isOfTraces([traceId])}`);
  return turnRecords(
    database,
    rows.map(({ id }) => id),
  );
}

/** By eval and evaluator, over turns received from `from` up to `to`, to the minute. Without bounds, over all. */
export async function tallies(database: Queries, range?: { from: number; to: number }): Promise<EvaluatorTally[]> {
  const width = range && (range.from % HOUR_MS || range.to % HOUR_MS) ? MINUTE_MS : HOUR_MS;
  const within = range && sql`bucket >= ${Math.ceil(range.from)} AND bucket < ${Math.ceil(range.to)}`;
  const rows = await database.all<Tally & { evalName: string; name: string; reason: string }>(sql`
    SELECT eval_name AS evalName, name, reason, ${TALLY_SQL} FROM rollups JOIN criteria ON id = criterion_id
    WHERE ${allOf(sql`width = ${width}`, within)} GROUP BY eval_name, name, reason ORDER BY min(id)`);
  return [...Map.groupBy(rows, ({ evalName, name }) => `${evalName}\0${name}`).values()].map((group) => ({
    evalName: group[0]!.evalName,
    name: group[0]!.name,
    tally: group.reduce(addTally, emptyTally()),
    reasons: Object.fromEntries(group.flatMap((row) => (row.reason ? [[row.reason, row.errored + row.skipped]] : []))),
  }));
}
