import type { DatabaseSync } from 'node:sqlite';
import type { Criterion } from '../../model/result.ts';
import { query } from '../../data-folder/database.ts';

export const SOURCE_COLUMNS = ['service_name', 'agent_name', 'agent_version', 'model'] as const;

export type SourceColumn = (typeof SOURCE_COLUMNS)[number];

/** A part of the results, by name. What is absent does not narrow it. */
export type Slice = Partial<Record<SourceColumn | 'eval' | 'evaluator', string | undefined>>;

export interface StoredCriterion {
  id: number;
  evalName: string;
  criterion: Criterion;
}

const MOST_NAMES = 200;

/** A condition on `column`. The `+` keeps SQLite on the key that gives the order, rather than probing for each id. */
function isAmong(
  database: DatabaseSync,
  column: string,
  table: string,
  names: Record<string, string | undefined>,
): string {
  const given = Object.entries(names).filter((entry): entry is [string, string] => entry[1] !== undefined);
  if (given.length === 0) return 'TRUE';
  const sql = `SELECT id FROM ${table} WHERE ${given.map(([key]) => `${key} = ?`).join(' AND ')}`;
  const rows = query<{ id: number }>(database, sql).all(...given.map(([, value]) => value));
  return rows.length === 0 ? 'FALSE' : `+${column} IN (${rows.map(({ id }) => id).join()})`;
}

/** SQL conditions on `criterion_id` and `source_id`. They hold ids alone, never the names. */
export function conditionsOf(database: DatabaseSync, slice: Slice): { criteria: string; sources: string } {
  const criteria = { eval_name: slice.eval, name: slice.evaluator };
  const sources = Object.fromEntries(SOURCE_COLUMNS.map((column) => [column, slice[column]]));
  return {
    criteria: isAmong(database, 'criterion_id', 'criteria', criteria),
    sources: isAmong(database, 'source_id', 'sources', sources),
  };
}

/** Oldest first. */
export function storedCriteria(database: DatabaseSync): StoredCriterion[] {
  const sql = 'SELECT id, eval_name AS evalName, criterion FROM criteria ORDER BY id';
  return query<{ id: number; evalName: string; criterion: string }>(database, sql)
    .all()
    .map((row) => ({ ...row, criterion: JSON.parse(row.criterion) }));
}

/** The values that appeared most recently. */
export function sourceNames(database: DatabaseSync, column: SourceColumn): string[] {
  const sql = `SELECT ${column} AS name FROM sources GROUP BY 1 ORDER BY max(id) DESC LIMIT ${MOST_NAMES}`;
  return query<{ name: string }>(database, sql)
    .all()
    .map(({ name }) => name);
}
