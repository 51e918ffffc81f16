import type { Scale } from '../../../model/result.ts';
import { wilsonInterval, type Interval } from '../../../model/stats.ts';

/** A value with its 95% interval. */
export interface Estimate extends Interval {
  value: number;
}

export interface Confusion {
  truePasses: number;
  /** The evaluator passed what the label fails. */
  falsePasses: number;
  trueFailures: number;
  falseFailures: number;
}

export interface Judged {
  score: number;
  shouldPass: boolean;
}

export function confusionOf(rows: { passed: boolean; shouldPass: boolean }[]): Confusion {
  const counts = { truePasses: 0, falsePasses: 0, trueFailures: 0, falseFailures: 0 };
  for (const { passed, shouldPass } of rows) {
    if (passed) counts[shouldPass ? 'truePasses' : 'falsePasses']++;
    else counts[shouldPass ? 'falseFailures' : 'trueFailures']++;
  }
  return counts;
}

function rate(hits: number, misses: number): Estimate {
  const value = hits / (hits + misses);
  return { value, ...wilsonInterval(value, hits + misses) };
}

function hasBothLabels({ truePasses, falsePasses, trueFailures, falseFailures }: Confusion): boolean {
  return truePasses + falseFailures > 0 && trueFailures + falsePasses > 0;
}

/** The interval combines the two rates' Wilson intervals, so a few rows that all agree still give a wide one. */
export function balancedAccuracy(counts: Confusion): Estimate | null {
  if (!hasBothLabels(counts)) return null;
  const good = rate(counts.truePasses, counts.falseFailures);
  const bad = rate(counts.trueFailures, counts.falsePasses);
  const value = (good.value + bad.value) / 2;
  const reach = (end: keyof Interval): number => Math.hypot(good[end] - good.value, bad[end] - bad.value) / 2;
  return { value, low: value - reach('low'), high: value + reach('high') };
}

/** Cohen's kappa. The interval is Wilson's for the observed agreement, with the chance agreement held fixed. */
export function kappa(counts: Confusion): Estimate | null {
  if (!hasBothLabels(counts)) return null;
  const { truePasses, falsePasses, trueFailures, falseFailures } = counts;
  const total = truePasses + falsePasses + trueFailures + falseFailures;
  const [passes, shouldPass] = [(truePasses + falsePasses) / total, (truePasses + falseFailures) / total];
  const chance = passes * shouldPass + (1 - passes) * (1 - shouldPass);
  const beyondChance = (agreement: number): number => Math.max(-1, (agreement - chance) / (1 - chance));
  const { value, low, high } = rate(truePasses + trueFailures, falsePasses + falseFailures);
  return { value: beyondChance(value), low: beyondChance(low), high: beyondChance(high) };
}

/** Ranks less their mean. Equal values share the mean of their ranks. */
function centredRanks(values: number[]): number[] {
  const sorted = Float64Array.from(values).toSorted();
  const ranks = new Map<number, number>();
  for (let first = 0, last = 0; first < sorted.length; first = ++last) {
    while (sorted[last + 1] === sorted[first]) last++;
    ranks.set(sorted[first]!, (first + last - (sorted.length - 1)) / 2);
  }
  return values.map((value) => ranks.get(value)!);
}

/** With Bonett and Wright's interval. Null for fewer than four rows, or where either side never varies. */
export function spearman(a: number[], b: number[]): Estimate | null {
  const dot = (x: number[], y: number[]): number => x.reduce((sum, rank, index) => sum + rank * y[index]!, 0);
  const [x, y] = [centredRanks(a), centredRanks(b)];
  const value = dot(x, y) / Math.sqrt(dot(x, x) * dot(y, y));
  if (a.length < 4 || Number.isNaN(value)) return null;
  const reach = 1.959964 * Math.sqrt((1 + value ** 2 / 2) / (a.length - 3));
  // A perfect correlation lies at infinity on Fisher's scale, which would leave it no interval.
  const limit = 1 - 1 / a.length;
  const centre = Math.atanh(Math.max(-limit, Math.min(limit, value)));
  return { value, low: Math.min(value, Math.tanh(centre - reach)), high: Math.max(value, Math.tanh(centre + reach)) };
}

/** The number with the fewest decimals that is above `below` and at most `atMost`. */
function roundestBetween(below: number, atMost: number): number {
  for (let unit = 1; unit < 1e9; unit *= 10) {
    const rounded = Math.floor(atMost * unit) / unit;
    if (rounded > below && rounded <= atMost) return rounded;
  }
  return atMost;
}

/** The threshold with the best balanced accuracy on these rows. The present one wins a tie. */
export function bestThreshold(rows: Judged[], scale: Scale): { threshold: number; balancedAccuracy: number } | null {
  const sign = scale.direction === 'increase' ? 1 : -1;
  const sorted = rows
    .map(({ score, shouldPass }) => ({ merit: sign * score, shouldPass }))
    .toSorted((a, b) => a.merit - b.merit);
  const good = sorted.filter(({ shouldPass }) => shouldPass).length;
  const bad = sorted.length - good;
  if (good === 0 || bad === 0) return null;
  // In whole numbers, so that ties are exact: failing a bad row gains `good`, and failing a good one loses `bad`.
  const gainOf = ({ shouldPass }: { shouldPass: boolean }): number => (shouldPass ? -bad : good);
  const failing = sorted.filter(({ merit }) => merit < sign * scale.threshold);
  let best = { threshold: scale.threshold, gain: failing.reduce((sum, row) => sum + gainOf(row), 0) };
  let gain = 0;
  sorted.forEach((row, index) => {
    gain += gainOf(row);
    const next = sorted[index + 1]?.merit;
    if (next !== undefined && next > row.merit && gain > best.gain)
      best = { threshold: sign * roundestBetween(row.merit, next) || 0, gain };
  });
  return { threshold: best.threshold, balancedAccuracy: 0.5 + best.gain / (2 * good * bad) };
}
