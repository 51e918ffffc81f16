import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../test/support/server.ts';
import { flood, grpcSender, httpSender, percentile, some, type Sender } from './load.ts';
import { startSink, type Sink } from './sink.ts';
import { startCollector, startRelay, startTurnmark, type Target } from './targets.ts';
import { requests, type Encoding, type Request, type Shape } from './workload.ts';

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
export const ONE_CHECK_ON_A_TENTH = [
  { name: 'bench', sample_rate: 0.1, evaluators: [{ evaluator: 'builtin.pii_leak' }] },
];

/** Neither the Collector nor 0.1.0 has these. The facts behind findings are recorded all the same. */
export const NO_INDEX = { search: false, topics: false };

/** Over a range without turns, so that asking does not add a search for findings to the measured time. */
const INDEX_PROGRESS = '/api/v1/findings?from=2020-01-01T00:00:00Z&to=2020-01-01T01:00:00Z';

export const toOtlp = (sink: Sink, compression: string = 'none'): object => ({
  otlp: { endpoint: sink.url, compression },
});

/** Waits until the process has done all that its input calls for, so that none of that work goes uncounted. */
export async function settle(target: Target): Promise<void> {
  await until(async () => {
    const before = target.cpuSeconds();
    await sleep(400);
    return target.cpuSeconds() - before <= 0.011;
  }, 300_000);
  // The indexer works with pauses, in which the process looks idle.
  const isIndexed = async (): Promise<boolean> =>
    (await sleep(1000), await (await fetch(target.admin + INDEX_PROGRESS)).json()).unindexed === 0;
  if (target.indexes) await until(isIndexed, 900_000);
}

/** Spans per CPU-second, counting those that reached the sink. */
export async function rateOf(
  target: Target,
  sink: Sink,
  sender: Sender,
  batch: Iterable<Request>,
  connections?: number,
): Promise<number> {
  const [cpuBefore, spansBefore] = [target.cpuSeconds(), sink.spans];
  const sent = await flood(sender, batch, connections);
  if (!sink.isDown) await until(() => sink.spans - spansBefore >= sent, 300_000);
  await settle(target);
  return sent / (target.cpuSeconds() - cpuBefore);
}

export interface Comparison {
  name: string;
  label: string;
  requests: number;
  shape?: Shape;
  encoding?: Encoding;
  grpc?: boolean;
  appInsights?: boolean;
  connections?: number;
  /** Leaves search and topics on, as they are by default. */
  searchable?: boolean;
  goal: number;
}

export const COMPARISONS: Comparison[] = [
  { name: 'plain', label: 'OTLP to OTLP, plain', requests: 1500, goal: 2 },
  { name: 'indexed', label: 'OTLP to OTLP, plain, with search and topics', requests: 1500, searchable: true, goal: 2 },
  { name: 'gzip', label: 'OTLP to OTLP, gzip', requests: 600, encoding: 'gzip', goal: 2 },
  { name: 'azure', label: 'OTLP to Application Insights (peer: the relay)', requests: 300, appInsights: true, goal: 2 },
  { name: 'grpc', label: 'gRPC', requests: 1000, grpc: true, goal: 1 },
  { name: 'json', label: 'JSON', requests: 400, encoding: 'json', goal: 1 },
  {
    name: 'single',
    label: 'One-span requests',
    requests: 20_000,
    shape: { spansPerRequest: 1 },
    connections: 16,
    goal: 1,
  },
  {
    name: 'large',
    label: '200 kB prompts',
    requests: 400,
    shape: { spansPerRequest: 32, queryBytes: 200_000 },
    goal: 1,
  },
];

/** The median rates of Turnmark and its peer, which take turns on the same requests, each after a warm-up. */
export async function compare({
  requests: count,
  shape,
  encoding,
  grpc,
  appInsights,
  connections,
  searchable,
}: Comparison): Promise<{ ours: number; peer: number }> {
  const supply = requests(shape, encoding);
  const [warmUp, batch] = [[...some(supply, count / 2)], [...some(supply, count)]];
  const compression = encoding === 'gzip' ? 'gzip' : 'none';
  const sides = {
    ours: (sink: Sink) => {
      const exporters = appInsights
        ? { app_insights: { connection_string: sink.connectionString } }
        : toOtlp(sink, compression);
      return startTurnmark({ exporters, evals: ONE_CHECK_ON_A_TENTH, ...(!searchable && { index: NO_INDEX }) });
    },
    peer: (sink: Sink) =>
      appInsights
        ? startRelay(sink.url)
        : startCollector(sink.url, compression, {
            protocol: grpc ? 'grpc' : 'http',
            merges: shape?.spansPerRequest === 1,
          }),
  };
  const rates = { ours: [] as number[], peer: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const side of ['ours', 'peer'] as const) {
      const sink = await startSink();
      await using target = await sides[side](sink);
      using sender = grpc ? grpcSender(target) : httpSender(target, encoding);
      await rateOf(target, sink, sender, warmUp, connections);
      rates[side].push(await rateOf(target, sink, sender, batch, connections));
      if (side === 'ours' && sink.results === 0) throw new Error('No result reached the sink');
      await sink.close();
    }
  }
  return { ours: percentile(rates.ours, 0.5), peer: percentile(rates.peer, 0.5) };
}
