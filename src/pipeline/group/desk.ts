import type PQueue from 'p-queue';
import type { Config } from '../../config/load.ts';
import type { ResultsConfig } from '../../config/sections/results.ts';
import { unlessAborted } from '../../model/abort.ts';
import { resultsOf } from '../../model/results-of.ts';
import type { Verdict } from '../../model/result.ts';
import type { JudgeBudget } from '../../sample/budget.ts';
import { ignoreAbort } from '../../log/kafka/client.ts';
import type { StoredTurn } from '../../store/results/batch.ts';
import type { Recovery } from '../../store/results/recovery.ts';
import type { LiveEvals } from '../live-eval.ts';
import type { Recorder } from '../recorder.ts';
import { Scoring, type Conversations } from '../scoring.ts';
import type { MatchWatch } from '../unmatched.ts';
import { WaitingWork } from '../waiting-work.ts';
import type { Ledger } from './ledger.ts';
import type { Finished } from './memory.ts';

/** What all of a worker's partitions share. */
export interface Workshop {
  config: Config;
  evals: LiveEvals;
  budget: JudgeBudget;
  /** Keeps what this worker scored, for its dashboard. No recovery relies on it. */
  recorder: Recorder;
  recovery: Recovery;
  matches: MatchWatch;
  /** Bounds the turns that wait for a judge. Beyond it, they wait in Kafka. */
  admissions: PQueue;
  desks: Set<Desk>;
}

type DeskLedger = Pick<Ledger, 'add' | 'finish' | 'settled' | 'isBehind'>;

export interface Job {
  /** Replaying from here gives this job again. */
  offset: number;
  /** Gives the promises of work that waits for an evaluator. */
  start(): Promise<void>[];
  /** What to note as finished once it has all ended. */
  finished(): Promise<Finished[]>;
}

/** The scoring of one partition. Its results go to the ledger first, and its work is abandoned with the partition. */
export class Desk implements AsyncDisposable {
  readonly scoring: Scoring;
  readonly waiting: WaitingWork;
  readonly #shop: Workshop;
  readonly #ledger: DeskLedger;
  readonly #signal: AbortSignal;
  readonly #unfinished = new Set<Job>();
  #lastAdmitted: Promise<void> | undefined;

  constructor(shop: Workshop, ledger: DeskLedger, signal: AbortSignal, conversations: Conversations) {
    const { config, evals, budget, recorder: local, recovery, matches } = shop;
    this.#shop = shop;
    this.#ledger = ledger;
    this.#signal = signal;
    const recorder = {
      erased: local.erased,
      addTurn: local.addTurn.bind(local),
      settled: () => local.settled(),
      addVerdicts: this.#addVerdicts.bind(this),
      // Kafka holds both: waiting work by the uncommitted offset, and the budget in the ledger.
      addPending() {},
      saveState() {},
    };
    const judge = { ...config.judge, max_waiting: Infinity };
    this.waiting = new WaitingWork({ judge, budget, evals, recorder, recovery });
    this.scoring = new Scoring({ evals, recorder, waiting: this.waiting, matches, conversations });
    shop.desks.add(this);
  }

  add(job: Job): void {
    const admitted = Promise.withResolvers<void>();
    this.#unfinished.add(job);
    this.#lastAdmitted = admitted.promise;
    const evaluate = async (): Promise<void> => {
      admitted.resolve();
      if (!this.#signal.aborted) await Promise.all(job.start());
    };
    void this.#shop.admissions
      .add(evaluate)
      .then(() => this.#finish(job))
      .catch(ignoreAbort(this.#signal));
  }

  /** Resolves when more may be read. */
  async room(): Promise<void> {
    const { recorder } = this.#shop;
    const waits = [
      this.#lastAdmitted,
      this.#ledger.isBehind && this.#ledger.settled(),
      recorder.isBehind && recorder.settled(),
    ];
    await unlessAborted(Promise.all(waits.filter((wait) => wait instanceof Promise)), this.#signal).catch(() => {});
  }

  /** `offset`, or that of the oldest job that the ledger does not have as finished. */
  safeOffset(offset: number): number {
    return this.#unfinished.values().reduce((oldest, job) => Math.min(oldest, job.offset), offset);
  }

  settled(): Promise<unknown> {
    return this.#ledger.settled();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.waiting.stop();
    this.#shop.desks.delete(this);
  }

  async #finish(job: Job): Promise<void> {
    // Work that was stopped resolves too.
    this.#signal.throwIfAborted();
    for (const finished of await job.finished()) this.#ledger.finish(finished);
    if (await this.#ledger.settled()) this.#unfinished.delete(job);
  }

  #addVerdicts(
    stored: StoredTurn,
    evalName: string,
    verdicts: Verdict[],
    probability: number,
    settings?: ResultsConfig,
  ): void {
    if (verdicts.length === 0) return;
    const { config, recorder } = this.#shop;
    this.#ledger.add({
      turn: stored.turn,
      results: resultsOf(stored.turn, evalName, verdicts, probability),
      settings: config.exporters.length > 0 ? settings : undefined,
      onWritten: (results) => recorder.addVerdicts(stored, evalName, results, probability),
    });
  }
}
