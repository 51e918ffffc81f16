import { setTimeout as sleep } from 'node:timers/promises';
import type { Handlers } from '../../api/route.ts';
import type { Schedule, scheduleRoutes } from '../../api/schedules.ts';
import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { notWithKafka } from '../../config/sections/kafka.ts';
import { resultsOf } from '../../model/results-of.ts';
import type { ScoredTurn } from '../../jobs/schedules/firing.ts';
import type { Shelf } from '../../jobs/schedules/store.ts';
import type { Progress } from '../../jobs/schedules/windows.ts';
import type { StoredTurn } from '../../store/results/batch.ts';
import { resultSettings } from '../../pipeline/live-eval.ts';
import type { Recorder } from '../../pipeline/recorder.ts';
import type { ScheduleHome } from '../schedules.ts';
import { Ledger } from '../../pipeline/group/ledger.ts';
import type { Assignment } from '../../pipeline/group/turns.ts';

/** A window is read this long after its end, for writes under way and for a broker whose clock is behind. */
const SETTLE_MS = 5000;
/** Well within any topic's retention. */
const SAVE_AGAIN_MS = 30 * 60_000;
const ELSEWHERE = 'Another process fires this schedule, and has its state: the worker with partition 0.';

type State = [name: string, Progress][];

/** The worker with partition 0 fires. Each schedule's progress and results are in a ledger, for whoever has it next. */
export class GroupSchedules implements ScheduleHome {
  readonly log: ScheduleHome['log'] = { seal() {}, isOverSize: () => false };
  readonly #config: Config;
  readonly #recorder: Recorder;
  readonly #progress = new Map<string, Progress>();
  #ledger: Ledger<State> | undefined;
  #replan: (() => void) | undefined;

  constructor(config: Config, recorder: Recorder) {
    this.#config = config;
    this.#recorder = recorder;
  }

  onLeading(replan: () => void): void {
    this.#replan = replan;
  }

  now(): number {
    return Date.now() - SETTLE_MS;
  }

  isLeader(): boolean {
    return this.#ledger !== undefined;
  }

  progress(): Shelf<Progress> {
    return {
      all: this.#progress,
      set: (name, progress) => {
        if (!this.#ledger) return;
        this.#progress.set(name, progress);
        this.#ledger.saveState();
      },
      delete: (name) => {
        this.#progress.delete(name);
        this.#ledger?.saveState();
      },
    };
  }

  /** A window is scored only once the next leader would know it to be the same window. */
  async beforeFiring(): Promise<void> {
    await this.#settle(this.#ledger);
    this.#ledger?.forgetBefore(this.#oldestOpenTime());
  }

  async record(definition: EvalDefinition, scored: ScoredTurn[]): Promise<void> {
    const [config, recorder, ledger] = [this.#config, this.#recorder, this.#ledger];
    const settings = config.exporters.length > 0 ? resultSettings(definition, config) : undefined;
    for (const { turn, verdicts } of scored) {
      let stored: StoredTurn | undefined;
      for (const [probability, group] of Map.groupBy(verdicts, (verdict) => verdict.probability)) {
        ledger?.add({
          turn,
          results: resultsOf(turn, definition.name, group, probability),
          settings,
          onWritten(results) {
            stored ??= recorder.addTurn(turn, Date.now(), [], true);
            recorder.addVerdicts(stored, definition.name, results, probability);
          },
        });
      }
    }
    await this.#settle(ledger);
  }

  restrict(handlers: Handlers<typeof scheduleRoutes>): Handlers<typeof scheduleRoutes> {
    const refuse = (): never => {
      throw notWithKafka('schedule');
    };
    const asSeenHere = (schedule: Schedule): Schedule =>
      this.isLeader() || schedule.state.mode !== 'recurring'
        ? schedule
        : { ...schedule, state: { ...schedule.state, problem: ELSEWHERE } };
    return {
      estimateSchedule: handlers.estimateSchedule,
      getSchedule: async (input) => asSeenHere(await handlers.getSchedule(input)),
      listSchedules: async (input) => ({ items: (await handlers.listSchedules(input)).items.map(asSeenHere) }),
      putSchedule: refuse,
      deleteSchedule: refuse,
      enableSchedule: refuse,
      disableSchedule: refuse,
      runSchedule: refuse,
    };
  }

  async lead({ log, reader, claim: { signal } }: Assignment): Promise<void> {
    using term = new DisposableStack();
    term.defer(() => this.#progress.clear());
    await using ledger = new Ledger<State>(
      { log, fetcher: reader.fetcher, topic: log.cluster.topics.schedules, partition: 0 },
      signal,
    );
    for (const [name, progress] of (await ledger.savedState()) ?? []) this.#progress.set(name, progress);
    await ledger.recall(this.#oldestOpenTime());
    ledger.state = () => [...this.#progress];
    this.#ledger = ledger;
    try {
      this.#replan?.();
      for (;;) {
        await sleep(SAVE_AGAIN_MS, undefined, { signal });
        if (this.#progress.size > 0) ledger.saveState();
      }
    } finally {
      this.#ledger = undefined;
    }
  }

  /** No result of a window that may yet be scored was written before this. */
  #oldestOpenTime(): number {
    return Math.min(this.now(), ...this.#progress.values().map(({ pending, cursor }) => pending?.window?.to ?? cursor));
  }

  async #settle(ledger: Ledger<State> | undefined): Promise<void> {
    if (!(await ledger?.settled())) throw new Error('Another worker has taken over the schedules.');
  }
}
