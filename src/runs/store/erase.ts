import { existsSync } from 'node:fs';
import type { JsonObject } from '../../model/json.ts';
import type { Outcome } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import { releaseFreePages, transaction } from '../../store/database.ts';
import { openRunsDatabase, runsFile } from './store.ts';

/** On a conversation-level turn: the traces whose text it holds. */
export const JOINED_TRACES = 'turnmark.joined_trace_ids';

function tracesOf(holds: unknown, row: JsonObject): unknown[] {
  if (holds === 'rows') return [row.source_trace_id, row.trace_id];
  return [row.traceId, (row as Partial<Turn>).attributes?.[JOINED_TRACES]].flat();
}

function withoutText(holds: unknown, row: JsonObject): JsonObject {
  const { traceId, spanId, answerSpanId, level, source_trace_id, source_span_id } = row;
  if (holds === 'rows') return { source_trace_id, source_span_id, deleted: true };
  return { traceId, spanId, answerSpanId, level, skip: { reason: 'content_missing', detail: 'Its text was deleted.' } };
}

function scoreAlone(outcome: Outcome): Outcome {
  return outcome.status === 'scored' ? { ...outcome, explanation: '', details: undefined } : outcome;
}

/**
 * Removes the text of these traces from runs and registered datasets, with the explanations and answers that may quote
 * it. Scores and positions stay, so that totals still add up. Gives the number of rows.
 */
export function eraseTracesFromRuns(dataDir: string, traceIds: ReadonlySet<string>): number {
  if (!existsSync(runsFile(dataDir))) return 0;
  using database = openRunsDatabase(dataDir);
  database.exec('PRAGMA secure_delete = ON');
  const erased = transaction(database, () => {
    const found = database
      .prepare(
        "SELECT holds, content, position, json FROM content_rows JOIN contents ON id = content WHERE instr(json, 'trace')",
      )
      .iterate()
      .flatMap(({ holds, content, position, json }) => {
        const row = JSON.parse(json as string);
        const isNamed = tracesOf(holds, row).some((id) => traceIds.has(id as string));
        return isNamed
          ? [{ content: content!, position: position!, blank: JSON.stringify(withoutText(holds, row)) }]
          : [];
      })
      .toArray();
    const blankRow = database.prepare('UPDATE content_rows SET json = ? WHERE content = ? AND position = ?');
    const changeFingerprint = database.prepare('UPDATE contents SET fingerprint = hex(randomblob(32)) WHERE id = ?');
    const itemsOf = database.prepare(
      'SELECT task, outcomes FROM tasks JOIN items ON task = seq WHERE content = ? AND position = ?',
    );
    const blankItem = database.prepare('UPDATE items SET outcomes = ?, sample = NULL WHERE task = ? AND position = ?');
    for (const { content, position, blank } of found) {
      blankRow.run(blank, content, position);
      changeFingerprint.run(content);
      for (const { task, outcomes } of itemsOf.all(content, position)) {
        blankItem.run(JSON.stringify(JSON.parse(outcomes as string).map(scoreAlone)), task!, position);
      }
    }
    return found.length;
  });
  while (releaseFreePages(database, 0));
  return erased;
}
