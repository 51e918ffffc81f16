import { setImmediate } from 'node:timers/promises';

/** Lets a long loop share its thread, without the cost of yielding at every step. */
export class Pacer {
  readonly #busyMs: number;
  #pausedAt = performance.now();

  constructor(busyMs: number) {
    this.#busyMs = busyMs;
  }

  /** Yields to the event loop if `busyMs` have passed since it last did. */
  async pause(): Promise<void> {
    if (performance.now() - this.#pausedAt < this.#busyMs) return;
    await setImmediate();
    this.#pausedAt = performance.now();
  }
}

/** Passes `items` on, pausing now and then, so that a long loop still lets heartbeats and signals through. */
export async function* paced<Item>(items: AsyncIterable<Item>, signal?: AbortSignal): AsyncGenerator<Item> {
  const pacer = new Pacer(50);
  for await (const item of items) {
    await pacer.pause();
    signal?.throwIfAborted();
    yield item;
  }
}
