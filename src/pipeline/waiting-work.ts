import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JudgeConfig } from '../config/sections/judge.ts';
import { skipped, type SkipReason, type Usage } from '../model/result.ts';
import type { JudgeBudget, LimitName } from '../sample/budget.ts';
import type { Pending, StoredTurn } from '../store/results/batch.ts';
import type { Recovery } from '../store/results/recovery.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';
import { Lane } from './lane.ts';
import type { LiveEvals } from './live-eval.ts';
import type { Recorder } from './recorder.ts';

/** One turn's waiting criteria, from one or more evals: all judges, or all the user's own code. */
interface Job {
  turnId: number;
  /** Let go once it is stored, so that a long queue holds ids and not text. */
  stored: StoredTurn | undefined;
  parts: Pending[];
  needsJudge: boolean;
  ended: PromiseWithResolvers<void>;
}

export const BUDGET_STATE = 'judge_budget';

interface Dependencies {
  judge: JudgeConfig;
  budget: JudgeBudget;
  evals: LiveEvals;
  recorder: Pick<Recorder, 'addPending' | 'addVerdicts' | 'saveState' | 'settled'>;
  recovery: Recovery;
}

/**
 * Runs the criteria that take time. Each is stored as pending first, and ends as a result: scored, errored, or skipped
 * for the budget, a full queue or its deadline. What is unfinished at a stop is taken up at the next start.
 */
export class WaitingWork {
  readonly #use: Dependencies;
  // Apart, so that a stalled judge does not hold up the user's own evaluators.
  readonly #judgeLane: Lane<Job>;
  readonly #codeLane = new Lane<Job>(16, (job) => this.#endAfter(job, this.#run(job)));
  /** Oldest first. */
  readonly #unfinished = new Set<Job>();
  readonly #counts = { judge: 0, code: 0 };
  readonly #stopping = new AbortController();

  constructor(dependencies: Dependencies) {
    this.#use = dependencies;
    this.#judgeLane = new Lane(dependencies.judge.concurrency * 2, (job) => this.#endAfter(job, this.#judge(job)));
    setMaxListeners(0, this.#stopping.signal);
  }

  /** The promises resolve when the turn's results have been handed to the recorder, or the work was stopped. */
  add(stored: StoredTurn, waiting: Pending[]): Promise<void>[] {
    const jobs = this.#jobsOf(stored.id, stored, waiting);
    for (const job of jobs) this.#start(job);
    return jobs.map(({ ended }) => ended.promise);
  }

  resume(): void {
    for (const [turnId, waiting] of this.#use.recovery.pending()) {
      for (const job of this.#jobsOf(turnId, undefined, waiting)) this.#start(job);
    }
  }

  status(): { turns: number; results: number; oldestAt: number | null } {
    const jobs = [...this.#unfinished];
    const results = jobs.flatMap((job) => job.parts).reduce((count, part) => count + part.criteria.length, 0);
    return { turns: jobs.length, results, oldestAt: jobs[0]?.parts[0]!.since ?? null };
  }

  get isIdle(): boolean {
    return this.#unfinished.size === 0;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#unfinished.values().map(({ ended }) => ended.promise));
  }

  #jobsOf(turnId: number, stored: StoredTurn | undefined, waiting: Pending[]): Job[] {
    return [true, false].flatMap((needsJudge) => {
      const parts = waiting
        .map((part) => ({
          ...part,
          criteria: part.criteria.filter(({ judgeModel }) => (judgeModel !== null) === needsJudge),
        }))
        .filter((part) => part.criteria.length > 0);
      return parts.length === 0 ? [] : [{ turnId, stored, parts, needsJudge, ended: Promise.withResolvers<void>() }];
    });
  }

  /** No function stays suspended while a job is in its lane, since ten thousand of those would take 40 MB. */
  #start(job: Job): void {
    const { budget, judge, recorder } = this.#use;
    const kind = job.needsJudge ? 'judge' : 'code';
    if (this.#counts[kind] >= judge.max_waiting) {
      this.#skip(job, job.parts, 'queue_full', 'More turns were waiting than judge.max_waiting allows.');
      return job.ended.resolve();
    }
    if (job.stored) void recorder.settled().then(() => (job.stored = undefined));
    this.#counts[kind]++;
    this.#unfinished.add(job);
    if (!job.needsJudge) {
      this.#storePending(job);
      return this.#codeLane.add(job);
    }
    if (job.parts[0]!.isAdmitted) {
      budget.resume();
      return this.#judgeLane.add(job);
    }
    this.#admit(job).then(
      (isAdmitted) => (isAdmitted ? this.#judgeLane.add(job) : this.#end(job)),
      (error) => this.#end(job, error),
    );
  }

  #endAfter(job: Job, work: Promise<unknown>): Promise<void> {
    return work.then(
      () => this.#end(job),
      (error) => this.#end(job, error),
    );
  }

