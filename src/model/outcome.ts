import type { ErrorCause, Outcome, SkipReason } from './result.ts';

/** The status that lists and filters show, where a scored outcome is either passed or failed. */
export function statusOf(outcome: Outcome): 'passed' | 'failed' | 'errored' | 'skipped' {
  if (outcome.status !== 'scored') return outcome.status;
  return outcome.passed ? 'passed' : 'failed';
}

/** The skip reason or error cause of an outcome that has no score. */
export function codeOf(outcome: Exclude<Outcome, { status: 'scored' }>): ErrorCause | SkipReason {
  return outcome.status === 'errored' ? outcome.cause : outcome.reason;
}
