/** Runs items in order, a few at a time. One that waits costs a place in a set, where p-queue takes a kilobyte. */
export class Lane<Item> {
  readonly #waiting = new Set<Item>();
  readonly #run: (item: Item) => Promise<void>;
  #freePlaces: number;

  /** `run` must not reject. */
  constructor(concurrency: number, run: (item: Item) => Promise<void>) {
    this.#freePlaces = concurrency;
    this.#run = run;
  }

  add(item: Item): void {
    this.#waiting.add(item);
    if (this.#freePlaces > 0) void this.#work();
  }

  async #work(): Promise<void> {
    this.#freePlaces--;
    // A set's iterator sees what is added later, and not what another worker has taken.
    for (const item of this.#waiting) {
      this.#waiting.delete(item);
      await this.#run(item);
    }
    this.#freePlaces++;
  }
}
