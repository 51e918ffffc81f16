// Kafka mode on a real broker: `node bench/kafka.ts [judge] [cpu]`, after `npm run build`. See docs/scaling.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { startBroker } from '../scripts/kafka/broker.ts';
import { startPostgres } from '../scripts/postgres/server.ts';
import { startJudge } from '../test/support/judge.ts';
import { chatSpans, encodeSpans } from '../test/support/otlp.ts';
import { until } from '../test/support/server.ts';
import { flood, httpSender, percentile, some } from './sidecar/load.ts';
import { startSink } from './sidecar/sink.ts';
import { startTurnmark, type Target } from './sidecar/targets.ts';
import { NO_INDEX, ONE_CHECK_ON_A_TENTH, ROUNDS, toOtlp } from './sidecar/throughput.ts';
import { FIVE_CHECKS } from './sidecar/turns.ts';
import { requests } from './sidecar/workload.ts';

const PARTITIONS = 12;
const JUDGE = { ms: 500, concurrency: 8, turns: 960 };
const PATIENCE_MS = 600_000;

const [broker, postgres] = await Promise.all([startBroker(), startPostgres()]);
let topics = 0;

async function startGateway(workerCount: number, config: object) {
  const kafka = { brokers: [broker.address], topic: `bench-${topics++}`, partitions: PARTITIONS };
  const store = { url: postgres.url, schema: `bench_${topics}` };
  const started = new AsyncDisposableStack();
  const start = async (role: string): Promise<Target> =>
    started.use(await startTurnmark({ ...config, store, index: NO_INDEX, kafka: { ...kafka, role } }));
  const receiver = await start('receiver');
  const workers = await Promise.all(Array.from({ length: workerCount }, () => start('worker')));
  const isBalanced = async ({ admin }: Target): Promise<boolean> =>
    (await (await fetch(`${admin}/metrics`)).text()).includes(
      `turnmark_kafka_partitions ${PARTITIONS / workerCount}\n`,
    );
  await until(async () => (await Promise.all(workers.map(isBalanced))).every(Boolean), PATIENCE_MS);
  return Object.assign(started, { receiver, workers });
}

/** Turns a second, from the first request until the last result has been exported. */
async function judgedRate(workerCount: number): Promise<number> {
  const [judge, sink] = await Promise.all([startJudge({ reply: () => sleep(JUDGE.ms) }), startSink()]);
  const gateway = await startGateway(workerCount, {
    exporters: toOtlp(sink),
    results: { shapes: ['event'] },
    judge: { ...judge.config, concurrency: JUDGE.concurrency, budget: { turns_per_hour: 1e9, tokens_per_day: 1e12 } },
    evals: [{ name: 'bench', evaluators: [{ evaluator: 'builtin.relevance' }] }],
  });
  const turns = Array.from({ length: JUDGE.turns }, (_, index) =>
    chatSpans({ query: `When does ferry ${index} leave?` }),
  );
  const body = Buffer.from(encodeSpans(turns.flat()));
  const startedAt = performance.now();
  await httpSender(gateway.receiver).send(body);
  await until(() => sink.results >= JUDGE.turns, PATIENCE_MS);
  const seconds = (performance.now() - startedAt) / 1000;
  if (judge.calls.length !== JUDGE.turns) throw new Error(`${judge.calls.length} calls for ${JUDGE.turns} turns`);
  await gateway.disposeAsync();
  await Promise.all([judge.close(), sink.close()]);
  return JUDGE.turns / seconds;
}

/** Spans per CPU-second of a receiver and of a worker, after a warm-up. The CPU of the broker and the store is not counted. */
async function cpuRates(evals: object[], count: number): Promise<number[]> {
  const [sink, supply] = [await startSink(), requests()];
  const gateway = await startGateway(1, { exporters: toOtlp(sink), evals });
  const targets = [gateway.receiver, ...gateway.workers];
  let total = 0;
  async function run(size: number): Promise<number[]> {
    const before = targets.map((target) => target.cpuSeconds());
    const sent = await flood(httpSender(gateway.receiver), some(supply, size));
    total += sent;
    await until(async () => {
      const results = sink.results;
      await sleep(1000);
      const { scoring } = await (await fetch(`${gateway.workers[0]!.admin}/api/v1/status`)).json();
      return sink.spans >= total && sink.results === results && scoring.backlog_bytes === 0;
    }, PATIENCE_MS);
    return targets.map((target, index) => sent / (target.cpuSeconds() - before[index]!));
  }
  await run(count / 4);
  const measured = [...(await run(count)), ...targets.map((target) => target.memoryMb('peak'))];
  // Eight spans a turn, and five checks in three shapes.
  if (evals === FIVE_CHECKS ? sink.results !== (total / 8) * 15 : sink.results === 0)
    throw new Error(`${sink.results} result records for ${total} spans`);
  await gateway.disposeAsync();
  await sink.close();
  return measured;
}

async function medians(measure: () => Promise<number[]>): Promise<number[]> {
  const rounds: number[][] = [];
  while (rounds.length < ROUNDS) rounds.push(await measure());
  return rounds[0]!.map((_, index) =>
    percentile(
      rounds.map((round) => round[index]!),
      0.5,
    ),
  );
}

const wants = (part: string): boolean => process.argv.length === 2 || process.argv.includes(part);
try {
  if (wants('judge')) {
    const [one, three] = await medians(async () => [await judgedRate(1), await judgedRate(3)]);
    console.log(
      `Slow judge: one worker ${one!.toFixed(1)} turns/s, three ${three!.toFixed(1)}: ${(three! / one!).toFixed(2)}x (goal 2.7x)`,
    );
  }
  const loads = [
    ['One check on a tenth', ONE_CHECK_ON_A_TENTH, 1000],
    ['Five checks on every turn', FIVE_CHECKS, 300],
  ] as const;
  for (const [label, evals, count] of wants('cpu') ? loads : []) {
    const [receiver, worker, receiverMb, workerMb] = (await medians(() => cpuRates(evals, count))).map(Math.round);
    console.log(
      `${label}: spans per CPU-second: receiver ${receiver} (peak ${receiverMb} MB), worker ${worker} (peak ${workerMb} MB)`,
    );
  }
} finally {
  await Promise.all([broker.remove(), postgres.remove()]);
}
