import { skipped, type Outcome, type Scale, type SkipReason } from '../model/result.ts';
import { isBlankText, type Turn } from '../model/turn.ts';
import { ALIASES } from './inputs.ts';

// The rules that keep missing evidence from becoming a pass. They hold for every evaluator, whoever wrote it.

const PARTIAL: SkipReason[] = ['too_large', 'unfinished', 'content_truncated', 'content_unreadable'];
const HOLDS_ANSWER = ['response', 'messages'];
/** The parts of a turn that can hold a harm. Shortening any other part, such as the system prompt, hides none. */
const PLACES_OF_HARM = ['response', 'context', 'steps'];

/** Whether an evaluator searches for one harm, such as a leak, instead of grading how good the answer is. */
export function detectsHarm(evaluator: string, scale: Scale): boolean {
  return scale.direction === 'decrease' || /^builtin\..*_leak$/.test(evaluator);
}

/**
 * What a blank answer gets from an evaluator that needs `fields`; undefined where the answer is not among them.
 * A detector is skipped, since a pass would reward silence and a failure would report a leak that did not happen.
 */
export function outcomeOfBlank(fields: string[], scale: Scale, isDetector: boolean): Outcome | undefined {
  if (!fields.some((field) => HOLDS_ANSWER.includes(ALIASES[field] ?? field))) return undefined;
  if (isDetector) return skipped('content_missing', 'The response is empty.');
  return { status: 'scored', score: scale.min, passed: false, explanation: 'The answer is empty.' };
}

/** Whether the agent was seen to answer with nothing, as opposed to an answer that was not captured or is yet to come. */
export function isBlankAnswer({ response, query, finishReason, skip }: Turn): boolean {
  if (!isBlankText(response) || finishReason === 'tool_calls') return false;
  return skip === null || (skip.reason === 'content_missing' && query !== null);
}

/** Whether a row has a request but nothing from the agent. A judge would find no fault in it, and so would pass it. */
export function isUnanswered({ response, steps, toolCalls, history, skip }: Turn): boolean {
  if (skip !== null || response !== null) return false;
  return steps.length + toolCalls.length === 0 && history.every(({ role }) => role !== 'assistant');
}

/** Part of a turn can fail but never pass, since the fault may be in the part that was not seen. */
export function withoutUnearnedPass(outcome: Outcome, { skip }: Turn, isDetector: boolean): Outcome {
  if (outcome.status !== 'scored' || !outcome.passed) return outcome;
  if (skip && PARTIAL.includes(skip.reason)) return skipped(skip.reason, skip.detail);
  const shortened = isDetector ? outcome.details?.shortened : undefined;
  const unseen = Array.isArray(shortened) && shortened.find((name) => PLACES_OF_HARM.includes(name));
  return unseen
    ? skipped('too_large', `Nothing was found in what the judge read, but the ${unseen} was too long to send whole.`)
    : outcome;
}
