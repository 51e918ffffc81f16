import { randomBytes } from 'node:crypto';
import { TestTraceIds } from '../../model/test-trace.ts';
import type { Database } from '../database/database.ts';
import type { Store } from '../store.ts';
import { RESULTS } from './schema.ts';
import { readState, updateState } from './state.ts';

const NAME = 'test_trace_key';

/** Whoever asks first makes the key, and it never changes. So a sidecar reads it once, and knows every later run's ids. */
export async function openTestTraceIds(database: Database): Promise<TestTraceIds> {
  const key =
    (await readState<string>(database, NAME)) ??
    (await updateState<string>(database, NAME, (saved) => saved ?? randomBytes(32).toString('hex')));
  return new TestTraceIds(key);
}

/** For a reader of past traces, which writes nothing. Without a key, no run has sent a test. */
export async function readTestTraceIds(store: Store): Promise<TestTraceIds | undefined> {
  const key = store.has(RESULTS) ? await readState<string>(store.database(RESULTS), NAME) : undefined;
  return key === undefined ? undefined : new TestTraceIds(key);
}
