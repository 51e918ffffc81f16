import { setTimeout } from 'node:timers/promises';
import { backoffMs, retryAfterMs } from '../../azure/retry.ts';
import { tokenSource } from '../../azure/token.ts';
import type { ApiTarget, HttpTarget } from '../../config/sections/targets.ts';
import { splitBaseUrl } from '../../evaluate/client/base-url.ts';
import { asText, fieldOf, parseTemplate } from '../../evaluate/template.ts';
import { isObject, tryParseJson } from '../../model/json.ts';
import { createTurn } from '../../model/turn.ts';
import { MAX_REPLY_BYTES, replyFrom, TargetError, type Ask } from './reply.ts';

// An agent may act on what it is asked, so a request is repeated only when it was turned away.
const TURNED_AWAY = [429, 503];
const RETRIES = 5;

/** Gives the text of a successful reply. Posts `body`, or without one, gets. */
export type Send = (url: string, body: unknown, signal: AbortSignal) => Promise<string>;

async function readBounded(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    if ((size += chunk.length) > MAX_REPLY_BYTES) throw new TargetError('The reply is larger than 16 MiB.');
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export function createSender(target: ApiTarget | HttpTarget): Send {
  const token = target.auth ? tokenSource(target, target.scope) : async () => target.api_key;

  const isAzureKey = !target.auth && 'api' in target && splitBaseUrl(target.base_url).isAzure;

  async function exchange(
    url: string,
    body: unknown,
    key: string | undefined,
    signal: AbortSignal,
  ): Promise<[Response, string]> {
    const timeout = AbortSignal.timeout(target.timeout);
    try {
      const headers = new Headers({
        'content-type': 'application/json',
        ...(key && (isAzureKey ? { 'api-key': key } : { authorization: `Bearer ${key}` })),
      });
      for (const [name, value] of Object.entries(target.headers)) headers.set(name, value);
      const response = await fetch(url, {
        ...(body !== undefined && { method: 'POST', body: JSON.stringify(body) }),
        headers,
        // A redirect would carry the key to a host that the config does not name.
        redirect: 'manual',
        signal: AbortSignal.any([signal, timeout]),
      });
      return [response, await readBounded(response)];
    } catch (error) {
      if (error instanceof TargetError) throw error;
      if (timeout.aborted) throw new TargetError(`No answer came within ${target.timeout / 1000} s.`);
      // The error's own message can quote a header.
      const cause = (error as { cause?: { code?: string } }).cause?.code ?? 'check its address and headers';
      throw new TargetError(`The request to ${new URL(url).origin} failed (${cause}).`);
    }
  }

  return async (url, body, signal) => {
    for (let attempt = 0; ; attempt++) {
      const key = await token();
      const [{ ok, status, headers }, text] = await exchange(url, body, key, signal);
      if (ok) return text;
      const delay = retryAfterMs(headers) ?? backoffMs(attempt);
      if (!TURNED_AWAY.includes(status) || attempt === RETRIES || delay > target.timeout) {
        const secrets = [key ?? '', ...Object.values(target.headers)].flatMap((value) => value.match(/\S{8,}/g) ?? []);
        const output = secrets.reduce((rest, secret) => rest.replaceAll(secret, '[SECRET]'), text);
        throw new TargetError(`It answered with status ${status}.`, status === 401 || status === 403 ? '' : output);
      }
      await setTimeout(delay, undefined, { signal });
    }
  };
}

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
