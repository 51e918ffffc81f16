import { setTimeout as sleep } from 'node:timers/promises';
import type { insightRoutes, Scope } from '../../api/insights.ts';
import type { Handlers } from '../../api/route.ts';
import type { Config } from '../../config/load.ts';
import { activityIn, NO_ACTIVITY } from '../../insights/activity.ts';
import { agreementIn } from './agreement.ts';
import { findingsIn } from '../../insights/findings/findings.ts';
import { Indexer } from '../../insights/indexer.ts';
import { topicsIn } from '../../insights/topics/list.ts';
import { LocalModels } from '../../local-models/local-models.ts';
import type { Database } from '../../store/database/database.ts';
import { LabelStore } from '../../store/labels.ts';
import { RESULTS } from '../../store/results/schema.ts';
import type { Store } from '../../store/store.ts';
import { windowOf } from '../dashboard/time-window.ts';

export type InsightHandlers = Handlers<typeof insightRoutes> & {
  /** Indexes new turns for about this long at most, and says whether none is left. */
  catchUp(durationMs: number): Promise<boolean>;
} & Disposable;

/** How long a request waits for the newest turns to be indexed. */
const CATCH_UP_MS = 500;

/** The same steps as the overview's charts have. */
function periodOf(
  { range = '24h', from, to }: Scope,
  now: number,
): { from: number; to: number; width: number; step: number } {
  const { window, times } = windowOf({ range, from, to }, now);
  return { from: window.from, to: window.to ?? times.at(-1)! + window.step, width: window.width, step: window.step };
}

export function createInsightHandlers(config: Config, store: Store): InsightHandlers {
  const models = new LocalModels(config.models);
  const model = models.installed('embedding');
  const embedder = model && { name: model.sha256, embed: (texts: string[]) => models.embedInBackground(model, texts) };
  let indexer: Indexer | undefined;

  async function catchUp(durationMs: number): Promise<boolean> {
    if (!store.has(RESULTS)) return true;
    indexer ??= new Indexer(store.database(RESULTS), config.index, embedder);
    const waiting = new AbortController();
    // One step may wait long for the embedding model. It then goes on by itself.
    const givenUp = sleep(2 * durationMs, false, { signal: waiting.signal });
    return Promise.race([indexer.catchUp(durationMs), givenUp]).finally(() => waiting.abort());
  }

  /** `empty` answers for a folder that no sidecar has written to. */
  function reading<Output>(
    read: (database: Database, scope: Scope & ReturnType<typeof periodOf>) => Promise<Output>,
    empty: (period: ReturnType<typeof periodOf>) => NoInfer<Output>,
  ): (input: Scope) => Promise<Output> {
    return async (input) => {
      const period = periodOf(input, Date.now());
      if (!store.has(RESULTS)) return empty(period);
      // Ignore a failure to index, so that a read-only store can still be searched.
      await catchUp(CATCH_UP_MS).catch(() => {});
      return read(store.database(RESULTS), { ...input, ...period });
    };
  }

  return {
    catchUp,
    getFindings: reading(findingsIn, ({ from, to }) => ({
      from,
      to,
      findings: [],
      evaluators: [],
      estimated: false,
      unindexed: 0,
    })),
    listTopics: reading(topicsIn, ({ from, to }) => ({ from, to, topics: [], without_topic: 0, method: 'words' })),
    getActivity: reading(activityIn, ({ step }) => ({
      ...NO_ACTIVITY,
      series: [],
      times: [],
      step_ms: step,
      groups: [],
    })),
    getAgreement: reading(
      (database, scope) => agreementIn(database, new LabelStore(store), scope),
      () => ({ evaluators: [], positive: 0, negative: 0, disputed: 0 }),
    ),
    [Symbol.dispose]: () => models.close(),
  };
}
