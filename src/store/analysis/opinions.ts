// Stored verdicts beside what users thought of the same turns.
import type { Queries } from '../database/database.ts';
import { allOf, sql, type Sql } from '../database/sql.ts';
import { hasDimensions } from '../results/dimension-sums.ts';
import { conditionsOf, type Slice } from '../results/slice.ts';
import type { Period } from './samples.ts';

/** One for each turn with feedback. A single bad answer makes a turn disliked. */
const OPINIONS = sql`(SELECT turn_id AS id, min(positive) AS liked FROM feedback
  WHERE turn_id IS NOT NULL AND positive IS NOT NULL GROUP BY 1) AS opinions`;

/** A condition on `turns`. */
export const isDisliked: Sql = sql`EXISTS (SELECT 1 FROM feedback WHERE feedback.turn_id = turns.id AND positive = 0)`;

/** A condition on `turns`: some judge scored it, and none failed it. */
export function passedJudges(criteria: Sql | undefined): Sql {
  return sql`(SELECT min(passed) FROM results WHERE ${allOf(sql`results.turn_id = turns.id AND is_judged = 1`, criteria)}) = 1`;
}

export interface Opinions {
  turns: { positive: number; negative: number; disputed: number };
  verdicts: { criterionId: number; passed: 0 | 1; liked: 0 | 1; count: number }[];
}

export async function opinionsIn(database: Queries, scope: Period & Slice): Promise<Opinions> {
  const { criteria, sources, dimensions } = await conditionsOf(database, scope);
  const within = allOf(
    sql`turns.id = opinions.id AND +received_at >= ${scope.from} AND +received_at < ${scope.to}`,
    sources,
    hasDimensions(dimensions),
  );
  const [turns, verdicts] = await database.batch<[Opinions['turns'], Opinions['verdicts'][number]]>([
    sql`SELECT count(*) FILTER (WHERE liked = 1) AS positive, count(*) FILTER (WHERE liked = 0) AS negative,
        count(*) FILTER (WHERE liked = 0 AND ${passedJudges(criteria)}) AS disputed
      FROM ${OPINIONS} CROSS JOIN turns WHERE ${within}`,
    sql`SELECT criterion_id AS criterionId, passed, liked, count(*) AS count FROM ${OPINIONS} CROSS JOIN turns CROSS JOIN results
      WHERE ${allOf(within, sql`turn_id = turns.id AND passed IS NOT NULL`, criteria)} GROUP BY 1, 2, 3`,
  ]);
  return { turns: turns.rows[0]!, verdicts: verdicts.rows };
}
