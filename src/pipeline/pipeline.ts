import { setTimeout as sleep } from 'node:timers/promises';
import type { DatabaseSync } from 'node:sqlite';
import { pastTurnOf } from '../assemble/past.ts';
import type { Config } from '../config/load.ts';
import type { LogReader, TelemetryLog } from '../model/log.ts';
import type { Usage } from '../model/result.ts';
import { JudgeBudget } from '../sample/budget.ts';
import { prepareClosedTurns } from '../store/results/closed-turns.ts';
import { Recovery } from '../store/results/recovery.ts';
import { ResultWriter } from '../store/results/writer.ts';
import { OpenConversations } from './conversations.ts';
import { LiveEvals } from './live-eval.ts';
import { Partition, type PartitionDependencies } from './partition.ts';
import { Recorder } from './recorder.ts';
import { countResults } from './result-metrics.ts';
import { Scoring } from './scoring.ts';
import { MatchWatch } from './unmatched.ts';
import { BUDGET_STATE, WaitingWork } from './waiting-work.ts';

const CONVERSATION_SWEEP_MS = 500;

/** The scoring side of the sidecar: log, assemble, select, evaluate, store, and back into the log. */
export interface Pipeline {
  readonly evals: LiveEvals;
  readonly budget: JudgeBudget;
  readonly recorder: Recorder;
  readonly recovery: Recovery;
  readonly waiting: Pick<WaitingWork, 'status'>;
  readonly scoring: { matches: MatchWatch; conversations: { size: number } };
  readonly reader: LogReader | undefined;
  /** Call once `evals` are set, since work left by the last process is matched against them. */
  start(): void;
  /** Counts a paid call against the budget. */
  spend(usage: Usage): void;
  drain(graceMs: number): Promise<void>;
  stop(graceMs: number): Promise<void>;
}

/** The pipeline of one machine, which recovers from its own store. */
export class LocalPipeline implements Pipeline {
  readonly evals: LiveEvals = new LiveEvals();
  readonly budget: JudgeBudget;
  readonly recorder: Recorder;
  readonly waiting: WaitingWork;
  readonly scoring: { matches: MatchWatch; conversations: OpenConversations };
  readonly partitions: Set<Partition> = new Set();
  reader: LogReader | undefined;
  readonly #config: Config;
  readonly #scoring: Scoring;
  readonly #log: TelemetryLog;
  readonly #database: DatabaseSync;
  readonly recovery: Recovery;
  #sweepTimer: NodeJS.Timeout | undefined;
  #sweep: Promise<void> | undefined;

  constructor(config: Config, log: TelemetryLog, database: DatabaseSync) {
    this.#config = config;
    this.#log = log;
    this.#database = database;
    const recovery = (this.recovery = new Recovery(database));
    const { evals } = this;
    const budget = (this.budget = new JudgeBudget(config.judge.budget, recovery.state(BUDGET_STATE)));
    const recorder = (this.recorder = new Recorder(
      new ResultWriter(database),
      config.exporters.length > 0 ? log : undefined,
    ));
    const waiting = (this.waiting = new WaitingWork({ judge: config.judge, budget, evals, recorder, recovery }));
    const conversations = new OpenConversations(config.conversations, recorder, recovery);
    this.scoring = { matches: new MatchWatch(), conversations };
    this.#scoring = new Scoring({ evals, recorder, waiting, ...this.scoring });
    recorder.on('results', countResults);
  }

  start(): void {
    const { evals, recorder, recovery } = this;
    const storedTurns = prepareClosedTurns(this.#database);
    const dependencies: PartitionDependencies = {
      limits: this.#config.assembly,
      evals,
      closedSpans: (traceId) => recovery.closedSpans(traceId),
      closedTurns: (traceId) => storedTurns(traceId).map((turn) => pastTurnOf(turn)),
      take: (closed) => this.#scoring.take(closed),
      room: () => (recorder.isBehind ? recorder.settled() : undefined),
      // Waiting work and open conversations are in the store, so they hold nothing back.
      safeOffset: (offset) => recorder.settled().then(() => offset),
    };
    this.waiting.resume();
    this.reader = this.#log.read(
      { name: 'scoring', onFull: 'refuse', commitsForReplay: true, skipsResults: true },
      async (cursor) => {
        const partition = new Partition(cursor, dependencies);
        this.partitions.add(partition);
        await partition.run();
        this.partitions.delete(partition);
      },
    );
    this.#sweepTimer = setInterval(() => {
      if (this.#isCaughtUp()) this.#sweep ??= this.#closeConversations().finally(() => (this.#sweep = undefined));
    }, CONVERSATION_SWEEP_MS).unref();
  }

  /** Resolves once nothing more will be stored of these traces. */
  exclude(traceIds: ReadonlySet<string>): Promise<void> {
    for (const id of traceIds) this.recorder.erased.add(id);
    return this.recorder.settled();
  }

  spend(usage: Usage): void {
    this.budget.spend(usage, Date.now());
    this.recorder.saveState(BUDGET_STATE, this.budget.state());
  }

  /** Waits up to `graceMs` for the turns that are complete by now to be scored and stored. */
  async drain(graceMs: number): Promise<void> {
    const deadline = Date.now() + graceMs;
    const waitUntil = async (isDone: () => boolean): Promise<void> => {
      while (!isDone() && Date.now() < deadline) await sleep(10);
    };
    await waitUntil(() => this.#isCaughtUp());
    const quietAt = Date.now() + this.#config.assembly.quiet;
    await waitUntil(() => this.partitions.values().every((partition) => partition.hasClosedUpTo(quietAt)));
    await waitUntil(() => this.waiting.isIdle);
    await this.recorder.settled();
  }

  /** Open turns, and work still waiting after `graceMs`, stay on disk for the next start. */
  async stop(graceMs: number): Promise<void> {
    clearInterval(this.#sweepTimer);
    await this.#sweep;
    await this.drain(graceMs);
    await this.reader?.stop();
    await this.waiting.stop();
    // Twice, since results that reach the log are followed by one more write, which empties the outbox.
    await this.recorder.settled();
    await this.recorder.settled();
  }

  #closeConversations(): Promise<void> {
    return this.scoring.conversations.closeDue(Date.now(), (evalName, turns) => {
      const live = this.evals.get(evalName);
      if (live?.definition.evaluation_level === 'conversation') void this.#scoring.scoreConversation(turns, live);
    });
  }

  #isCaughtUp(): boolean {
    return this.partitions.values().every((partition) => partition.isCaughtUp());
  }
}
