// A deletion is remembered, so that a replay or another sidecar cannot store the turns again, and so that each sidecar
// can remove them from its own log.
import { hash } from 'node:crypto';
import type { Database, Queries } from '../database/database.ts';
import { insertRows, isIn, sql, type Sql } from '../database/sql.ts';
import type { ReceivedTurn } from './batch.ts';
import { isOfTraces } from './reader.ts';
import { storedId, userHash } from './schema.ts';
import { removeTurns } from './turn-texts.ts';

/** Whose turns are deleted. */
export interface Subject {
  kind: 'conversation' | 'user';
  id: string;
}

/** One deleted trace, response, conversation or user. */
export interface Deletion {
  /** Rises in the order of the commits. */
  seq: number;
  traceId: string | null;
  /** That of a deleted turn. Feedback may name the turn by it alone. */
  responseId: string | null;
  /** Only in a shared store, and only for some days, since the id may itself be personal data. */
  subject: Subject | null;
  time: number;
}

const RESPONSE = 'response ';

const keyOf = ({ kind, id }: Subject): string => `${kind} ${hash('sha256', id, 'base64url')}`;

const subjectKeysOf = ({ conversationId, userId }: ReceivedTurn['turn']): string[] => [
  ...(conversationId === null ? [] : [keyOf({ kind: 'conversation', id: conversationId })]),
  ...(userId === undefined ? [] : [keyOf({ kind: 'user', id: userId })]),
];

/** A condition on `turns`. */
const isOf = ({ kind, id }: Subject): Sql =>
  kind === 'user' ? sql`user_hash = ${userHash(id)}` : sql`conversation_id = ${storedId(id)}`;

/** A deleted trace is never stored again. A deleted conversation or user may go on, with what is received later. */
export async function deletedAmong(tx: Queries, turns: ReceivedTurn[]): Promise<(turn: ReceivedTurn) => boolean> {
  if (!(await tx.get(sql`SELECT seq FROM deletions LIMIT 1`))) return () => false;
  const keys = turns.flatMap(({ turn }) => [turn.traceId, ...subjectKeysOf(turn)]);
  const rows = await tx.all<{ key: string; time: number }>(sql`
    SELECT key, max(time) AS time FROM deletions WHERE key ${isIn(keys)} GROUP BY key`);
  if (rows.length === 0) return () => false;
  const times = new Map(rows.map(({ key, time }) => [key, time]));
  return ({ turn, receivedAt }) =>
    times.has(turn.traceId) || subjectKeysOf(turn).some((key) => receivedAt <= (times.get(key) ?? -1));
}

export async function isTraceDeleted(database: Queries, traceId: string): Promise<boolean> {
  return (await database.get(sql`SELECT seq FROM deletions WHERE key = ${traceId}`)) !== undefined;
}

/** Feedback that is received later stays, since some model servers repeat their ids. */
export async function isResponseDeleted(database: Queries, responseId: string, receivedAt: number): Promise<boolean> {
  const select = sql`SELECT seq FROM deletions WHERE key = ${RESPONSE + storedId(responseId)} AND time >= ${Math.floor(receivedAt)}`;
  return (await database.get(select)) !== undefined;
}

export async function deletionsAfter(database: Queries, seq: number, limit: number = 10_000): Promise<Deletion[]> {
  const rows = await database.all<{ seq: number; key: string; id: string | null; time: number }>(sql`
    SELECT seq, key, subject_id AS id, time FROM deletions WHERE seq > ${seq} ORDER BY seq LIMIT ${limit}`);
  return rows.map(({ key, id, ...row }) => {
    const [kind, hashed] = key.split(' ') as [Subject['kind'], string?];
    const responseId = key.startsWith(RESPONSE) ? key.slice(RESPONSE.length) : null;
    return {
      ...row,
      traceId: hashed === undefined ? key : null,
      responseId,
      subject: id === null ? null : { kind, id },
    };
  });
}

/** The ids by which feedback and labels may refer to the turns of these traces and this subject. */
export async function idsOfTurns(
  database: Queries,
  traceIds: string[],
  subject: Subject | undefined,
): Promise<{ responseIds: Set<string>; conversationIds: string[] }> {
  const select = sql`SELECT response_id AS response, conversation_id AS conversation FROM turns`;
  const rows = await database.all<{ response: string | null; conversation: string | null }>(sql`
    ${select} WHERE ${isOfTraces(traceIds)} UNION ${select} WHERE ${subject ? isOf(subject) : sql`FALSE`}`);
  return {
    responseIds: new Set(rows.flatMap(({ response }) => response ?? [])),
    conversationIds: [...new Set(rows.flatMap(({ conversation }) => conversation ?? []))],
  };
}

/**
 * Removes the turns of these traces and of this subject, with their results and the conversation-level turns that
 * quote them, and gives their number. It adds the subject's traces to `traceIds`, also where it then fails.
 */
export function deleteTurns(database: Database, traceIds: Set<string>, subject?: Subject): Promise<number> {
  return database.erase(async (tx) => {
    if (subject) {
      const select = sql`SELECT trace_id AS id FROM turns WHERE ${isOf(subject)}`;
      for (const { id } of await tx.all<{ id: string }>(select)) traceIds.add(id);
    }
    const own = isOfTraces([...traceIds]);
    const turns = await tx.all<{ id: number; responseId: string | null }>(sql`
      SELECT id, response_id AS responseId FROM turns WHERE ${own}
      UNION SELECT id, NULL FROM turns
      WHERE level = 'conversation' AND conversation_id IN (SELECT conversation_id FROM turns WHERE ${own})`);
    // Feedback that is not linked to its turn yet.
    await tx.run(sql`DELETE FROM feedback WHERE trace_id ${isIn([...traceIds])}
      OR (turn_id IS NULL AND response_id IN (SELECT response_id FROM turns WHERE ${own}))`);
    const ids = [...new Set(turns.map(({ id }) => id))];
    await removeTurns(tx, ids);
    // SQLite's text index only marks a row as deleted. Its words leave the file when the index is written anew.
    if (tx.engine === 'sqlite' && turns.length > 0)
      await tx.run(sql`INSERT INTO turn_search (turn_search) VALUES ('optimize')`);
    const time = Date.now();
    const responses = new Set(turns.flatMap(({ responseId }) => (responseId ? RESPONSE + responseId : [])));
    const rows = [...traceIds, ...responses].map((key) => ({ key, subject_id: null as string | null, time }));
    if (subject) {
      const forOtherLogs = database.engine === 'postgres' ? subject.id : null;
      rows.push({ key: keyOf(subject), subject_id: forOtherLogs, time });
    }
    await tx.run(insertRows('deletions', rows));
    return ids.length;
  });
}
