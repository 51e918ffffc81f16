import type { DatabaseSync } from 'node:sqlite';
import type { ItemStatus } from '../../api/evals-shapes.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Outcome } from '../../model/result.ts';
import { query } from '../../store/database.ts';
import { boundedPage, type StoredRow } from './contents.ts';
import type { Task } from './tasks.ts';

/** A run's results on one row. The row itself stays in the run's content. */
export interface Item {
  position: number;
  status: ItemStatus;
  /** In the order of the run's criteria. */
  outcomes: Outcome[];
  sample: JsonObject | null;
}

type ItemRow = StoredRow & { status: ItemStatus; outcomes: string; sample: string | null };

export class Items {
  readonly #database: DatabaseSync;

  constructor(database: DatabaseSync) {
    this.#database = database;
  }

  /** To be called within a transaction. */
  add({ seq }: Task, items: Item[]): void {
    const insert = this.#database.prepare('INSERT INTO items VALUES (?, ?, ?, ?, ?)');
    for (const { position, status, outcomes, sample } of items) {
      insert.run(seq, position, status, JSON.stringify(outcomes), sample && JSON.stringify(sample));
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
    const sql = `SELECT items.position, status, outcomes, sample, json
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
      rows.map(({ position, status, outcomes, sample, json }) => ({
        position,
        status,
        outcomes: JSON.parse(outcomes),
        sample: sample === null ? null : JSON.parse(sample),
        json,
      })),
    );
  }

  *all(task: Task): Generator<Item & StoredRow> {
    for (let page = this.page(task, 0, 1000); page.length > 0; page = this.page(task, page.at(-1)!.position, 1000)) {
      yield* page;
    }
  }
}
