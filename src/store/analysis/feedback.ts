// Feedback may come before its turn, so it is stored under the ids that it was given, and linked once the turn is there.
import { assumedScale, middleOf, type Feedback, type Range } from '../../model/feedback.ts';
import type { Database, Queries } from '../database/database.ts';
import { isIn, sql, type Sql } from '../database/sql.ts';
import { isResponseDeleted, isTraceDeleted } from '../results/deletions.ts';
import { addOpinions } from '../results/opinions.ts';
import { isOfTraces } from '../results/reader.ts';
import { storedId } from '../results/schema.ts';

export interface StoredFeedback extends Omit<Feedback, 'isPositive'> {
  id: number;
  turnId: number | null;
  isPositive: boolean | null;
}

type Target = Pick<Feedback, 'traceId' | 'spanId' | 'responseId'>;

interface Match {
  id: number;
  /** False where the feedback names a span or response that this turn lacks, and that a later turn may have. */
  isSure: boolean;
}

/** A response id names one turn. A trace may have several, and then the span decides, or else the last one is meant. */
async function turnOf(database: Queries, { traceId, spanId, responseId }: Target): Promise<Match | undefined> {
  const ofResponse = responseId && sql`response_id = ${storedId(responseId)}`;
  const ofTrace = traceId && isOfTraces([traceId]);
  // Some model servers repeat their ids, so where both are given, a turn that has both comes first.
  for (const condition of [ofResponse && ofTrace && sql`${ofResponse} AND ${ofTrace}`, ofResponse, ofTrace]) {
    if (!condition) continue;
    const turn = await database.get<{ id: number; hasSpan: 0 | 1 }>(sql`
      SELECT id, CASE WHEN ${spanId ?? ''} IN (span_id, answer_span_id) THEN 1 ELSE 0 END AS hasSpan
      FROM turns WHERE ${condition} AND level != 'conversation'
      ORDER BY 2 DESC, CASE WHEN level = 'turn' THEN 0 ELSE 1 END, id DESC LIMIT 1`);
    if (turn) return { id: turn.id, isSure: condition !== ofTrace || turn.hasSpan === 1 || (!responseId && !spanId) };
  }
  return undefined;
}

/**
 * Links feedback to a turn. The newest value under each name wins, and a comment is kept only while the turn's text is.
 */
function linking(id: number, { id: turnId, isSure }: Match): Sql[] {
  const link = sql`UPDATE feedback SET turn_id = ${turnId},
    comment = CASE WHEN EXISTS (SELECT 1 FROM turn_texts WHERE turn_id = ${turnId}) OR is_unexported = 1 THEN comment END
    WHERE id = ${id}`;
  const dropOlder = sql`DELETE FROM feedback WHERE turn_id = ${turnId} AND EXISTS (SELECT 1 FROM feedback AS newer
    WHERE newer.turn_id = ${turnId} AND newer.name = feedback.name AND (newer.time, newer.id) > (feedback.time, feedback.id))`;
  return isSure ? [link, dropOlder] : [link];
}

async function middleOfScale(tx: Queries, name: string): Promise<number | undefined> {
  const among = sql`FROM feedback WHERE is_stated = 0 AND name = ${name}`;
  const seen = await tx.get<Range>(
    sql`SELECT (SELECT min(value) ${among}) AS min, (SELECT max(value) ${among}) AS max`,
  );
  return seen!.min === null ? undefined : middleOf(assumedScale(name, seen!));
}

/** Gives the row's id, or undefined where its turn was deleted or a newer answer is stored. */
async function save(tx: Queries, feedback: Feedback, isToExport: boolean): Promise<number | undefined> {
  const { traceId, spanId, responseId, name, value, comment, source, time } = feedback;
  if (traceId && (await isTraceDeleted(tx, traceId))) return undefined;
  if (responseId && (await isResponseDeleted(tx, responseId, time))) return undefined;
  const stated = typeof value === 'boolean' ? value : feedback.isPositive;
  const middleBefore = stated === undefined ? await middleOfScale(tx, name) : undefined;
  const row = await tx.get<{ id: number }>(sql`
    INSERT INTO feedback (trace_id, span_id, response_id, name, value, is_boolean, is_stated, positive, comment, source,
      time, is_unexported)
    VALUES (${traceId ?? ''}, ${spanId ?? ''}, ${storedId(responseId ?? '')}, ${name}, ${value}, ${typeof value === 'boolean'},
      ${stated !== undefined}, ${stated}, ${comment}, ${source}, ${Math.floor(time)}, ${isToExport})
    ON CONFLICT (trace_id, response_id, span_id, name) DO UPDATE SET value = excluded.value,
      is_boolean = excluded.is_boolean, is_stated = excluded.is_stated, positive = excluded.positive,
      comment = excluded.comment, source = excluded.source, time = excluded.time, is_unexported = excluded.is_unexported
    WHERE excluded.time >= feedback.time RETURNING id`);
  if (!row) return undefined;
  if (stated === undefined) {
    // A new value can change the assumed scale: a 4 shows that an earlier 1 was one star. So earlier values are
    // classified again.
    const middle = await middleOfScale(tx, name);
    const affected = middle === middleBefore ? sql`id = ${row.id}` : sql`is_stated = 0 AND name = ${name}`;
    await tx.run(sql`UPDATE feedback SET positive = CASE WHEN value > ${middle} THEN 1 WHEN value < ${middle} THEN 0 END
      WHERE ${affected}`);
  }
  const turn = await turnOf(tx, feedback);
  if (turn) await tx.batch(linking(row.id, turn));
  return row.id;
}

