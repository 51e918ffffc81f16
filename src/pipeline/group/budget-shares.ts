import type { JudgeBudget, Spending } from '../../sample/budget.ts';

/**
 * Gives each partition a fixed part of the judge budget. A worker pools the parts of its partitions, and what it has
 * spent is spread over them, so that it moves with them to their next owner.
 */
export class BudgetShares {
  readonly #budget: JudgeBudget;
  readonly #partitions: number;
  readonly #weights = new Map<number, number>();

  constructor(budget: JudgeBudget, partitions: number) {
    this.#budget = budget;
    this.#partitions = partitions;
    budget.share = 0;
  }

  /** The part is this worker's until the result is disposed of. */
  take(partition: number, spent: Spending = {}): Disposable {
    this.#weights.set(partition, this.#weightOf(partition));
    this.#budget.transfer(spent, 1, Date.now());
    this.#pool();
    return {
      [Symbol.dispose]: () => {
        this.#budget.transfer(this.spentBy(partition), -1, Date.now());
        this.#weights.delete(partition);
        this.#pool();
      },
    };
  }

  spentBy(partition: number): Spending {
    const weight = this.#weights.get(partition);
    return weight ? this.#budget.spending(weight / this.#budget.share, Date.now()) : {};
  }

  #pool(): void {
    this.#budget.share = this.#weights.values().reduce((sum, weight) => sum + weight, 0);
  }

  /** Whole turns where there are enough, so that no worker rounds its part up. */
  #weightOf(partition: number): number {
    const turns = Math.max(this.#budget.config.turns_per_hour, this.#partitions);
    const before = (index: number): number => Math.floor((turns * index) / this.#partitions);
    return (before(partition + 1) - before(partition)) / turns;
  }
}
