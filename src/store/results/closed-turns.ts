import type { Turn } from '../../model/turn.ts';
import type { Queries } from '../database/database.ts';
import { isIn, sql } from '../database/sql.ts';
import { traceKey } from './schema.ts';
import { readTurns } from './turn-texts.ts';

/** How many of a trace's latest turns are read. Late records belong to a recent turn. */
const LATEST_TURNS = 8;

export interface ClosedTurns {
  /** The spans that the trace's stored turns used up. */
  spanIds: Set<string>;
  /** Its latest turns, oldest first, so that what trails them is still recognised after a restart. */
  latest: Turn[];
}

/** For each of these traces that has stored turns. */
export async function closedTurnsOf(database: Queries, traceIds: string[]): Promise<Map<string, ClosedTurns>> {
  const rows = await database.all<{ id: number; traceId: string; level: string; spanIds: string }>(sql`
    SELECT id, trace_id AS traceId, level, used_span_ids AS spanIds FROM turns
    WHERE trace_key ${isIn(traceIds.map(traceKey))}`);
  if (rows.length === 0) return new Map();
  const traces = [...Map.groupBy(rows, ({ traceId }) => traceId)].map(([traceId, ofTrace]) => ({
    traceId,
    spanIds: new Set(ofTrace.flatMap(({ spanIds }) => (spanIds ? spanIds.split(',') : []))),
    latestIds: ofTrace
      // A turn that only a run has stored used up no spans, and live scoring has yet to assemble it.
      .flatMap(({ id, level, spanIds }) => (level === 'turn' && spanIds ? id : []))
      .sort((a, b) => a - b)
      .slice(-LATEST_TURNS),
  }));
  const allLatest = traces.flatMap(({ latestIds }) => latestIds);
  const texts = await readTurns(database, allLatest, { isBrief: true });
  return new Map(
    traces.map(({ traceId, spanIds, latestIds }) => [
      traceId,
      { spanIds, latest: latestIds.flatMap((id) => texts.get(id)?.turn ?? []) },
    ]),
  );
}
