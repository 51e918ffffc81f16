import type { AlertsConfig } from '../config/sections/alerts.ts';
import { formatPercent } from '../model/format.ts';
import { isSkipReason, reasonFix, reasonText } from '../model/reasons.ts';
import { DOES_NOT_APPLY } from '../model/result.ts';
import {
  coverageOf,
  dueCount,
  effectiveSize,
  emptyTally,
  summarize,
  type Interval,
  type Tally,
} from '../model/stats.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../model/time.ts';
import type { Outbreak } from '../sample/risk.ts';

const BASELINE_MS = DAY_MS;
/** A fall must be this unlikely by chance (a likelihood-ratio statistic, about 4.5 standard deviations)... */
const EVIDENCE = 20;
/** ...and this large, since with heavy traffic a trifling one is also unlikely by chance. */
const SMALLEST_FALL = 0.03;

export type AlertKind =
  | 'quality_fell'
  | 'outbreak'
  | 'evaluator_failing'
  | 'coverage_low'
  | 'traffic_stopped'
  | 'judge_failing'
  | 'over_budget'
  | 'export_failing'
  | 'store_failing'
  | 'schedule_failing';

export interface Subject {
  evalName: string;
  /** Null where the alert is about the eval as a whole. */
  evaluator: string | null;
}

/** A tally, with the number of results for each skip reason and error cause. */
export type WindowTally = Tally & { reasons?: Record<string, number> };

/** The tally of one evaluator, over turns received from `from` up to `to`. */
export type TallyOf = (subject: Subject, from: number, to: number) => WindowTally | undefined;

/** A rule's current verdict. Undefined means too little data, and leaves the alert as it is. */
export type Reading = { isBad: boolean; text: string; cause?: string | undefined; baseline?: Sample } | undefined;

export interface Sample {
  rate: number;
  /** The effective number of scores behind it. */
  size: number;
}

export function resultCount({ passed, failed, errored, skipped }: Tally): number {
  return passed + failed + errored + skipped;
}

/** With unequal weights, the effective size depends on whether the other sample's rate is above or below (`side`). */
function sampleOf(tally: Tally | undefined, side: keyof Interval): Sample {
  const { passRate, interval } = summarize(tally ?? emptyTally());
  return passRate === null ? { rate: 0, size: 0 } : { rate: passRate, size: effectiveSize(tally!, interval![side]) };
}

function evidenceOfDifference(samples: Sample[]): number {
  const pooled =
    samples.reduce((sum, { rate, size }) => sum + rate * size, 0) / samples.reduce((sum, { size }) => sum + size, 0);
  const term = (seen: number, expected: number): number => (seen > 0 ? seen * Math.log(seen / expected) : 0);
  return 2 * samples.reduce((sum, { rate, size }) => sum + size * (term(rate, pooled) + term(1 - rate, 1 - pooled)), 0);
}

const floorTo = (time: number, step: number): number => time - (time % step);

interface Context {
  now: number;
  subject: Subject;
  tallyOf: TallyOf;
  /** Set while the alert is raised. It freezes the baseline, which a lasting fall would otherwise drag down. */
  raised: { baseline?: Sample | undefined } | undefined;
}

function trailing({ now, subject, tallyOf }: Context, windowMs: number): WindowTally {
  return tallyOf(subject, floorTo(now - windowMs, MINUTE_MS), floorTo(now, MINUTE_MS) + MINUTE_MS) ?? emptyTally();
}

function dayBefore({ now, subject, tallyOf }: Context, windowMs: number): WindowTally {
  const end = floorTo(now - windowMs, HOUR_MS);
  return tallyOf(subject, end - BASELINE_MS, end) ?? emptyTally();
}

