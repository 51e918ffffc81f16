import type { eraseRoutes, Erased } from '../api/erase.ts';
import type { Handlers } from '../api/route.ts';
import { compileMappings } from '../assemble/dialects/mapped.ts';
import type { Config } from '../config/load.ts';
import { LabelStore } from '../store/labels.ts';
import { deleteTurns, idsOfTurns, type Subject } from '../store/results/deletions.ts';
import { RESULTS } from '../store/results/schema.ts';
import { eraseTracesFromRuns } from '../store/runs/erase.ts';
import { openStore, storeFiles, type Store } from '../store/store.ts';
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
    // After `store import`, the folder's own files still hold the same turns.
    const hasOldFiles = config.store !== undefined && storeFiles(dataDir).length > 0;
    await using old = hasOldFiles ? await openStore({ data_dir: dataDir }, { hasOwnThread: true }) : undefined;
    const stores = old ? [store, old] : [store];

    const responseIds = new Set<string>();
    const quoting = [...conversationIds];
    let [turns, labels, runItems] = [0, 0, 0];
    for (const results of stores.filter((each) => each.has(RESULTS))) {
      turns += await count(async () => {
        const related = await idsOfTurns(results.database(RESULTS), [...traceIds], subject);
        for (const id of related.responseIds) responseIds.add(id);
        for (const id of related.conversationIds) quoting.push(id);
        return deleteTurns(results.database(RESULTS), traceIds, subject);
      });
    }
    const erasure = { traceIds, responseIds, ...named };
    if (failures.length === 0) await live?.settled();
    const records =
      (await count(() => eraseFromLog(dataDir, erasure))) + (await count(() => eraseFromSetAside(dataDir, erasure)));
    live?.afterLogChanged();
    for (const each of stores) {
      labels += await count(() => new LabelStore(each).deleteOfTurns([...traceIds], conversationIds, quoting));
      if (userId !== undefined) labels += await count(() => new LabelStore(each).deleteOfUser(userId));
      runItems += await count(() => eraseTracesFromRuns(each, traceIds, userId));
    }
    if (failures.length > 0) throw failures[0];
    return { traces: traceIds.size, records, turns, run_items: runItems, labels };
  }
  return {
    deleteTrace: ({ trace_id: traceId }) => erase(undefined, traceId),
    deleteConversation: ({ conversation_id: id }) => erase({ kind: 'conversation', id }),
    deleteUser: ({ user_id: id }) => erase({ kind: 'user', id }),
  };
}
