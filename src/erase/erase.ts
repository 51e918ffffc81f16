import type { eraseRoutes, Erased } from '../api/erase.ts';
import type { Handlers } from '../api/route.ts';
import { eraseTracesFromRuns } from '../jobs/runs/store/erase.ts';
import { deleteLabels } from '../store/labels.ts';
import { eraseTurns, tracesOfConversation } from '../store/results/erase.ts';
import { eraseFromLog, eraseFromSetAside, tracesNaming } from './telemetry.ts';

/** What a running sidecar does about the copies in its memory. */
export interface LiveErasure {
  /** Resolves once nothing more will be stored of these traces. */
  before(traceIds: ReadonlySet<string>): Promise<void>;
  after(): void;
}

export function eraseHandlers(dataDir: string, live?: LiveErasure): Handlers<typeof eraseRoutes> {
  async function erase(traceIds: Set<string>, conversationIds: string[]): Promise<Erased> {
    await live?.before(traceIds);
    const turns = await eraseTurns(dataDir, traceIds);
    const erasure = { traceIds, conversationIds };
    const records = (await eraseFromLog(dataDir, erasure)) + (await eraseFromSetAside(dataDir, erasure));
    live?.after();
    const labels = deleteLabels(dataDir, { traceIds: [...traceIds], conversationIds });
    const runItems = await eraseTracesFromRuns(dataDir, traceIds);
    return { traces: traceIds.size, records, turns, run_items: runItems, labels };
  }
  return {
    deleteTrace: ({ trace_id: traceId }) => erase(new Set([traceId]), []),
    async deleteConversation({ conversation_id: id }) {
      return erase(new Set([...tracesOfConversation(dataDir, id), ...(await tracesNaming(dataDir, id))]), [id]);
    },
  };
}
