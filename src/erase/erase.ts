import type { eraseRoutes, Erased } from '../api/erase.ts';
import type { Handlers } from '../api/route.ts';
import { compileMappings } from '../assemble/dialects/mapped.ts';
import type { Config } from '../config/load.ts';
import { LabelStore } from '../store/labels.ts';
import { deleteTurns, idsOfTurns } from '../store/results/deletions.ts';
import { RESULTS } from '../store/results/schema.ts';
import { eraseTracesFromRuns } from '../store/runs/erase.ts';
import type { Store } from '../store/store.ts';
import { eraseFromLog, eraseFromSetAside, tracesNaming, type Conversations } from './telemetry.ts';

/** What a running sidecar does about the copies in its memory. */
export interface LiveErasure {
  /** Resolves once the results that were on their way from the store to the log have arrived. */
  settled(): Promise<unknown>;
  afterLogChanged(): void;
}

export function eraseHandlers(config: Config, store: Store, live?: LiveErasure): Handlers<typeof eraseRoutes> {
  const dataDir = config.data_dir;
  const mappings = compileMappings(config.assembly.mappings);
  const naming = (ids: string[]): Conversations => ({
    conversations: new Map(ids.map((id) => [id, Infinity])),
    mappings,
  });

  /** A place that fails does not keep the text in the others, but the deletion as a whole then fails. */
  async function erase(traceIds: Set<string>, conversationId?: string): Promise<Erased> {
    const failures: unknown[] = [];
    const count = async (remove: () => Promise<number> | number): Promise<number> => {
      try {
        return await remove();
      } catch (error) {
        failures.push(error);
        return 0;
      }
    };
    const conversationIds = conversationId === undefined ? [] : [conversationId];
    let related = { responseIds: new Set<string>(), conversationIds };
    const turns = await count(async () => {
      if (!store.has(RESULTS)) return 0;
      related = await idsOfTurns(store.database(RESULTS), [...traceIds], conversationIds);
      return deleteTurns(store.database(RESULTS), traceIds, conversationId);
    });
    const erasure = { traceIds, responseIds: related.responseIds, ...naming(conversationIds) };
    if (failures.length === 0) await live?.settled();
    const records =
      (await count(() => eraseFromLog(dataDir, erasure))) + (await count(() => eraseFromSetAside(dataDir, erasure)));
    live?.afterLogChanged();
    const labels = await count(() =>
      new LabelStore(store).deleteOfTurns([...traceIds], conversationIds, related.conversationIds),
    );
    const runItems = await count(() => eraseTracesFromRuns(store, traceIds));
    if (failures.length > 0) throw failures[0];
    return { traces: traceIds.size, records, turns, run_items: runItems, labels };
  }
  return {
    deleteTrace: ({ trace_id: traceId }) => erase(new Set([traceId])),
    deleteConversation: async ({ conversation_id: id }) => erase(await tracesNaming(config, naming([id])), id),
  };
}
