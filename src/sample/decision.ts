import type { Turn } from '../model/turn.ts';
import type { Budgets } from './budgets.ts';
import { BUDGET_SALT, drawForText } from './chance.ts';
import { uniformChance, type Chances, type Steering } from './steering.ts';

const CANDIDATES_PER_CALL = 200;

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
 * The share of turns whose risk is computed. When traffic far exceeds the budget, a random part of it holds enough
 * failures for the targeted calls, and skipping the rest saves CPU.
 */
export function candidateShare(rate: number): number {
  return Math.min(1, rate * CANDIDATES_PER_CALL);
}

function chancesOf(request: Request, draw: number, rate: number, targetedShare: number): Chances {
  if (rate === 0 || rate === 1 || targetedShare === 0) return { uniform: rate, total: rate };
  const candidates = candidateShare(rate);
  // This turn is not a candidate, so it will not be judged. Record the mean chance instead of computing its risk.
  if (draw >= candidates) return { uniform: uniformChance(rate, targetedShare), total: rate };
  const { uniform, total } = request.steering.chances(request.risk(), rate / candidates, targetedShare);
  return { uniform: uniform * candidates, total: total * candidates };
}

/**
 * Decides for each request whether the judge sees the turn, and counts it in the budgets where it does.
 *
 * A turn's chance does not depend on its draw, and is recorded with the result. That alone keeps weighted rates
 * unbiased, however good or bad the risk is.
 */
export function decide(budgets: Budgets, draw: number, requests: Request[]): Decision[] {
  const decisions = requests.map((request): Decision => {
    const { rate, subject: limit } = budgets.rate(request.evalName);
    const { uniform, total } = chancesOf(request, draw, rate, budgets.targetedShare(request.evalName));
    return { uniform, total, limit, pickedAs: draw < uniform ? 'uniform' : draw < total ? 'targeted' : null };
  });
  budgets.admit(requests.filter((_request, index) => decisions[index]!.pickedAs).map(({ evalName }) => evalName));
  return decisions;
}
