import { setImmediate } from 'node:timers/promises';
import type { RetentionConfig } from '../config/sections/storage.ts';
import type { DiskSpace } from '../data-folder/disk-space.ts';
import type { LogPruner } from '../log/sqlite/pruner.ts';
import { unlessAborted } from '../model/abort.ts';
import { messageOf } from '../model/errors.ts';
import { DAY_MS } from '../model/time.ts';
import { BackgroundTask } from '../net/background.ts';
import { faultOf } from '../store/database/database.ts';
import type { ResultPruner } from '../store/results/pruner.ts';
import { warnOccasionally } from '../telemetry/logger.ts';

const EVERY_MS = 1000;
const RELEASE_AGAIN_MS = 3000;
const SCORES_EVERY_MS = 60_000;
/** How much to free after a write fails on a disk that looks free, as under a quota. */
const SHORTAGE_RELIEF_BYTES = 64 * 2 ** 20;
/**
 * While the size limit binds, scores may take this share of it, so that they never crowd out all text. They give way
 * further, down to the least share, only when there is nothing else to remove.
 */
const SCORES_SHARE = { most: 0.5, least: 0.25 };
/** Scores that take less than this stay on a disk that something else has filled, since removing them would not help. */
const SCORES_WORTH_REMOVING = 4 * 2 ** 20;
/** How long deleted ids are kept, so that a sidecar which was away still learns what to delete from its log. */
const DELETED_IDS_MS = 7 * DAY_MS;

type Step = () => boolean | void | undefined | Promise<boolean | void | undefined>;

/** What one size limit governs: all that is on one disk. */
export interface Retained {
  log?: LogPruner | undefined;
  disk?: DiskSpace | undefined;
  results?: ResultPruner | undefined;
  /** Removes some of the text that scheduled runs hold from before this time, and says whether there was any. */
  expireRunText?: ((before: number) => Promise<boolean>) | undefined;
  /** No telemetry from this time on is removed, since a recurring eval has yet to read it. */
  keepsLogFrom(): number;
  /** No turn from this time on is removed for size, since a replay of the log would score it again. */
  keepsTurnsFrom(): number;
}

/** Holds the log and the store to `retention`, in steps short enough not to delay an acknowledgement. */
export class Retention {
  readonly #limits: RetentionConfig;
  readonly #use: Retained;
  readonly #passes: BackgroundTask;
  /** Undefined for the rest of a pass in which the store could not be used, so that the log need not wait for it. */
  #results: ResultPruner | undefined;
  #scoresPrunedAt = -Infinity;
  /** When space was last given back to the disk. Infinity until there has been a reason to. */
  #releasedAt = Infinity;

  constructor(limits: RetentionConfig, retained: Retained) {
    this.#limits = limits;
    this.#use = retained;
    this.#passes = new BackgroundTask({ everyMs: EVERY_MS }, () => this.#attempt(() => this.#prune()));
  }

  stop(): Promise<void> {
    return this.#passes.stop();
  }

