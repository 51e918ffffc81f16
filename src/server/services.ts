import { threadedCalls, threadedHandlers } from '../api/thread.ts';
import type { Config } from '../config/load.ts';
import { mount, type Mounted } from './api.ts';
import type { InsightHandlers } from './insights/handlers.ts';

export type InsightThread = Omit<InsightHandlers, keyof Disposable>;

/** How long a search waits for the newest turns to be indexed. */
const CATCH_UP_MS = 50;

/** A thread of their own, so that neither indexing nor a search for findings holds up a page. */
export function insightThread(config: Config): InsightThread {
  const names = ['catchUp', 'getFindings', 'listTopics', 'getActivity', 'getAgreement'] as const;
  return threadedCalls([...names], new URL('insights/worker.js', import.meta.url), config);
}

/** What the dashboard reads from a data folder, whether or not a sidecar runs on it. */
export function dashboardServices(config: Config, insights: InsightThread = insightThread(config)): Mounted[] {
  return [
    mount(
      async () => (await import('../api/dashboard.ts')).dashboardRoutes,
      (routes) => {
        const handlers = threadedHandlers(routes, new URL('dashboard/worker.js', import.meta.url), config);
        const listTurns: typeof handlers.listTurns = async (input) => {
          const { q, topic, tool, tool_error, document, language, feedback, disputed } = input;
          const readsIndex = q ?? topic ?? tool ?? tool_error ?? document ?? language ?? feedback ?? disputed;
          if (readsIndex) await insights.catchUp(CATCH_UP_MS).catch(() => {});
          return handlers.listTurns(input);
        };
        return { ...handlers, listTurns };
      },
    ),
    mount(
      async () => (await import('../api/insights.ts')).insightRoutes,
      () => insights,
    ),
    mount(
      async () => (await import('../api/evals.ts')).evalRoutes,
      (routes) => threadedHandlers(routes, new URL('../jobs/runs/service-worker.js', import.meta.url), config),
    ),
  ];
}
