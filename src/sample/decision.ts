import type { Turn } from '../model/turn.ts';
import type { Budgets } from './budgets.ts';
import { BUDGET_SALT, drawForText } from './chance.ts';
import type { Chances, Steering } from './steering.ts';

/** An eval that wants a turn judged. */
export interface Request {
  evalName: string;
  steering: Pick<Steering, 'chances'>;
  /** Asked for only where the budget is short and part of it is targeted. */
  risk(): number;
}

export interface Decision extends Chances {
  /** Null where the turn is not judged. */
  pickedAs: 'uniform' | 'targeted' | null;
  /** The config key of the limit that set the chances. */
  limit: string | undefined;
}

/** One draw serves all evals, so that those which share a budget tend to judge the same turns. */
export function budgetDraw({ traceId, answerSpanId }: Pick<Turn, 'traceId' | 'answerSpanId'>): number {
  return drawForText(traceId + answerSpanId, BUDGET_SALT);
}

/**
 * Decides for each request whether the judge sees the turn, and counts it in the budgets where it does.
 *
 * A chance is fixed before the draw is looked at, and is recorded with the result. That alone keeps weighted rates
 * unbiased, however good or bad the risk is.
 */
export function decide(budgets: Budgets, draw: number, requests: Request[]): Decision[] {
  const decisions = requests.map((request): Decision => {
    const { rate, subject: limit } = budgets.rate(request.evalName);
    const share = rate > 0 && rate < 1 ? budgets.targetedShare(request.evalName) : 0;
    const { uniform, total } =
      share > 0 ? request.steering.chances(request.risk(), rate, share) : { uniform: rate, total: rate };
    return { uniform, total, limit, pickedAs: draw < uniform ? 'uniform' : draw < total ? 'targeted' : null };
  });
  budgets.admit(requests.filter((_request, index) => decisions[index]!.pickedAs).map(({ evalName }) => evalName));
  return decisions;
}