/** The steered judge learns from feedback which turns to suspect. */
function teachRisk(database: Database, feedback: StoredFeedback[]): Promise<void> {
  const opinions = feedback.flatMap(({ turnId, isPositive }) =>
    turnId === null || isPositive === null ? [] : { turnId, isBad: !isPositive },
  );
  return addOpinions(database, opinions);
}

/** Storing the same feedback again changes nothing, so the log may be replayed. */
export async function saveFeedback(
  database: Database,
  all: Feedback[],
  isToExport: boolean = false,
): Promise<StoredFeedback[]> {
  const stored = await database.transaction(async (tx) => {
    const ids: number[] = [];
    for (const feedback of all) ids.push((await save(tx, feedback, isToExport)) ?? 0);
    return readFeedback(tx, sql`id ${isIn(ids)}`);
  });
  await teachRisk(database, stored);
  return stored;
}

/** Links the feedback that was waiting for any of these turns. */
export async function linkFeedback(
  database: Database,
  { first, last }: { first: number; last: number },
): Promise<void> {
  const idsOf = (column: Sql): Sql =>
    sql`${column} IN (SELECT ${column} FROM turns WHERE id BETWEEN ${first} AND ${last})`;
  const waiting = [
    // Also recheck feedback that is linked to an earlier turn of the same trace, because it may have meant one of
    // these.
    ...(await readFeedback(
      database,
      sql`(turn_id IS NULL OR span_id != '' OR response_id != '') AND ${idsOf(sql`trace_id`)}`,
    )),
    ...(await readFeedback(database, sql`turn_id IS NULL AND ${idsOf(sql`response_id`)}`)),
  ];
  if (waiting.length === 0) return;
  const linked = await database.transaction(async (tx) => {
    const moved: StoredFeedback[] = [];
    for (const feedback of waiting) {
      const turn = await turnOf(tx, feedback);
      if (!turn || turn.id === feedback.turnId) continue;
      await tx.batch(linking(feedback.id, turn));
      moved.push({ ...feedback, turnId: turn.id });
    }
    return moved;
  });
  await teachRisk(database, linked);
}

async function readFeedback(database: Queries, condition: Sql, limit: Sql = sql``): Promise<StoredFeedback[]> {
  type Row = Omit<StoredFeedback, 'isPositive' | 'value'> & { value: number; isBoolean: 0 | 1; positive: 0 | 1 | null };
  const rows = await database.all<Row>(sql`
    SELECT id, turn_id AS turnId, nullif(trace_id, '') AS traceId, nullif(span_id, '') AS spanId,
      nullif(response_id, '') AS responseId, name, value, is_boolean AS isBoolean, positive, comment, source, time
    FROM feedback WHERE ${condition} ORDER BY +id ${limit}`);
  return rows.map(({ value, isBoolean, positive, ...row }) => ({
    ...row,
    value: isBoolean ? value === 1 : value,
    isPositive: positive === null ? null : positive === 1,
  }));
}

export function feedbackOn(database: Queries, turnIds: number[]): Promise<StoredFeedback[]> {
  return readFeedback(database, sql`turn_id ${isIn(turnIds)}`);
}

/** Feedback from the API that is due for export: its turn is known, or it has waited since `before`. */
export function unexportedFeedback(database: Queries, before: number, limit: number): Promise<StoredFeedback[]> {
  return readFeedback(
    database,
    sql`is_unexported = 1 AND (turn_id IS NOT NULL OR time < ${before})`,
    sql`LIMIT ${limit}`,
  );
}

/** A row that was replaced meanwhile has another time, and stays unexported. */
export async function markExported(database: Queries, exported: StoredFeedback[]): Promise<void> {
  await database.batch(
    exported.map(
      ({ id, time }) => sql`UPDATE feedback SET is_unexported = 0, comment = CASE
          WHEN turn_id IS NULL OR EXISTS (SELECT 1 FROM turn_texts WHERE turn_texts.turn_id = feedback.turn_id) THEN comment END
        WHERE id = ${id} AND time = ${time}`,
    ),
  );
}
