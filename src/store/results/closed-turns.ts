import type { DatabaseSync } from 'node:sqlite';
import type { Turn } from '../../model/turn.ts';
import { query } from '../../data-folder/database.ts';
import { traceKey } from './schema.ts';

/** Each is parsed in full, and what trails a turn follows it closely. */
const LATEST_TURNS = 8;

/** Reads a trace's latest stored turns, oldest first, so that what trails them is still recognised after a restart. */
export function prepareClosedTurns(database: DatabaseSync): (traceId: string) => Turn[] {
  const select = query<{ turn: string }>(
    database,
    `SELECT turn FROM turns JOIN turn_texts ON turn_id = id
    WHERE trace_key = ? AND trace_id = ? AND level = 'turn' ORDER BY id DESC LIMIT ${LATEST_TURNS}`,
  );
  return (traceId) =>
    select
      .all(traceKey(traceId), traceId)
      .map(({ turn }): Turn => JSON.parse(turn))
      .reverse();
}
