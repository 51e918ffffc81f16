// Each sidecar on a shared store renews a row of its own. That row is its lease on the pending work and the outbox
// entries that bear its id: once the row is gone, another sidecar takes those over.
import type { Database, Queries } from '../database/database.ts';
import { databaseNow, isIn, sql } from '../database/sql.ts';
import { indexedBy } from './schema.ts';

export interface SidecarRow<Report = unknown> {
  id: string;
  /** This sidecar has stored every turn that it received before this time. */
  scoredUntil: number;
  /** What it has to tell the others. */
  report: Report;
}

/** Renews the sidecar's row, and gives all rows. `hadLapsed` says that its work may have gone to another sidecar. */
export async function renewSidecar<Report>(
  database: Queries,
  { id, scoredUntil, report }: SidecarRow<Report>,
  durationMs: number,
): Promise<{ hadLapsed: boolean; sidecars: (SidecarRow<Report> & { isExpired: boolean })[] }> {
  const [before, , all] = await database.batch<[unknown, unknown, SidecarRow<string> & { leftMs: number }]>([
    sql`SELECT id FROM sidecars WHERE id = ${id}`,
    sql`INSERT INTO sidecars VALUES (${id}, ${databaseNow} + ${durationMs}, ${Math.floor(scoredUntil)}, ${JSON.stringify(report)})
      ON CONFLICT (id) DO UPDATE
      SET expires_at = excluded.expires_at, scored_until = excluded.scored_until, report = excluded.report`,
    sql`SELECT id, scored_until AS scoredUntil, report, expires_at - ${databaseNow} AS leftMs FROM sidecars ORDER BY id`,
  ]);
  const sidecars = all.rows.map(({ leftMs, ...row }) => ({
    ...row,
    report: JSON.parse(row.report),
    // A lease can have more than a whole term left only if the clock was set back.
    isExpired: leftMs <= 0 || leftMs > 2 * durationMs,
  }));
  return { hadLapsed: before.rows.length === 0, sidecars };
}

export async function removeSidecars(database: Queries, ids: string[]): Promise<void> {
  await database.run(sql`DELETE FROM sidecars WHERE id ${isIn(ids)}`);
}

export interface Takeover {
  /** Pending work is taken for these evals, and for any eval where it has been pending since before `anyEvalBefore`. */
  evalNames: string[];
  anyEvalBefore: number;
  /** Whether this sidecar has an exporter for the results of outbox entries. */
  takesOutbox: boolean;
}

/** Gives `id` the work whose owner has no row, and says whether there was any. */
export async function takeOverWork(database: Database, id: string, takeover: Takeover): Promise<boolean> {
  const isOrphan = sql`(owner IS NULL OR (owner != ${id} AND owner NOT IN (SELECT id FROM sidecars)))`;
  const pending = sql`status = 'pending' AND ${isOrphan} AND (time < ${Math.floor(takeover.anyEvalBefore)}
    OR criterion_id IN (SELECT id FROM criteria WHERE eval_name ${isIn(takeover.evalNames)}))`;
  const outbox = takeover.takesOutbox ? isOrphan : sql`FALSE`;
  const results = sql`results ${indexedBy('results_pending')}`;
  const found = await database.get<{ isAny: number }>(sql`
    SELECT EXISTS (SELECT 1 FROM ${results} WHERE ${pending}) OR EXISTS (SELECT 1 FROM outbox WHERE ${outbox}) AS isAny`);
  if (!found!.isAny) return false;
  await database.transaction((tx) =>
    tx.batch([
      sql`UPDATE ${results} SET owner = ${id} WHERE ${pending}`,
      sql`UPDATE outbox SET owner = ${id} WHERE ${outbox}`,
    ]),
  );
  return true;
}
