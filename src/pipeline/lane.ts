/** Runs items in order, a few at a time. One that waits costs a place in a set, where p-queue takes a kilobyte. */
export class Lane<Item> {
  readonly #waiting = new Set<Item>();
  readonly #run: (item: Item) => Promise<void>;
  #freePlaces: number;
  #isStartDue = false;

  /** `run` must not reject. */
  constructor(concurrency: number, run: (item: Item) => Promise<void>) {
    this.#freePlaces = concurrency;
    this.#run = run;
  }

  add(item: Item): void {
    this.#waiting.add(item);
    this.#startNextSoon();
  }

  /** One in each turn of the event loop, so that a burst of them does not hold up acknowledgements. */
  #startNextSoon(): void {
    if (this.#isStartDue || this.#freePlaces === 0 || this.#waiting.size === 0) return;
    this.#isStartDue = true;
    setImmediate(() => void this.#startNext());
  }

  async #startNext(): Promise<void> {
    const item = this.#waiting.values().next().value!;
    this.#waiting.delete(item);
    this.#freePlaces--;
    this.#isStartDue = false;
    this.#startNextSoon();
    await this.#run(item);
    this.#freePlaces++;
    this.#startNextSoon();
  }
}
