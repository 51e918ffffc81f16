import { DAY_MS } from '../../model/time.ts';
import type { Level } from '../../model/turn.ts';
import type { Queries } from '../database/database.ts';
import { allOf, isIn, raw, sql, type Sql } from '../database/sql.ts';
import { isOfTraces } from './reader.ts';
import { indexedBy, IS_UNUSUAL, USUAL_REASONS } from './schema.ts';
import { conditionsOf, isAmong, type Slice } from './slice.ts';
import type { PackedTurn } from './turn-packing.ts';

export interface TurnFilter extends Slice {
  status?: 'failed' | 'errored' | 'skipped' | undefined;
  reason?: string | undefined;
}

export interface ListedTurn {
  id: number;
  trace_id: string;
  level: Level;
  service_name: string;
  agent_name: string;
  agent_version: string;
  model: string;
  received_at: number;
  user: string | null;
  query: string | null;
  response: string | null;
  results: {
    eval: string;
    name: string;
    status: 'passed' | 'failed' | 'errored' | 'skipped' | 'pending';
    code: string | null;
  }[];
}

const PREVIEW_LENGTH = 240;
/** So that a page of megabyte answers is never in memory whole. */
const TEXTS_AT_ONCE = 10;

const idsOf = async (database: Queries, select: Sql): Promise<number[]> =>
  (await database.all<{ id: number }>(select)).map(({ id }) => id);

/** Reads the rollups to learn which sources and days can match, so that a rare match is not sought everywhere. */
async function narrowing(database: Queries, { status, reason }: TurnFilter, slice: Sql): Promise<Sql | undefined> {
  const matching = allOf(slice, status && raw(`${status} > 0`), reason !== undefined && sql`reason = ${reason}`);
  const rows = await database.all<{ id: number; first: number; last: number }>(sql`
    SELECT source_id AS id, min(bucket) AS first, max(bucket) AS last FROM rollups
    WHERE width = ${DAY_MS} AND ${matching} GROUP BY 1`);
  if (rows.length === 0) return undefined;
  const first = rows.reduce((least, row) => Math.min(least, row.first), Infinity);
  const last = rows.reduce((most, row) => Math.max(most, row.last), 0);
  const ids = rows.map(({ id }) => id);
  return sql`${isAmong('source_id', ids)} AND +received_at >= ${first} AND +received_at < ${last + DAY_MS}`;
}

/** A condition on `results`. */
export function resultCondition({ status, reason }: TurnFilter, criteria: Sql | undefined): Sql {
  return allOf(
    criteria,
    status && (status === 'failed' ? sql`passed = 0` : sql`status = ${status}`),
    reason !== undefined && sql`reason = ${reason}`,
  );
}

/** The newest turns below the id `before` that have a result of which all of `filter` is true. */
export async function findTurnIds(
  database: Queries,
  filter: TurnFilter,
  limit: number,
  before: number = Number.MAX_SAFE_INTEGER,
): Promise<number[]> {
  const { status, reason } = filter;
  const { criteria, sources } = await conditionsOf(database, filter);
  const isEverything = !criteria && !sources && !status && reason === undefined;
  const ofTurn = isEverything ? allOf() : await narrowing(database, filter, allOf(criteria, sources));
  if (ofTurn === undefined) return [];

  const isUnusual = status === 'errored' || (reason !== undefined && !USUAL_REASONS.includes(reason));
  const index = status === 'failed' ? 'results_failed' : isUnusual && 'results_unusual';
  const ofResult = allOf(resultCondition(filter, criteria), isUnusual && raw(IS_UNUSUAL));
  const results = index ? sql`results ${indexedBy(index)}` : sql`results`;
  // Start from the small partial index if there is one, unless a source is named, which rules out more turns.
  const select =
    index && !sources
      ? sql`SELECT DISTINCT turn_id AS id FROM ${results} WHERE turn_id < ${before} AND ${ofResult}`
      : sql`SELECT id FROM turns WHERE id < ${before} AND ${ofTurn}
          AND (SELECT 1 FROM ${results} WHERE turn_id = id AND ${ofResult} LIMIT 1) = 1`;
  return idsOf(database, sql`${select} ORDER BY 1 DESC LIMIT ${limit}`);
}

export function turnIdsOfTrace(database: Queries, traceId: string, limit: number, before: number): Promise<number[]> {
  return idsOf(
    database,
    sql`SELECT id FROM turns WHERE ${isOfTraces([traceId])} AND +id < ${before} ORDER BY +id DESC LIMIT ${limit}`,
  );
}

type Preview = Pick<ListedTurn, 'user' | 'query' | 'response'>;

async function previewsOf(database: Queries, ids: number[]): Promise<Map<number, Preview>> {
  const start = (text: string | null): string | null =>
    text &&
    Array.from(text.slice(0, 2 * PREVIEW_LENGTH))
      .slice(0, PREVIEW_LENGTH)
      .join('');
  const previews = new Map();
  for (let at = 0; at < ids.length; at += TEXTS_AT_ONCE) {
    const select = sql`SELECT turn_id AS id, turn FROM turn_texts WHERE turn_id ${isIn(ids.slice(at, at + TEXTS_AT_ONCE))}`;
    for (const { id, turn } of await database.all<{ id: number; turn: string }>(select)) {
      const { userId, query, response }: PackedTurn = JSON.parse(turn);
      previews.set(id, { user: userId ?? null, query: start(query), response: start(response) });
    }
  }
  return previews;
}

/** In the order of `ids`. */
export async function listedTurns(database: Queries, ids: number[]): Promise<ListedTurn[]> {
  type Listed = ListedTurn['results'][number] & { turnId: number };
  const [turns, results] = await database.batch<[Omit<ListedTurn, keyof Preview | 'results'>, Listed]>([
    sql`SELECT turns.id, trace_id, level, service_name, agent_name, agent_version, model, received_at
      FROM turns JOIN sources ON sources.id = source_id WHERE turns.id ${isIn(ids)}`,
    sql`SELECT turn_id AS turnId, eval_name AS eval, name, CASE WHEN status != 'pending' THEN reason END AS code,
        CASE passed WHEN 1 THEN 'passed' WHEN 0 THEN 'failed' ELSE status END AS status
      FROM results JOIN criteria ON id = criterion_id WHERE turn_id ${isIn(ids)} ORDER BY turn_id, criterion_id`,
  ]);
  const previews = await previewsOf(database, ids);
  const byId = new Map(turns.rows.map((row) => [row.id, row]));
  const byTurn = Map.groupBy(results.rows, ({ turnId }) => turnId);
  return ids.flatMap((id) => {
    const row = byId.get(id);
    const ofTurn = (byTurn.get(id) ?? []).map(({ eval: evalName, name, status, code }) => ({
      eval: evalName,
      name,
      status,
      code,
    }));
    return row ? [{ ...row, user: null, query: null, response: null, ...previews.get(id), results: ofTurn }] : [];
  });
}
