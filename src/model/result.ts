import type { JsonObject } from './json.ts';

export type SkipReason =
  // Reasons that apply to the whole turn.
  | 'turn_failed'
  | 'content_missing'
  | 'content_truncated'
  | 'content_unreadable'
  | 'unfinished'
  | 'too_large'
  // Reasons that apply to one evaluator.
  | 'missing_input'
  | 'no_context'
  | 'not_applicable'
  // Reasons that come from the judge's budget or queue.
  | 'over_budget'
  | 'queue_full'
  | 'expired'
  | 'eval_changed';

/**
 * The one skip that leaves nothing unknown, such as a tool check on a turn without tools. Every other skip, and every
 * error, means that Turnmark could not look, and counts against coverage.
 */
export const DOES_NOT_APPLY: SkipReason = 'not_applicable';

/** Exported as `error.type`. */
export type ErrorCause =
  | 'judge_unavailable'
  | 'judge_timeout'
  | 'judge_throttled'
  | 'judge_quota'
  | 'judge_auth'
  | 'judge_rejected'
  | 'judge_refused'
  | 'content_filter'
  | 'verdict_truncated'
  | 'verdict_invalid'
  | 'invalid_input'
  | 'evaluator_failed'
  | 'evaluator_timeout'
  | 'target_failed'
  | 'telemetry_missing'
  | 'simulator_failed';

/** `detail` is a sentence for the user. It names fields and settings, and never quotes conversation text. */
export interface Skip {
  reason: SkipReason;
  detail: string;
  /** Set if the app does not record message content. `detail` then names the setting that switches it on. */
  isCaptureOff?: true;
}

export interface Scored {
  status: 'scored';
  score: number;
  passed: boolean;
  explanation: string;
  /** Parts of a composite, rubric dimensions, secondary metrics. */
  details?: JsonObject;
}

export type Outcome =
  | Scored
  | ({ status: 'skipped' } & Skip)
  | { status: 'errored'; cause: ErrorCause; detail: string };

export function skipped(reason: SkipReason, detail: string): Outcome {
  return { status: 'skipped', reason, detail };
}

export function errored(cause: ErrorCause, detail: string): Outcome {
  return { status: 'errored', cause, detail };
}

export interface Scale {
  type: 'boolean' | 'ordinal' | 'continuous';
  min: number;
  max: number;
  direction: 'increase' | 'decrease';
  /** The worst score that passes. */
  threshold: number;
}

/** An evaluator as one eval has configured it. Plain JSON data. */
export interface Criterion {
  /** The result's name, unique within the eval. */
  name: string;
  /** `builtin.relevance`, or a custom evaluator's name. */
  evaluator: string;
  version: string;
  /** A hash of everything that can change the score: version, parameters, mapping and judge model. */
  fingerprint: string;
  scale: Scale;
  /** Set where scoring calls a paid model, and so falls under the judge budget. */
  judgeModel: string | null;
}

/** Token counts, as the provider reported them. */
export interface Usage {
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
}

export interface Verdict {
  criterion: Criterion;
  outcome: Outcome;
  /** This verdict's share of the calls behind it, so that shares add up to what was spent. */
  usage?: Usage;
}

/** Under a steered judge, a turn has a chance of being in the uniform sample, and a further one of being targeted. */
export interface Sampling {
  /** Whether it was judged only because it looked suspicious. */
  isTargeted: boolean;
  /** The part of `probability` that is the uniform chance. */
  uniformShare: number;
}

/** One evaluator's outcome on one live turn. */
export interface Result extends Verdict {
  /** The same on every retry and replay. */
  id: string;
  evalName: string;
  /** The chance that this turn had of being scored: the sample rate, times the judge budget's share. */
  probability: number;
  /** Whether the turn was in the judge's random sample or was targeted. Absent if `probability` says it all. */
  sampling?: Sampling | undefined;
  /** When the outcome was decided, in milliseconds since the epoch. */
  time: number;
}
