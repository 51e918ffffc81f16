// The outbox names stored results until the log has them, so that a crash cannot leave one unexported.
import type { ResultsConfig } from '../../config/sections/results.ts';
import type { Result } from '../../model/result.ts';
import type { Queries } from '../database/database.ts';
import { insertRows, isIn, sql, type Sql } from '../database/sql.ts';
import type { OutboxEntry, Outgoing } from './batch.ts';
import { turnRecords } from './reader.ts';

type Reference = [turnId: number, resultIds: string[], settings: ResultsConfig];

/** Gives the new entry's id, unless there is nothing to export. */
export function addToOutbox(owner: string, outgoing: Outgoing[]): Sql {
  if (outgoing.length === 0) return insertRows('outbox', []);
  const references = outgoing.map(({ turnId, results, settings }): Reference => [
    turnId,
    results.map(({ id }) => id),
    settings,
  ]);
  const first = outgoing.reduce((least, { turnId }) => Math.min(least, turnId), Infinity);
  return insertRows('outbox', [{ owner, first_turn_id: first, results: JSON.stringify(references) }], 'RETURNING id');
}

export const removeFromOutbox = (ids: number[]): Sql => sql`DELETE FROM outbox WHERE id ${isIn(ids)}`;

/** What is stored and may not be in the log yet, without the turns that were deleted since. */
export async function* readOutbox(database: Queries, owner: string): AsyncGenerator<OutboxEntry> {
  const select = sql`SELECT id, results FROM outbox WHERE owner = ${owner} ORDER BY id`;
  for (const entry of await database.all<{ id: number; results: string }>(select)) {
    const references: Reference[] = JSON.parse(entry.results);
    const turnIds = references.map(([turnId]) => turnId);
    const records = new Map((await turnRecords(database, turnIds)).map((record) => [record.id, record]));
    const outgoing = references.flatMap(([turnId, ids, settings]) => {
      const { turn, results = [] } = records.get(turnId) ?? {};
      return turn ? { turnId, turn, settings, results: results.filter(({ id }) => ids.includes(id)) as Result[] } : [];
    });
    yield { id: entry.id, outgoing };
  }
}