export function readQuality(rule: Exclude<AlertsConfig['quality'], false>, context: Context): Reading {
  const { raised } = context;
  const tally = trailing(context, rule.window);
  const scored = tally.passed + tally.failed;
  if (scored < rule.min_sample) return undefined;
  const recent = sampleOf(tally, 'high');
  const baseline = raised?.baseline ?? sampleOf(dayBefore(context, rule.window), 'low');
  const seen = `The pass rate is ${formatPercent(recent.rate)} over the last ${scored} scores`;

  if (rule.floor !== undefined && recent.rate < rule.floor) {
    return { isBad: true, text: `${seen}, below the floor of ${formatPercent(rule.floor)}.`, baseline };
  }
  const isLower = rule.baseline && baseline.size >= rule.min_sample && baseline.rate - recent.rate >= SMALLEST_FALL;
  // It takes much more evidence to raise the alert than to keep it, so that it does not flap.
  const isBad = isLower && evidenceOfDifference([recent, baseline]) >= (raised ? EVIDENCE / 5 : EVIDENCE);
  return { isBad, text: isBad ? `${seen}, down from ${formatPercent(baseline.rate)}.` : `${seen}.`, baseline };
}

export function readOutbreak({ isActive, judged, failed, expected }: Outbreak): Reading {
  if (!isActive) return { isBad: false, text: 'No kind of turn fails more than it used to.' };
  const counts = `${failed} of ${judged} similar turns failed, where ${Math.max(1, Math.round(expected))} usually would`;
  return { isBad: true, text: `One kind of turn has begun to fail, such as one topic or tool: ${counts}.` };
}

/** The commonest reason for a missing score, with a sentence that names it and its fix. */
function mainCause(
  { reasons = {} }: WindowTally,
  isCounted: (reason: string) => boolean,
): { cause?: string; advice: string } {
  const counted = Object.entries(reasons).filter(([reason, count]) => count > 0 && isCounted(reason));
  const cause = counted.toSorted(([, a], [, b]) => b - a)[0]?.[0];
  if (cause === undefined) return { advice: '' };
  return { cause, advice: ` Most often: ${reasonText(cause)} (${cause}). ${reasonFix(cause) ?? ''}`.trimEnd() };
}

export function readFailing(rule: Exclude<AlertsConfig['failing'], false>, context: Context): Reading {
  const tally = trailing(context, rule.window);
  const { passed, failed, errored } = tally;
  const total = passed + failed + errored;
  if (total < rule.min_sample) return undefined;
  const limit = context.raised ? rule.error_rate / 2 : rule.error_rate;
  const isBad = errored > 0 && errored / total >= limit;
  const text = `${errored} of the last ${total} results are errors.`;
  if (!isBad) return { isBad, text };
  const { cause, advice } = mainCause(tally, (reason) => !isSkipReason(reason));
  return { isBad, text: text + advice, cause };
}

/**
 * Many apps never send what some default check needs, such as tool definitions or sources. The dashboard shows that, but
 * an alert could never recover. So a default check raises one for such an input only if the input used to arrive.
 */
export function readCoverage(
  rule: Exclude<AlertsConfig['coverage'], false>,
  context: Context,
  isDefaultCheck: boolean,
): Reading {
  const tally = trailing(context, rule.window);
  const due = dueCount(tally);
  if (due < rule.min_sample) return undefined;
  const coverage = coverageOf(tally)!;
  const text = `${tally.passed + tally.failed} of the last ${due} results have a score (${formatPercent(coverage)} coverage).`;
  // It recovers only well above the floor, so that it does not flap.
  const recovery = (1 + rule.floor) / 2;
  if (coverage >= (context.raised ? recovery : rule.floor)) return { isBad: false, text };
  const { cause, advice } = mainCause(tally, (reason) => reason !== DOES_NOT_APPLY);
  // Errors and the budget have alerts of their own.
  if (cause === undefined || cause === 'over_budget' || !isSkipReason(cause)) return undefined;
  if (isDefaultCheck && (cause === 'missing_input' || cause === 'no_context')) {
    const before = dayBefore(context, rule.window);
    if (dueCount(before) < rule.min_sample || coverageOf(before)! < recovery) return undefined;
  }
  return { isBad: true, text: text + advice, cause };
}

export function readTraffic(rule: Exclude<AlertsConfig['traffic'], false>, context: Context): Reading {
  if (resultCount(trailing(context, rule.silence)) > 0) return { isBad: false, text: 'Turns are arriving again.' };
  const before = resultCount(trailing(context, 2 * rule.silence));
  if (before < rule.min_sample) return undefined;
  const minutes = Math.round(rule.silence / MINUTE_MS);
  return {
    isBad: true,
    text: `No turn has arrived for ${minutes} minutes, after ${before} in the ${minutes} minutes before.`,
  };
}
