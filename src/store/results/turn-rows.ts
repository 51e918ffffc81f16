import type { Turn } from '../../model/turn.ts';
import type { Queries } from '../database/database.ts';
import { insertRows, isIn, perEngine, rowLock, sql, type SqlValue } from '../database/sql.ts';
import type { TurnWrite } from './batch.ts';
import { deletedAmong } from './deletions.ts';
import { storedId, traceKey, turnKey, userHash } from './schema.ts';

/** A turn that no eval selected is stored without its text, only so that it is never assembled again. */
export const keepsText = ({ results, pending, opens = [] }: TurnWrite): boolean =>
  results.length + pending.length + opens.length > 0;

/** The row of `turns` that a write belongs to. */
export interface TurnRow {
  id: number;
  sourceId: number;
  receivedAt: number;
  /** As JSON. */
  dimensions: string | null;
  isNew: boolean;
  /** Whether this write must store the turn's text. */
  lacksText: boolean;
  /** Set where the write expected a new turn and met one that a run had stored. It then replaces no result. */
  onlyAdds?: boolean;
}

type FoundRow = Pick<Turn, 'traceId' | 'answerSpanId' | 'level'> &
  Pick<TurnRow, 'id' | 'sourceId' | 'receivedAt' | 'dimensions'> & {
    turnKey: number | null;
    hasText: number;
    usedSpanIds: string;
  };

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

const dimensionsOf = ({ turn }: TurnWrite): string | null => (turn.dimensions ? JSON.stringify(turn.dimensions) : null);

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
    user_hash: turn.userId && userHash(turn.userId),
    response_id: turn.responseId && storedId(turn.responseId),
    dimensions: dimensionsOf(write),
    sample_rate: write.sampleRate,
    upstream_probability: turn.upstreamProbability,
  };
}

/** These turns and those of the writes' traces, locked so that two sidecars cannot both add a result to one. */
async function findStored(tx: Queries, ids: number[], writes: TurnWrite[]): Promise<FoundRow[]> {
  if (ids.length + writes.length === 0) return [];
  const traces = writes.map(({ turn }) => traceKey(turn.traceId));
  return tx.all(sql`
    SELECT id, trace_id AS traceId, answer_span_id AS answerSpanId, level, turn_key AS turnKey, source_id AS sourceId,
      received_at AS receivedAt, dimensions, has_text AS hasText, used_span_ids AS usedSpanIds
    FROM turns WHERE id ${isIn(ids)} OR trace_key ${isIn(traces)} ORDER BY id ${rowLock('FOR UPDATE')}`);
}

/** Gives a function that finds a write's turn among `found`. */
function turnFinder(found: FoundRow[]): (write: TurnWrite) => FoundRow | undefined {
  const byTrace = Map.groupBy(found, ({ traceId }) => traceId);
  return (write) =>
    byTrace
      .get(write.turn.traceId)
      ?.findLast((row) => (row.turnKey === null ? turnKey(row) === turnKey(write.turn) : row.turnKey === keyOf(write)));
}

function joinRow(write: TurnWrite, stored: FoundRow): TurnRow {
  const lacksText = !stored.hasText && keepsText(write);
  if (lacksText) stored.hasText = 1;
  const { id, sourceId, receivedAt, dimensions } = stored;
  return { id, sourceId, receivedAt, dimensions, isNew: false, lacksText };
}

/** Gives a row that a run stored what only live scoring knows of its turn. */
async function completeRow(tx: Queries, write: TurnWrite, stored: FoundRow): Promise<void> {
  const { turn, usedSpanIds, sampleRate } = write;
  stored.usedSpanIds = usedSpanIds!.join();
  stored.receivedAt = Math.floor(write.receivedAt);
  const weight = sampleRate && 1 / (sampleRate * (turn.upstreamProbability ?? 1));
  await tx.batch([
    sql`UPDATE turns SET used_span_ids = ${stored.usedSpanIds}, received_at = ${stored.receivedAt},
      sample_rate = ${sampleRate} WHERE id = ${stored.id}`,
    sql`UPDATE turn_facts SET weight = coalesce(${weight}, weight) WHERE turn_id = ${stored.id}`,
  ]);
}

/**
 * Adds rows for writes whose turn was already stored by a scheduled run, which happens when live scoring is behind.
 * Such a turn has no used spans. A turn that has some was stored by live scoring, so a live write to it is only a
 * repeat.
 */
async function joinLate(tx: Queries, late: TurnWrite[], rows: Map<TurnWrite, TurnRow>): Promise<void> {
  const storedTurnOf = turnFinder(await findStored(tx, [], late));
  for (const write of late) {
    const stored = storedTurnOf(write);
    if (!stored || (stored.usedSpanIds && !write.joinsStoredTurn)) continue;
    if (write.usedSpanIds) await completeRow(tx, write, stored);
    rows.set(write, { ...joinRow(write, stored), onlyAdds: !write.joinsStoredTurn });
  }
}

/** Finds or adds each write's turn. A write has no row where its turn was deleted, or was stored by live scoring before. */
export async function placeTurns(tx: Queries, writes: Map<TurnWrite, number>): Promise<Map<TurnWrite, TurnRow>> {
  const all = [...writes.keys()];
  const found = await findStored(
    tx,
    all.flatMap(({ id, quotedTurnIds }) => id ?? quotedTurnIds ?? []),
    all.filter(({ joinsStoredTurn }) => joinsStoredTurn),
  );
  const isDeleted = await deletedAmong(tx, all);
  const byId = new Map(found.map((row) => [row.id, row]));
  const storedTurnOf = turnFinder(found);

  const rows = new Map<TurnWrite, TurnRow>();
  const fresh: TurnWrite[] = [];
  for (const write of all) {
    if (isDeleted(write) || write.quotedTurnIds?.some((id) => !byId.has(id))) continue;
    const stored = write.id === undefined ? write.joinsStoredTurn && storedTurnOf(write) : byId.get(write.id);
    // Compare the trace too, because a server that lost its last commits in a failover reuses their ids.
    if (stored && stored.traceId === write.turn.traceId) rows.set(write, joinRow(write, stored));
    else if (write.id === undefined) fresh.push(write);
  }
  const ids = await insertTurns(
    tx,
    fresh.map((write) => columnsOf(write, writes.get(write)!)),
  );
  const late: TurnWrite[] = [];
  for (const [index, write] of fresh.entries()) {
    const [id, sourceId, { receivedAt }] = [ids[index], writes.get(write)!, write];
    if (id === undefined) late.push(write);
    else
      rows.set(write, {
        id,
        sourceId,
        receivedAt,
        dimensions: dimensionsOf(write),
        isNew: true,
        lacksText: keepsText(write),
      });
  }
  await joinLate(tx, late, rows);
  return rows;
}
