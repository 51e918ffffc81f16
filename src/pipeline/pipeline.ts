import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../config/load.ts';
import { folderId } from '../data-folder/id.ts';
import { SetAside } from '../export/set-aside.ts';
import { unlessAborted } from '../model/abort.ts';
import type { JsonObject } from '../model/json.ts';
import type { Cursor, LogReader, ReaderOptions, TelemetryLog } from '../model/log.ts';
import { BackgroundTask } from '../net/background.ts';
import { saveFeedback } from '../store/analysis/feedback.ts';
import { Leases } from '../store/leases.ts';
import { closedTurnsOf, type ClosedTurns } from '../store/results/closed-turns.ts';
import { RESULTS } from '../store/results/schema.ts';
import { takeOverWork } from '../store/results/sidecars.ts';
import { openTestTraceIds } from '../store/results/test-trace-key.ts';
import type { Store } from '../store/store.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';
import { OpenConversations } from './conversations.ts';
import { EvaluationQueue } from './evaluation-queue.ts';
import { LiveEvals } from './live-eval.ts';
import { Membership } from './membership.ts';
import { Partition } from './partition.ts';
import { Recorder } from './recorder.ts';
import { countResults } from './result-metrics.ts';
import { RiskLearning } from './risk-learning.ts';
import { Scoring } from './scoring.ts';
import { SharedBudget } from './shared-budget.ts';
import { StoreAccess } from './store-access.ts';
import { MatchWatch } from './unmatched.ts';

const CONVERSATION_SWEEP_MS = 500;
const RENEW_MS = 1000;
/** How often to look for abandoned work. A look also follows whenever a sidecar leaves. */
const TAKE_OVER_MS = 30_000;
/** What a stop gives the last writes, after its grace time. */
const LAST_WRITES_MS = 3000;
/** The size of the set-aside folder for requests that crashed the process during scoring. */
const SET_ASIDE_BYTES = 128 * 2 ** 20;

const unscored = counter('unscored_items', 'Records that scoring lost to a full backlog while the store was unusable.');

/**
 * The scoring side of the sidecar: log, assemble, select, evaluate, store, and back into the log.
 * It is the same on SQLite and PostgreSQL, and on either kind of log.
 */
export class Pipeline {
  readonly evals: LiveEvals = new LiveEvals();
  readonly matches: MatchWatch = new MatchWatch();
  readonly access: StoreAccess;
  readonly recorder: Recorder;
  readonly budget: SharedBudget;
  readonly risks: RiskLearning;
  readonly queue: EvaluationQueue;
  readonly conversations: OpenConversations;
  /** Both are undefined on a store that is this sidecar's alone. */
  readonly leases: Leases | undefined;
  readonly membership: Membership | undefined;
  reader: LogReader | undefined;
  /** By trace, spans that were scored before this store was in use. */
  scoredElsewhere: ReadonlyMap<string, string[]> = new Map();
  /** What to tell the other sidecars on the store. */
  report: () => JsonObject = () => ({});
  readonly #config: Config;
  readonly #log: TelemetryLog;
  readonly #id: string;
  readonly #scoring: Scoring;
  readonly #partitions = new Set<Partition>();
  readonly #stopping = new AbortController();
  readonly #givingUp = new AbortController();
  #tasks: Promise<BackgroundTask[]> = Promise.resolve([]);
  /** Every turn that was received before this time is in the store. */
  #scoredUntil = 0;
  #nextTakeoverAt = 0;

