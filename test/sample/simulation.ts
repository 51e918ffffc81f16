import { judgeSchema } from '../../src/config/sections/judge.ts';
import { decide, type Decision } from '../../src/sample/decision.ts';
import { planBudgets, type BudgetedEval } from '../../src/sample/budget-plan.ts';
import { Budgets, restoreBudgetState } from '../../src/sample/budgets.ts';
import type { Features } from '../../src/sample/risk-features.ts';
import { Risk } from '../../src/sample/risk.ts';
import { Steering } from '../../src/sample/steering.ts';

export const HOUR = 3_600_000;
/** The start of a UTC day. */
export const START = 480_000 * HOUR;
const USAGE = { inputTokens: 900, cachedInputTokens: 0, outputTokens: 100 };

export interface Arrival {
  /** Milliseconds after START. */
  at: number;
  /** By default the first eval. */
  evals?: string[];
  features?: Features;
  isBad?: boolean;
}

export interface Setting {
  budget?: object;
  evals?: BudgetedEval[];
  state?: ReturnType<typeof restoreBudgetState>;
  model?: Pick<Risk, 'of' | 'learnVerdict'>;
}

/**
 * Plays arrivals through the sidecar's own budgets, steering and risk model, on a simulated clock and with a judge that
 * answers `isBad`. Each is decided when its delay has passed.
 */
export function* play<Turn extends Arrival>(arrivals: Iterable<Turn>, random: () => number, setting: Setting = {}) {
  const { budget, evals = [{ name: 'live' }], state = restoreBudgetState(undefined), model = new Risk() } = setting;
  const plan = planBudgets({ judge: judgeSchema.parse({ budget }) }, evals);
  const steering = new Map(evals.map(({ name }) => [name, new Steering()]));
  const budgetsAt = (time: number) => new Budgets(plan, state, START + time);
  const namesOf = (turn: Turn) => turn.evals ?? [evals[0].name];
  const waiting: { turn: Turn; due: number }[] = [];

  function* decideUpTo(time: number): Generator<Decision & { turn: Turn; evalName: string; at: number }> {
    while (waiting.length > 0 && waiting[0].due <= time) {
      const { turn, due } = waiting.shift()!;
      const budgets = budgetsAt(due);
      const risk = () => (turn.features ? model.of(turn.features) : 0.05);
      const requests = namesOf(turn).map((evalName) => ({ evalName, steering: steering.get(evalName)!, risk }));
      for (const [index, decision] of decide(budgets, random(), requests).entries()) {
        const { evalName } = requests[index];
        if (decision.pickedAs) budgets.settle(evalName, 'judge', USAGE);
        if (decision.pickedAs && turn.features) model.learnVerdict(turn.features, turn.isBad!, START + due);
        yield { turn, evalName, at: due, ...decision };
      }
    }
  }
  for (const turn of arrivals) {
    yield* decideUpTo(turn.at);
    const due = turn.at + budgetsAt(turn.at).arrive(namesOf(turn));
    waiting.splice(waiting.findLastIndex((other) => other.due <= due) + 1, 0, { turn, due });
  }
  yield* decideUpTo(Infinity);
}
