import type { DatabaseSync } from 'node:sqlite';
import { DAY_MS } from '../../model/time.ts';
import type { Level } from '../../model/turn.ts';
import { query } from '../../data-folder/database.ts';
import { IS_UNUSUAL, traceKey, USUAL_REASONS } from './schema.ts';
import { conditionsOf, type Slice } from './slice.ts';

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

/** Reads the rollups to learn which sources and days can match, so that a rare match is not sought everywhere. */
function narrowing(database: DatabaseSync, filter: TurnFilter, slice: string): string | undefined {
  const sql = `SELECT group_concat(DISTINCT source_id) AS ids, min(bucket) AS first, max(bucket) AS last FROM rollups
      WHERE width = ${DAY_MS} AND ${slice} AND ${filter.status ?? 1} > 0 AND (?1 IS NULL OR reason = ?1)`;
  const { ids, first, last } = query<{ ids: string | null; first: number; last: number }>(database, sql).get(
    filter.reason ?? null,
  )!;
  return ids === null
    ? undefined
    : `source_id IN (${ids}) AND received_at >= ${first} AND received_at < ${last + DAY_MS}`;
}

/** The newest turns below the id `before` that have a result of which all of `filter` is true. */
export function findTurnIds(database: DatabaseSync, filter: TurnFilter, limit: number, before: number): number[] {
  const { status, reason } = filter;
  const { criteria, sources } = conditionsOf(database, filter);
  const isEverything = criteria === 'TRUE' && sources === 'TRUE' && !status && reason === undefined;
  const ofTurn = isEverything ? 'TRUE' : narrowing(database, filter, `${criteria} AND ${sources}`);
  if (ofTurn === undefined) return [];

  const ofStatus = status === 'failed' ? 'passed = 0' : status ? `status = '${status}'` : 'TRUE';
  const isUnusual = status === 'errored' || (reason !== undefined && !USUAL_REASONS.includes(reason));
  const index = status === 'failed' ? 'results_failed' : isUnusual && 'results_unusual';
  const ofResult = [
    criteria,
    ofStatus,
    reason === undefined ? '?3 IS NULL' : 'reason = ?3',
    isUnusual ? IS_UNUSUAL : 1,
  ];
  const results = `results ${index ? `INDEXED BY ${index}` : ''}`;
  // Start from the short index where there is one, unless a source is named: that is on the turn, and rules out more.
  const sql =
    index && sources === 'TRUE'
      ? `SELECT DISTINCT turn_id AS id FROM ${results} WHERE turn_id < ?1 AND ${ofResult.join(' AND ')}`
      : `SELECT id FROM turns WHERE id < ?1 AND ${ofTurn}
          AND (SELECT 1 FROM ${results} WHERE turn_id = id AND ${ofResult.join(' AND ')})`;
  return query<{ id: number }>(database, `${sql} ORDER BY 1 DESC LIMIT ?2`)
    .all(before, limit, reason ?? null)
    .map(({ id }) => id);
}

export function turnIdsOfTrace(database: DatabaseSync, traceId: string, limit: number, before: number): number[] {
  const sql = 'SELECT id FROM turns WHERE trace_key = ? AND trace_id = ? AND id < ? ORDER BY id DESC LIMIT ?';
  return query<{ id: number }>(database, sql)
    .all(traceKey(traceId), traceId, before, limit)
    .map(({ id }) => id);
}

/** Texts are cut inside SQLite, so a page of megabyte answers never becomes strings here. */
export function listedTurns(database: DatabaseSync, ids: number[]): ListedTurn[] {
  const start = (field: string): string => `substr(turn ->> '${field}', 1, ${PREVIEW_LENGTH}) AS ${field}`;
  const turn = query<Omit<ListedTurn, 'results'>>(
    database,
    `SELECT turns.id, trace_id, level, service_name, agent_name, agent_version, model,
      received_at, ${start('query')}, ${start('response')}
    FROM turns JOIN sources ON sources.id = source_id LEFT JOIN turn_texts ON turn_id = turns.id WHERE turns.id = ?`,
  );
  const results = query<ListedTurn['results'][number]>(
    database,
    `SELECT eval_name AS eval, name, iif(status = 'pending', NULL, reason) AS code,
      iif(status = 'scored', iif(passed, 'passed', 'failed'), status) AS status
    FROM results JOIN criteria ON id = criterion_id WHERE turn_id = ?`,
  );
  return ids.flatMap((id) => {
    const row = turn.get(id);
    return row ? [{ ...row, results: results.all(id) }] : [];
  });
}
