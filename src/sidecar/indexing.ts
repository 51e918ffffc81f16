import { setTimeout as sleep } from 'node:timers/promises';
import { unlessAborted } from '../model/abort.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import type { InsightThread } from '../server/services.ts';
import { hasUnindexedTurns } from '../store/analysis/facts.ts';

const LEASE = 'index';
const LEASE_MS = 30_000;
/** Of each second. So indexing takes a quarter of a core at most, and catches up after a peak. */
const WORK_MS = 250;
const PAUSE_MS = 750;

/** Keeps the index behind search, topics and findings up to date. On a shared store, one sidecar does it for all. */
export function startIndexing({ access, leases }: Pipeline, insights: InsightThread): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const { signal } = stopping;
  async function step(): Promise<void> {
    // Asked from here, so that a sidecar without traffic never starts the thread.
    if (access.problem || !(await hasUnindexedTurns(access.database))) return;
    if (!leases || (await leases.acquire(LEASE, LEASE_MS))) await insights.catchUp(WORK_MS);
  }
  async function run(): Promise<void> {
    while (await sleep(PAUSE_MS, true, { signal, ref: false }).catch(() => false)) {
      await unlessAborted(step(), signal).catch(
        (error) => signal.aborted || access.report('Cannot index new turns', error),
      );
    }
  }
  const running = run();
  return { stop: () => (stopping.abort(), running) };
}
