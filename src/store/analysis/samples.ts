// Reads the turns of a period for analysis: all of them, or an even sample where they are many. So the time that findings,
// topics and activity take does not grow with the traffic.
import { addTally, emptyTally, type Tally } from '../../model/stats.ts';
import type { Queries } from '../database/database.ts';
import { allOf, isIn, raw, sql, type Sql } from '../database/sql.ts';
import { hasDimensions } from '../results/dimension-sums.ts';
import { TALLY_SQL } from '../results/rollups.ts';
import { indexedBy, IS_UNUSUAL } from '../results/schema.ts';
import { conditionsOf, isAmong, type Slice, type SourceColumn } from '../results/slice.ts';
import { sumsOf } from '../results/sums.ts';

export interface Period {
  from: number;
  to: number;
}

export interface TurnSample {
  first: number;
  last: number;
  ids: number[];
  /** How many stored turns each of `ids` stands for. */
  scale: number;
}

export interface DescribedTurn extends Record<SourceColumn, string> {
  id: number;
  traceId: string;
  conversationId: string | null;
  time: number;
  /** JSON. */
  dimensions: string | null;
  /** These are null until the turn is indexed. */
  weight: number | null;
  topicId: number | null;
  language: string | null;
  facets: string | null;
}

/** How many turns these indexed ones stand for. */
export function totalWeight(turns: DescribedTurn[]): number {
  return turns.reduce((sum, { weight }) => sum + weight!, 0);
}

export interface Measures {
  latencyMs: number | null;
  inputTokens: number | null;
  outputTokens: number | null;
  toolFailed: 0 | 1 | null;
  refused: 0 | 1 | null;
}

export interface Verdict {
  turnId: number;
  criterionId: number;
  passed: 0 | 1;
  probability: number;
}

const ALL_UP_TO = 12_000;
const SAMPLE_SIZE = 5000;
/** Turns are stored in about the order of their arrival. This many at each end of a period settle its range of ids. */
const EDGE_TURNS = 2000;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

export async function idRangeOf(
  database: Queries,
  { from, to }: Period,
): Promise<{ first: number; last: number } | undefined> {
  const edge = (order: string): Sql => sql`(
    SELECT id FROM turns WHERE received_at >= ${from} AND received_at < ${to} ORDER BY received_at ${raw(order)} LIMIT ${EDGE_TURNS}
  ) AS edge`;
  const range = await database.get<{ first: number | null; last: number }>(
    sql`SELECT (SELECT min(id) FROM ${edge('ASC')}) AS first, (SELECT max(id) FROM ${edge('DESC')}) AS last`,
  );
  return range!.first === null ? undefined : { first: range!.first, last: range!.last };
}

export async function sampleTurns(database: Queries, period: Period): Promise<TurnSample> {
  const { first, last } = (await idRangeOf(database, period)) ?? { first: 1, last: 0 };
  const count = last - first + 1;
  const size = count <= ALL_UP_TO ? count : SAMPLE_SIZE;
  const scale = count / size || 1;
  // Pick one id from each equal stretch, at a varying position, so that periodic traffic is sampled evenly too.
  const ids = Array.from({ length: size }, (_, at) => first + Math.floor((at + ((at * GOLDEN_RATIO) % 1)) * scale));
  return { first, last, ids: [...new Set(ids)], scale };
}

/** A condition on `turns`, which leaves the choice of an index to the rest of the query. */
async function isInScope(database: Queries, scope: Period & Slice): Promise<Sql> {
  const { sources, dimensions } = await conditionsOf(database, scope);
  return allOf(sql`+received_at >= ${scope.from} AND +received_at < ${scope.to}`, sources, hasDimensions(dimensions));
}

/** Those of the turns that are in the period and the slice, in the order of their ids. */
export async function describeTurns<More = unknown>(
  database: Queries,
  ids: number[],
  scope: Period & Slice,
  moreColumns: Sql = sql``,
): Promise<(DescribedTurn & More)[]> {
  type Row = Omit<DescribedTurn, SourceColumn> & More & { sourceId: number };
  const rows = await database.all<Row>(sql`
    SELECT id, source_id AS sourceId, trace_id AS traceId, conversation_id AS conversationId, received_at AS time,
      dimensions, weight, topic_id AS topicId, language, facets ${moreColumns}
    FROM turns LEFT JOIN turn_facts ON turn_id = id
    WHERE id ${isIn(ids)} AND ${await isInScope(database, scope)} ORDER BY id`);
  const named = await database.all<Record<SourceColumn, string> & { sourceId: number }>(sql`
    SELECT id AS sourceId, service_name, agent_name, agent_version, model FROM sources
    WHERE id ${isIn([...new Set(rows.map(({ sourceId }) => sourceId))])}`);
  const names = new Map(named.map((source) => [source.sourceId, source]));
  return rows.map((row) => Object.assign(row, names.get(row.sourceId)!) as DescribedTurn & More);
}

export const MEASURES: Sql = sql`, latency_ms AS latencyMs, input_tokens AS inputTokens, output_tokens AS outputTokens,
  tool_failed AS toolFailed, refused`;

