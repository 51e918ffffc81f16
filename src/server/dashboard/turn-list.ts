import type { z } from 'zod';
import { dashboardRoutes } from '../../api/dashboard.ts';
import type { TurnSummary } from '../../api/dashboard-shapes.ts';
import { searchOf } from '../../insights/search.ts';
import { UserError } from '../../model/errors.ts';
import type { Queries } from '../../store/database/database.ts';
import { searchTurnIds } from '../../store/analysis/turn-search.ts';
import { listedTurns, turnIdsOfTrace } from '../../store/results/turn-list.ts';
import { dimensionChoices, withContext } from './turn-context.ts';

type Request = z.output<typeof dashboardRoutes.listTurns.input>;

/** Every key that the route does not know must be a dimension, so that a misspelt filter is never passed over. */
async function dimensionsIn(database: Queries, request: Request, declared: string[]): Promise<[string, string][]> {
  const given = Object.entries(request).filter(([key]) => !Object.hasOwn(dashboardRoutes.listTurns.input.shape, key));
  const known = given.every(([key]) => declared.includes(key))
    ? declared
    : Object.keys(await dimensionChoices(database, declared));
  return given.map(([key, value]) => {
    if (known.includes(key) && typeof value === 'string') return [key, value];
    const problem = known.includes(key)
      ? `Give "${key}" one value, as text.`
      : `"${key}" is neither a filter nor a declared dimension.`;
    throw new UserError('invalid_request', problem, `The dimensions are: ${known.join(', ') || 'none'}.`);
  });
}

export async function turnList(
  database: Queries,
  request: Request,
  declared: string[],
): Promise<{ items: TurnSummary[]; next: number | null }> {
  const { trace_id, limit, after = Number.MAX_SAFE_INTEGER } = request;
  const search = await searchOf(database, request, await dimensionsIn(database, request, declared));
  // One more than a page, which tells whether there is another.
  const ids = trace_id
    ? await turnIdsOfTrace(database, trace_id.toLowerCase(), limit + 1, after)
    : await searchTurnIds(database, search, request, limit + 1, after);
  const items = await withContext(database, await listedTurns(database, ids.slice(0, limit)));
  return { items, next: ids.length > limit ? ids[limit - 1]! : null };
}
