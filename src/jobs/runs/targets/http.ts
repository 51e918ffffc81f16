import type { HttpTarget } from '../../../config/sections/targets.ts';
import { asText, fieldOf, parseTemplate } from '../../../evaluate/template.ts';
import { isObject, tryParseJson } from '../../../model/json.ts';
import { createTurn } from '../../../model/turn.ts';
import { replyFrom, TargetError, type Ask } from './reply.ts';
import { createSender } from './sender.ts';

function mapStrings(value: unknown, replace: (text: string) => unknown): unknown {
  if (typeof value === 'string') return replace(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, replace));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, replace)]));
}

export function bodyFields({ body }: HttpTarget): string[] {
  const fields: string[] = [];
  mapStrings(body, (text) => fields.push(...parseTemplate(text).fields));
  return fields;
}

export function askHttp(target: HttpTarget): Ask {
  const send = createSender(target);
  const path = target.response_path?.replace(/^\$?\.?/, '');
  return async (request, _row, signal) => {
    const body = mapStrings(target.body, (slot) => parseTemplate(slot).value(request) ?? null);
    const text = await send(target.url, body, signal);
    const reply = tryParseJson(text);
    if (!path) return replyFrom(reply, typeof reply === 'string' ? reply : text);
    const answer = fieldOf(createTurn({ fields: { reply } }), path.startsWith('[') ? `reply${path}` : `reply.${path}`);
    if (answer === undefined) throw new TargetError(`The reply has nothing at ${path}.`, text);
    return replyFrom({ ...(isObject(reply) && reply), response: answer }, asText(answer));
  };
}