  constructor(config: Config, log: TelemetryLog, store: Store) {
    this.#config = config;
    this.#log = log;
    const id = (this.#id = folderId(config.data_dir));
    setMaxListeners(0, this.#givingUp.signal);
    const { evals, matches } = this;
    const { conversations: limits } = config;
    const access = (this.access = new StoreAccess(store.database(RESULTS), this.#givingUp.signal));
    const budget = (this.budget = new SharedBudget(config, evals, access));
    const risks = (this.risks = new RiskLearning(evals, access.database));
    const recorder = (this.recorder = new Recorder({
      access,
      owner: id,
      log: config.exporters.length > 0 ? log : undefined,
      admit: (writes) => this.queue.admit(writes),
    }));
    this.queue = new EvaluationQueue({ judges: config, budget, risks, evals, recorder, access });
    const conversationMs = Math.min(limits.idle, limits.max_age);
    const scoring = (this.#scoring = new Scoring({ evals, recorder, matches, conversationMs }));
    const leases = (this.leases = store.isShared ? new Leases(store, id) : undefined);
    this.conversations = new OpenConversations({ limits, evals, access, recorder, scoring, leases });
    this.membership = store.isShared ? new Membership(id, access) : undefined;
    recorder.on('results', countResults).on('pending', (...work) => this.queue.add(...work));
  }

  /** The oldest time that the log may give again after a crash. The turns since then must stay in the store. */
  replaysFrom(): number {
    return Math.min(...this.#partitions.values().map((partition) => partition.replaysFrom()));
  }

  /** Scoring begins once `evalsAreSet` and the store answers. Until then the log keeps what arrives. */
  start(evalsAreSet: Promise<unknown>): void {
    const { access } = this;
    const ready = this.#prepare(evalsAreSet);
    const setAside = new SetAside(this.#config.data_dir, 'scoring', SET_ASIDE_BYTES);
    const options: ReaderOptions = {
      name: 'scoring',
      commitsForReplay: true,
      skipsResults: true,
      ready,
      onSetAside: (payload) =>
        setAside.keep(payload.signal, { reason: 'crashed', items: payload.items }, payload.plain()),
      // If a store outage outlasts the whole backlog, drop unscored entries instead of refusing the app's telemetry.
      get onFull() {
        return access.problem ? 'drop_oldest' : 'refuse';
      },
      onDropped(items) {
        unscored.inc(items);
        warnOccasionally('unscored', { items }, 'The backlog is full and the store unusable, so old turns go unscored');
      },
    };
    this.reader = this.#log.read(options, (cursor) => this.#consume(cursor, ready));
    this.#tasks = ready.then((isReady) => (isReady ? this.#startTasks() : []));
  }

  /** Waits up to `graceMs` for the turns that are complete by now to be scored and stored. */
  async drain(graceMs: number): Promise<void> {
    const deadline = performance.now() + graceMs;
    const waitUntil = async (isDone: () => boolean): Promise<void> => {
      while (!isDone() && !this.access.problem && performance.now() < deadline) await sleep(10);
    };
    const stored = (): Promise<void> => {
      let isStored = false;
      void this.recorder.settled().then(() => (isStored = true));
      return waitUntil(() => isStored);
    };
    await waitUntil(() => this.#partitions.values().every((partition) => partition.isCaughtUp()));
    const quietAt = Date.now() + this.#config.assembly.quiet;
    await waitUntil(() => this.#partitions.values().every((partition) => partition.hasClosedUpTo(quietAt)));
    // Pending work reaches the queue once it is stored, and so does a turn whose decision the budget had put off.
    for (let round = 0; round < 2; round++) await stored().then(() => waitUntil(() => this.queue.isIdle));
  }

  /** Open turns stay in the log, and work that is still waiting after `graceMs` stays in the store. */
  async stop(graceMs: number): Promise<void> {
    await this.drain(graceMs);
    this.#stopping.abort();
    const timer = setTimeout(() => this.#givingUp.abort(), this.access.problem ? 0 : LAST_WRITES_MS);
    const tasksStopped = this.#tasks.then((tasks) => Promise.all(tasks.map((task) => task.stop())));
    await Promise.all([this.reader?.stop(), this.queue.stop(), tasksStopped]);
    // Twice, since results that reach the log are followed by one more write, which empties the outbox.
    await this.recorder.settled();
    await this.recorder.settled();
    const { signal } = this.#givingUp;
    await unlessAborted(this.risks.save(), signal).catch(() => {});
    if (this.membership && !signal.aborted) await unlessAborted(this.membership.leave(), signal).catch(() => {});
    clearTimeout(timer);
    this.#givingUp.abort();
  }

  /** Resolves to false where a stop came first. */
  async #prepare(evalsAreSet: Promise<unknown>): Promise<boolean> {
    const { access, membership } = this;
    const startedAt = Date.now();
    try {
      await access.persist(() => this.budget.refresh());
      this.evals.leaveOut(await access.persist(openTestTraceIds));
      await unlessAborted(evalsAreSet, this.#stopping.signal);
      await access.persist(() => this.risks.save());
      await membership?.renew(() => this.#ownRow());
      // Downtime counts as idle time if another replica was running, because the app could still send.
      const wasAnyUp = membership?.others.some(({ isExpired }) => !isExpired);
      if (!wasAnyUp) await access.persist(() => this.conversations.noteStart(startedAt));
      await access.persist(() => this.#takeOver());
      this.recorder.recover();
      return await this.recorder.settled();
    } catch (error) {
      if (this.#stopping.signal.aborted) return false;
      throw error;
    }
  }

  async #consume(cursor: Cursor, ready: Promise<boolean>): Promise<void> {
    const { access, evals, recorder } = this;
    const partition = new Partition(cursor, {
      limits: this.#config.assembly,
      evals,
      closedTurnsOf: (traceIds) => this.#closedTurnsOf(traceIds),
      take: (closed) => this.#scoring.take(closed),
      takeFeedback: (feedback) => access.persist((database) => saveFeedback(database, feedback)),
      room: () => recorder.room(),
      settled: () => recorder.settled(),
    });
    this.#partitions.add(partition);
    try {
      if (await unlessAborted(ready, cursor.signal).catch(() => false)) await partition.run();
    } catch (error) {
      if (!access.signal.aborted) throw error;
    } finally {
      this.#partitions.delete(partition);
    }
  }

  async #closedTurnsOf(traceIds: string[]): Promise<Map<string, ClosedTurns>> {
    const closed = await this.access.persist((database) => closedTurnsOf(database, traceIds));
    for (const traceId of traceIds.filter((id) => this.scoredElsewhere.has(id))) {
      const { spanIds = [], latest = [] } = closed.get(traceId) ?? {};
      closed.set(traceId, { spanIds: new Set([...spanIds, ...this.scoredElsewhere.get(traceId)!]), latest });
    }
    return closed;
  }

  #startTasks(): BackgroundTask[] {
    const repeat = (everyMs: number, failure: string, work: () => Promise<void>): BackgroundTask =>
      new BackgroundTask({ everyMs, failure }, () => unlessAborted(work(), this.access.signal));
    return [
      repeat(CONVERSATION_SWEEP_MS, 'Cannot close conversations', () => this.#closeConversations()),
      repeat(RENEW_MS, 'Cannot share the budget and the risk', () => this.#share()),
      ...(this.membership ? [repeat(RENEW_MS, 'Cannot take over work', () => this.#renew())] : []),
    ];
  }

  /** A conversation is idle only up to the time that every sidecar has scored, since its next turn may be in a backlog. */
  async #closeConversations(): Promise<void> {
    const readUntil = Math.min(Date.now(), ...this.#partitions.values().map((partition) => partition.readUntil()));
    if (!(await this.recorder.settled())) return;
    this.#scoredUntil = readUntil;
    const others = this.membership?.others.map(({ scoredUntil }) => scoredUntil) ?? [];
    // On Kafka, a partition that has no owner just now is in nobody's report.
    const scoredUntil = this.reader?.finishedUntil?.() ?? Math.min(readUntil, ...others);
    if (this.#partitions.size > 0) await this.conversations.closeDue(scoredUntil);
  }

  /** Syncs the budget and the risk models with the store, because runs, labels and other sidecars change them too. */
  async #share(): Promise<void> {
    if (this.budget.hasUnsaved) this.recorder.flush();
    else await this.budget.refresh();
    await this.risks.save();
  }

  #ownRow(): { scoredUntil: number; report: JsonObject } {
    return { scoredUntil: this.#scoredUntil, report: this.report() };
  }

  async #renew(): Promise<void> {
    const { hadLapsed, hasOneLeft } = await this.membership!.renew(() => this.#ownRow());
    if (hadLapsed) this.queue.forgetWaiting();
    const hasTakenOver = (hasOneLeft || performance.now() >= this.#nextTakeoverAt) && (await this.#takeOver());
    if (hadLapsed || hasTakenOver) this.recorder.recover();
  }

  /** Sidecars on one store may have different evals, so each takes only the work that it can do or that has expired. */
  async #takeOver(): Promise<boolean> {
    const { judge, exporters } = this.#config;
    this.#nextTakeoverAt = performance.now() + TAKE_OVER_MS;
    return takeOverWork(this.access.database, this.#id, {
      evalNames: this.evals.all.map(({ definition }) => definition.name),
      anyEvalBefore: this.membership ? Date.now() - judge.max_wait : Number.MAX_SAFE_INTEGER,
      takesOutbox: !this.membership || exporters.length > 0,
    });
  }
}
