import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { judgeKeyOf, judgesByKey, type JudgeConfig, type Judges } from '../config/sections/judge.ts';
import { addUsage, NO_USAGE } from '../evaluate/usage.ts';
import type { Criterion, Verdict } from '../model/result.ts';
import type { Executor } from '../model/scorer.ts';
import type { Pending, StoredTurn, TurnWrite } from '../store/results/batch.ts';
import { readTurns } from '../store/results/turn-texts.ts';
import { logger } from '../telemetry/logger.ts';
import { Admission, awaitsBudget, decideAtOf, needsJudge, skipForBudget } from './admission.ts';
import type { LiveEvals } from './live-eval.ts';
import { addSkips, addVerdicts, type Recorder } from './recorder.ts';
import type { RiskLearning } from './risk-learning.ts';
import type { SharedBudget } from './shared-budget.ts';
import type { StoreAccess } from './store-access.ts';
import { WorkQueue } from './work-queue.ts';

/** For criteria that no eval has any more, which are only skipped. */
const NO_EXECUTOR: Executor = { name: 'none', concurrency: 16 };
/** The queue of turns that wait for the budget's postponed decision. */
const UNDECIDED: Executor = { name: 'undecided', concurrency: 16 };
const QUEUE_FULL = 'More turns were waiting than judge.max_waiting allows.';

/** One turn's pending criteria for one executor, with a part for each eval. */
interface WaitingTurn {
  key: string;
  turnId: number;
  /** The turn's text. It is kept only if the work starts at once, so that a long queue holds ids and not text. */
  stored: StoredTurn | undefined;
  parts: Pending[];
  queue: Queue;
}

interface Queue {
  work: WorkQueue<WaitingTurn>;
  /** How many turns are waiting or in progress. */
  size: number;
  limits: Pick<JudgeConfig, 'max_waiting' | 'max_wait'>;
}

interface Dependencies {
  judges: Judges;
  budget: SharedBudget;
  risks: RiskLearning;
  evals: LiveEvals;
  recorder: Recorder;
  access: StoreAccess;
}

const isSame = (a: Criterion, b: Criterion): boolean => a.name === b.name && a.fingerprint === b.fingerprint;

/** Work that is read back from the store has an entry for each criterion. */
function byEval(parts: Pending[]): Pending[] {
  const groups = Map.groupBy(parts, ({ evalName }) => evalName).values();
  return [...groups].map((group) => ({ ...group[0]!, criteria: group.flatMap(({ criteria }) => criteria) }));
}

/**
 * Runs the criteria that take time. Each is stored as pending first, and ends as a result: scored, errored, or skipped
 * for the budget, a full queue or its deadline. Each executor has its own queue, so one that hangs holds up no other.
 */
export class EvaluationQueue {
  readonly #use: Dependencies;
  readonly #queues = new Map<string, Queue>();
  /** Oldest first. A turn stays until its results are stored, so that it is not taken up twice. */
  readonly #unfinished = new Map<string, WaitingTurn>();
  readonly #running = new Set<Promise<void>>();
  readonly #stopping = new AbortController();
  readonly #admission: Admission;

