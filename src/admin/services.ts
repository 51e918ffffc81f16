import { dashboardRoutes } from '../api/dashboard.ts';
import { evalRoutes } from '../api/evals.ts';
import { threadedHandlers } from '../api/thread.ts';
import type { Config } from '../config/load.ts';
import { threadedEvalHandlers } from '../runs/service-thread.ts';
import { mount, type Mounted } from './api.ts';

/** What the dashboard reads from a data folder, whether or not a sidecar runs on it. */
export function dashboardServices(config: Config): Mounted[] {
  const worker = new URL('dashboard/worker.js', import.meta.url);
  return [
    mount(dashboardRoutes, () => threadedHandlers(dashboardRoutes, worker, config.data_dir)),
    mount(evalRoutes, () => threadedEvalHandlers(config)),
  ];
}
