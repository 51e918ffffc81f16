import { httpSender, percentile, some } from './load.ts';
import { startSink } from './sink.ts';
import { startTurnmark } from './targets.ts';
import { rateOf, ROUNDS, toOtlp } from './throughput.ts';
import type { Request } from './workload.ts';

const SHAPES = 3;
const CHECKS = ['response_finished', 'pii_leak', 'secret_leak', 'tool_call_valid', 'tool_loop'];

/** The default eval of 0.1.0, named so that two versions do the same work. */
export const FIVE_CHECKS = [{ name: 'bench', evaluators: CHECKS.map((name) => ({ evaluator: `builtin.${name}` })) }];

export interface Side {
  /** Another build's `bin.js`. */
  bin?: string;
  config: object;
}

export interface TurnCost {
  turnsPerCpuSecond: number;
  /** The data folder after a stop: the log, the stored turn and its results. */
  diskBytes: number;
  peakMb: number;
}

export const turnsIn = (batch: Request[]): number => batch.reduce((sum, { turns }) => sum + turns, 0);

async function measure({ bin, config }: Side, warmUp: Request[], batch: Request[]): Promise<TurnCost> {
  const sink = await startSink();
  await using target = await startTurnmark({ exporters: toOtlp(sink), ...config }, bin);
  const cpuAfter = async (requests: Request[]): Promise<number> => {
    await rateOf(target, sink, httpSender(target), requests);
    return target.cpuSeconds();
  };
  const cpuBefore = await cpuAfter(warmUp);
  const turnsPerCpuSecond = turnsIn(batch) / ((await cpuAfter(batch)) - cpuBefore);
  const turns = turnsIn(warmUp) + turnsIn(batch);
  const metrics = await (await fetch(`${target.admin}/metrics`)).text();
  const selected = sum(metrics, /^turnmark_selected_total\S* (\d+)/gm);
  const skipped = sum(metrics, /^turnmark_results_total\S*outcome="skipped"\S* (\d+)/gm);
  // A check that does not apply to a turn is skipped, and exports nothing.
  if (selected < turns * CHECKS.length || sink.results !== (selected - skipped) * SHAPES)
    throw new Error(`${turns} turns gave ${selected} results, of which ${skipped} skips, and ${sink.results} records`);
  const peakMb = target.memoryMb('peak');
  const diskBytes = (await target.stopAndWeigh()) / turns;
  await sink.close();
  return { turnsPerCpuSecond, diskBytes, peakMb };
}

function sum(text: string, pattern: RegExp): number {
  return text.matchAll(pattern).reduce((total, match) => total + Number(match[1]), 0);
}

/** Every turn assembled, checked and exported. The sides take turns on the same requests, and each gives its medians. */
export async function turnCosts(sides: Side[], supply: Iterator<Request>, count: number): Promise<TurnCost[]> {
  const [warmUp, batch] = [[...some(supply, count / 2)], [...some(supply, count)]];
  const rounds = sides.map((): TurnCost[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, side] of sides.entries()) rounds[index]!.push(await measure(side, warmUp, batch));
  }
  return rounds.map((costs) => {
    const median = (key: keyof TurnCost): number =>
      percentile(
        costs.map((cost) => cost[key]),
        0.5,
      );
    return { turnsPerCpuSecond: median('turnsPerCpuSecond'), diskBytes: median('diskBytes'), peakMb: median('peakMb') };
  });
}