  constructor(dependencies: Dependencies) {
    this.#use = dependencies;
    const waits = [...judgesByKey(dependencies.judges).values()].map((judge) => judge.max_wait);
    this.#admission = new Admission({ ...dependencies, longestDelayMs: Math.min(...waits) / 2 });
    setMaxListeners(0, this.#stopping.signal);
  }

  /** Turns work into skips if its queue is full or the budget refuses it. This runs before the writes are stored. */
  async admit(writes: TurnWrite[]): Promise<void> {
    for (const write of writes) {
      const overflow = write.pending.filter((part) => this.#isFull(this.#queueOf(this.#executorOf(part))));
      if (overflow.length > 0) addSkips(write, overflow, 'queue_full', QUEUE_FULL);
    }
    await this.#admission.admit(writes);
    // One batch may hold more than a queue has room for.
    const planned = new Map<Queue, number>();
    for (const write of writes) {
      for (const [queue, parts] of Map.groupBy(write.pending, (part) => this.#queueOf(this.#nextExecutorOf(part)))) {
        const count = planned.get(queue) ?? 0;
        planned.set(queue, count + 1);
        if (!this.#isFull(queue, count)) continue;
        addSkips(write, parts, 'queue_full', QUEUE_FULL);
        for (const part of parts) this.#settle(part, []);
      }
    }
  }

  /** Takes work that is stored as pending, unless it has it already. */
  add(turnId: number, pending: Pending[], stored?: StoredTurn): void {
    for (const [name, parts] of Map.groupBy(pending, (part) => this.#nextExecutorOf(part).name)) {
      const key = `${turnId} ${name}`;
      if (this.#unfinished.has(key)) continue;
      const queue = this.#queueOf(this.#nextExecutorOf(parts[0]!));
      const waiting: WaitingTurn = { key, turnId, stored, parts: byEval(parts), queue };
      const isOverflow = this.#isFull(queue);
      this.#unfinished.set(key, waiting);
      queue.size++;
      const delay = Math.min((decideAtOf(parts[0]!) ?? 0) - Date.now(), queue.limits.max_wait / 2);
      if (!isOverflow && (delay > 0 || !queue.work.hasFreePlace)) waiting.stored = undefined;
      if (isOverflow) void this.#run(waiting, true);
      else if (delay > 0)
        sleep(delay, undefined, this.#stopping).then(
          () => queue.work.add(waiting),
          () => {},
        );
      else queue.work.add(waiting);
    }
  }

  /** Forgets the work that has not started, for when another sidecar may have taken it over. */
  forgetWaiting(): void {
    for (const waiting of this.#queues.values().flatMap(({ work }) => work.takeWaiting())) {
      waiting.queue.size--;
      this.#unfinished.delete(waiting.key);
    }
  }

  status(): { turns: number; results: number; oldestAt: number | null } {
    const all = [...this.#unfinished.values()];
    const results = all.flatMap(({ parts }) => parts).reduce((count, part) => count + part.criteria.length, 0);
    return { turns: new Set(all.map(({ turnId }) => turnId)).size, results, oldestAt: all[0]?.parts[0]!.since ?? null };
  }

  get isIdle(): boolean {
    return this.#unfinished.size === 0;
  }

  /** What is unfinished stays pending in the store. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    this.forgetWaiting();
    await Promise.all(this.#running);
  }

  #executorOf({ evalName, criteria }: Pending): Executor {
    return this.#use.evals.get(evalName)?.scorer.executorOf(criteria[0]!) ?? NO_EXECUTOR;
  }

  #nextExecutorOf(part: Pending): Executor {
    return awaitsBudget(part) ? UNDECIDED : this.#executorOf(part);
  }

  #queueOf({ name, concurrency }: Executor): Queue {
    let queue = this.#queues.get(name);
    if (!queue) {
      const { judges } = this.#use;
      const limits = judgesByKey(judges).get(name) ?? judges.judge;
      queue = { work: new WorkQueue(concurrency, (waiting) => this.#run(waiting)), size: 0, limits };
      this.#queues.set(name, queue);
    }
    return queue;
  }

  #isFull({ size, limits }: Queue, planned: number = 0): boolean {
    return size + planned >= limits.max_waiting;
  }

  #run(waiting: WaitingTurn, isOverflow: boolean = false): Promise<void> {
    const running = this.#finish(waiting, isOverflow)
      .catch((error: Error) => {
        if (this.#stopping.signal.aborted || this.#use.access.signal.aborted) return;
        // Log the fault and go on. The work is in the store, so a crash here would repeat at every restart.
        logger.error(
          { turnId: waiting.turnId, error: error.name },
          'A waiting turn could not be scored, and stays pending',
        );
      })
      .then(() => {
        waiting.queue.size--;
        this.#running.delete(running);
        const forget = (): boolean => this.#unfinished.delete(waiting.key);
        // A turn that the budget puts off comes back under the same key.
        if (awaitsBudget(waiting.parts[0]!)) forget();
        else void this.#use.recorder.settled().then(forget);
      });
    this.#running.add(running);
    return running;
  }

  async #finish({ turnId, stored: held, parts, queue }: WaitingTurn, isOverflow: boolean): Promise<void> {
    const { access, recorder } = this.#use;
    this.#stopping.signal.throwIfAborted();
    const stored = held ?? (await access.persist((database) => readTurns(database, [turnId]))).get(turnId);
    // It has been deleted.
    if (!stored) return parts.forEach((part) => this.#settle(part, []));
    const write: TurnWrite = { id: turnId, turn: stored.turn, receivedAt: stored.receivedAt, results: [], pending: [] };
    const patienceMs = Math.min(parts[0]!.since - Date.now(), 0) + queue.limits.max_wait;
    if (isOverflow) addSkips(write, parts, 'queue_full', QUEUE_FULL);
    else if (patienceMs <= 0) addSkips(write, parts, 'expired', 'The turn waited for longer than judge.max_wait.');
    else if (awaitsBudget(parts[0]!)) write.pending = parts.map((part) => ({ ...part }));
    else {
      await Promise.all(parts.map((part) => this.#evaluate({ ...write, results: [] }, part, patienceMs)));
      return;
    }
    for (const part of parts) this.#settle(part, []);
    recorder.add(write);
  }

  async #evaluate(write: TurnWrite, part: Pending, patienceMs: number): Promise<void> {
    const { budget, evals, recorder, risks } = this.#use;
    const live = evals.get(part.evalName);
    const current =
      live?.scorer.criteria.filter((criterion) => part.criteria.some((old) => isSame(criterion, old))) ?? [];
    const gone = part.criteria.filter((old) => !current.some((criterion) => isSame(criterion, old)));
    addSkips(
      write,
      [{ ...part, criteria: gone }],
      'eval_changed',
      'The eval was changed or disabled while the turn waited.',
    );
    const usedUp = needsJudge(part) ? budget.view.usedUpLimit(part.evalName) : undefined;
    let verdicts: Verdict[] = [];
    if (usedUp) skipForBudget(write, [{ ...part, criteria: current }], usedUp);
    else if (live && current.length > 0) {
      verdicts = await live.scorer.finish(write.turn, current, { signal: this.#stopping.signal, patienceMs });
      addVerdicts(write, part, verdicts, live.results);
      if (needsJudge(part)) risks.learn(live, write.turn, verdicts);
    }
    this.#settle(part, verdicts);
    recorder.add(write);
  }

  /** Tells the budget what a turn really cost. Until then, the budget reserves its expected cost. */
  #settle(part: Pending, verdicts: Verdict[]): void {
    if (!part.isAdmitted || !needsJudge(part)) return;
    const { budget, evals } = this.#use;
    const usage = verdicts.reduce((sum, verdict) => addUsage(sum, verdict.usage ?? NO_USAGE), NO_USAGE);
    budget.settle(part.evalName, judgeKeyOf(evals.get(part.evalName)?.definition.judge), usage);
  }
}
