// The process that `runner.ts` starts.
import { constants, getPriority, setPriority } from 'node:os';
import { createBirpc } from 'birpc';
import type { Estimate } from '../api/schedules.ts';
import type { Config } from '../config/load.ts';
import { followProxyVariables } from '../config/proxy.ts';
import type { EvalDefinition } from '../config/sections/eval.ts';
import { reportOf, type ErrorReport } from '../model/error-report.ts';
import { RunStore } from '../store/runs/store.ts';
import { openStore, type Store } from '../store/store.ts';
import { executeJob } from './job.ts';
import type { TimeWindow } from './runs/run.ts';
import type { ScheduledRunHost } from './schedules/scheduled-run.ts';
import type { ScheduledRun, ScheduledRunOutcome } from './schedules/windows.ts';

/** An error travels as data, since its class would not survive the crossing. */
export type Reply<Value> = { value: Value } | { error: ErrorReport };

export interface WorkerCalls {
  /** Returns at once. The job goes on after the caller has gone. */
  startJob(config: Config, id: string): void;
  runScheduled(config: Config, definition: EvalDefinition, run: ScheduledRun): Promise<Reply<ScheduledRunOutcome>>;
  estimate(config: Config, definition: EvalDefinition, window: TimeWindow | undefined): Promise<Reply<Estimate>>;
}

// Lower this process's priority, so that it does not slow the sidecar or the app beside it.
setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
followProxyVariables();

const interruption = new AbortController();
const { signal } = interruption;
const interrupt = (): void => interruption.abort();
// A terminal sends Ctrl-C here too, but it is the sidecar that decides when to stop.
process
  .on('SIGTERM', interrupt)
  .on('disconnect', interrupt)
  .on('SIGINT', () => {});

async function withStore<Value>(config: Config, work: (store: Store) => Promise<Value>): Promise<Reply<Value>> {
  try {
    await using store = await openStore(config);
    return { value: await work(store) };
  } catch (error) {
    return { error: reportOf(error) };
  }
}

const calls: WorkerCalls = {
  startJob(config, id) {
    process.off('disconnect', interrupt);
    void withStore(config, (store) => executeJob(config, new RunStore(store), id, signal));
  },
  runScheduled: (config, definition, run) =>
    withStore(config, async (store) => {
      const { executeScheduledRun } = await import('./schedules/scheduled-run.ts');
      return executeScheduledRun({ config, definition, store, signal, host }, run);
    }),
  estimate: (config, definition, window) =>
    withStore(config, async (store) => {
      const { estimateRun } = await import('./runs/estimate.ts');
      return estimateRun(new RunStore(store), config, definition, { window, signal });
    }),
};

const host = createBirpc<ScheduledRunHost, WorkerCalls>(calls, {
  post: (message) => process.send!(message, () => {}),
  on: (listener) => process.on('message', listener),
  timeout: -1,
});
process.on('disconnect', () => host.$close());
