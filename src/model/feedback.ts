/** What a user thought of one answer. It names the turn by its trace, by its response id, or by both. */
export interface Feedback {
  traceId: string | null;
  /** Picks the turn where a trace has several. */
  spanId: string | null;
  responseId: string | null;
  /** The kind of feedback, such as `thumbs` or `stars`. A later value under the same name replaces an earlier one. */
  name: string;
  value: boolean | number;
  /** Set where the sender said whether the value is good, by a label or by giving its scale. */
  isPositive?: boolean | null | undefined;
  comment: string | null;
  source: 'api' | 'telemetry';
  time: number;
}

export const DEFAULT_FEEDBACK_NAME = 'user_feedback';
export const LONGEST_FEEDBACK_NAME = 100;
export const LONGEST_COMMENT = 4000;

export interface Range {
  min: number;
  max: number;
}

/** The scale that a rating is taken to have, from the lowest and highest values given under its name. */
export function assumedScale(name: string, seen: Range): Range {
  if (seen.min < 0) return { min: seen.min, max: -seen.min };
  if (seen.max <= 1 && !/star|likert|csat/i.test(name)) return { min: 0, max: 1 };
  if (seen.max <= 5) return { min: 1, max: 5 };
  return { min: 0, max: seen.max <= 10 ? 10 : Math.max(100, seen.max) };
}

export const middleOf = ({ min, max }: Range): number => (min + max) / 2;

/** Null for the very middle of the scale, such as three stars of five. */
export function isPositiveOn(scale: Range, value: number): boolean | null {
  return value === middleOf(scale) ? null : value > middleOf(scale);
}
