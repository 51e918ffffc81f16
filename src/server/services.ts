import { threadedHandlers } from '../api/thread.ts';
import type { Config } from '../config/load.ts';
import { mount, type Mounted } from './api.ts';

/** What the dashboard reads from a data folder, whether or not a sidecar runs on it. */
export function dashboardServices(config: Config): Mounted[] {
  return [
    mount(
      async () => (await import('../api/dashboard.ts')).dashboardRoutes,
      (routes) => threadedHandlers(routes, new URL('dashboard/worker.js', import.meta.url), config),
    ),
    mount(
      async () => (await import('../api/evals.ts')).evalRoutes,
      (routes) => threadedHandlers(routes, new URL('../jobs/runs/service-worker.js', import.meta.url), config),
    ),
  ];
}
