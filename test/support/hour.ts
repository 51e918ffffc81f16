import { setTimeout as sleep } from 'node:timers/promises';
import { HOUR_MS, MINUTE_MS } from '../../src/model/time.ts';

/** The judge budget starts afresh on the hour. A test that counts it waits here if the hour is about to end. */
export async function withinOneHour() {
  const left = HOUR_MS - (Date.now() % HOUR_MS);
  if (left < 2 * MINUTE_MS) await sleep(left + 1000);
}
