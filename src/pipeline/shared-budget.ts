import type { EvalDefinition } from '../config/sections/eval.ts';
import { judgeKeyOf, type Judges } from '../config/sections/judge.ts';
import type { Usage } from '../model/result.ts';
import { planBudgets, type BudgetPlan } from '../sample/budget-plan.ts';
import { BUDGET_STATE, Budgets, restoreBudgetState, type BudgetState } from '../sample/budgets.ts';
import { readState, updateState } from '../store/results/state.ts';
import type { LiveEvals } from './live-eval.ts';
import type { StoreAccess } from './store-access.ts';

/**
 * The judge budgets of all sidecars on a store. Each decision is made on the stored state while its row is locked,
 * so no turn is judged unless the store has counted it.
 */
export class SharedBudget {
  readonly #judges: Judges;
  readonly #evals: LiveEvals;
  readonly #access: StoreAccess;
  /** As of the last look at the store, with `#unsaved` applied. */
  #state: BudgetState = restoreBudgetState(undefined);
  /** What this process has spent that the store does not have yet. */
  readonly #unsaved: ((state: BudgetState) => void)[] = [];
  #planned: { for: LiveEvals['judged']; plan: BudgetPlan } | undefined;

  constructor(judges: Judges, evals: LiveEvals, access: StoreAccess) {
    this.#judges = judges;
    this.#evals = evals;
    this.#access = access;
  }

  /** For reading only. */
  get view(): Budgets {
    return new Budgets(this.#plan(), this.#state, Date.now());
  }

  get hasUnsaved(): boolean {
    return this.#unsaved.length > 0;
  }

  /** Ends a turn that was admitted, with what it cost. The next `update` stores it. */
  settle(evalName: string, judgeKey: string, usage: Usage): void {
    this.#change(this.#plan(), (budgets) => budgets.settle(evalName, judgeKey, usage));
  }

  /** Counts a scheduled run's call. Such an eval shares the daily limits with the live ones. */
  spendOnSchedule(definition: EvalDefinition, usage: Usage): void {
    this.#change(this.#planWith(definition), (budgets) =>
      budgets.spend(definition.name, judgeKeyOf(definition.judge), usage),
    );
  }

  hasSpentItsShare(definition: EvalDefinition): boolean {
    return new Budgets(this.#planWith(definition), this.#state, Date.now()).hasSpentItsShare(definition.name);
  }

  /** Takes in what other processes have spent. */
  async refresh(): Promise<void> {
    const before = this.#state;
    const saved = await readState<BudgetState>(this.#access.database, BUDGET_STATE);
    if (this.#state === before) this.#adopt(restoreBudgetState(saved));
  }

  /** Runs `work` on the stored budgets, and stores what it has changed. It runs again if the store has to be retried. */
  async update<Value>(work: (budgets: Budgets) => Value): Promise<Value> {
    let value!: Value;
    let savedCount = 0;
    const change = (saved: BudgetState | undefined): BudgetState => {
      const state = restoreBudgetState(saved);
      savedCount = this.#unsaved.length;
      for (const apply of this.#unsaved) apply(state);
      value = work(new Budgets(this.#plan(), state, Date.now()));
      return state;
    };
    // The commit of the admitted turns follows and syncs this one too, before any of them goes to a judge.
    const state = await this.#access.persist((database) =>
      updateState(database, BUDGET_STATE, change, { isUnsynced: true }),
    );
    this.#unsaved.splice(0, savedCount);
    this.#adopt(state);
    return value;
  }

  #change(plan: BudgetPlan, work: (budgets: Budgets) => void): void {
    const now = Date.now();
    const apply = (state: BudgetState): void => work(new Budgets(plan, state, now));
    apply(this.#state);
    this.#unsaved.push(apply);
  }

  #adopt(state: BudgetState): void {
    for (const apply of this.#unsaved) apply(state);
    this.#state = state;
  }

  #plan(): BudgetPlan {
    const { judged } = this.#evals;
    if (this.#planned?.for !== judged) this.#planned = { for: judged, plan: this.#planWith() };
    return this.#planned.plan;
  }

  #planWith(...scheduled: EvalDefinition[]): BudgetPlan {
    return planBudgets(this.#judges, [...this.#evals.judged.map(({ definition }) => definition), ...scheduled]);
  }
}