/** The chance that a turn had of being scored, and of its failure being seen. Each is null where that did not happen. */
export interface Chances {
  ofScore: number | null;
  ofFailure: number | null;
  errors: number;
}

const ofResults = (value: string, condition: string): Sql =>
  raw(`(SELECT ${value} FROM results WHERE results.turn_id = turns.id AND ${condition})`);

export const CHANCES: Sql = sql`, ${ofResults('max(probability)', 'passed IS NOT NULL')} AS ofScore,
  ${ofResults('max(probability)', 'passed = 0')} AS ofFailure, ${ofResults('count(*)', "status = 'errored'")} AS errors`;

const VERDICT = sql`turn_id AS turnId, criterion_id AS criterionId, passed, probability`;

/** Keeps one turn in `step`, by a hash of its id. */
const everyNth = (step: number): Sql | false => step > 1 && raw(`turn_id * 1103515245 % 2147483647 % ${step} = 0`);

export function sampledFailures(
  database: Queries,
  { first, last }: TurnSample,
  criterionIds: number[],
  step: number,
): Promise<Verdict[]> {
  return database.all(sql`SELECT ${VERDICT} FROM results ${indexedBy('results_failed')}
    WHERE ${allOf(sql`passed = 0 AND turn_id BETWEEN ${first} AND ${last}`, isAmong('criterion_id', criterionIds), everyNth(step))}`);
}

/** A judge sees so few turns that a sample of all turns would hold almost none of its passes. */
export function sampledJudgedPasses(
  database: Queries,
  { first, last }: TurnSample,
  criterionIds: number[],
  step: number,
): Promise<Verdict[]> {
  const within = sql`is_judged = 1 AND criterion_id ${isIn(criterionIds)} AND turn_id BETWEEN ${first} AND ${last}`;
  return database.all(
    sql`SELECT ${VERDICT} FROM results ${indexedBy('results_judged')} WHERE ${allOf(within, everyNth(step), sql`passed = 1`)}`,
  );
}

export function passesOf(database: Queries, turnIds: number[], criterionIds: number[]): Promise<Verdict[]> {
  return database.all(sql`SELECT ${VERDICT} FROM results
    WHERE turn_id ${isIn(turnIds)} AND ${isAmong('criterion_id', criterionIds)} AND passed = 1`);
}

/** The trace ids of the newest turns that failed one of these criteria. */
export async function newestFailures(
  database: Queries,
  scope: Period & Slice,
  { first, last }: TurnSample,
  { criterionIds, limit }: { criterionIds: number[]; limit: number },
): Promise<string[]> {
  const rows = await database.all<{ traceId: string }>(sql`
    SELECT trace_id AS traceId FROM results ${indexedBy('results_failed')} CROSS JOIN turns
    WHERE turns.id = turn_id AND passed = 0 AND turn_id BETWEEN ${first} AND ${last}
      AND ${isAmong('criterion_id', criterionIds)} AND ${await isInScope(database, scope)}
    ORDER BY turn_id DESC LIMIT ${limit}`);
  return [...new Set(rows.map(({ traceId }) => traceId))];
}

/** What the newest turn that one of these criteria skipped for a missing input lacks. */
export async function newestMissingInput(
  database: Queries,
  scope: Period & Slice,
  { first, last }: TurnSample,
  criterionIds: number[],
): Promise<string | undefined> {
  const row = await database.get<{ detail: string | null }>(sql`
    SELECT detail FROM results ${indexedBy('results_unusual')} CROSS JOIN turns
    WHERE turns.id = turn_id AND ${raw(IS_UNUSUAL)} AND reason = 'missing_input' AND turn_id BETWEEN ${first} AND ${last}
      AND ${isAmong('criterion_id', criterionIds)} AND ${await isInScope(database, scope)}
    ORDER BY turn_id DESC LIMIT 1`);
  return row?.detail ?? undefined;
}

export interface Totals {
  tally: Tally;
  /** Why results that were due have no score, commonest first. */
  unscored: { reason: string; count: number }[];
}

/** The sums of any criteria over a period that starts and ends on rollups of `width`. */
export async function totalsOf(
  database: Queries,
  scope: Period & Slice & { width: number },
): Promise<(criterionIds: number[]) => Totals> {
  const sums = sumsOf(scope, await conditionsOf(database, scope));
  const rows = await database.all<Tally & { id: number; reason: string }>(
    sql`SELECT criterion_id AS id, reason, ${TALLY_SQL} FROM ${sums.from} GROUP BY 1, 2`,
  );
  return (criterionIds) => {
    const own = rows.filter(({ id }) => criterionIds.includes(id));
    const unscored = [...Map.groupBy(own, ({ reason }) => reason)].map(([reason, same]) => {
      const { errored, skipped, inapplicable } = same.reduce<Tally>(addTally, emptyTally());
      return { reason, count: errored + skipped - inapplicable };
    });
    return {
      tally: own.reduce<Tally>(addTally, emptyTally()),
      unscored: unscored.filter(({ count }) => count > 0).sort((a, b) => b.count - a.count),
    };
  };
}
