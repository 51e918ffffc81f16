import type { Skip } from '../../model/result.ts';
import type { Message, Turn } from '../../model/turn.ts';
import { STANDARD_SWITCH } from '../dialects/gen-ai.ts';
import type { Dialogue } from './call.ts';

/** Why a turn or an operation that ends with `call` cannot be scored. */
export function skipOf(turn: Turn, call: Dialogue): Skip | null {
  if (turn.failed)
    return { reason: 'turn_failed', detail: 'The model call or the agent failed, so there is no answer to score.' };
  if (call.reading.damage) return call.reading.damage;
  if (turn.query !== null && turn.response?.trim()) return null;
  if (turn.query !== null && turn.response !== null)
    return { reason: 'content_missing', detail: 'The response is empty.' };
  if (turn.query !== null && call.wantsTools) {
    return { reason: 'unfinished', detail: 'The last model call asked for a tool, and no answer followed.' };
  }
  const hasMedia = (messages: Message[] | undefined): boolean =>
    messages?.at(-1)?.parts.some(({ type }) => type === 'media') ?? false;
  if (hasMedia(turn.query === null ? call.messages : call.reading.output)) {
    return {
      reason: 'content_missing',
      detail: `The ${turn.query === null ? 'query' : 'response'} holds media and no text.`,
    };
  }
  const missing =
    turn.query === null ? (turn.response === null ? 'query and the response are' : 'query is') : 'response is';
  const { dialect, scopeName = '' } = call.reading;
  const advice = dialect?.captureSwitch(scopeName) ?? STANDARD_SWITCH;
  return { reason: 'content_missing', detail: `The ${missing} not in the telemetry. To capture content, ${advice}.` };
}
