import type { ErrorCause, Outcome, SkipReason } from './result.ts';

/** An outcome as lists and filters name it, in which a score has either passed or failed. */
export function statusOf(outcome: Outcome): 'passed' | 'failed' | 'errored' | 'skipped' {
  if (outcome.status !== 'scored') return outcome.status;
  return outcome.passed ? 'passed' : 'failed';
}

/** Why there is no score. */
export function codeOf(outcome: Exclude<Outcome, { status: 'scored' }>): ErrorCause | SkipReason {
  return outcome.status === 'errored' ? outcome.cause : outcome.reason;
}