  #end(job: Job, error?: Error): void {
    // The job is in the store, so a fault that ended this process would end the next one too.
    if (error && !this.#stopping.signal.aborted) {
      logger.error({ turnId: job.turnId, error: error.name }, 'A waiting turn could not be scored, and stays pending');
    }
    this.#counts[job.needsJudge ? 'judge' : 'code']--;
    this.#unfinished.delete(job);
    job.ended.resolve();
  }

  async #judge(job: Job): Promise<void> {
    const { budget, recorder } = this.#use;
    let usages: Usage[] = [];
    try {
      usages = await this.#run(job);
    } finally {
      budget.settle(usages);
    }
    recorder.saveState(BUDGET_STATE, budget.state());
  }

  async #admit(job: Job): Promise<boolean> {
    const { budget, recorder, judge } = this.#use;
    const delay = Math.min(budget.arrive(Date.now()), judge.max_wait / 2);
    if (delay > 0) {
      this.#storePending(job);
      await sleep(delay, undefined, { signal: this.#stopping.signal });
    }
    const stored = this.#turnOf(job);
    if (!stored) return false;
    const { isAdmitted, probability, limit } = budget.decide(stored.turn, Date.now());
    recorder.saveState(BUDGET_STATE, budget.state());
    job.parts = job.parts.map((part) => ({ ...part, isAdmitted, probability: part.probability * probability }));
    if (isAdmitted) this.#storePending(job);
    else this.#skipForBudget(job, limit);
    return isAdmitted;
  }

  async #run(job: Job): Promise<Usage[]> {
    const { signal } = this.#stopping;
    signal.throwIfAborted();
    const { budget, evals, recorder, judge } = this.#use;
    const patienceMs = job.parts[0]!.since + judge.max_wait - Date.now();
    const exhausted = job.needsJudge ? budget.exhaustedLimit(Date.now()) : undefined;
    if (exhausted) this.#skipForBudget(job, exhausted);
    else if (patienceMs <= 0) this.#skip(job, job.parts, 'expired', 'The turn waited for longer than judge.max_wait.');
    const stored = exhausted || patienceMs <= 0 ? undefined : this.#turnOf(job);
    if (!stored) return [];

    const usages = job.parts.map(async (part) => {
      const live = evals.get(part.evalName);
      const isWaiting = (criterion: Pending['criteria'][number], other: typeof criterion): boolean =>
        criterion.name === other.name && criterion.fingerprint === other.fingerprint;
      const current =
        live?.scorer.criteria.filter((criterion) => part.criteria.some((old) => isWaiting(criterion, old))) ?? [];
      const gone = part.criteria.filter((old) => !current.some((criterion) => isWaiting(criterion, old)));
      this.#skip(
        job,
        [{ ...part, criteria: gone }],
        'eval_changed',
        'The eval was changed or disabled while the turn waited.',
      );
      if (!live || current.length === 0) return [];
      const verdicts = await live.scorer.finish(stored.turn, current, { signal, patienceMs });
      recorder.addVerdicts(stored, part.evalName, verdicts, part.probability, live.results);
      return verdicts.flatMap(({ usage }) => usage ?? []);
    });
    return (await Promise.all(usages)).flat();
  }

  #storePending({ turnId, parts }: Job): void {
    for (const part of parts) this.#use.recorder.addPending(turnId, part);
  }

  #turnOf(job: Job): StoredTurn | undefined {
    return job.stored ?? this.#use.recovery.turn(job.turnId);
  }

  #skipForBudget(job: Job, limit: LimitName): void {
    warnOccasionally(
      `budget-${limit}`,
      { limit },
      `Traffic is above judge.budget.${limit}, so only a share of turns is judged`,
    );
    this.#skip(
      job,
      job.parts,
      'over_budget',
      `Traffic was above judge.budget.${limit}, and this turn was not among those judged.`,
    );
  }

  #skip(job: Job, parts: Pending[], reason: SkipReason, detail: string): void {
    for (const { evalName, criteria, probability } of parts) {
      const stored = criteria.length > 0 && this.#turnOf(job);
      const verdicts = criteria.map((criterion) => ({ criterion, outcome: skipped(reason, detail) }));
      if (stored) this.#use.recorder.addVerdicts(stored, evalName, verdicts, probability);
    }
  }
}
