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

/** The wait after failure number `attempt`, counted from 0. It doubles up to 30 s, less up to half as jitter. */
export function backoffMs(attempt: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** attempt, LONGEST_BACKOFF_MS) * (1 - Math.random() / 2);
}
