// Named JSON values that all sidecars share, such as what the judge budget has spent and which alerts are firing.
import type { Database, Queries, TransactionOptions } from '../database/database.ts';
import { sql } from '../database/sql.ts';

export async function readState<Value>(database: Queries, name: string): Promise<Value | undefined> {
  const row = await database.get<{ value: string }>(sql`SELECT value FROM state WHERE name = ${name}`);
  return JSON.parse(row?.value ?? 'null') ?? undefined;
}

export async function saveState(database: Queries, name: string, value: unknown): Promise<void> {
  await database.run(sql`INSERT INTO state VALUES (${name}, ${JSON.stringify(value)})
    ON CONFLICT (name) DO UPDATE SET value = excluded.value`);
}

/** Replaces the value with what `change` makes of it. No other process changes it in between. */
export function updateState<Value>(
  database: Database,
  name: string,
  change: (saved: Value | undefined) => Value,
  { isUnsynced }: Pick<TransactionOptions, 'isUnsynced'> = {},
): Promise<Value> {
  const work = async (tx: Queries): Promise<Value> => {
    // The update changes nothing, but locks the row.
    const row = await tx.get<{ value: string }>(sql`INSERT INTO state VALUES (${name}, 'null')
      ON CONFLICT (name) DO UPDATE SET value = state.value RETURNING value`);
    const value = change(JSON.parse(row!.value) ?? undefined);
    await saveState(tx, name, value);
    return value;
  };
  return database.transaction(work, { isConcurrent: true, isUnsynced });
}
