import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { RetentionConfig } from '../config/sections/storage.ts';
import { messageOf } from '../model/errors.ts';
import type { DiskSpace } from '../data-folder/disk-space.ts';
import type { LogPruner } from '../log/sqlite/pruner.ts';
import type { ResultPruner } from '../store/results/pruner.ts';
import { warnOccasionally } from '../telemetry/logger.ts';

const EVERY_MS = 1000;
const SPARE_FOR_MS = 3000;
const SCORES_EVERY_MS = 60_000;
/** After a failed write on a disk that looks free, as under a quota. */
const SHORTAGE_RELIEF_BYTES = 64 * 2 ** 20;

type Step = () => boolean | void;

function report(error: unknown): false {
  warnOccasionally('retention', { error: messageOf(error) }, 'Cannot remove old data');
  return false;
}

/** On a full disk one file may be beyond help until the other has shrunk, so a failed step stops no other. */
function attempt(step: Step): boolean {
  try {
    return step() === true;
  } catch (error) {
    return report(error);
  }
}

/** Holds the data folder to `retention`, in steps short enough not to delay an acknowledgement. */
export class Retention {
  /** Nothing received at or after this time is removed. Recurring evals set it to the start of their pending window. */
  keepFrom: () => number = () => Infinity;
  disk: DiskSpace | undefined;
  readonly #limits: RetentionConfig;
  /** Undefined where the log is not on this machine. */
  readonly #log: LogPruner | undefined;
  readonly #results: ResultPruner;
  readonly #timer: NodeJS.Timeout;
  #pass: Promise<unknown> | undefined;
  #isStopped = false;
  #scoresPrunedAt = 0;
  /** When free pages were last kept for reuse. */
  #spareSince = Infinity;

  constructor(limits: RetentionConfig, log: LogPruner | undefined, results: ResultPruner) {
    this.#limits = limits;
    this.#log = log;
    this.#results = results;
    this.#timer = setInterval(() => {
      this.#pass ??= this.#prune(Date.now())
        .catch(report)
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
    await this.#relieveDisk();
    const wasOverSize = await this.#shrinkTo(maxSize, () => this.keepFrom());
    let wasOverAge = await this.#repeat(() => log?.removeBefore(Math.min(now - maxAge, this.keepFrom()), Infinity));
    wasOverAge = (await this.#repeat(() => results.removeTextBefore(now - maxAge))) || wasOverAge;
    if (now - this.#scoresPrunedAt >= Math.min(SCORES_EVERY_MS, scores, maxAge)) {
      this.#scoresPrunedAt = now;
      wasOverAge = (await this.#repeat(() => results.removeScoresBefore(now - scores, now))) || wasOverAge;
      await this.#expireRunText(now - maxAge);
    }
    // While the size limit binds, freed pages are about to be filled again, so a few are kept rather than moved twice.
    if (wasOverSize && !wasOverAge) await this.#release(Math.min(maxSize / 16, 128 * 2 ** 20));
    else if (wasOverAge || this.#spareSince < now - SPARE_FOR_MS) await this.#release(0);
  }

  /** On a disk that is filling up, telemetry that is already delivered gives way to telemetry that is not. */
  async #relieveDisk(): Promise<void> {
    const hasWriteFailed = this.#log?.isShortOfSpace ?? false;
    if (this.#log) this.#log.isShortOfSpace = false;
    attempt(() => this.disk?.tendBallast());
    if (!hasWriteFailed && !this.disk?.shortfall()) return;
    // Spare pages and journals go first: that may be enough, and deleting takes some room of its own.
    await this.#release(0);
    const needed = this.disk?.shortfall() || (hasWriteFailed ? SHORTAGE_RELIEF_BYTES : 0);
    if (!(await this.#shrinkTo(Math.max(0, this.#size() - needed), () => Infinity))) return;
    const message = 'The disk is nearly full, so delivered telemetry and stored text are removed early';
    warnOccasionally('retention-early', { fix: 'Lower retention.max_size, or give data_dir more room.' }, message);
    await this.#release(0);
  }

  /** The code for runs is loaded only in a folder that has some. */
  async #expireRunText(before: number): Promise<void> {
    const dataDir = this.disk?.dataDir;
    if (dataDir === undefined || !existsSync(join(dataDir, 'runs.db'))) return;
    const { expireFiringText } = await import('../jobs/runs/store/erase.ts');
    await this.#repeat(() => expireFiringText(dataDir, before));
  }

  #size(): number {
    return (this.#log?.deliveredBytes() ?? 0) + this.#results.textBytes();
  }

  /** Oldest first, whichever file it is in. */
  #shrinkTo(limit: number, keepFrom: () => number): Promise<boolean> {
    const [log, results] = [this.#log, this.#results];
    return this.#repeat(() => {
      const excess = this.#size() - limit;
      if (excess <= 0) return false;
      return (
        attempt(() => results.removeTextBefore(log?.oldestAt() ?? Infinity)) ||
        attempt(() => log?.removeBefore(keepFrom(), excess)) ||
        results.removeTextBefore(Infinity)
      );
    });
  }

  async #release(spareBytes: number): Promise<void> {
    this.#spareSince = spareBytes > 0 ? Date.now() : Infinity;
    await this.#repeat(() => this.#log?.releaseSpace(spareBytes));
    await this.#repeat(() => this.#results.releaseSpace(spareBytes));
  }

  /** Runs `step` until it has nothing to do, and says whether it did anything. */
  async #repeat(step: Step): Promise<boolean> {
    let didWork = false;
    for (; !this.#isStopped && attempt(step); didWork = true) await setImmediate();
    return didWork;
  }
}
