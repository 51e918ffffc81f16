import { messageOf } from '../model/errors.ts';
import type { Payload } from '../model/log.ts';
import { inboxOf, TEST_TRACE_MARKER } from '../model/test-trace.ts';
import { splitRequest } from '../otlp/split.ts';
import { Inboxes } from '../store/runs/inboxes.ts';
import { RUNS } from '../store/runs/schema.ts';
import type { Store } from '../store/store.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';

const MARKER = Buffer.from(TEST_TRACE_MARKER, 'hex');
/** Bounds what waits in memory for a store that is down, and what forged trace ids can cost. */
const MOST_UNDELIVERED = { count: 1000, bytes: 64 * 2 ** 20 };

const testRecords = counter('test_records', 'Spans and log records of test runs, which live scoring leaves out.');

/** Gives a function that passes the test records of each accepted request to the runs that wait for them. */
export function relayTestTraffic(store: Store): (payload: Payload) => void {
  const undelivered = { count: 0, bytes: 0 };
  const warn = (error: unknown): void =>
    warnOccasionally('test-traffic', { error: messageOf(error) }, "Cannot pass a test's telemetry to its run");

  function inboxOfRecord(traceId: string): string | undefined {
    const inbox = inboxOf(traceId);
    if (inbox !== undefined) testRecords.inc();
    return inbox;
  }

  return (payload) => {
    const { signal } = payload;
    if (signal === 'metrics' || !payload.plain().includes(MARKER)) return;
    for (const [inbox, bytes] of splitRequest(signal, payload.plain(), inboxOfRecord)) {
      if (!store.has(RUNS)) return;
      if (undelivered.count >= MOST_UNDELIVERED.count || undelivered.bytes >= MOST_UNDELIVERED.bytes) {
        return warn('The store is not keeping up.');
      }
      undelivered.count++;
      undelivered.bytes += bytes.length;
      void new Inboxes(store.database(RUNS))
        .deliver(inbox, { signal, bytes })
        .catch(warn)
        .finally(() => {
          undelivered.count--;
          undelivered.bytes -= bytes.length;
        });
    }
  };
}
