import type { DatabaseSync } from 'node:sqlite';
import type { Criterion } from '../../model/result.ts';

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
function isAmong(database: DatabaseSync, column: string, table: string, names: Slice): string {
  const given = Object.entries(names).filter((entry): entry is [string, string] => entry[1] !== undefined);
  if (given.length === 0) return 'TRUE';
  const rows = database
    .prepare(`SELECT id FROM ${table} WHERE ${given.map(([key]) => `${key} = ?`).join(' AND ')}`)
    .all(...given.map(([, value]) => value));
  return rows.length === 0 ? 'FALSE' : `+${column} IN (${rows.map(({ id }) => Number(id)).join()})`;
}

/** SQL conditions on `criterion_id` and `source_id`. They hold ids alone, never the names. */
export function conditionsOf(database: DatabaseSync, slice: Slice): { criteria: string; sources: string } {
  const criteria = { eval_name: slice.eval, name: slice.evaluator } as Slice;
  const sources = Object.fromEntries(SOURCE_COLUMNS.map((column) => [column, slice[column]]));
  return {
    criteria: isAmong(database, 'criterion_id', 'criteria', criteria),
    sources: isAmong(database, 'source_id', 'sources', sources),
  };
}

/** Oldest first. */
export function storedCriteria(database: DatabaseSync): StoredCriterion[] {
  return database
    .prepare('SELECT id, eval_name, criterion FROM criteria ORDER BY id')
    .all()
    .map((row) => ({
      id: row.id as number,
      evalName: row.eval_name as string,
      criterion: JSON.parse(row.criterion as string),
    }));
}

/** The values that appeared most recently. */
export function sourceNames(database: DatabaseSync, column: SourceColumn): string[] {
  return database
    .prepare(`SELECT ${column} AS name FROM sources GROUP BY 1 ORDER BY max(id) DESC LIMIT ${MOST_NAMES}`)
    .all()
    .map(({ name }) => name as string);
}
