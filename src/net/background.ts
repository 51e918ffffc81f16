import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../model/errors.ts';
import { warnOccasionally } from '../telemetry/logger.ts';

export interface BackgroundOptions {
  /** The pause before each run, so that two runs never overlap. */
  everyMs: number;
  /** Leaves out the first pause. */
  startsAtOnce?: boolean;
  /** The warning for a run that fails, after which the next run tries again. Without one, a failure ends the process. */
  failure?: string;
}

/** Work that is repeated until it is stopped. It never keeps the process alive. */
export class BackgroundTask implements AsyncDisposable {
  readonly #stopping = new AbortController();
  /** Aborts at the stop. */
  readonly signal: AbortSignal = this.#stopping.signal;
  readonly #running: Promise<void>;

  constructor(options: BackgroundOptions, work: (signal: AbortSignal) => unknown) {
    this.#running = this.#repeat(options, work);
  }

  /** No run starts after this call. It resolves when the one that is under way has ended. */
  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#running;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  async #repeat(
    { everyMs, startsAtOnce = false, failure }: BackgroundOptions,
    work: (signal: AbortSignal) => unknown,
  ): Promise<void> {
    const { signal } = this;
    for (let pauses = !startsAtOnce; ; pauses = true) {
      if (pauses) await sleep(everyMs, undefined, { signal, ref: false }).catch(() => {});
      if (signal.aborted) return;
      try {
        await work(signal);
      } catch (error) {
        if (failure === undefined) throw error;
        if (!signal.aborted) warnOccasionally(failure, { error: messageOf(error) }, failure);
      }
    }
  }
}
