import type { JudgeConfig } from '../config/sections/judge.ts';
import type { Usage } from '../model/result.ts';
import { JudgeBudget, type BudgetState, type Decision, type LimitName } from '../sample/budget.ts';
import type { Pending, TurnWrite } from '../store/results/batch.ts';
import { readState, updateState } from '../store/results/state.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import { addSkips } from './recorder.ts';
import type { StoreAccess } from './store-access.ts';

const BUDGET_STATE = 'judge_budget';

export const needsJudge = ({ criteria }: Pending): boolean => criteria[0]!.judgeModel !== null;

export const awaitsBudget = (part: Pending): boolean => !part.isAdmitted && needsJudge(part);

/** Where the budget has counted the turn and put its decision off: until when. */
export const decideAtOf = ({ sampling }: Pending): number | undefined => sampling?.decideAt as number | undefined;

export function skipForBudget(write: TurnWrite, parts: Pending[], limit: LimitName): void {
  const traffic = `judge.budget.${limit}`;
  warnOccasionally(`budget-${limit}`, { limit }, `Traffic is above ${traffic}, so only a share of turns is judged`);
  addSkips(write, parts, 'over_budget', `Traffic was above ${traffic}, and this turn was not among those judged.`);
}

/**
 * The one judge budget of all sidecars on a store. Each decision is made on the stored state while its row is locked,
 * so no turn is judged unless the store has counted it.
 */
export class SharedBudget {
  /** As of the last look at the store, with what this process has spent since. */
  readonly view: JudgeBudget;
  readonly #judge: JudgeConfig;
  readonly #access: StoreAccess;
  /** What this process has done to `view` that the store does not have yet. */
  readonly #unsaved: (() => void)[] = [];

  constructor(judge: JudgeConfig, access: StoreAccess) {
    this.view = new JudgeBudget(judge.budget);
    this.#judge = judge;
    this.#access = access;
  }

  /** Counts one paid call. The next `admit` stores it. */
  spend(usage: Usage): void {
    const now = Date.now();
    this.#change(() => this.view.spend(usage, now));
  }

  /** Learns from a finished turn what a turn costs. */
  settle(usages: Usage[]): void {
    this.#change(() => this.view.settle(usages));
  }

  /** Takes in what other sidecars have spent. */
  async refresh(): Promise<void> {
    this.#restore(await readState(this.#access.database, BUDGET_STATE));
  }

  /** Admits, skips or puts off each turn's work for a judge. `unsettled` turns are admitted already, and unfinished. */
  async admit(writes: TurnWrite[], unsettled: number): Promise<void> {
    const asking = writes.filter(({ pending }) => pending.some(awaitsBudget));
    if (asking.length + this.#unsaved.length === 0) return;
    let decisions: (Decision | { decideAt: number })[] = [];
    let savedCount = 0;
    const decideAll = (saved: BudgetState | undefined): BudgetState => {
      this.#restore(saved);
      savedCount = this.#unsaved.length;
      this.view.unsettled = unsettled;
      decisions = asking.map((write) => this.#decide(write, Date.now()));
      return this.view.state();
    };
    await this.#access.persist((database) => updateState(database, BUDGET_STATE, decideAll));
    this.#unsaved.splice(0, savedCount);

    for (const [index, write] of asking.entries()) {
      const decision = decisions[index]!;
      const parts = write.pending.filter(awaitsBudget);
      for (const part of parts) {
        part.sampling = 'decideAt' in decision ? decision : undefined;
        if ('decideAt' in decision) continue;
        part.isAdmitted = decision.isAdmitted;
        part.probability *= decision.probability;
      }
      if ('limit' in decision && !decision.isAdmitted) skipForBudget(write, parts, decision.limit);
    }
  }

  #decide({ turn, pending }: TurnWrite, now: number): Decision | { decideAt: number } {
    const hasArrived = decideAtOf(pending.find(awaitsBudget)!) !== undefined;
    const delay = hasArrived ? 0 : Math.min(this.view.arrive(now), this.#judge.max_wait / 2);
    return delay > 0 ? { decideAt: now + delay } : this.view.decide(turn, now);
  }

  #change(apply: () => void): void {
    apply();
    this.#unsaved.push(apply);
  }

  #restore(saved: BudgetState | undefined): void {
    this.view.restore(saved);
    for (const apply of this.#unsaved) apply();
  }
}
