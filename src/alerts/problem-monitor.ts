import type { Problem } from '../model/problem.ts';
import type { Alert } from './monitor.ts';

/** By subject. Plain JSON, like `MonitorState`. `raisedAt` has a time for each cause. */
export type ProblemState = Record<
  string,
  { kind: Problem['kind']; firing: string[]; raisedAt: Record<string, number> }
>;

export interface Health {
  problems: Problem[];
  /** Whether this process has seen that part succeed. Until it has, the lack of a problem does not prove a recovery. */
  hasWorked(kind: Problem['kind']): boolean;
}

const KINDS = {
  judge: 'judge_failing',
  budget: 'over_budget',
  exporter: 'export_failing',
  store: 'store_failing',
  schedule: 'schedule_failing',
} as const;

const RECOVERIES = {
  judge: 'It answers again.',
  budget: 'Turns are no longer left out for this limit.',
  exporter: 'It delivers again.',
  store: 'It works again, and scoring catches up.',
  schedule: 'It has run well, or is no longer in force.',
};

/** Gives one alert for each cause of a subject's problem, and one recovery when the subject has none left. */
export function checkProblems(
  state: ProblemState,
  health: Health,
  { now, graceMs, coolDownMs }: { now: number; graceMs: number; coolDownMs: number },
): Alert[] {
  const alerts: Alert[] = [];
  const add = (kind: Problem['kind'], rest: Pick<Alert, 'subject' | 'state' | 'text' | 'cause'>): void => {
    alerts.push({ kind: KINDS[kind], evalName: null, evaluator: null, time: now, ...rest });
  };
  for (const { kind, subject, cause, message, since } of health.problems) {
    if (now - since < graceMs) continue;
    const { firing, raisedAt } = (state[subject] ??= { kind, firing: [], raisedAt: {} });
    if (firing.includes(cause) || now - (raisedAt[cause] ?? -Infinity) < coolDownMs) continue;
    firing.push(cause);
    raisedAt[cause] = now;
    add(kind, { subject, state: 'firing', text: message, cause });
  }
  for (const [subject, entry] of Object.entries(state)) {
    const { kind, firing } = entry;
    if (firing.length === 0 || health.problems.some((problem) => problem.subject === subject)) continue;
    if (!health.hasWorked(kind)) continue;
    entry.firing = [];
    add(kind, { subject, state: 'recovered', text: RECOVERIES[kind] });
  }
  return alerts;
}
