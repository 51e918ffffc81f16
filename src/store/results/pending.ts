import type { Queries } from '../database/database.ts';
import { sql } from '../database/sql.ts';
import type { Pending } from './batch.ts';
import { indexedBy } from './schema.ts';
import { storedCriteria } from './slice.ts';

interface PendingRow extends Pick<Pending, 'probability' | 'since'> {
  turnId: number;
  criterionId: number;
  reason: string | null;
  sampling: string | null;
}

/** A sidecar's pending work by turn id, oldest first, with an entry for each criterion. */
export async function readPending(database: Queries, owner: string): Promise<Map<number, Pending[]>> {
  const rows = await database.all<PendingRow>(sql`
    SELECT turn_id AS turnId, criterion_id AS criterionId, probability, reason, time AS since, sampling
    FROM results ${indexedBy('results_pending')} WHERE status = 'pending' AND owner = ${owner} ORDER BY turn_id`);
  const criteria = new Map((await storedCriteria(database)).map((stored) => [stored.id, stored]));
  const toPending = ({ criterionId, probability, reason, since, sampling }: PendingRow): Pending => {
    const { evalName, criterion } = criteria.get(criterionId)!;
    const isAdmitted = reason === null;
    return {
      evalName,
      criteria: [criterion],
      probability,
      isAdmitted,
      since,
      sampling: JSON.parse(sampling ?? 'null') ?? undefined,
    };
  };
  const byTurn = Map.groupBy(rows, ({ turnId }) => turnId);
  return new Map(byTurn.entries().map(([turnId, ofTurn]) => [turnId, ofTurn.map(toPending)]));
}
