import { setTimeout as sleep } from 'node:timers/promises';
import { decodeSpans } from '../../src/otlp/decode.ts';
import { startJudge } from '../../test/support/judge.ts';
import { until } from '../../test/support/server.ts';
import { flood, httpSender, pace, percentile, some } from './load.ts';
import { startSink } from './sink.ts';
import { startCollector, startTurnmark } from './targets.ts';
import { toOtlp } from './throughput.ts';
import { requests } from './workload.ts';

const SECONDS = 60;
const REQUESTS_A_SECOND = 10_000 / 512;
const UNLIMITED = { turns_per_hour: 1e9, tokens_per_day: 1e12 };

/** At 10,000 spans a second. Turnmark assembles every turn and runs the default eval; the Collector forwards. */
export async function underLoad(side: 'ours' | 'stalled' | 'peer'): Promise<{ ackP99: number; peakMb: number }> {
  const batch = [...some(requests(), Math.ceil(REQUESTS_A_SECOND * SECONDS))];
  const [sink, judge] = await Promise.all([startSink(), startJudge({ reply: () => new Promise(() => {}) })]);
  const stalled = side === 'stalled' ? { judge: { ...judge.config, budget: UNLIMITED } } : {};
  await using target = await (side === 'peer'
    ? startCollector(sink.url, 'none')
    : startTurnmark({ exporters: toOtlp(sink), ...stalled }));
  const times = await pace(httpSender(target), batch, REQUESTS_A_SECOND);
  await until(() => sink.spans === batch.length * 512);
  await Promise.all([sink.close(), judge.close()]);
  return { ackP99: percentile(times, 0.99), peakMb: target.memoryMb('peak') };
}

/** From sending a turn to its judge's result reaching the exporter, at 200 turns a second with an instant judge. */
export async function timeToScore(): Promise<{ p50: number; p99: number }> {
  const supply = requests({ spansPerRequest: 8 });
  const [sink, judge] = await Promise.all([startSink(), startJudge()]);
  await using target = await startTurnmark({ exporters: toOtlp(sink), judge: { ...judge.config, budget: UNLIMITED } });
  const sentAt = new Map<string, number>();
  const times: number[] = [];
  sink.onResults = (path, body) => {
    for (const { name, traceId } of path === '/v1/traces' ? decodeSpans(body) : []) {
      if (name === 'gen_ai.evaluation.relevance' && sentAt.has(traceId))
        times.push(performance.now() - sentAt.get(traceId)!);
    }
    judge.calls.length = 0;
  };
  // Few enough that no text comes round again, so every turn is a call and none a cache hit.
  const [warmUp, batch] = [[...some(supply, 400)], [...some(supply, 1600)]];
  await pace(httpSender(target), warmUp, 200);
  await pace(httpSender(target), batch, 200, ({ traceId }) => sentAt.set(traceId, performance.now()));
  await until(() => times.length === batch.length);
  await Promise.all([sink.close(), judge.close()]);
  return { p50: percentile(times, 0.5), p99: percentile(times, 0.99) };
}

/** Peak memory while the exporter and the judge are both down, through 500 MB of telemetry and its delivery. */
export async function outageMemory(arrival: 'paced' | 'flooded'): Promise<number> {
  const [sink, judge] = await Promise.all([startSink(), startJudge({ reply: () => ({ status: 503 }) })]);
  sink.isDown = true;
  await using target = await startTurnmark({ exporters: toOtlp(sink), judge: { ...judge.config, budget: UNLIMITED } });
  const batch = [...some(requests(), 1050)];
  await (arrival === 'paced' ? pace(httpSender(target), batch, REQUESTS_A_SECOND) : flood(httpSender(target), batch));
  sink.isDown = false;
  await until(() => sink.spans >= batch.length * 512, 300_000);
  await Promise.all([sink.close(), judge.close()]);
  return target.memoryMb('peak');
}

export async function idle(side: 'ours' | 'peer'): Promise<{ startMs: number; idleMb: number }> {
  const sink = await startSink();
  const starts: number[] = [];
  let idleMb = 0;
  for (let round = 0; round < 5; round++) {
    await using target = await (side === 'peer'
      ? startCollector(sink.url, 'none')
      : startTurnmark({ exporters: toOtlp(sink) }));
    starts.push(target.startMs);
    if (round === 4) idleMb = await sleep(5000).then(() => target.memoryMb('now'));
  }
  await sink.close();
  return { startMs: percentile(starts, 0.5), idleMb };
}
