import { Pacer } from '../model/pacer.ts';
import type { Result } from '../model/result.ts';
import type { Budgets } from '../sample/budgets.ts';
import { budgetDraw, candidateShare, decide, type Decision, type Request } from '../sample/decision.ts';
import type { Pending, TurnWrite } from '../store/results/batch.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import type { LiveEvals } from './live-eval.ts';
import { addSkips } from './recorder.ts';
import type { RiskLearning } from './risk-learning.ts';
import type { SharedBudget } from './shared-budget.ts';

export const needsJudge = ({ criteria }: Pending): boolean => criteria[0]!.judgeModel !== null;

export const awaitsBudget = (part: Pending): boolean => !part.isAdmitted && needsJudge(part);

/** If the budget has counted the turn but postponed its decision, the time of that decision. */
export const decideAtOf = ({ sampling }: Pending): number | undefined =>
  sampling && 'decideAt' in sampling ? sampling.decideAt : undefined;

export function skipForBudget(write: TurnWrite, parts: Pending[], limit: string): void {
  warnOccasionally(`budget-${limit}`, { limit }, `Traffic is above ${limit}, so only a share of turns is judged`);
  addSkips(write, parts, 'over_budget', `Traffic was above ${limit}, and this turn was not among those judged.`);
}

interface Asking {
  write: TurnWrite;
  /** One for each of `requests`. */
  parts: Pending[];
  requests: Request[];
}

interface Dependencies {
  budget: SharedBudget;
  risks: RiskLearning;
  evals: LiveEvals;
  /** The longest that a decision may be put off. */
  longestDelayMs: number;
}

/** Decides which turns the judges see. It runs on each batch before that is stored. */
export class Admission {
  readonly #use: Dependencies;
  /** Each eval's latest chance for a turn to be in the uniform sample. */
  readonly #uniformChances = new Map<string, number>();

  constructor(dependencies: Dependencies) {
    this.#use = dependencies;
  }

  async admit(writes: TurnWrite[]): Promise<void> {
    const { budget, risks } = this.#use;
    const asking: Asking[] = [];
    const pacer = new Pacer(2);
    for (const write of writes.filter(({ pending }) => pending.some(awaitsBudget))) {
      const parts = write.pending.filter(awaitsBudget);
      risks.noteChecks(
        write.turn,
        write.results.map(({ results }) => results),
      );
      asking.push({ write, parts, requests: parts.map(({ evalName }) => this.#requestOf(write, evalName)) });
      await pacer.pause();
    }
    if (asking.length > 0 || budget.hasUnsaved) {
      const answers = await budget.update((budgets) => asking.map((each) => this.#decide(budgets, each)));
      for (const [index, { write, parts }] of asking.entries()) {
        const answer = answers[index]!;
        if (Array.isArray(answer)) parts.forEach((part, at) => this.#apply(write, part, answer[at]!));
        else for (const part of parts) part.sampling = answer;
      }
    }
    for (const write of writes) if (write.id === undefined && !write.joinsStoredTurn) this.#placeFreeVerdicts(write);
  }

  #requestOf(write: TurnWrite, evalName: string): Request {
    const { evals, risks, budget } = this.#use;
    const live = evals.get(evalName);
    let risk: number | undefined;
    const riskOf = (): number => (risk ??= live ? risks.riskOf(live, write.turn) : 0);
    // If the risk is likely to be needed, compute it now, and not while the budget's row is locked.
    const uniform = this.#uniformChances.get(evalName) ?? 1;
    const targeted = uniform < 1 ? budget.view.targetedShare(evalName) : 0;
    if (targeted > 0 && budgetDraw(write.turn) < candidateShare(uniform / (1 - targeted))) riskOf();
    return { evalName, steering: risks.steeringOf(evalName), risk: riskOf };
  }

  #decide(budgets: Budgets, { write, parts, requests }: Asking): Decision[] | { decideAt: number } {
    const hasArrived = decideAtOf(parts[0]!) !== undefined;
    const delay = hasArrived ? 0 : budgets.arrive(parts.map(({ evalName }) => evalName));
    if (delay > 0) return { decideAt: Date.now() + Math.min(delay, this.#use.longestDelayMs) };
    return decide(budgets, budgetDraw(write.turn), requests);
  }

  #apply(write: TurnWrite, part: Pending, { pickedAs, uniform, total, limit }: Decision): void {
    this.#uniformChances.set(part.evalName, uniform);
    part.isAdmitted = pickedAs !== null;
    part.probability *= total;
    part.sampling =
      pickedAs && uniform < total ? { isTargeted: pickedAs === 'targeted', uniformShare: uniform / total } : undefined;
    if (!pickedAs) skipForBudget(write, [part], limit!);
  }

  /**
   * Marks most failures that need no call, such as blank answers, as targeted. A judge finds all of those whatever the
   * budget, so counting them all as uniform would make an unweighted failure rate too high.
   */
  #placeFreeVerdicts({ turn, results: ofEvals }: TurnWrite): void {
    const isJudged = ({ criterion, outcome }: Result): boolean =>
      criterion.judgeModel !== null && outcome.status === 'scored';
    for (const { results } of ofEvals) {
      const uniformShare = this.#uniformChances.get(results[0]!.evalName) ?? 1;
      if (uniformShare === 1) continue;
      for (const result of results.filter(isJudged))
        result.sampling = { isTargeted: budgetDraw(turn) >= uniformShare, uniformShare };
    }
  }
}
