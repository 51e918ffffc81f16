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
