import type { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { Config } from '../../config/load.ts';
import type { LogReader } from '../../model/log.ts';
import type { Usage } from '../../model/result.ts';
import { JudgeBudget } from '../../sample/budget.ts';
import { ignoreAbort } from '../../log/kafka/client.ts';
import { GroupReader, type Claim } from '../../log/kafka/group-reader.ts';
import type { KafkaLog } from '../../log/kafka/kafka-log.ts';
import { startRelays } from '../../log/kafka/relay.ts';
import { Recovery } from '../../store/results/recovery.ts';
import { ResultWriter } from '../../store/results/writer.ts';
import { gauge } from '../../telemetry/metrics.ts';
import { LiveEvals } from '../../pipeline/live-eval.ts';
import type { Pipeline } from '../../pipeline/pipeline.ts';
import { Recorder } from '../../pipeline/recorder.ts';
import { countResults } from '../../pipeline/result-metrics.ts';
import { MatchWatch } from '../../pipeline/unmatched.ts';
import { BudgetShares } from '../../pipeline/group/budget-shares.ts';
import { scoreConversations } from '../../pipeline/group/conversations.ts';
import { HeldConversations } from '../../pipeline/group/held-conversations.ts';
import type { Desk, Workshop } from '../../pipeline/group/desk.ts';
import { GroupSchedules } from './schedules.ts';
import { scoreTurns } from '../../pipeline/group/turns.ts';

/** Turns in hand for each call that the judge takes at once: enough to keep it busy, and few enough not to expire. */
const TURNS_PER_CALL = 4;

const sum = (counts: Iterable<number>): number => Iterator.from(counts).reduce((total, count) => total + count, 0);

/** The scoring side of one worker in a Kafka consumer group. */
export class GroupPipeline implements Pipeline, Workshop {
  readonly config: Config;
  readonly evals: LiveEvals = new LiveEvals();
  readonly matches: MatchWatch = new MatchWatch();
  readonly desks: Set<Desk> = new Set();
  readonly budget: JudgeBudget;
  readonly recorder: Recorder;
  readonly recovery: Recovery;
  readonly admissions: PQueue;
  readonly schedules: GroupSchedules;
  reader: GroupReader | undefined;
  readonly #log: KafkaLog;
  readonly #shares: BudgetShares;
  /** One for each partition that is being scored. */
  readonly #conversations = new Set<HeldConversations>();
  #relays: LogReader[] = [];

  constructor(config: Config, log: KafkaLog, database: DatabaseSync) {
    const { budget, concurrency, max_waiting: maxWaiting } = config.judge;
    this.config = config;
    this.#log = log;
    this.budget = new JudgeBudget(budget);
    this.#shares = new BudgetShares(this.budget, log.cluster.partitions);
    this.recovery = new Recovery(database);
    this.recorder = new Recorder(new ResultWriter(database), undefined).on('results', countResults);
    this.admissions = new PQueue({ concurrency: Math.min(TURNS_PER_CALL * concurrency, maxWaiting) });
    this.schedules = new GroupSchedules(config, this.recorder);
    gauge('kafka_partitions', 'Partitions that this worker scores.', [], (metric) =>
      metric.set(this.#conversations.size),
    );
  }

  get scoring(): Pipeline['scoring'] {
    return {
      matches: this.matches,
      conversations: { size: sum(this.#conversations.values().map(({ size }) => size)) },
    };
  }

  readonly waiting: Pipeline['waiting'] = {
    status: () => {
      const all = [...this.desks].map((desk) => desk.waiting.status());
      const times = all.flatMap(({ oldestAt }) => oldestAt ?? []);
      return {
        turns: sum(all.map(({ turns }) => turns)),
        results: sum(all.map(({ results }) => results)),
        oldestAt: times.length > 0 ? Math.min(...times) : null,
      };
    },
  };

  start(): void {
    const { cluster } = this.#log;
    if (cluster.settings.role === 'receiver') return;
    const options = { name: 'scoring', topic: cluster.topics.telemetry, commitsForReplay: true };
    this.reader = new GroupReader(cluster, options, (claim) => this.#serve(claim));
    this.#relays = startRelays(this.#log);
  }

  spend(usage: Usage): void {
    this.budget.spend(usage, Date.now());
  }

  /** Waits up to `graceMs` for the turns in hand to be scored and stored. */
  async drain(graceMs: number): Promise<void> {
    const drained = this.admissions.onPendingZero().then(async () => {
      // Twice, since a turn is noted as finished a moment after its work has ended.
      for (let round = 0; round < 2; round++) await Promise.all([...this.desks].map((desk) => desk.settled()));
    });
    await Promise.race([drained, sleep(graceMs, undefined, { ref: false })]);
  }

  /** Takes no more turns. Whatever is unfinished is left to the partitions' next owners. */
  async stop(graceMs: number): Promise<void> {
    this.admissions.pause();
    // The rest of the time is for the last writes, and for leaving the group.
    await this.drain(graceMs / 2);
    await Promise.all([this.reader?.stop(), ...this.#relays.map((relay) => relay.stop())]);
    await this.recorder.settled();
  }

  async #serve(claim: Claim): Promise<void> {
    const assignment = { shop: this, log: this.#log, reader: this.reader!, claim };
    const open = new HeldConversations(this.config.conversations);
    const ended = ignoreAbort(claim.signal);
    const others: Promise<void>[] = [];
    // These two spend the judge budget, so they begin once this partition has brought its part.
    const startOthers = (): void => {
      this.#conversations.add(open);
      others.push(scoreConversations(assignment, open).catch(ended));
      if (claim.partition === 0) others.push(this.schedules.lead(assignment).catch(ended));
    };
    await scoreTurns(assignment, this.#shares, startOthers).catch(ended);
    await Promise.all(others);
    this.#conversations.delete(open);
  }
}
