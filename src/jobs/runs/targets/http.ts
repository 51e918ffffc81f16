import type { HttpTarget } from '../../../config/sections/targets.ts';
import { asText, fieldOf, parseTemplate } from '../../../evaluate/template.ts';
import { isObject, tryParseJson } from '../../../model/json.ts';
import { rowMessage } from '../../../model/row-messages.ts';
import { createTurn } from '../../../model/turn.ts';
import { CONVERSATION_ID_SLOT, replyFrom, TargetError, withConversationId, type Ask } from './reply.ts';
import { createSender } from './sender.ts';

function mapStrings(value: unknown, replace: (text: string) => unknown): unknown {
  if (typeof value === 'string') return replace(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, replace));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, replace)]));
}

export const NO_PLACE_FOR_HISTORY: string =
  'Its `body` has no place for earlier messages. Add {{conversation_id}} if the agent remembers them, ' +
  'or else {{item.messages}} or {{history}}.';

/** The columns that the body reads. */
export function bodyFields({ body }: HttpTarget): string[] {
  const fields: string[] = [];
  mapStrings(body, (text) => fields.push(...parseTemplate(text.replaceAll(CONVERSATION_ID_SLOT, '')).fields));
  return fields;
}

/** How the agent learns what was said before: from each request's body, or from its own memory. */
export function historyCarrierOf(target: HttpTarget): 'body' | 'conversation_id' | undefined {
  if (bodyFields(target).some((field) => /^(messages|history|conversation)\b/.test(field))) return 'body';
  const settings = JSON.stringify([target.url, target.headers, target.body]);
  return settings.search(CONVERSATION_ID_SLOT) < 0 ? undefined : 'conversation_id';
}

/** Whether the body takes the id from a column of the row. */
export function readsOwnConversationId(target: HttpTarget): boolean {
  return bodyFields(target).includes('conversation_id');
}

export function askHttp(target: HttpTarget): Ask {
  const send = createSender(target);
  const path = target.response_path?.replace(/^\$?\.?/, '');
  return async (request, signal) => {
    const { turn, conversationId } = request;
    const fields = { history: turn.history.flatMap(rowMessage), conversation_id: conversationId, ...turn.fields };
    const { url, template } = withConversationId({ url: target.url, template: target.body }, request);
    const body = mapStrings(template, (slot) => parseTemplate(slot).value({ ...turn, fields }) ?? null);
    const text = await send(url, body, signal, request);
    const reply = tryParseJson(text);
    if (!path) return replyFrom(reply, typeof reply === 'string' ? reply : text);
    const answer = fieldOf(createTurn({ fields: { reply } }), path.startsWith('[') ? `reply${path}` : `reply.${path}`);
    if (answer === undefined) throw new TargetError(`The reply has nothing at ${path}.`, text);
    return replyFrom({ ...(isObject(reply) && reply), response: answer }, asText(answer));
  };
}
