import type { ErrorCause, SkipReason } from './result.ts';

const SEE_THE_TURNS = "Each of these turns' results says what is missing.";
const SMALLER_LOAD = 'Check that the judge answers, raise judge.concurrency, or lower sample_rate.';

/** Why a result has no score, and what to do where that happens often. */
type Explanation = [text: string, fix?: string];

const SKIPS: Record<SkipReason, Explanation> = {
  turn_failed: ['The turn ended in an error', "Look at the agent's own errors."],
  content_missing: [
    'The prompt or the answer is missing',
    'Switch content capture on in the app, and check that the agent answers.',
  ],
  content_truncated: ['The text was cut before it arrived', "Raise the app's limits on attribute length and count."],
  content_unreadable: ['The messages could not be read', '`turnmark explain TRACE_ID` names the attribute.'],
  unfinished: ['No final answer arrived', '`turnmark explain TRACE_ID` shows which spans came.'],
  too_large: ['The turn is too large', 'Raise the limits under `assembly`.'],
  missing_input: ['An input of the evaluator is missing', SEE_THE_TURNS],
  no_context: [
    'No context to check against',
    'Capture retrieved documents and tool results, or give the eval a filter for the turns that have them.',
  ],
  not_applicable: ['The evaluator does not apply'],
  over_budget: ['Left out by the judge budget', 'Raise judge.budget, or lower sample_rate.'],
  queue_full: ['Too many turns waited for the judge', SMALLER_LOAD],
  expired: ['Waited too long for the judge', SMALLER_LOAD],
  eval_changed: ['The eval changed meanwhile'],
};

const ERRORS: Record<ErrorCause, Explanation> = {
  judge_unavailable: ['The judge could not be reached', 'Check judge.base_url, and that the server is up.'],
  judge_timeout: ['The judge timed out', 'Check that the server is up, or raise judge.timeout.'],
  judge_throttled: ['The judge was throttled', "Raise the deployment's rate limit, or lower judge.concurrency."],
  judge_quota: ["The judge's quota is used up", 'Add credit or quota with its provider.'],
  judge_auth: ["The judge's credentials were refused", 'Check judge.api_key or judge.auth.'],
  judge_rejected: ['The judge rejected the request', '`turnmark doctor` tries the judge and says why.'],
  judge_refused: ['The judge declined to answer', 'Read these turns, or try another model.'],
  content_filter: ["The judge's content filter blocked it", 'Read these turns, since they may be harmful.'],
  verdict_truncated: ['The verdict was cut off', 'Try a model that reasons less.'],
  verdict_invalid: ['The verdict could not be read', 'Try a model that supports structured output.'],
  invalid_input: ['An input is not valid', "Check the evaluator's data_mapping."],
  evaluator_failed: ['The evaluator failed', "Each of these turns' results has its error."],
  evaluator_timeout: ['The evaluator timed out', 'Raise its timeout, or make it faster.'],
  target_failed: ['The target gave no answer', 'Check that the target is up.'],
  telemetry_missing: ["The target's trace did not arrive", "Each of these rows' results names the likely cause."],
  simulator_failed: ['The simulated user failed', 'Check simulation.model, and that its server is up.'],
};

const REASONS: Record<string, Explanation> = { ...SKIPS, ...ERRORS };

export function isSkipReason(code: string): code is SkipReason {
  return Object.hasOwn(SKIPS, code);
}

export function reasonText(code: string): string {
  return REASONS[code]?.[0] ?? code;
}

export function reasonFix(code: string): string | undefined {
  return REASONS[code]?.[1];
}
