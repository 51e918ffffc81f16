import { Monitor, type Alert } from '../../src/alerts/monitor.ts';
import { alertsSchema } from '../../src/config/sections/alerts.ts';
import { emptyTally } from '../../src/model/stats.ts';
import { seededRandom } from '../support/random.ts';

export const MINUTES_A_DAY = 1440;
const MINUTE_MS = 60_000;

interface Conditions {
  turnsAnHour?: number;
  passRate?: number;
  errorRate?: number;
}

/** Turns arrive at random, and the rules are checked every minute from `checkFrom`. Alert times are in minutes. */
export function simulate(
  random: () => number,
  minutes: number,
  conditionsAt: (minute: number) => Conditions,
  { settings = {}, checkFrom = 0 } = {},
) {
  const monitor = new Monitor(alertsSchema.parse({ webhooks: [{ url: 'http://127.0.0.1/' }], ...settings }));
  const totals = [{ passed: 0, failed: 0, errored: 0 }];
  const at = (time: number) => totals[Math.min(Math.max(time / MINUTE_MS, 0), totals.length - 1)];
  const tallyOf = (_subject, from: number, to: number) => {
    const [passed, failed, errored] = ['passed', 'failed', 'errored'].map((key) => at(to)[key] - at(from)[key]);
    return {
      ...emptyTally(),
      passed,
      failed,
      errored,
      weight: passed + failed,
      weightSquared: passed + failed,
      weightedPasses: passed,
    };
  };
  const alerts: Alert[] = [];
  for (let minute = 0; minute < minutes; minute++) {
    const { turnsAnHour = 100, passRate = 0.9, errorRate = 0 } = conditionsAt(minute);
    const next = { ...totals.at(-1)! };
    for (let wait = -Math.log(random()); wait < turnsAnHour / 60; wait -= Math.log(random())) {
      next[random() < errorRate ? 'errored' : random() < passRate ? 'passed' : 'failed']++;
    }
    totals.push(next);
    if (minute < checkFrom) continue;
    const raised = monitor.check((minute + 1) * MINUTE_MS - 1, [{ name: 'live', evaluators: ['relevance'] }], tallyOf);
    alerts.push(...raised.map((alert) => ({ ...alert, time: minute + 1 })));
  }
  return alerts;
}

export function falseAlarmsAMonth(months: number) {
  const alerts = simulate(seededRandom(1), months * 30 * MINUTES_A_DAY, () => ({}));
  return alerts.filter(({ state }) => state === 'firing').length / months;
}

/** For each trial, the minutes from a fall to 70% until the alert; Infinity where two hours were not enough. */
export function minutesToDetect(trials: number) {
  const random = seededRandom(2);
  return Array.from({ length: trials }, () => {
    const fall = MINUTES_A_DAY + Math.floor(random() * 180);
    const [alert] = simulate(random, fall + 120, (minute) => ({ passRate: minute < fall ? 0.9 : 0.7 }), {
      checkFrom: fall,
    });
    return (alert?.time ?? Infinity) - fall;
  });
}

if (import.meta.main) {
  const times = minutesToDetect(2000).toSorted((a, b) => a - b);
  const caught = times.filter(Number.isFinite).length / times.length;
  console.log({
    falseAlarmsAMonth: falseAlarmsAMonth(120),
    caughtInTwoHours: caught,
    medianMinutes: times[times.length / 2],
  });
}
