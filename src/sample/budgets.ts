import { dollarsOf, tokensOf } from '../model/cost.ts';
import type { Usage } from '../model/result.ts';
import { DAY_MS, MINUTE_MS } from '../model/time.ts';
import type { BudgetPlan, PlannedLimit } from './budget-plan.ts';
import { SharedLimit, type LimitName, type LimitSetting, type LimitState, type Shortage } from './shared-limit.ts';

/** Stands in for the cost of a turn until the provider has reported one. */
const FIRST_GUESS: Usage = { inputTokens: 2000, cachedInputTokens: 0, outputTokens: 200 };
const COST_MEMORY = 0.95;
/** A turn that is deleted while it waits never reports its cost. So a reserved cost is released after this long. */
const DEBT_LIFETIME_MS = 30 * MINUTE_MS;

interface Costs {
  /** Moving sums over finished turns, whose ratios to `turns` are the cost of one. */
  turns: number;
  tokens: number;
  dollars: number;
  /** Admitted turns whose cost is not known yet, and when the last was admitted. */
  unsettled: number;
  admittedAt: number;
}

/** Plain JSON, which sidecars that share a store change in turn. */
export interface BudgetState {
  /** By config key. */
  limits: Record<string, LimitState>;
  costs: Record<string, Costs>;
  /** What each judge was paid in one UTC day, by live evals, runs and calibration alike. */
  days: Record<string, { day: number; tokens: number; dollars: number }>;
}

export interface LimitUsage extends LimitSetting {
  spent: number;
}

/** What 0.1.0 stored, when there was one budget. */
interface ReleasedState {
  allowances: Record<LimitName, { window: number; spent: number }>;
}

/** The name under which the store keeps it. */
export const BUDGET_STATE = 'judge_budget';

export function restoreBudgetState(saved: BudgetState | ReleasedState | undefined): BudgetState {
  if (saved && 'limits' in saved) return saved;
  const state: BudgetState = { limits: {}, costs: {}, days: {} };
  if (!saved) return state;
  const { tokens_per_day: tokens, usd_per_day: dollars } = saved.allowances;
  state.days.judge = {
    day: tokens.window,
    tokens: tokens.spent,
    dollars: dollars.window === tokens.window ? dollars.spent : 0,
  };
  for (const [name, { window, spent }] of Object.entries(saved.allowances)) {
    state.limits[`judge.budget.${name}`] = { window, spent, spentByRuns: 0, accounts: {} };
  }
  return state;
}

/** The judge budgets at one moment. It changes `state` in place, so that a caller can do that in one transaction. */
export class Budgets {
  readonly #plan: BudgetPlan;
  readonly #state: BudgetState;
  readonly #now: number;

  constructor(plan: BudgetPlan, state: BudgetState, now: number) {
    this.#plan = plan;
    this.#state = state;
    this.#now = now;
  }

  /** Counts a turn that these evals want judged. Returns how many milliseconds to wait before asking for their rates. */
  arrive(evalNames: string[]): number {
    const delays = evalNames.flatMap((evalName) =>
      this.#limitsOf(evalName).map((limit) => limit.arrive(evalName, this.#partOfTurn(limit, evalNames))),
    );
    return Math.max(0, ...delays);
  }

  /** The share of an eval's turns to judge now, and the config key of the limit that sets it. */
  rate(evalName: string): { rate: number; subject: string | undefined } {
    const rates = this.#limitsOf(evalName).map((limit) => ({ limit, rate: limit.rate(evalName) }));
    const rate = Math.min(1, ...rates.map((each) => each.rate));
    const tightest = rates.find((each) => each.rate === rate)?.limit;
    for (const { limit } of rates) limit.noteRate(evalName, limit === tightest ? rate : 1);
    return { rate, subject: tightest?.setting.subject };
  }

  /** Above the budget, the share of an eval's calls that goes to suspicious turns. */
  targetedShare(evalName: string): number {
    return this.#plan.evals.get(evalName)?.targeted ?? 0;
  }

