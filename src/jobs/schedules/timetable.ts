import type { Recurrence, RecurringTrigger } from '../../config/sections/trigger.ts';
import { configError } from '../../config/yaml-file.ts';
import { messageOf } from '../../model/errors.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts';

const UNIT_MS = { minute: MINUTE_MS, hour: HOUR_MS, day: DAY_MS, week: 7 * DAY_MS, month: 31 * DAY_MS };
/** 48 steps of this length land on every weekday, every hour and every month. */
const PROBE_STEP_MS = 8 * DAY_MS + 5 * HOUR_MS;

/** Where a trigger's windows end. */
export interface Timetable {
  /** The first end later than `after`. `anchor` is when the trigger was set. */
  next(after: number, anchor: number): number;
  longestWindowMs: number;
}

/** From the 31st, a shorter month gives its last day. */
function addMonths(time: number, months: number): number {
  const date = new Date(time);
  const day = date.getUTCDate();
  date.setUTCMonth(date.getUTCMonth() + months + 1, 0);
  return date.setUTCDate(Math.min(day, date.getUTCDate()));
}

function recurrence({ frequency, interval, start_time }: Recurrence): Timetable {
  const length = UNIT_MS[frequency] * interval;
  return {
    longestWindowMs: length,
    next(after, anchor) {
      const origin = start_time ? Date.parse(start_time) : anchor;
      if (frequency !== 'month') return origin + (Math.floor((after - origin) / length) + 1) * length;
      const [from, to] = [new Date(origin), new Date(after)];
      const apart = (to.getUTCFullYear() - from.getUTCFullYear()) * 12 + to.getUTCMonth() - from.getUTCMonth();
      const months = Math.floor(apart / interval) * interval;
      const end = addMonths(origin, months);
      return end > after ? end : addMonths(origin, months + interval);
    },
  };
}

export async function compileTimetable(trigger: RecurringTrigger, now: number): Promise<Timetable> {
  if ('frequency' in trigger) return recurrence(trigger);
  const { Cron } = await import('croner');
  let next: (after: number) => number;
  try {
    const zone = trigger.time_zone === 'UTC' ? { utcOffset: 0 } : { timezone: trigger.time_zone };
    // Other schedulers take a step from a single number, as in `0/15`.
    const cron = new Cron(trigger.cron, { ...zone, sloppyRanges: true });
    next = (after) => cron.nextRun(new Date(after))?.getTime() ?? Infinity;
    next(now);
  } catch (error) {
    throw configError(trigger, ['cron'], `trigger.cron is not a cron expression: ${messageOf(error)}`);
  }
  let longestWindowMs = 0;
  for (let probe = now; probe < now + 48 * PROBE_STEP_MS; probe += PROBE_STEP_MS) {
    const first = next(probe);
    const second = first === Infinity ? first : next(first);
    if (second === Infinity) throw configError(trigger, ['cron'], 'trigger.cron names no time that recurs.');
    longestWindowMs = Math.max(longestWindowMs, first - probe, second - first);
  }
  return { next, longestWindowMs };
}
