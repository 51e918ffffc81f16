import type { Queries } from '../database/database.ts';
import { isIn, sql, type Sql } from '../database/sql.ts';

export interface OpenConversationTurn {
  turnId: number;
  evalName: string;
  serviceName: string;
  conversationId: string;
  receivedAt: number;
}

const OPEN_TURNS = sql`open_conversations JOIN turns ON turns.id = turn_id`;

export const closeConversationTurns = (evalName: string, turnIds: number[]): Sql =>
  sql`DELETE FROM open_conversations WHERE eval_name = ${evalName} AND turn_id ${isIn(turnIds)}`;

export const postponeConversationTurns = (evalName: string, turnIds: number[], checkAt: number): Sql =>
  sql`UPDATE open_conversations SET check_at = ${Math.ceil(checkAt)}
    WHERE eval_name = ${evalName} AND turn_id ${isIn(turnIds)}`;

/** A condition on `open_conversations`. A time beyond `latest` was set by a clock that has since stepped back. */
const isDue = (time: number, latest: number): Sql =>
  sql`(check_at <= ${Math.floor(time)} OR check_at > ${Math.ceil(latest)})`;

/** All the waiting turns of some of the eval's conversations that are to be looked at by `time`. */
export function dueConversationTurns(
  database: Queries,
  evalName: string,
  { time, latest, limit }: { time: number; latest: number; limit: number },
): Promise<OpenConversationTurn[]> {
  return database.all(sql`
    SELECT turns.id AS turnId, ${evalName} AS evalName, service_name AS serviceName, conversation_id AS conversationId,
      received_at AS receivedAt
    FROM turns JOIN sources ON sources.id = source_id
    WHERE conversation_id IN (
        SELECT conversation_id FROM ${OPEN_TURNS} WHERE eval_name = ${evalName} AND ${isDue(time, latest)} LIMIT ${limit})
      AND EXISTS (SELECT 1 FROM open_conversations WHERE turn_id = turns.id AND eval_name = ${evalName})
    ORDER BY turns.id`);
}

/** How many conversations each eval has open. */
export function countOpenConversations(database: Queries): Promise<{ evalName: string; count: number }[]> {
  return database.all(sql`SELECT eval_name AS evalName, count(DISTINCT conversation_id) AS count
    FROM open_conversations CROSS JOIN turns WHERE turns.id = turn_id GROUP BY 1`);
}
