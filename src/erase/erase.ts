import type { eraseRoutes, Erased } from '../api/erase.ts';
import type { Handlers } from '../api/route.ts';
import { compileMappings } from '../assemble/dialects/mapped.ts';
import type { Config } from '../config/load.ts';
import { LabelStore } from '../store/labels.ts';
import { deleteTurns, idsOfTurns, type Subject } from '../store/results/deletions.ts';
import { RESULTS } from '../store/results/schema.ts';
import { eraseTracesFromRuns } from '../store/runs/erase.ts';
import type { Store } from '../store/store.ts';
import { eraseFromLog, eraseFromSetAside, tracesNaming } from './telemetry.ts';

/** What a running sidecar does about the copies in its memory. */
export interface LiveErasure {
  /** Resolves once the results that were on their way from the store to the log have arrived. */
  settled(): Promise<unknown>;
  afterLogChanged(): void;
}

export function eraseHandlers(config: Config, store: Store, live?: LiveErasure): Handlers<typeof eraseRoutes> {
  const dataDir = config.data_dir;
  const mappings = compileMappings(config.assembly.mappings);

  /** Erases from every place, even if one of them fails. The deletion as a whole then fails. */
  async function erase(subject?: Subject, traceId?: string): Promise<Erased> {
    const named = { subjects: subject ? [{ ...subject, time: Infinity }] : [], mappings };
    const traceIds = traceId ? new Set([traceId]) : await tracesNaming(config, named);
    const failures: unknown[] = [];
    const count = async (remove: () => Promise<number> | number): Promise<number> => {
      try {
        return await remove();
      } catch (error) {
        failures.push(error);
        return 0;
      }
    };
    const conversationIds = subject?.kind === 'conversation' ? [subject.id] : [];
    const userId = subject?.kind === 'user' ? subject.id : undefined;
    let related = { responseIds: new Set<string>(), conversationIds };
    const turns = await count(async () => {
      if (!store.has(RESULTS)) return 0;
      related = await idsOfTurns(store.database(RESULTS), [...traceIds], subject);
      return deleteTurns(store.database(RESULTS), traceIds, subject);
    });
    const erasure = { traceIds, responseIds: related.responseIds, ...named };
    if (failures.length === 0) await live?.settled();
    const records =
      (await count(() => eraseFromLog(dataDir, erasure))) + (await count(() => eraseFromSetAside(dataDir, erasure)));
    live?.afterLogChanged();
    const labelStore = new LabelStore(store);
    const labels =
      (await count(() => labelStore.deleteOfTurns([...traceIds], conversationIds, related.conversationIds))) +
      (userId === undefined ? 0 : await count(() => labelStore.deleteOfUser(userId)));
    const runItems = await count(() => eraseTracesFromRuns(store, traceIds, userId));
    if (failures.length > 0) throw failures[0];
    return { traces: traceIds.size, records, turns, run_items: runItems, labels };
  }
  return {
    deleteTrace: ({ trace_id: traceId }) => erase(undefined, traceId),
    deleteConversation: ({ conversation_id: id }) => erase({ kind: 'conversation', id }),
    deleteUser: ({ user_id: id }) => erase({ kind: 'user', id }),
  };
}
