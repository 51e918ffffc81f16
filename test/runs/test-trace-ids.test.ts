import { expect, test } from 'vitest';
import { newInboxId } from '../../src/model/test-trace.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { openTestTraceIds, readTestTraceIds } from '../../src/store/results/test-trace-key.ts';
import { newLocation, openTestStore } from '../support/stores.ts';

const idsAt = async (location) => openTestTraceIds((await openTestStore(location)).database(RESULTS));

test("every process on a store knows a run's trace ids, and no other store does", async () => {
  const location = newLocation();
  expect(await readTestTraceIds(await openTestStore(location))).toBeUndefined();
  const [sidecar, run, stranger] = [await idsAt(location), await idsAt(location), await idsAt(newLocation())];
  const inbox = newInboxId();
  const made = Array.from({ length: 1000 }, () => run.next(inbox));
  expect(new Set(made).size).toBe(1000);
  for (const id of made) {
    expect(id).toMatch(/^[\da-f]{32}$/);
    expect([sidecar.inboxOf(id), sidecar.hasAt(Buffer.from(`00${id}`, 'hex'), 1)]).toEqual([inbox, true]);
    expect(stranger.has(id)).toBe(false);
  }
});

test('an id with any digit changed is ordinary traffic', async () => {
  const ids = await idsAt(newLocation());
  const id = ids.next(newInboxId());
  const changed = Array.from(id, (digit, at) => id.slice(0, at) + (digit === '0' ? '1' : '0') + id.slice(at + 1));
  expect(changed.filter((each) => ids.has(each))).toEqual([]);
});
