// A deletion is remembered, so that a replay or another sidecar cannot store the turns again, and so that each sidecar
// can remove them from its own log.
import { hash } from 'node:crypto';
import type { Database, Queries } from '../database/database.ts';
import { insertRows, isIn, sql } from '../database/sql.ts';
import type { ReceivedTurn } from './batch.ts';
import { isOfTraces } from './reader.ts';
import { storedId } from './schema.ts';
import { removeTurns } from './turn-texts.ts';

/** One deleted trace or conversation. */
export interface Deletion {
  /** Rises in the order of the commits. */
  seq: number;
  traceId: string | null;
  /** Only in a shared store, and only for some days, since the id may itself be personal data. */
  conversationId: string | null;
  time: number;
}

const CONVERSATION = 'conversation ';

const conversationKey = (id: string): string => CONVERSATION + hash('sha256', id, 'base64url');

/** A deleted trace is never stored again. A deleted conversation may go on, with what is received later. */
export async function deletedAmong(tx: Queries, turns: ReceivedTurn[]): Promise<(turn: ReceivedTurn) => boolean> {
  if (!(await tx.get(sql`SELECT seq FROM deletions LIMIT 1`))) return () => false;
  const keys = turns.flatMap(({ turn }) => [turn.traceId, conversationKey(turn.conversationId ?? '')]);
  const rows = await tx.all<{ key: string; time: number }>(sql`
    SELECT key, max(time) AS time FROM deletions WHERE key ${isIn(keys)} GROUP BY key`);
  if (rows.length === 0) return () => false;
  const times = new Map(rows.map(({ key, time }) => [key, time]));
  return ({ turn: { traceId, conversationId }, receivedAt }) =>
    times.has(traceId) || (conversationId !== null && receivedAt <= (times.get(conversationKey(conversationId)) ?? 0));
}

export async function isTraceDeleted(database: Queries, traceId: string): Promise<boolean> {
  return (await database.get(sql`SELECT seq FROM deletions WHERE key = ${traceId}`)) !== undefined;
}

export async function deletionsAfter(database: Queries, seq: number, limit: number = 10_000): Promise<Deletion[]> {
  const rows = await database.all<Omit<Deletion, 'traceId'> & { key: string }>(sql`
    SELECT seq, key, conversation_id AS conversationId, time FROM deletions WHERE seq > ${seq} ORDER BY seq LIMIT ${limit}`);
  return rows.map(({ key, ...row }) => ({ ...row, traceId: key.startsWith(CONVERSATION) ? null : key }));
}

/** The ids by which feedback and labels may refer to the turns of these traces and conversations. */
export async function idsOfTurns(
  database: Queries,
  traceIds: string[],
  conversationIds: string[],
): Promise<{ responseIds: Set<string>; conversationIds: string[] }> {
  const select = sql`SELECT response_id AS response, conversation_id AS conversation FROM turns`;
  const rows = await database.all<{ response: string | null; conversation: string | null }>(sql`
    ${select} WHERE ${isOfTraces(traceIds)} UNION ${select} WHERE conversation_id ${isIn(conversationIds.map(storedId))}`);
  return {
    responseIds: new Set(rows.flatMap(({ response }) => response ?? [])),
    conversationIds: [...new Set(rows.flatMap(({ conversation }) => conversation ?? []))],
  };
}

/**
 * Removes the turns of these traces and of this conversation, with their results and the conversation-level turns that
 * quote them, and gives their number. It adds the conversation's traces to `traceIds`, also where it then fails.
 */
export function deleteTurns(database: Database, traceIds: Set<string>, conversationId?: string): Promise<number> {
  return database.erase(async (tx) => {
    if (conversationId !== undefined) {
      const select = sql`SELECT trace_id AS id FROM turns WHERE conversation_id = ${storedId(conversationId)}`;
      for (const { id } of await tx.all<{ id: string }>(select)) traceIds.add(id);
    }
    const own = isOfTraces([...traceIds]);
    const turns = await tx.all<{ id: number }>(sql`
      SELECT id FROM turns WHERE ${own}
      UNION SELECT id FROM turns
      WHERE level = 'conversation' AND conversation_id IN (SELECT conversation_id FROM turns WHERE ${own})`);
    // Feedback that is not linked to its turn yet.
    await tx.run(sql`DELETE FROM feedback WHERE trace_id ${isIn([...traceIds])}
      OR (turn_id IS NULL AND response_id IN (SELECT response_id FROM turns WHERE ${own}))`);
    await removeTurns(
      tx,
      turns.map(({ id }) => id),
    );
    // SQLite's text index only marks a row as deleted. Its words leave the file when the index is written anew.
    if (tx.engine === 'sqlite' && turns.length > 0)
      await tx.run(sql`INSERT INTO turn_search (turn_search) VALUES ('optimize')`);
    const time = Date.now();
    const rows = [...traceIds].map((key) => ({ key, conversation_id: null as string | null, time }));
    if (conversationId !== undefined) {
      const forOtherLogs = database.engine === 'postgres' ? conversationId : null;
      rows.push({ key: conversationKey(conversationId), conversation_id: forOtherLogs, time });
    }
    await tx.run(insertRows('deletions', rows));
    return turns.length;
  });
}
