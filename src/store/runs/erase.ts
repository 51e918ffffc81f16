import { randomBytes } from 'node:crypto';
import { JOINED_TRACES } from '../../model/conversation.ts';
import type { JsonObject } from '../../model/json.ts';
import { Pacer } from '../../model/pacer.ts';
import type { Turn } from '../../model/turn.ts';
import type { Queries } from '../database/database.ts';
import { sql } from '../database/sql.ts';
import type { Store } from '../store.ts';
import { Contents, pagesOf, type Content, type StoredRow } from './contents.ts';
import { Inboxes } from './inboxes.ts';
import { Items } from './items.ts';
import { RUNS } from './schema.ts';

type Found = Pick<Content, 'id' | 'holds'>;

const ROWS_PER_STEP = 200;

function tracesOf(holds: Content['holds'], row: JsonObject): unknown[] {
  if (holds === 'rows') return [row.source_trace_id, row.trace_id, row.source_trace_ids].flat();
  return [row.traceId, (row as Partial<Turn>).attributes?.[JOINED_TRACES]].flat();
}

function withoutText(holds: Content['holds'], row: JsonObject): JsonObject {
  const { traceId, spanId, answerSpanId, level, source_trace_id, source_span_id } = row;
  if (holds === 'rows') return { source_trace_id, source_span_id, deleted: true };
  return { traceId, spanId, answerSpanId, level, skip: { reason: 'content_missing', detail: 'Its text was deleted.' } };
}

/** Takes the text of these rows away, and that of every run's results on them. */
async function eraseRows(tx: Queries, { id, holds }: Found, rows: StoredRow[]): Promise<void> {
  const erased = rows.map(({ position, json }) => ({
    position,
    json: JSON.stringify(withoutText(holds, JSON.parse(json))),
  }));
  await tx.batch([
    ...erased.map(
      ({ position, json }) =>
        sql`UPDATE content_rows SET is_erased = 1, json = ${json} WHERE content = ${id} AND position = ${position}`,
    ),
    sql`UPDATE contents SET fingerprint = ${randomBytes(32).toString('hex')} WHERE id = ${id}`,
  ]);
  await new Items(tx).eraseText(id, erased);
}

/**
 * Removes the text of these traces, and of this user's turns, from runs and registered datasets, with the explanations and answers that may quote
 * it. Scores and positions stay, so that totals still add up. Gives the number of rows.
 */
export async function eraseTracesFromRuns(
  store: Store,
  traceIds: ReadonlySet<string>,
  userId?: string,
): Promise<number> {
  if (!store.has(RUNS)) return 0;
  const database = store.database(RUNS);
  const contents = new Contents(database);
  const next = (after: number): Promise<Found | undefined> =>
    database.get(sql`SELECT id, holds FROM contents WHERE id > ${after} AND (holds = 'turns' OR columns LIKE '%trace_id%')
      ORDER BY id LIMIT 1`);
  // A running sidecar acknowledges requests on this thread.
  const pacer = new Pacer(5);
  let count = 0;
  // One at a time, since a dataset that gains a version meanwhile copies rows that are yet to be reached.
  for (let content = await next(0); content; content = await next(content.id)) {
    const found = content;
    for await (const page of pagesOf((after) => contents.page(found.id, after, ROWS_PER_STEP))) {
      await pacer.pause();
      const rows = page.filter(({ json }) => {
        const row: JsonObject = JSON.parse(json);
        const isOfUser = userId !== undefined && found.holds === 'turns' && row.userId === userId;
        return isOfUser || tracesOf(found.holds, row).some((id) => traceIds.has(id as string));
      });
      if (rows.length > 0) await database.erase((tx) => eraseRows(tx, found, rows));
      count += rows.length;
    }
  }
  // A deletion that a reader held up may have left its text in the journal.
  if (count === 0) await database.erase(async () => {});
  return count;
}

/**
 * Removes some of the text of scheduled runs that ended before `time`, and says whether there was any. Nobody asked
 * for those copies of live traffic, so they are held to retention like the rest. A failed run may yet be resumed.
 */
export async function expireScheduledRunText(store: Store, time: number): Promise<boolean> {
  if (!store.has(RUNS)) return false;
  const database = store.database(RUNS);
  await new Inboxes(database).removeExpired();
  const due = await database.get<Found & { expired_rows: number }>(sql`
    SELECT id, holds, expired_rows FROM contents WHERE holds = 'turns' AND expired_rows < size AND EXISTS (
      SELECT 1 FROM jobs WHERE content = contents.id AND window_key NOTNULL
        AND status IN ('completed', 'canceled') AND finished_at < ${time}) LIMIT 1`);
  if (!due) return database.releaseSpace(0);
  await database.transaction(async (tx) => {
    const rows = await new Contents(tx).page(due.id, due.expired_rows, ROWS_PER_STEP);
    await eraseRows(tx, due, rows);
    await tx.run(sql`UPDATE contents SET expired_rows = ${due.expired_rows + rows.length} WHERE id = ${due.id}`);
  });
  return true;
}
