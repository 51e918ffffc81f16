import { allOf, raw, sql, type Sql } from '../database/sql.ts';
import { dimensionValue, hasDimensions, resultsAsRollups } from './dimension-sums.ts';
import { DIMENSION_WIDTHS } from './rollups.ts';
import type { Conditions } from './slice.ts';

/** A period that starts and ends on rollups of `width`. */
export interface SummedPeriod {
  width: number;
  from: number;
  /** Undefined for one that ends now. */
  to?: number | undefined;
}

export interface Sums {
  /** A table with the columns of `rollups`, and its WHERE clause. With a dimension to split by, it has its `value` too. */
  from: Sql;
  table: 'rollups' | 'dimension_rollups' | 'results';
}

export function within(column: string, { from, to }: SummedPeriod): Sql {
  return allOf(sql`${raw(column)} >= ${from}`, to !== undefined && sql`${raw(column)} < ${to}`);
}

/** The cheapest table that has these sums. `split` is a declared dimension. */
export function sumsOf(period: SummedPeriod, { criteria, sources, dimensions }: Conditions, split?: string): Sums {
  const [key, ...further] = new Set([...Object.keys(dimensions), ...(split === undefined ? [] : [split])]);
  const ofRollups = allOf(sql`width = ${period.width}`, within('bucket', period), criteria);
  if (key === undefined) return { table: 'rollups', from: sql`rollups WHERE ${allOf(ofRollups, sources)}` };
  const only = Object.values(dimensions)[0];
  // Turns without a value have no rollups of their own.
  if (further.length === 0 && !sources && only !== '' && DIMENSION_WIDTHS.includes(period.width)) {
    const where = allOf(ofRollups, sql`dimension = ${key}`, only && sql`value = ${only}`);
    return { table: 'dimension_rollups', from: sql`dimension_rollups WHERE ${where}` };
  }
  const ofTurns = allOf(within('received_at', period), sources, hasDimensions(dimensions));
  const value = split === undefined ? sql`''` : dimensionValue(split);
  return { table: 'results', from: sql`${resultsAsRollups(ofTurns, value)} WHERE ${allOf(criteria)}` };
}
