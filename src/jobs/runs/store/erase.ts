import { existsSync } from 'node:fs';
import type { DatabaseSync } from 'node:sqlite';
import type { ItemStatus } from '../../../api/evals-shapes.ts';
import { JOINED_TRACES } from '../../../model/conversation.ts';
import type { JsonObject } from '../../../model/json.ts';
import { Pacer } from '../../../model/pacer.ts';
import type { Turn } from '../../../model/turn.ts';
import { eraseCleanly, query, releaseFreePages, transaction } from '../../../data-folder/database.ts';
import { Contents, type Content } from './contents.ts';
import { blankItem, marksJson } from './items.ts';
import { openRunsDatabase, runsFile } from './store.ts';

/** The key of a run's metadata that marks it as a schedule's. */
export const FIRING = 'firing';
const EXPIRY_STEP_ROWS = 200;

function tracesOf(holds: Content['holds'], row: JsonObject): unknown[] {
  if (holds === 'rows') return [row.source_trace_id, row.trace_id, row.source_trace_ids].flat();
  return [row.traceId, (row as Partial<Turn>).attributes?.[JOINED_TRACES]].flat();
}

function withoutText(holds: Content['holds'], row: JsonObject): JsonObject {
  const { traceId, spanId, answerSpanId, level, source_trace_id, source_span_id } = row;
  if (holds === 'rows') return { source_trace_id, source_span_id, deleted: true };
  return { traceId, spanId, answerSpanId, level, skip: { reason: 'content_missing', detail: 'Its text was deleted.' } };
}

/** Gives a function that takes a row's text away, and that of every run's results on it. */
function rowBlanker(
  database: DatabaseSync,
): (holds: Content['holds'], content: number, position: number, blank: JsonObject) => void {
  const blankRow = database.prepare(
    'UPDATE content_rows SET is_erased = 1, json = ? WHERE content = ? AND position = ?',
  );
  const changeFingerprint = database.prepare('UPDATE contents SET fingerprint = hex(randomblob(32)) WHERE id = ?');
  const itemsOf = query<{ task: number; status: ItemStatus; outcomes: string; blank: unknown }>(
    database,
    'SELECT task, items.status, outcomes, marks ->> 2 AS blank FROM tasks JOIN items ON task = seq WHERE content = ? AND position = ?',
  );
  const updateItem = database.prepare(
    'UPDATE items SET marks = ?, outcomes = ?, sample = NULL WHERE task = ? AND position = ?',
  );
  return (holds, content, position, blank) => {
    const json = JSON.stringify(blank);
    blankRow.run(json, content, position);
    changeFingerprint.run(content);
    for (const { task, status, outcomes, blank: isBlank } of itemsOf.all(content, position)) {
      const item = blankItem(
        { position, status, isBlank: isBlank === 1, outcomes: JSON.parse(outcomes) },
        { holds, json },
      );
      updateItem.run(marksJson(item), JSON.stringify(item.outcomes), task, position);
    }
  };
}

/**
 * Removes the text of these traces from runs and registered datasets, with the explanations and answers that may quote
 * it. Scores and positions stay, so that totals still add up. Gives the number of rows.
 */
export async function eraseTracesFromRuns(dataDir: string, traceIds: ReadonlySet<string>): Promise<number> {
  if (!existsSync(runsFile(dataDir))) return 0;
  using database = openRunsDatabase(dataDir);
  const contents = new Contents(database);
  const next = query<Pick<Content, 'id' | 'holds'>>(
    database,
    'SELECT id, holds FROM contents WHERE id > ? ORDER BY id',
  );
  const blankRow = rowBlanker(database);
  // A running sidecar acknowledges requests on this thread.
  const pacer = new Pacer(5);
  return await eraseCleanly(database, async () => {
    let count = 0;
    // One at a time, since a dataset that gains a version meanwhile copies rows that are yet to be reached.
    for (let content = next.get(0); content; content = next.get(content.id)) {
      const { id, holds } = content;
      for (const { position, json } of contents.rows(id)) {
        await pacer.pause();
        const row = json.includes('trace') ? JSON.parse(json) : {};
        if (!tracesOf(holds, row).some((traceId) => traceIds.has(traceId as string))) continue;
        transaction(database, () => blankRow(holds, id, position, withoutText(holds, row)));
        count++;
      }
    }
    return count;
  });
}

/**
 * Removes some of the text of scheduled runs that ended before `time`, and says whether there was any. Nobody asked
 * for those copies of live traffic, so they are held to retention like the rest. A failed run may yet be resumed.
 */
export function expireFiringText(dataDir: string, time: number): boolean {
  if (!existsSync(runsFile(dataDir))) return false;
  using database = openRunsDatabase(dataDir);
  const due = query<{ content: number; expired_rows: number }>(
    database,
    `SELECT content, expired_rows FROM contents INDEXED BY turns_with_text CROSS JOIN tasks ON content = contents.id
       WHERE holds = 'turns' AND expired_rows < size AND status IN ('completed', 'canceled') AND finished_at < ?
         AND plan ->> '$.metadata.${FIRING}' NOTNULL LIMIT 1`,
  ).get(time);
  if (!due) return releaseFreePages(database, 0);
  database.exec('PRAGMA secure_delete = ON');
  transaction(database, () => {
    const rows = new Contents(database).page(due.content, due.expired_rows, EXPIRY_STEP_ROWS);
    const blankRow = rowBlanker(database);
    for (const { position, json } of rows)
      blankRow('turns', due.content, position, withoutText('turns', JSON.parse(json)));
    database
      .prepare('UPDATE contents SET expired_rows = ? WHERE id = ?')
      .run(due.expired_rows + rows.length, due.content);
  });
  return true;
}
