import { setTimeout } from 'node:timers/promises';
import { backoffMs, retryAfterMs } from '../../../net/retry.ts';
import { tokenSource } from '../../../net/token.ts';
import type { ApiTarget, HttpTarget } from '../../../config/sections/targets.ts';
import { splitBaseUrl } from '../../../evaluate/client/base-url.ts';
import { MAX_REPLY_BYTES, TargetError } from './reply.ts';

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
