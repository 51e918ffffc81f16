import type { RangeName } from '../../api/dashboard-shapes.ts';
import { UserError } from '../../model/errors.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts';
import type { Window } from '../../store/results/trends.ts';

const RANGES: Record<RangeName, { length: number; width: number; step: number }> = {
  '15m': { length: 15 * MINUTE_MS, width: MINUTE_MS, step: MINUTE_MS },
  '1h': { length: HOUR_MS, width: MINUTE_MS, step: 2 * MINUTE_MS },
  '24h': { length: DAY_MS, width: HOUR_MS, step: HOUR_MS },
  '7d': { length: 7 * DAY_MS, width: HOUR_MS, step: 6 * HOUR_MS },
  '30d': { length: 30 * DAY_MS, width: DAY_MS, step: DAY_MS },
  '90d': { length: 90 * DAY_MS, width: DAY_MS, step: 2 * DAY_MS },
};

const MOST_STEPS = 60;
/** Sums by minute are kept for this long. */
const MINUTES_KEPT_MS = 7 * DAY_MS;

/** Ranges start on a step and end with the step in progress, so they reach back by at least their length. */
function startOf(range: RangeName, now: number): number {
  const { length, step } = RANGES[range];
  return now - (now % step) - length;
}

/** A day, or less where all the results are younger, or more where they are all older. */
export function suitableRange(span: { first: number; last: number } | undefined, now: number): RangeName {
  if (!span) return '15m';
  const reach = (time: number, ranges: RangeName[]): RangeName | undefined =>
    ranges.find((range) => startOf(range, now) <= time);
  return reach(span.first, ['15m', '1h']) ?? reach(span.last, ['24h', '7d', '30d']) ?? '90d';
}

function stepsOf(window: Window, end: number): { window: Window; times: number[] } {
  const { from, step } = window;
  return { window, times: Array.from({ length: Math.ceil((end - from) / step) }, (_, slot) => from + slot * step) };
}

/** The sums to read, and where each step starts. A period is widened to whole minutes, hours or days. */
export function windowOf(
  { range, from, to }: { range: RangeName; from?: number | undefined; to?: number | undefined },
  now: number,
): { window: Window; times: number[] } {
  if (from === undefined && to === undefined) return stepsOf({ ...RANGES[range], from: startOf(range, now) }, now + 1);
  const end = Math.min(to ?? Infinity, now + 1);
  const start = Math.max(0, from ?? end - RANGES[range].length);
  if (start >= end)
    throw new UserError('invalid_request', 'The time range must start in the past, and before it ends.');
  const hasMinutes = end - start <= 6 * HOUR_MS && start > now - MINUTES_KEPT_MS;
  const width = hasMinutes ? MINUTE_MS : end - start <= 14 * DAY_MS ? HOUR_MS : DAY_MS;
  const step = width * Math.ceil((end - start) / width / MOST_STEPS);
  const bounds = {
    from: Math.floor(start / width) * width,
    to: to === undefined ? to : Math.ceil(end / width) * width,
  };
  return stepsOf({ width, step, ...bounds }, end);
}
