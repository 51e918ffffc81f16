import type { DatabaseSync } from 'node:sqlite';
import type { ItemStatus } from '../../../api/evals-shapes.ts';
import type { JsonObject } from '../../../model/json.ts';
import type { Outcome } from '../../../model/result.ts';
import { query } from '../../../data-folder/database.ts';
import { keyOf, scoreVectorOf, type ScoreVector } from '../score-vector.ts';
import { sourceRow } from '../run.ts';
import { boundedPage, type Content, type StoredRow } from './contents.ts';
import type { Task } from './tasks.ts';

/** A run's results on one row. The row itself stays in the run's content. */
export interface Item {
  position: number;
  status: ItemStatus;
  /** In the order of the run's criteria. */
  outcomes: Outcome[];
  isBlank: boolean;
  sample: JsonObject | null;
}

/** An item with its row's key, by which comparisons pair it. */
export type KeyedItem = Item & { key: string };

type ItemRow = StoredRow & { status: ItemStatus; outcomes: string; sample: string | null; blank: unknown };

const MARKS_PER_READ = 2000;

export function marksJson(item: Omit<KeyedItem, 'sample'>): string {
  return JSON.stringify(scoreVectorOf(String(item.position), item));
}

/** What is kept of an item whose row has lost its text. Its old key is a hash of the query, so that goes too. */
export function blankItem(item: Omit<Item, 'sample'>, row: { holds: Content['holds']; json: string }): KeyedItem {
  const outcomes = item.outcomes.map((outcome) =>
    outcome.status === 'scored' ? { ...outcome, explanation: '', details: undefined } : outcome,
  );
  return { ...item, outcomes, sample: null, key: keyOf(sourceRow(row.holds, row.json)) };
}

export class Items {
  readonly #database: DatabaseSync;

  constructor(database: DatabaseSync) {
    this.#database = database;
  }

  /** To be called within a transaction. */
  add({ seq, content }: Task, items: KeyedItem[]): void {
    const insert = this.#database.prepare('INSERT INTO items VALUES (?, ?, ?, ?, ?, ?)');
    const erasedRow = query<{ holds: Content['holds']; json: string }>(
      this.#database,
      'SELECT holds, json FROM content_rows JOIN contents ON id = content WHERE content = ? AND position = ? AND is_erased',
    );
    for (const scored of items) {
      // Its trace may have been deleted while it was being scored.
      const erased = erasedRow.get(content, scored.position);
      const item = erased ? blankItem(scored, erased) : scored;
      const { position, status, outcomes, sample } = item;
      insert.run(seq, position, status, marksJson(item), JSON.stringify(outcomes), sample && JSON.stringify(sample));
    }
  }

  /** Removes the items that have an errored result, even beside a failed one. */
  removeErrored({ seq }: Task): void {
    const hasError = "EXISTS (SELECT 1 FROM json_each(outcomes) WHERE value ->> 'status' = 'errored')";
    this.#database.prepare(`DELETE FROM items WHERE task = ? AND ${hasError}`).run(seq);
  }

  finishedPositions({ seq }: Task): Set<number> {
    const rows = query<{ position: number }>(this.#database, 'SELECT position FROM items WHERE task = ?').iterate(seq);
    return new Set(rows.map(({ position }) => position));
  }

  /** May hold fewer than `limit` where the rows are long. */
  page(task: Task, after: number, limit: number, statuses?: ItemStatus[]): (Item & StoredRow)[] {
    const sql = `SELECT items.position, status, outcomes, sample, json, marks ->> 2 AS blank
      FROM items CROSS JOIN content_rows ON content = ?2 AND content_rows.position = items.position
      WHERE task = ?1 AND items.position > ?3 AND (?4 ISNULL OR instr(?4, status)) ORDER BY items.position LIMIT ?5`;
    const rows = query<ItemRow>(this.#database, sql).iterate(
      task.seq,
      task.content,
      after,
      statuses?.join() ?? null,
      limit,
    );
    return boundedPage(
      rows.map(({ position, status, outcomes, sample, json, blank }) => ({
        position,
        isBlank: blank === 1,
        status,
        outcomes: JSON.parse(outcomes),
        sample: sample === null ? null : JSON.parse(sample),
        json,
      })),
    );
  }

  /** In the order of the rows. Many are parsed as one text, which is several times as fast as each alone. */
  *marks({ seq, progress }: Task): Generator<ScoreVector> {
    const sql = `SELECT group_concat(marks) AS list FROM (
      SELECT marks FROM items WHERE task = ? AND position > ? AND position <= ? ORDER BY position)`;
    const read = query<{ list: string | null }>(this.#database, sql);
    for (let after = 0; after < (progress.total ?? 0); after += MARKS_PER_READ) {
      yield* JSON.parse(`[${read.get(seq, after, after + MARKS_PER_READ)!.list ?? ''}]`);
    }
  }

  *all(task: Task): Generator<Item & StoredRow> {
    for (let page = this.page(task, 0, 1000); page.length > 0; page = this.page(task, page.at(-1)!.position, 1000)) {
      yield* page;
    }
  }
}