  /** Counts one turn as judged for these evals. Each must later `settle` it. */
  admit(evalNames: string[]): void {
    for (const evalName of evalNames) {
      const turns = this.#limitsOf(evalName).find(({ setting }) => setting.name === 'turns_per_hour');
      turns?.spend(evalName, this.#partOfTurn(turns, evalNames));
      const costs = this.#costsOf(evalName);
      costs.unsettled++;
      costs.admittedAt = this.#now;
    }
  }

  /** Records an admitted turn's real cost, and updates the estimate for later turns. */
  settle(evalName: string, judgeKey: string, usage: Usage): void {
    const costs = this.#costsOf(evalName);
    costs.unsettled = Math.max(0, costs.unsettled - 1);
    const paid = this.spend(evalName, judgeKey, usage);
    if (paid.tokens_per_day === 0) return;
    costs.turns = costs.turns * COST_MEMORY + 1;
    costs.tokens = costs.tokens * COST_MEMORY + paid.tokens_per_day;
    costs.dollars = costs.dollars * COST_MEMORY + paid.usd_per_day;
  }

  /** Counts an eval's calls under each of its limits, and gives the amounts. */
  spend(evalName: string, judgeKey: string, usage: Usage): Record<LimitName, number> {
    const paid = this.#pay(judgeKey, usage);
    for (const limit of this.#limitsOf(evalName)) limit.spend(evalName, paid[limit.setting.name]);
    return paid;
  }

  /** Records the cost of calls that no limit stops: those of a run, a generation job or a calibration. */
  spendOnRuns(judgeKey: string, usage: Usage): void {
    const paid = this.#pay(judgeKey, usage);
    for (const setting of this.#plan.judges.get(judgeKey)?.limits ?? [])
      this.#open(setting).spendOnRuns(paid[setting.name]);
  }

  /** The daily limit that finished calls have used up, if any. It stops even the turns that were admitted. */
  usedUpLimit(evalName: string): string | undefined {
    return this.#dailyLimitsOf(evalName).find(({ isUsedUp }) => isUsedUp)?.setting.subject;
  }

  /** Whether a scheduled eval must stop. Its turns come all at once, so they cannot be paced. */
  hasSpentItsShare(evalName: string): boolean {
    return this.#dailyLimitsOf(evalName).some((limit) => limit.hasSpentItsShare(evalName));
  }

  /** Every limit in force: the judges' first, and then the evals' own. */
  usage(): LimitUsage[] {
    return this.#plan.limits.map((setting) => {
      const { subject, name, amount } = setting;
      return { subject, name, amount, spent: this.#open(setting).spent };
    });
  }

  /** `dollars` is null where the judge has no prices. */
  spentToday(judgeKey: string): { tokens: number; dollars: number | null } {
    const { tokens, dollars } = this.#dayOf(judgeKey);
    return { tokens, dollars: this.#plan.judges.get(judgeKey)?.prices ? dollars : null };
  }

  shortages(): Shortage[] {
    return this.#plan.limits.flatMap((setting) => this.#open(setting).shortage() ?? []);
  }

  #pay(judgeKey: string, usage: Usage): Record<LimitName, number> {
    const [tokens, dollars] = [tokensOf(usage), dollarsOf(usage, this.#plan.judges.get(judgeKey)?.prices) ?? 0];
    const today = this.#dayOf(judgeKey);
    today.tokens += tokens;
    today.dollars += dollars;
    return { turns_per_hour: 0, tokens_per_day: tokens, usd_per_day: dollars };
  }

  #dayOf(judgeKey: string): BudgetState['days'][string] {
    const { days } = this.#state;
    const day = Math.floor(this.#now / DAY_MS);
    return days[judgeKey] && days[judgeKey].day >= day
      ? days[judgeKey]
      : (days[judgeKey] = { day, tokens: 0, dollars: 0 });
  }

  /** Evals that share `turns_per_hour` split a turn that they all judge, so that it counts once. Each pays its own tokens. */
  #partOfTurn({ setting }: SharedLimit<PlannedLimit>, evalNames: string[]): number {
    if (setting.name !== 'turns_per_hour') return 1;
    return 1 / evalNames.filter((name) => setting.evalNames.has(name)).length;
  }

  #limitsOf(evalName: string): SharedLimit<PlannedLimit>[] {
    return (this.#plan.evals.get(evalName)?.limits ?? []).map((setting) => this.#open(setting));
  }

  #dailyLimitsOf(evalName: string): SharedLimit<PlannedLimit>[] {
    return this.#limitsOf(evalName).filter(({ setting }) => setting.name !== 'turns_per_hour');
  }

  #open(setting: PlannedLimit): SharedLimit<PlannedLimit> {
    const state = (this.#state.limits[setting.subject] ??= { window: 0, spent: 0, spentByRuns: 0, accounts: {} });
    const members = [...setting.evalNames].map((name) => {
      if (setting.name === 'turns_per_hour') return { name, costOfTurn: 1, owed: 0 };
      const costOfTurn = this.#costOfTurn(name, setting.name);
      return { name, costOfTurn, owed: costOfTurn * this.#costsOf(name).unsettled };
    });
    return new SharedLimit(setting, state, members, this.#now);
  }

  #costOfTurn(evalName: string, limit: LimitName): number {
    const { turns, tokens, dollars } = this.#costsOf(evalName);
    if (limit === 'tokens_per_day') return turns > 0 ? tokens / turns : tokensOf(FIRST_GUESS);
    return dollars > 0 ? dollars / turns : (dollarsOf(FIRST_GUESS, this.#plan.evals.get(evalName)!.prices) ?? 0);
  }

  #costsOf(evalName: string): Costs {
    const costs = (this.#state.costs[`eval ${evalName}`] ??= {
      turns: 0,
      tokens: 0,
      dollars: 0,
      unsettled: 0,
      admittedAt: 0,
    });
    if (this.#now - costs.admittedAt > DEBT_LIFETIME_MS) costs.unsettled = 0;
    return costs;
  }
}
