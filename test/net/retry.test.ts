import { expect, test } from 'vitest';
import { retry } from '../../src/net/retry.ts';

const failUntil = (last: number) => (count: number) => (count < last ? Promise.reject(new Error(`${count}`)) : count);

test('waits longer each time up to a limit, or for as long as the server asks', async () => {
  const delays: number[] = [];
  const delayOf = (error: any) => (error.message === '4' ? 20 : undefined);
  const policy = { firstMs: 2, longestMs: 8, delayOf, onRetry: (_error, ms) => void delays.push(ms) };
  expect(await retry(failUntil(5), policy)).toBe(5);
  for (const [index, most] of [2, 4, 8, 8].entries())
    expect(Math.abs(delays[index] / most - 0.75)).toBeLessThanOrEqual(0.25);
  expect(delays[4]).toBe(20);
});

test('gives up with the last error, or with the reason of its signal', async () => {
  await expect(retry(failUntil(9), { firstMs: 1, attempts: 3 })).rejects.toThrow('2');
  await expect(retry(failUntil(9), { isRetryable: () => false })).rejects.toThrow('0');
  const stop = new AbortController();
  const policy = { firstMs: 60_000, signal: stop.signal, onRetry: () => stop.abort(new Error('stopped')) };
  await expect(retry(failUntil(9), policy)).rejects.toThrow('stopped');
});
