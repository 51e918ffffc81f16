import { messageOf } from '../model/errors.ts';
import type { Payload } from '../model/log.ts';
import { hasTestMarkerAt, type TestTraceIds } from '../model/test-trace.ts';
import { splitRequest } from '../otlp/split.ts';
import { CHILDREN_TAG, eachField, findTraceId, FIRST_FIELD_TAG, readerOf, TRACE_ID_TAGS } from '../otlp/walk.ts';
import { RESULTS } from '../store/results/schema.ts';
import { openTestTraceIds } from '../store/results/test-trace-key.ts';
import { Inboxes } from '../store/runs/inboxes.ts';
import { RUNS } from '../store/runs/schema.ts';
import type { Store } from '../store/store.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';

/** Bounds what waits in memory for a store that is down. */
const MOST_UNDELIVERED = { count: 1000, bytes: 64 * 2 ** 20 };

const testRecords = counter('test_records', 'Spans and log records of test runs, which live scoring leaves out.');

/** Looks at each record's trace id, and steps over the rest of it. */
function mayHoldTest(payload: Payload): boolean {
  const bytes = payload.plain();
  const reader = readerOf(bytes);
  const tag = TRACE_ID_TAGS[payload.signal];
  let isFound = false;
  const visitRecord = (end: number): void => {
    const position = findTraceId(reader, end, tag);
    isFound ||= position >= 0 && hasTestMarkerAt(bytes, position);
  };
  eachField(reader, bytes.length, FIRST_FIELD_TAG, (resourceEnd) =>
    eachField(reader, resourceEnd, CHILDREN_TAG, (scopeEnd) => eachField(reader, scopeEnd, CHILDREN_TAG, visitRecord)),
  );
  return isFound;
}

/** Gives a function that passes the test records of each accepted request to the runs that wait for them. */
export function relayTestTraffic(store: Store): (payload: Payload) => void {
  const undelivered = { count: 0, bytes: 0 };
  const warn = (error: unknown): void =>
    warnOccasionally('test-traffic', { error: messageOf(error) }, "Cannot pass a test's telemetry to its run");
  let known: TestTraceIds | undefined;

  async function deliver(payload: Payload): Promise<void> {
    const { signal } = payload;
    const ids = (known ??= await openTestTraceIds(store.database(RESULTS)));
    const parts = splitRequest(signal, payload.plain(), (traceId) => {
      const inbox = ids.inboxOf(traceId);
      if (inbox !== undefined) testRecords.inc();
      return inbox;
    });
    if (!store.has(RUNS)) return;
    for (const [inbox, bytes] of parts) await new Inboxes(store.database(RUNS)).deliver(inbox, { signal, bytes });
  }

  return (payload) => {
    if (payload.signal === 'metrics' || !mayHoldTest(payload)) return;
    if (undelivered.count >= MOST_UNDELIVERED.count || undelivered.bytes >= MOST_UNDELIVERED.bytes) {
      return warn('The store is not keeping up.');
    }
    undelivered.count++;
    undelivered.bytes += payload.plainSize;
    void deliver(payload.share())
      .catch(warn)
      .finally(() => {
        undelivered.count--;
        undelivered.bytes -= payload.plainSize;
      });
  };
}
