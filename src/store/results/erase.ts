import { eraseCleanly, query, transaction } from '../../data-folder/database.ts';
import { hasResults, openResultsDatabase, traceKey } from './schema.ts';

export function tracesOfConversation(dataDir: string, conversationId: string): string[] {
  if (!hasResults(dataDir)) return [];
  using database = openResultsDatabase(dataDir, true);
  const traces = query<{ trace_id: string }>(database, 'SELECT DISTINCT trace_id FROM turns WHERE conversation_id = ?');
  return traces.all(conversationId).map((row) => row.trace_id);
}

/**
 * Removes the traces' turns and results, and conversation-level turns that quote them. The sums behind the trends stay,
 * as they name no one.
 */
export async function eraseTurns(dataDir: string, traceIds: ReadonlySet<string>): Promise<number> {
  if (!hasResults(dataDir)) return 0;
  using database = openResultsDatabase(dataDir);
  const ofTrace = query<{ id: number; conversation_id: string | null }>(
    database,
    'SELECT id, conversation_id FROM turns WHERE trace_key = ? AND trace_id = ?',
  );
  const own = [...traceIds].flatMap((traceId) => ofTrace.all(traceKey(traceId), traceId));
  const conversations = JSON.stringify(own.flatMap((row) => row.conversation_id ?? []));
  const quoting =
    "SELECT id FROM turns WHERE level = 'conversation' AND conversation_id IN (SELECT value FROM json_each(?))";
  const joined = conversations === '[]' ? [] : query<{ id: number }>(database, quoting).all(conversations);
  const ids = new Set([...own, ...joined].map((row) => row.id));
  await eraseCleanly(database, () =>
    transaction(database, () => {
      for (const rows of [
        'turns WHERE id',
        'turn_texts WHERE turn_id',
        'results WHERE turn_id',
        'open_conversations WHERE turn_id',
      ]) {
        database.prepare(`DELETE FROM ${rows} IN (SELECT value FROM json_each(?))`).run(JSON.stringify([...ids]));
      }
    }),
  );
  return ids.size;
}
