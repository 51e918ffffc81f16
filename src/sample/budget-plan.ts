import type { EvalDefinition } from '../config/sections/eval.ts';
import type { BudgetConfig } from '../config/sections/judge-budget.ts';
import { judgeKeyOf, judgesByKey, type Judges } from '../config/sections/judge.ts';
import { WINDOWS, type LimitName, type LimitSetting } from './shared-limit.ts';

export type BudgetedEval = Pick<EvalDefinition, 'name' | 'judge' | 'budget'>;

export interface PlannedLimit extends LimitSetting {
  /** The evals that share it. */
  evalNames: Set<string>;
}

/** Which limits there are, and which evals share each. */
export interface BudgetPlan {
  /** The judges' first, and then the evals' own. */
  limits: PlannedLimit[];
  judges: Map<string, { limits: PlannedLimit[]; prices: BudgetConfig['prices'] }>;
  evals: Map<string, { limits: PlannedLimit[]; prices: BudgetConfig['prices']; targeted: number }>;
}

/** `evals` are the live ones that use a judge. For each kind of limit, an eval has its own or shares its judge's. */
export function planBudgets(judges: Judges, evals: readonly BudgetedEval[]): BudgetPlan {
  const plan: BudgetPlan = { limits: [], judges: new Map(), evals: new Map() };
  const addLimits = (owner: string, budget: Partial<Record<LimitName, number>> = {}): PlannedLimit[] => {
    const limits = (Object.keys(WINDOWS) as LimitName[]).flatMap((name) => {
      const amount = budget[name];
      return amount === undefined
        ? []
        : { subject: `${owner}.budget.${name}`, name, amount, evalNames: new Set<string>() };
    });
    plan.limits.push(...limits);
    return limits;
  };
  const configs = judgesByKey(judges);
  for (const [key, { budget }] of configs)
    plan.judges.set(key, { limits: addLimits(key, budget), prices: budget.prices });
  for (const { name, judge, budget } of evals) {
    const key = judgeKeyOf(judge);
    const { limits: shared, prices } = plan.judges.get(key)!;
    const limits = [
      ...addLimits(`evals.${name}`, budget),
      ...shared.filter((limit) => budget?.[limit.name] === undefined),
    ];
    for (const limit of limits) limit.evalNames.add(name);
    plan.evals.set(name, { limits, prices, targeted: budget?.targeted ?? configs.get(key)!.budget.targeted });
  }
  return plan;
}
