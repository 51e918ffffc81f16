import { setTimeout as sleep } from 'node:timers/promises';
import { DAY_MS } from '../model/time.ts';

const LONGEST_DELAY_MS = DAY_MS;
const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 30_000;

/** Response headers as `fetch` or `node:http` gives them. */
export type ResponseHeaders = Headers | Record<string, string | string[] | undefined>;

/** The delay that a server asked for, up to a day. `retry-after-ms` outranks `Retry-After` (seconds or a date). */
export function retryAfterMs(headers: ResponseHeaders | undefined): number | undefined {
  const read = (name: string): string =>
    String((headers instanceof Headers ? headers.get(name) : headers?.[name]) ?? '').trim();
  const isAmount = (text: string): boolean => /^\d+(\.\d+)?$/.test(text);
  const [exact, standard] = [read('retry-after-ms'), read('retry-after')];
  let delay = Number(exact);
  if (!isAmount(exact)) delay = isAmount(standard) ? Number(standard) * 1000 : Date.parse(standard) - Date.now();
  return Number.isNaN(delay) ? undefined : Math.min(Math.max(delay, 0), LONGEST_DELAY_MS);
}

export interface Backoff {
  /** By default 250 ms. */
  firstMs?: number;
  /** By default 30 s. */
  longestMs?: number;
  /** The share of a wait that may be left out at random, so that callers do not retry in step. By default half. */
  jitter?: number;
}

/** The wait after failure number `attempt`, counted from 0. It doubles each time. */
export function backoffMs(
  attempt: number,
  { firstMs = FIRST_BACKOFF_MS, longestMs = LONGEST_BACKOFF_MS, jitter = 0.5 }: Backoff = {},
): number {
  return Math.min(firstMs * 2 ** attempt, longestMs) * (1 - Math.random() * jitter);
}

export interface RetryPolicy extends Backoff {
  /** Ends a wait, and rejects with its reason. */
  signal?: AbortSignal | undefined;
  /** The most tries. By default there is no limit. */
  attempts?: number;
  /** Returns false for a permanent error, which is thrown at once. By default every error is retried. */
  isRetryable?: (error: unknown) => boolean;
  /** The wait that a throttling server asked for, which takes the place of the backoff. */
  delayOf?: (error: unknown) => number | undefined;
  /** Told of each failure that will be retried. It may throw, to give up. */
  onRetry?: (error: unknown, delayMs: number) => void;
}

/** Calls `attempt` until it succeeds. Rejects with its last error once the policy gives up. */
export async function retry<Value>(
  attempt: (count: number) => Value | Promise<Value>,
  policy: RetryPolicy = {},
): Promise<Value> {
  const { signal, attempts = Infinity, isRetryable, delayOf, onRetry } = policy;
  for (let count = 0; ; count++) {
    try {
      return await attempt(count);
    } catch (error) {
      signal?.throwIfAborted();
      if (count + 1 >= attempts || isRetryable?.(error) === false) throw error;
      const asked = delayOf?.(error);
      // A server that asks for no wait at all must not cause a busy loop.
      const delayMs = asked === undefined ? backoffMs(count, policy) : Math.max(asked, backoffMs(0, policy));
      onRetry?.(error, delayMs);
      await sleep(delayMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }
}
