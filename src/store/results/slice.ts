import type { Criterion } from '../../model/result.ts';
import type { Queries } from '../database/database.ts';
import { allOf, raw, sql, type Sql } from '../database/sql.ts';

export const SOURCE_COLUMNS = ['service_name', 'agent_name', 'agent_version', 'model'] as const;

export type SourceColumn = (typeof SOURCE_COLUMNS)[number];

export function isSourceColumn(key: string): key is SourceColumn {
  return SOURCE_COLUMNS.includes(key as SourceColumn);
}

/** A part of the results, by name. What is absent does not narrow it. */
export type Slice = Partial<Record<SourceColumn | 'eval' | 'evaluator', string | undefined>> & {
  dimensions?: Record<string, string> | undefined;
};

/** `criteria` is a condition on `criterion_id` and `sources` one on `source_id`, where the slice narrows them. */
export interface Conditions {
  criteria?: Sql | undefined;
  sources?: Sql | undefined;
  dimensions: Record<string, string>;
}

export interface StoredCriterion {
  id: number;
  evalName: string;
  criterion: Criterion;
}

const MOST_NAMES = 200;

/** A condition on `column`. The `+` keeps the query on the key that gives the order, rather than probing for each id. */
export const isAmong = (column: string, ids: number[]): Sql =>
  raw(ids.length === 0 ? 'FALSE' : `+${column} IN (${ids.join()})`);

async function conditionOn(
  database: Queries,
  column: string,
  table: string,
  names: Record<string, string | undefined>,
): Promise<Sql | undefined> {
  const given = Object.entries(names).flatMap(([key, value]) =>
    value === undefined ? [] : sql`${raw(key)} = ${value}`,
  );
  if (given.length === 0) return undefined;
  const rows = await database.all<{ id: number }>(sql`SELECT id FROM ${raw(table)} WHERE ${allOf(...given)}`);
  return isAmong(
    column,
    rows.map(({ id }) => id),
  );
}

export async function conditionsOf(database: Queries, slice: Slice): Promise<Conditions> {
  const criteria = { eval_name: slice.eval, name: slice.evaluator };
  const sources = Object.fromEntries(SOURCE_COLUMNS.map((column) => [column, slice[column]]));
  return {
    criteria: await conditionOn(database, 'criterion_id', 'criteria', criteria),
    sources: await conditionOn(database, 'source_id', 'sources', sources),
    dimensions: slice.dimensions ?? {},
  };
}

/** Oldest first. */
export async function storedCriteria(database: Queries): Promise<StoredCriterion[]> {
  const rows = await database.all<{ id: number; evalName: string; criterion: string }>(
    sql`SELECT id, eval_name AS evalName, criterion FROM criteria ORDER BY id`,
  );
  return rows.map((row) => ({ ...row, criterion: JSON.parse(row.criterion) }));
}

/** The values that appeared most recently. */
export async function sourceNames(database: Queries, column: SourceColumn): Promise<string[]> {
  const rows = await database.all<{ name: string }>(
    sql`SELECT ${raw(column)} AS name FROM sources GROUP BY 1 ORDER BY max(id) DESC LIMIT ${MOST_NAMES}`,
  );
  return rows.map(({ name }) => name);
}
