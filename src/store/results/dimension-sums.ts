// Sums that are split or filtered by declared dimensions. One dimension alone has rollups of its own. Anything finer adds
// up the results themselves, so its cost grows with the results in its range.
import type { Queries } from '../database/database.ts';
import { allOf, perEngine, raw, sql, type Sql } from '../database/sql.ts';
import { indexedBy } from './schema.ts';

const RECENT_TURNS = 10_000;

/** A turn's value, or '' where it has none. */
export function dimensionValue(key: string): Sql {
  const value = perEngine({
    sqlite: sql`dimensions ->> ${`$.${JSON.stringify(key)}`}`,
    postgres: sql`CAST(dimensions AS json) ->> CAST(${key} AS TEXT)`,
  });
  return sql`coalesce(${value}, '')`;
}

export function hasDimensions(values: Record<string, string>): Sql {
  return allOf(...Object.entries(values).map(([key, value]) => sql`${dimensionValue(key)} = ${value}`));
}

/** Whether any of the newest turns before `to` has this dimension. */
export async function isDimension(database: Queries, key: string, to: number): Promise<boolean> {
  const found = await database.get(sql`SELECT 1 AS found FROM (
      SELECT dimensions FROM turns WHERE received_at < ${to} ORDER BY received_at DESC LIMIT ${RECENT_TURNS}
    ) AS recent WHERE ${dimensionValue(key)} != '' LIMIT 1`);
  return found !== undefined;
}

const when = (condition: string, value: string = '1'): string => `CASE WHEN ${condition} THEN ${value} ELSE 0 END`;
const SUMS_OF_RESULT =
  raw(`coalesce(reason, '') AS reason, ${when('passed = 1')} AS passed, ${when('passed = 0')} AS failed,
  ${when("status = 'errored'")} AS errored, ${when("status = 'skipped'")} AS skipped,
  ${when('passed >= 0', '1 / probability')} AS weight,
  ${when('passed >= 0', '1 / (probability * probability)')} AS weight_squared,
  ${when('passed = 1', '1 / (probability * probability)')} AS weight_squared_passes,
  ${when('passed = 1', '1 / probability')} AS weighted_passes, ${when('passed >= 0', 'score / probability')} AS weighted_score,
  0 AS tokens, ${when('passed >= 0', 'time - received_at')} AS lag_ms`);

/** The finished results of these turns, each as a row of `rollups` with the turn's `value`. Tokens are not kept. */
export function resultsAsRollups(ofTurns: Sql, value: Sql): Sql {
  return sql`(WITH chosen AS MATERIALIZED (
      SELECT id, received_at, source_id, ${value} AS value FROM turns ${indexedBy('turns_by_time')} WHERE ${ofTurns}
    ) SELECT received_at AS bucket, criterion_id, source_id, value, ${SUMS_OF_RESULT}
    FROM chosen CROSS JOIN results WHERE turn_id = chosen.id AND status != 'pending') AS sums`;
}
