import type { Skip } from '../../model/result.ts';
import { isBlankText, type Message, type Turn } from '../../model/turn.ts';
import { STANDARD_SWITCH } from '../dialects/gen-ai.ts';
import { adviceOnUnread } from '../dialects/unread.ts';
import { MASKED } from '../messages/parts.ts';
import type { Dialogue } from './call.ts';

const ANNOUNCEMENT =
  /(?:^|[.!,—] ?)(?:(?:first|now|next),? )?(?:(?:let me|let's|I(?:['’]ll| will|['’]m going to| am going to| need to))(?: now| just| first| quickly)? (?:go ahead|look|check|search|fetch|find|get|pull|retrieve|call|use|run|query|calculate|see|verify|start)|one (?:moment|second)|just a (?:moment|second))\b[^.!?\n]*[.!…:]*\s*$/i;

/** Whether a reply ends by saying what the model is about to do, as the text before a tool call does. */
export function isAnnouncement(text: string): boolean {
  return text.length <= 300 && ANNOUNCEMENT.test(text);
}

/** Why a turn or an operation that ends with `call` cannot be scored. */
export function skipOf(turn: Turn, call: Dialogue, unreadKeys: () => string[] = () => []): Skip | null {
  if (turn.failed)
    return { reason: 'turn_failed', detail: 'The model call or the agent failed, so there is no answer to score.' };
  if (call.reading.damage && turn.answerSource?.rule !== 'mapping') return call.reading.damage;
  if (call.reading.hidesToolCalls && turn.answerSource?.kind === 'inferred' && isAnnouncement(turn.response!)) {
    const detail =
      'The last text only announces a step. The instrumentation leaves tool calls out, and no answer followed.';
    return { reason: 'unfinished', detail };
  }
  if (turn.query !== null && turn.response !== null && !isBlankText(turn.response)) return null;
  if (turn.query !== null && turn.response !== null)
    return { reason: 'content_missing', detail: 'The response is empty.' };
  if (turn.query !== null && call.wantsTools) {
    return { reason: 'unfinished', detail: 'The last model call asked for a tool, and no answer followed.' };
  }
  const hasMedia = (messages: Message[] | undefined): boolean =>
    messages?.at(-1)?.parts.some((part) => part.type === 'media' && part !== MASKED) ?? false;
  if (hasMedia(turn.query === null ? call.messages : call.reading.output)) {
    return {
      reason: 'content_missing',
      detail: `The ${turn.query === null ? 'query' : 'response'} holds media and no text.`,
    };
  }
  const missing =
    turn.query === null ? (turn.response === null ? 'query and the response are' : 'query is') : 'response is';
  if ((turn.query === null ? call.messages : call.reading.output)?.at(-1)?.parts.includes(MASKED))
    return { reason: 'content_missing', detail: `The ${missing} masked in the telemetry, by the app or on the way.` };
  const keys = unreadKeys();
  if (keys.length > 0)
    return {
      reason: 'content_missing',
      detail: `The ${missing} in no attribute that Turnmark reads. ${adviceOnUnread(keys)}`,
    };
  if (turn.response && call.system !== null && call.reading.input && call.messages.length === 0)
    return { reason: 'content_missing', detail: 'The model was given instructions and no message from a user.' };
  const { dialect, scopeName = '' } = call.reading;
  const advice = dialect?.captureSwitch(scopeName) ?? STANDARD_SWITCH;
  return {
    reason: 'content_missing',
    detail: `The ${missing} not in the telemetry. To capture content, ${advice}.`,
    isCaptureOff: true,
  };
}
