import type { Turn } from '../../model/turn.ts';
import type { Queries } from '../database/database.ts';
import { insertRows, isIn, perEngine, sql, type SqlValue } from '../database/sql.ts';
import type { TurnWrite } from './batch.ts';
import { deletedAmong } from './deletions.ts';
import { storedId, traceKey, turnKey } from './schema.ts';

/** A turn that no eval selected is stored without its text, only so that it is never assembled again. */
export const keepsText = ({ results, pending, opens = [] }: TurnWrite): boolean =>
  results.length + pending.length + opens.length > 0;

/** The row of `turns` that a write belongs to. */
export interface TurnRow {
  id: number;
  sourceId: number;
  receivedAt: number;
  isNew: boolean;
  /** Whether this write must store the turn's text. */
  lacksText: boolean;
}

type FoundRow = Pick<Turn, 'traceId' | 'answerSpanId' | 'level'> &
  Pick<TurnRow, 'id' | 'sourceId' | 'receivedAt'> & { turnKey: number | null; hasText: number };

const keyOf = ({ turn, results, pending }: TurnWrite): number =>
  turnKey(turn, results[0]?.results[0]?.evalName ?? pending[0]?.evalName);

/** Ids for new turns. SQLite by itself would give a deleted turn's id to the next one. */
async function newTurnIds(tx: Queries, count: number): Promise<number[]> {
  const rows = await tx.all<{ id: number }>(
    perEngine({
      sqlite: sql`UPDATE totals SET last_turn_id = last_turn_id + ${count} RETURNING last_turn_id - ${count} + 1 AS id`,
      postgres: sql`SELECT nextval('turns_id_seq') AS id FROM generate_series(1, ${count})`,
    }),
  );
  return Array.from({ length: count }, (_, index) => rows[index]?.id ?? rows[0]!.id + index);
}

/** Adds rows of `turns`, and sets their `id`. Gives each one's id, or undefined where the store has that turn already. */
export async function insertTurns(tx: Queries, rows: Record<string, SqlValue>[]): Promise<(number | undefined)[]> {
  if (rows.length === 0) return [];
  const ids = await newTurnIds(tx, rows.length);
  for (const [index, row] of rows.entries()) row.id = ids[index];
  if ((await tx.run(insertRows('turns', rows, 'ON CONFLICT DO NOTHING'))) === rows.length) return ids;
  const found = await tx.all<{ id: number }>(sql`SELECT id FROM turns WHERE id ${isIn(ids)}`);
  const inserted = new Set(found.map(({ id }) => id));
  return ids.map((id) => (inserted.has(id) ? id : undefined));
}

function columnsOf(write: TurnWrite, sourceId: number): Record<string, SqlValue> {
  const { turn } = write;
  return {
    id: null,
    trace_key: traceKey(turn.traceId),
    turn_key: keyOf(write),
    trace_id: turn.traceId,
    span_id: turn.spanId,
    answer_span_id: turn.answerSpanId,
    level: turn.level,
    used_span_ids: write.usedSpanIds?.join() ?? '',
    source_id: sourceId,
    received_at: Math.floor(write.receivedAt),
    has_text: keepsText(write),
    skip_reason: turn.skip?.reason,
    capture_advice: turn.skip?.isCaptureOff ? turn.skip.detail : null,
    conversation_id: turn.conversationId && storedId(turn.conversationId),
    user_id: turn.userId && storedId(turn.userId),
    response_id: turn.responseId && storedId(turn.responseId),
    dimensions: turn.dimensions && JSON.stringify(turn.dimensions),
    sample_rate: write.sampleRate,
    upstream_probability: turn.upstreamProbability,
  };
}

/** The stored turns that the writes name, locked so that two sidecars cannot both add a result to one. */
async function findStored(tx: Queries, writes: TurnWrite[]): Promise<FoundRow[]> {
  const ids = writes.flatMap(({ id, quotedTurnIds }) => id ?? quotedTurnIds ?? []);
  const traces = writes.flatMap(({ turn, joinsStoredTurn }) => (joinsStoredTurn ? traceKey(turn.traceId) : []));
  if (ids.length + traces.length === 0) return [];
  return tx.all(sql`
    SELECT id, trace_id AS traceId, answer_span_id AS answerSpanId, level, turn_key AS turnKey, source_id AS sourceId,
      received_at AS receivedAt, has_text AS hasText
    FROM turns WHERE id ${isIn(ids)} OR trace_key ${isIn(traces)} ORDER BY id ${perEngine({ postgres: sql`FOR UPDATE` })}`);
}

/** Finds or adds each write's turn. A write has no row where its turn was deleted, or is new and was stored already. */
export async function placeTurns(tx: Queries, writes: Map<TurnWrite, number>): Promise<Map<TurnWrite, TurnRow>> {
  const all = [...writes.keys()];
  const found = await findStored(tx, all);
  const isDeleted = await deletedAmong(tx, all);
  const byId = new Map(found.map((row) => [row.id, row]));
  const byTrace = Map.groupBy(found, ({ traceId }) => traceId);
  const sameTurn = (write: TurnWrite): FoundRow | undefined =>
    byTrace
      .get(write.turn.traceId)
      ?.findLast((row) => (row.turnKey === null ? turnKey(row) === turnKey(write.turn) : row.turnKey === keyOf(write)));

  const rows = new Map<TurnWrite, TurnRow>();
  const fresh: TurnWrite[] = [];
  for (const write of all) {
    if (isDeleted(write) || write.quotedTurnIds?.some((id) => !byId.has(id))) continue;
    const stored = write.id === undefined ? write.joinsStoredTurn && sameTurn(write) : byId.get(write.id);
    // The trace is compared since a server that lost its last commits in a failover gives their ids out again.
    if (stored && stored.traceId === write.turn.traceId) {
      rows.set(write, { ...stored, isNew: false, lacksText: !stored.hasText });
      stored.hasText = 1;
    } else if (write.id === undefined) fresh.push(write);
  }
  const ids = await insertTurns(
    tx,
    fresh.map((write) => columnsOf(write, writes.get(write)!)),
  );
  for (const [index, write] of fresh.entries()) {
    const [id, sourceId, { receivedAt }] = [ids[index], writes.get(write)!, write];
    if (id !== undefined) rows.set(write, { id, sourceId, receivedAt, isNew: true, lacksText: keepsText(write) });
  }
  return rows;
}