  async #prune(): Promise<void> {
    const { log } = this.#use;
    const keepsLogFrom = (): number => this.#use.keepsLogFrom();
    const { max_age: maxAge, max_size: maxSize, scores, failures = maxAge } = this.#limits;
    this.#results = this.#use.results;
    // A local log is pruned by this machine's clock, so that its limits hold even when the store cannot be read.
    const now = log || !this.#results ? Date.now() : Math.min(Date.now(), await this.#results.now());
    await this.#relieveDisk();
    const wasOverSize = await this.#shrinkTo(maxSize, keepsLogFrom);
    let wasOverAge = await this.#repeat(() => log?.removeBefore(Math.min(now - maxAge, keepsLogFrom()), Infinity));
    wasOverAge =
      (await this.#repeat(() => this.#results?.removeTextBefore(now - maxAge, failures > maxAge))) || wasOverAge;
    wasOverAge = (await this.#repeat(() => this.#results?.removeSparedTextBefore(now - failures))) || wasOverAge;
    const isFullPass = performance.now() - this.#scoresPrunedAt >= Math.min(SCORES_EVERY_MS, scores, maxAge);
    if (isFullPass) {
      this.#scoresPrunedAt = performance.now();
      wasOverAge = (await this.#repeat(() => this.#results?.removeScoresBefore(now - scores))) || wasOverAge;
      await this.#attempt(() => this.#results?.removeSumsBefore(now - scores, now));
      await this.#attempt(() => this.#results?.removeUnlinkedFeedbackBefore(now - maxAge));
      const idsBefore = now - Math.max(maxAge, DELETED_IDS_MS);
      await this.#attempt(() => this.#results?.forgetDeletions(idsBefore, Math.min(idsBefore, now - scores)));
      await this.#repeat(() => this.#use.expireRunText?.(now - maxAge));
    }
    // A reader can keep a journal from being emptied, and removed text in it, so one release is never taken as the last.
    const triesAgain = this.#releasedAt < performance.now() - RELEASE_AGAIN_MS;
    // While the size limit binds, freed pages are about to be filled again, so a few are kept rather than moved twice.
    if (wasOverSize && !wasOverAge) await this.#release(Math.min(maxSize / 16, 128 * 2 ** 20));
    else if (wasOverAge || triesAgain) await this.#release(0);
  }

  /** When the disk is filling up, removes everything that may go, to make room for undelivered telemetry. */
  async #relieveDisk(): Promise<void> {
    const { log, disk } = this.#use;
    const hasWriteFailed = log?.isShortOfSpace ?? false;
    if (log) log.isShortOfSpace = false;
    await this.#attempt(() => disk?.tendBallast());
    if (!hasWriteFailed && !disk?.shortfall()) return;
    // Spare pages and journals go first: that may be enough, and deleting takes some room of its own.
    await this.#release(0);
    const needed = disk?.shortfall() || (hasWriteFailed ? SHORTAGE_RELIEF_BYTES : 0);
    if (!(await this.#shrinkTo(Math.max(0, (await this.#bytes()).total - needed), () => Infinity))) return;
    const message = 'The disk is nearly full, so delivered telemetry, stored text and single scores are removed early';
    warnOccasionally('retention-early', { fix: 'Lower retention.max_size, or give data_dir more room.' }, message);
    await this.#release(0);
  }

  async #bytes(): Promise<{ total: number; scores: number }> {
    let stored = { text: 0, scores: 0 };
    await this.#attempt(async () => void (stored = (await this.#results?.bytes()) ?? stored));
    return { total: (this.#use.log?.deliveredBytes() ?? 0) + stored.text + stored.scores, scores: stored.scores };
  }

  /** Telemetry and text go oldest first, whichever file they are in. The text that `failures` keeps goes last. */
  #shrinkTo(limit: number, keepsLogFrom: () => number): Promise<boolean> {
    const { log } = this.#use;
    const leastScores = Math.min(SCORES_WORTH_REMOVING, SCORES_SHARE.least * this.#limits.max_size);
    const spares = (this.#limits.failures ?? 0) > this.#limits.max_age;
    return this.#repeat(async () => {
      const { total, scores } = await this.#bytes();
      if (total <= limit) return false;
      const removeScoresOver = async (share: number): Promise<boolean | undefined> =>
        scores > Math.max(share * limit, leastScores) && this.#results?.removeScoresBefore(this.#use.keepsTurnsFrom());
      return (
        (await this.#attempt(() => removeScoresOver(SCORES_SHARE.most))) ||
        (await this.#attempt(() => this.#results?.removeTextBefore(log?.oldestAt() ?? Infinity, spares))) ||
        (await this.#attempt(() => log?.removeBefore(keepsLogFrom(), total - limit))) ||
        (await this.#attempt(() => this.#results?.removeTextBefore(Infinity, spares))) ||
        (await this.#attempt(() => this.#results?.removeSparedTextBefore(Infinity))) ||
        removeScoresOver(SCORES_SHARE.least)
      );
    });
  }

  async #release(spareBytes: number): Promise<void> {
    this.#releasedAt = performance.now();
    await this.#repeat(() => this.#use.log?.releaseSpace(spareBytes));
    await this.#repeat(() => this.#results?.releaseSpace(spareBytes));
  }

  /** Runs `step` until it has nothing to do, and says whether it did anything. */
  async #repeat(step: Step): Promise<boolean> {
    let didWork = false;
    for (; await this.#attempt(step); didWork = true) await setImmediate();
    return didWork;
  }

  /** Runs a step and survives its failure. On a full disk, one file may not be able to shrink until the other has. */
  async #attempt(step: Step): Promise<boolean> {
    const { signal } = this.#passes;
    try {
      return !signal.aborted && (await unlessAborted(Promise.resolve(step()), signal)) === true;
    } catch (error) {
      if (faultOf(error) === 'busy' || faultOf(error) === 'unreachable') this.#results = undefined;
      if (!signal.aborted) warnOccasionally('retention', { error: messageOf(error) }, 'Cannot remove old data');
      return false;
    }
  }
}
