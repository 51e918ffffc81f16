import type { ErrorCause, SkipReason } from '../model/result.ts';

const REASONS: Record<SkipReason | ErrorCause, string> = {
  turn_failed: 'The turn ended in an error',
  content_missing: 'The prompt or the answer is missing',
  content_truncated: 'The text was cut before it arrived',
  content_unreadable: 'The messages could not be read',
  unfinished: 'No final answer arrived',
  too_large: 'The turn is too large',
  missing_input: 'An input of the evaluator is missing',
  no_context: 'No context to check against',
  not_applicable: 'The evaluator does not apply',
  over_budget: 'Left out by the judge budget',
  queue_full: 'Too many turns waited for the judge',
  expired: 'Waited too long for the judge',
  eval_changed: 'The eval changed meanwhile',
  judge_unavailable: 'The judge could not be reached',
  judge_timeout: 'The judge timed out',
  judge_throttled: 'The judge was throttled',
  judge_quota: "The judge's quota is used up",
  judge_auth: "The judge's credentials were refused",
  judge_rejected: 'The judge rejected the request',
  judge_refused: 'The judge declined to answer',
  content_filter: "The judge's content filter blocked it",
  verdict_truncated: 'The verdict was cut off',
  verdict_invalid: 'The verdict could not be read',
  invalid_input: 'An input is not valid',
  evaluator_failed: 'The evaluator failed',
  evaluator_timeout: 'The evaluator timed out',
  target_failed: 'The target gave no answer',
};

export function reasonText(code: string): string {
  return REASONS[code as SkipReason] ?? code;
}
