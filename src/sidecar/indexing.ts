import { performance } from 'node:perf_hooks';
import { unlessAborted } from '../model/abort.ts';
import { BackgroundTask } from '../net/background.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import type { InsightThread } from '../server/services.ts';
import { hasUnindexedTurns } from '../store/analysis/facts.ts';

const LEASE = 'index';
const LEASE_MS = 30_000;
/** The indexing time in each second. So indexing takes at most a quarter of a core, and catches up after a peak. */
const WORK_MS = 250;
const PAUSE_MS = 750;
/** While the main thread is this busy, telemetry needs the machine more. Indexing then waits, but not for ever. */
const BUSY_SHARE = 0.6;
const LONGEST_WAIT_MS = 60_000;

/** Keeps the index behind search, topics and findings up to date. On a shared store, one sidecar does it for all. */
export function startIndexing({ access, leases }: Pipeline, insights: InsightThread): BackgroundTask {
  let load = performance.eventLoopUtilization();
  let calmAt = performance.now();

  function isInPeak(): boolean {
    if (performance.eventLoopUtilization(load).utilization < BUSY_SHARE) calmAt = performance.now();
    load = performance.eventLoopUtilization();
    const busyMs = performance.now() - calmAt;
    return busyMs > PAUSE_MS / 2 && busyMs < LONGEST_WAIT_MS;
  }

  async function step(): Promise<void> {
    // Check from this thread, so that a sidecar without traffic never starts the indexing thread.
    if (isInPeak() || access.problem || !(await hasUnindexedTurns(access.database))) return;
    if (!leases || (await leases.acquire(LEASE, LEASE_MS))) await insights.catchUp(WORK_MS);
  }
  return new BackgroundTask({ everyMs: PAUSE_MS, failure: 'Cannot index new turns' }, (signal) =>
    unlessAborted(step(), signal),
  );
}
