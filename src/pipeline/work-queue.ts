/** Runs items in order, a few at a time. A waiting item costs one set entry, where p-queue takes a kilobyte. */
export class WorkQueue<Item> {
  readonly #waiting = new Set<Item>();
  readonly #run: (item: Item) => Promise<void>;
  #freePlaces: number;
  #isStartDue = false;

  /** `run` must not reject. */
  constructor(concurrency: number, run: (item: Item) => Promise<void>) {
    this.#freePlaces = concurrency;
    this.#run = run;
  }

  /** Whether an item that is added now starts without waiting for another to end. */
  get hasFreePlace(): boolean {
    return this.#freePlaces > this.#waiting.size;
  }

  /** Takes out the items that have not started. */
  takeWaiting(): Item[] {
    const items = [...this.#waiting];
    this.#waiting.clear();
    return items;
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
    const item = this.#waiting.values().next().value;
    this.#isStartDue = false;
    if (item === undefined) return;
    this.#waiting.delete(item);
    this.#freePlaces--;
    this.#startNextSoon();
    await this.#run(item);
    this.#freePlaces++;
    this.#startNextSoon();
  }
}
