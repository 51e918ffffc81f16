import { flood, httpSender, some } from './load.ts';
import { startSink } from './sink.ts';
import { startTurnmark } from './targets.ts';
import { ONE_CHECK_ON_A_TENTH, rateOf, settle, toOtlp } from './throughput.ts';
import { requests, type Shape } from './workload.ts';

interface Setting {
  config?: object;
  /** Requests sent before the measured ones, to bring about the state that is measured. */
  before?: { count: number; shape?: Shape };
  shape?: Shape;
  isSinkDown?: boolean;
  count?: number;
}

/** Each gives the setting at a scale of 1 or 10. */
export const SCALINGS: Record<string, (scale: number) => Setting> = {
  'open traces (1,000 and 10,000)': (scale) => ({
    config: { assembly: { late_wait: '1h' } },
    before: { count: 10 * scale, shape: { rootless: true, spansPerRequest: 700 } },
  }),
  'trace size (500 and 5,000 spans)': (scale) => ({ shape: { httpSpans: 500 * scale - 3 }, count: 1500 }),
  'backlog (100 MB and 1 GB)': (scale) => ({
    config: { evals: ONE_CHECK_ON_A_TENTH },
    before: { count: 210 * scale },
    isSinkDown: true,
    count: 1000,
  }),
  'stored results (100,000 and 1,000,000)': (scale) => ({ before: { count: 313 * scale } }),
};

export async function microsecondsPerSpan({
  config,
  before,
  shape,
  isSinkDown = false,
  count = 300,
}: Setting): Promise<number> {
  const sink = await startSink();
  await using target = await startTurnmark({ exporters: toOtlp(sink), ...config });
  const [sender, supply] = [httpSender(target), requests(shape)];
  await rateOf(target, sink, sender, some(supply, 150));
  sink.isDown = isSinkDown;
  if (before) await flood(sender, some(requests(before.shape), before.count));
  await settle(target);
  const rate = await rateOf(target, sink, sender, some(supply, count));
  await sink.close();
  return 1e6 / rate;
}
