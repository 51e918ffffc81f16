import type { Judges } from '../config/sections/judge.ts';
import { messageOf } from '../model/errors.ts';
import type { Usage } from '../model/result.ts';
import { planBudgets } from '../sample/budget-plan.ts';
import { BUDGET_STATE, Budgets, restoreBudgetState, type BudgetState } from '../sample/budgets.ts';
import { RESULTS } from '../store/results/schema.ts';
import { updateState } from '../store/results/state.ts';
import type { Store } from '../store/store.ts';
import { warnOccasionally } from '../telemetry/logger.ts';

const SAVE_EVERY_MS = 1000;

/** Counts the judge calls of a run, a generation job or a calibration in the budget that the sidecar shows. */
export class RunSpending implements AsyncDisposable {
  readonly #store: Store;
  readonly #judges: Judges;
  readonly #unsaved: { usage: Usage; judgeKey: string }[] = [];
  #timer: NodeJS.Timeout | undefined;
  #saving: Promise<void> = Promise.resolve();

  constructor(store: Store, judges: Judges) {
    this.#store = store;
    this.#judges = judges;
  }

  add(usage: Usage, judgeKey: string): void {
    this.#unsaved.push({ usage, judgeKey });
    this.#timer ??= setTimeout(() => void this.#saveNext(), SAVE_EVERY_MS).unref();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#saveNext();
  }

  #saveNext(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#saving = this.#saving
      .then(() => this.#save())
      .catch((error) =>
        warnOccasionally('run-spending', { error: messageOf(error) }, 'Cannot count calls in the budget'),
      );
    return this.#saving;
  }

  async #save(): Promise<void> {
    const calls = [...this.#unsaved];
    // Where no sidecar has ever run, there is no budget to count them in.
    if (calls.length > 0 && this.#store.has(RESULTS)) {
      await updateState<BudgetState>(this.#store.database(RESULTS), BUDGET_STATE, (saved) => {
        const state = restoreBudgetState(saved);
        const budgets = new Budgets(planBudgets(this.#judges, []), state, Date.now());
        for (const { usage, judgeKey } of calls) budgets.spendOnRuns(judgeKey, usage);
        return state;
      });
    }
    this.#unsaved.splice(0, calls.length);
  }
}
