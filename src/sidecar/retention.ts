import { setImmediate } from 'node:timers/promises';
import type { RetentionConfig } from '../config/sections/storage.ts';
import { messageOf } from '../model/errors.ts';
import type { LogPruner } from '../store/log/pruner.ts';
import type { ResultPruner } from '../store/results/pruner.ts';
import { warnOccasionally } from '../telemetry/logger.ts';

const EVERY_MS = 1000;
const SCORES_EVERY_MS = 60_000;
const SHORTAGE_RELIEF_BYTES = 64 * 2 ** 20;

/** Holds the data folder to `retention`, in steps short enough not to delay an acknowledgement. */
export class Retention {
  /** Nothing received at or after this time is removed. Recurring evals set it to the start of their pending window. */
  keepFrom: () => number = () => Infinity;
  readonly #limits: RetentionConfig;
  /** Undefined where the log is not on this machine. */
  readonly #log: LogPruner | undefined;
  readonly #results: ResultPruner;
  readonly #timer: NodeJS.Timeout;
  #pass: Promise<void> | undefined;
  #isStopped = false;
  #scoresPrunedAt = 0;

  constructor(limits: RetentionConfig, log: LogPruner | undefined, results: ResultPruner) {
    this.#limits = limits;
    this.#log = log;
    this.#results = results;
    this.#timer = setInterval(() => {
      this.#pass ??= this.#prune(Date.now())
        .catch((error) => warnOccasionally('retention', { error: messageOf(error) }, 'Cannot remove old data'))
        .finally(() => (this.#pass = undefined));
    }, EVERY_MS).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    this.#isStopped = true;
    await this.#pass;
  }

  async #prune(now: number): Promise<void> {
    const [log, results] = [this.#log, this.#results];
    const { max_age: maxAge, max_size: maxSize, scores } = this.#limits;
    const size = (): number => (log?.deliveredBytes() ?? 0) + results.textBytes();
    // On a full disk, telemetry that is already delivered gives way to telemetry that is not.
    const isShort = log?.isShortOfSpace ?? false;
    const sizeLimit = isShort ? Math.max(0, Math.min(maxSize, size()) - SHORTAGE_RELIEF_BYTES) : maxSize;
    if (log) log.isShortOfSpace = false;

    const wasOverSize = await this.#repeat(() => {
      const excess = size() - sizeLimit;
      if (excess <= 0) return false;
      // Oldest first, whichever file it is in.
      return (
        results.removeTextBefore(log?.oldestAt() ?? Infinity) ||
        (log?.removeBefore(isShort ? Infinity : this.keepFrom(), excess) ?? false) ||
        results.removeTextBefore(Infinity)
      );
    });
    let wasOverAge = await this.#repeat(
      () => log?.removeBefore(Math.min(now - maxAge, this.keepFrom()), Infinity) ?? false,
    );
    wasOverAge = (await this.#repeat(() => results.removeTextBefore(now - maxAge))) || wasOverAge;
    if (now - this.#scoresPrunedAt >= Math.min(SCORES_EVERY_MS, scores)) {
      this.#scoresPrunedAt = now;
      wasOverAge = (await this.#repeat(() => results.removeScoresBefore(now - scores, now))) || wasOverAge;
    }
    if (!wasOverSize && !wasOverAge) return;
    // At the size limit, freed pages are about to be filled again, so a few are kept rather than moved twice.
    const spareBytes = wasOverAge || isShort ? 0 : Math.min(maxSize / 16, 128 * 2 ** 20);
    await this.#repeat(() => log?.releaseSpace(spareBytes) ?? false);
    await this.#repeat(() => results.releaseSpace(spareBytes));
  }

  /** Runs `step` until it has nothing to do, and says whether it did anything. */
  async #repeat(step: () => boolean): Promise<boolean> {
    let didWork = false;
    for (; !this.#isStopped && step(); didWork = true) await setImmediate();
    return didWork;
  }
}
