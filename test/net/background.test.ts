import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { BackgroundTask } from '../../src/net/background.ts';
import { until } from '../support/server.ts';

test('runs never overlap, and go on after one fails', async () => {
  const steps: string[] = [];
  await using _task = new BackgroundTask({ everyMs: 1, failure: 'Cannot do the work' }, async () => {
    steps.push('start');
    await sleep(10);
    if (steps.push('end') === 2) throw new Error('The first run fails');
  });
  await until(() => steps.length >= 6);
  expect(steps.slice(0, 6)).toEqual(['start', 'end', 'start', 'end', 'start', 'end']);
});

test('a stop tells the run that is under way, waits for it, and starts no other', async () => {
  const steps: string[] = [];
  const task = new BackgroundTask({ everyMs: 1, startsAtOnce: true }, async (signal) => {
    steps.push('start');
    await until(() => signal.aborted);
    steps.push('end');
  });
  expect(steps).toEqual(['start']);
  await task.stop();
  expect(steps).toEqual(['start', 'end']);
});

test('a stop does not wait for the pause', async () => {
  let runs = 0;
  await new BackgroundTask({ everyMs: 3_600_000 }, () => runs++).stop();
  expect(runs).toBe(0);
});

test('a failure that has no warning is not swallowed', async () => {
  const task = new BackgroundTask({ everyMs: 1, startsAtOnce: true }, () => Promise.reject(new Error('Lost')));
  await expect(task.stop()).rejects.toThrow('Lost');
});
