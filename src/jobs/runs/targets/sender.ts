import { boundedFetch, ReplyTooLarge } from '../../../net/bounded-fetch.ts';
import { retry, retryAfterMs } from '../../../net/retry.ts';
import { tokenSource } from '../../../net/token.ts';
import type { ApiTarget, HttpTarget } from '../../../config/sections/targets.ts';
import { splitBaseUrl } from '../../../evaluate/client/base-url.ts';
import { MAX_REPLY_BYTES, TargetError, withConversationId, type Request } from './reply.ts';

// An agent may act on what it is asked, so a request is repeated only when it was turned away.
const TURNED_AWAY = [429, 503];
const ATTEMPTS = 6;

/** Gives the text of a successful reply. Posts `body`, or without one, gets. */
export type Send = (url: string, body: unknown, signal: AbortSignal, request?: Request) => Promise<string>;

const fetchBounded = boundedFetch(MAX_REPLY_BYTES);

class TurnedAway extends TargetError {
  delayMs: number | undefined;
}

export function createSender(target: ApiTarget | HttpTarget): Send {
  const token = target.auth ? tokenSource(target, target.scope) : async () => target.api_key;

  const isAzureKey = !target.auth && 'api' in target && splitBaseUrl(target.base_url).isAzure;

  async function exchange(
    url: string,
    body: unknown,
    key: string | undefined,
    signal: AbortSignal,
    request: Request | undefined,
  ): Promise<[Response, string]> {
    const timeout = AbortSignal.timeout(target.timeout);
    try {
      const headers = new Headers({
        'content-type': 'application/json',
        ...(key && (isAzureKey ? { 'api-key': key } : { authorization: `Bearer ${key}` })),
      });
      const own = request ? withConversationId(target.headers, request) : target.headers;
      for (const [name, value] of Object.entries(own)) headers.set(name, value);
      if (request?.traceparent) headers.set('traceparent', request.traceparent);
      const response = await fetchBounded(url, {
        ...(body !== undefined && { method: 'POST', body: JSON.stringify(body) }),
        headers,
        // A redirect would carry the key to a host that the config does not name.
        redirect: 'manual',
        signal: AbortSignal.any([signal, timeout]),
      });
      return [response, await response.text()];
    } catch (error) {
      if (error instanceof ReplyTooLarge) throw new TargetError('The reply is larger than 16 MiB.');
      if (timeout.aborted) throw new TargetError(`No answer came within ${target.timeout / 1000} s.`);
      // The error's own message can quote a header.
      const cause = (error as { cause?: { code?: string } }).cause?.code ?? 'check its address and headers';
      throw new TargetError(`The request to ${new URL(url).origin} failed (${cause}).`);
    }
  }

  async function sendOnce(url: string, body: unknown, signal: AbortSignal, request?: Request): Promise<string> {
    const key = await token();
    const [{ ok, status, headers }, text] = await exchange(url, body, key, signal, request);
    if (ok) return text;
    const secrets = [key ?? '', ...Object.values(target.headers)].flatMap((value) => value.match(/\S{8,}/g) ?? []);
    const output = secrets.reduce((rest, secret) => rest.replaceAll(secret, '[SECRET]'), text);
    const problem = `It answered with status ${status}.`;
    if (!TURNED_AWAY.includes(status)) throw new TargetError(problem, status === 401 || status === 403 ? '' : output);
    throw Object.assign(new TurnedAway(problem, output), { delayMs: retryAfterMs(headers) });
  }

  return (url, body, signal, request) =>
    retry(() => sendOnce(url, body, signal, request), {
      signal,
      attempts: ATTEMPTS,
      isRetryable: (error) => error instanceof TurnedAway,
      delayOf: (error) => (error as TurnedAway).delayMs,
      onRetry(error, delayMs) {
        if (delayMs > target.timeout) throw error;
      },
    });
}
