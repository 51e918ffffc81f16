import { DOES_NOT_APPLY, type SkipReason } from './result.ts';

export interface Interval {
  low: number;
  high: number;
}

/** Sums over results, each weighted by one over its sampling probability. Tallies of any slices can be added. */
export interface Tally {
  passed: number;
  failed: number;
  errored: number;
  skipped: number;
  /** The part of `skipped` to which the evaluator does not apply. */
  inapplicable: number;
  weight: number;
  weightSquared: number;
  weightedPasses: number;
  /** The part of `weightSquared` that comes from passes. */
  weightSquaredPasses: number;
  weightedScore: number;
}

export interface Summary {
  passed: number;
  failed: number;
  errored: number;
  skipped: number;
  inapplicable: number;
  /** Null, like `interval` and `mean`, when nothing was scored. */
  passRate: number | null;
  interval: Interval | null;
  mean: number | null;
  /** Scored results over `dueCount`. Null when none was due. */
  coverage: number | null;
}

export function emptyTally(): Tally {
  return {
    passed: 0,
    failed: 0,
    errored: 0,
    skipped: 0,
    inapplicable: 0,
    weight: 0,
    weightSquared: 0,
    weightedPasses: 0,
    weightSquaredPasses: 0,
    weightedScore: 0,
  };
}

export function addOutcome(
  tally: Tally,
  outcome:
    | { status: 'scored'; score: number; passed: boolean }
    | { status: 'skipped' | 'errored'; reason?: SkipReason },
  probability: number = 1,
): void {
  if (outcome.status !== 'scored') {
    tally[outcome.status]++;
    if (outcome.reason === DOES_NOT_APPLY) tally.inapplicable++;
    return;
  }
  const weight = 1 / probability;
  tally[outcome.passed ? 'passed' : 'failed']++;
  tally.weight += weight;
  tally.weightSquared += weight * weight;
  tally.weightedScore += weight * outcome.score;
  if (!outcome.passed) return;
  tally.weightedPasses += weight;
  tally.weightSquaredPasses += weight * weight;
}

/** Scored results over all that are due, of which `pending` are still being worked on. Null when none is due. */
export function coverageOf(counts: Counts, pending: number = 0): number | null {
  const due = dueCount(counts) + pending;
  return due > 0 ? (counts.passed + counts.failed) / due : null;
}

type Counts = Pick<Tally, 'passed' | 'failed' | 'errored' | 'skipped' | 'inapplicable'>;

/** How many results should have had a score: all but those to which the evaluator does not apply. */
export function dueCount({ passed, failed, errored, skipped, inapplicable }: Counts): number {
  return passed + failed + errored + skipped - inapplicable;
}

/** The coverage below which a gate is undecided, and the dashboard warns. */
export const ENOUGH_COVERAGE = 0.95;

export function addTally(sum: Tally, more: Tally): Tally {
  sum.passed += more.passed;
  sum.failed += more.failed;
  sum.errored += more.errored;
  sum.skipped += more.skipped;
  sum.inapplicable += more.inapplicable;
  sum.weight += more.weight;
  sum.weightSquared += more.weightSquared;
  sum.weightedPasses += more.weightedPasses;
  sum.weightSquaredPasses += more.weightSquaredPasses;
  sum.weightedScore += more.weightedScore;
  return sum;
}

/** The 95% Wilson interval of a rate seen in `size` trials. */
export function wilsonInterval(rate: number, size: number): Interval {
  const spread = 1.959964 ** 2 / size;
  const centre = (rate + spread / 2) / (1 + spread);
  const half = Math.sqrt(spread * rate * (1 - rate) + spread ** 2 / 4) / (1 + spread);
  return { low: Math.max(0, centre - half), high: Math.min(1, centre + half) };
}

/**
 * Estimates the weight of a pass or failure that the sample missed. The estimate lies between the weight of the `count`
 * that were seen and the weight of the opposite outcome, and moves toward the first as `count` grows. The constants
 * come from simulating the interval's coverage.
 */
function weightOfMissed(ofSeen: number, count: number, ofOther: number): number {
  return ofOther + (2 / 3) * (count / (count + 3)) * (ofSeen - ofOther);
}

/**
 * How many equally weighted scores would say as much as these do about whether the pass rate is `rate`.
 *
 * The variance of a weighted rate comes mostly from its rarer outcome. A steered judge gives the failures that it went
 * looking for small weights, so passes and failures are measured apart. For the rate to be lower than it seems, the
 * sample must have missed some failures, and their weight counts too; likewise the other way round.
 * Where both outcomes weigh alike, this is Kish's effective sample size.
 */
export function effectiveSize(tally: Tally, rate: number): number {
  const { passed, failed, weight, weightSquared, weightedPasses } = tally;
  if (weight === 0) return 0;
  if (passed === 0 || failed === 0 || !tally.weightSquaredPasses || rate <= 0 || rate >= 1)
    return weight ** 2 / weightSquared;
  const seen = weightedPasses / weight;
  const ofPass = tally.weightSquaredPasses / weightedPasses;
  const ofFailure = (weightSquared - tally.weightSquaredPasses) / (weight - weightedPasses);
  const passWeight =
    rate > seen ? (seen * ofPass + (rate - seen) * weightOfMissed(ofPass, passed, ofFailure)) / rate : ofPass;
  const failureWeight =
    rate < seen
      ? ((1 - seen) * ofFailure + (seen - rate) * weightOfMissed(ofFailure, failed, ofPass)) / (1 - rate)
      : ofFailure;
  return weight / (rate * failureWeight + (1 - rate) * passWeight);
}

/** Wilson's interval for weighted scores. Each end has its own effective sample size, which a few iterations find. */
function weightedInterval(tally: Tally, passRate: number): Interval {
  let interval = { low: passRate, high: passRate };
  for (let round = 0; round < 5; round++) {
    const { low } = wilsonInterval(passRate, effectiveSize(tally, interval.low));
    interval = { low, high: wilsonInterval(passRate, effectiveSize(tally, interval.high)).high };
  }
  return interval;
}

/** The one aggregation behind every rate that the CLI, the dashboard, alerts and gates show. */
export function summarize(tally: Tally): Summary {
  const { passed, failed, errored, skipped, inapplicable, weight } = tally;
  const scored = passed + failed;
  const counts = { passed, failed, errored, skipped, inapplicable, coverage: coverageOf(tally) };
  if (scored === 0) return { ...counts, passRate: null, interval: null, mean: null };
  const passRate = Math.min(1, tally.weightedPasses / weight);
  return { ...counts, passRate, interval: weightedInterval(tally, passRate), mean: tally.weightedScore / weight };
}
