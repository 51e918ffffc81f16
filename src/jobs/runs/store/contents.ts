import type { DatabaseSync } from 'node:sqlite';
import { UserError } from '../../../model/errors.ts';
import { DAY_MS } from '../../../model/time.ts';
import { query } from '../../../data-folder/database.ts';
import { extendFingerprint } from '../fingerprint.ts';

/** A list of dataset rows or of turns. Once sealed it never changes, so datasets and runs can share it. */
export interface Content {
  id: number;
  holds: 'rows' | 'turns';
  fingerprint: string;
  size: number;
  columns: string[];
  isSealed: boolean;
}

type ContentRow = Omit<Content, 'columns' | 'isSealed'> & { columns: string; isSealed: number };

export interface StoredRow {
  position: number;
  json: string;
}

const PAGE_LENGTH = 2 * 2 ** 20;
const ABANDONED_AFTER_MS = DAY_MS;
const USED = 'SELECT content FROM assets WHERE content NOTNULL UNION SELECT content FROM tasks WHERE content NOTNULL';

/** Takes from `rows` until they are too long to hold or send at once. */
export function boundedPage<Row extends StoredRow>(rows: Iterable<Row>): Row[] {
  const page: Row[] = [];
  let length = 0;
  for (const row of rows) {
    page.push(row);
    if ((length += row.json.length) > PAGE_LENGTH) break;
  }
  return page;
}

export class Contents {
  readonly #database: DatabaseSync;

  constructor(database: DatabaseSync) {
    this.#database = database;
  }

  /** An unsealed content that is empty, or that starts with the rows of `base`. */
  create(holds: Content['holds'], base?: Content): number {
    const { lastInsertRowid: id } = this.#database
      .prepare('INSERT INTO contents VALUES (NULL, ?, ?, ?, ?, 0, ?, 0)')
      .run(holds, base?.fingerprint ?? '', base?.size ?? 0, JSON.stringify(base?.columns ?? []), Date.now());
    if (base) {
      this.#database
        .prepare('INSERT INTO content_rows SELECT ?, position, is_erased, json FROM content_rows WHERE content = ?')
        .run(id, base.id);
    }
    return Number(id);
  }

  get(id: number): Content {
    const sql = 'SELECT id, holds, fingerprint, size, columns, is_sealed AS isSealed FROM contents WHERE id = ?';
    const row = query<ContentRow>(this.#database, sql).get(id);
    if (!row) throw new UserError('not_found', `There is no upload ${id}.`);
    return { ...row, columns: JSON.parse(row.columns), isSealed: row.isSealed === 1 };
  }

  sealed(id: number): Content {
    const content = this.get(id);
    if (!content.isSealed) throw new UserError('conflict', `Upload ${id} lacks its last piece.`);
    return content;
  }

  find(fingerprint: string): number | undefined {
    const sql = "SELECT max(id) AS id FROM contents WHERE fingerprint = ? AND is_sealed AND holds = 'rows'";
    return query<{ id: number | null }>(this.#database, sql).get(fingerprint)!.id ?? undefined;
  }

  /** To be called within a transaction. */
  append(id: number, rows: object[], { seal }: { seal: boolean }): void {
    const content = this.get(id);
    if (content.isSealed) throw new UserError('conflict', `Upload ${id} already has its last piece.`);
    let { fingerprint, size } = content;
    const columns = new Set(content.columns);
    const insert = this.#database.prepare('INSERT INTO content_rows VALUES (?, ?, 0, ?)');
    for (const row of rows) {
      const json = JSON.stringify(row);
      insert.run(id, ++size, json);
      fingerprint = extendFingerprint(fingerprint, json);
      if (content.holds === 'rows') for (const column of Object.keys(row)) columns.add(column);
    }
    this.#database
      .prepare('UPDATE contents SET fingerprint = ?, size = ?, columns = ?, is_sealed = ? WHERE id = ?')
      .run(fingerprint, size, JSON.stringify([...columns]), Number(seal), id);
  }

  /** Positions count from 1. */
  page(id: number, after: number, limit: number): StoredRow[] {
    const sql = 'SELECT position, json FROM content_rows WHERE content = ? AND position > ? ORDER BY position LIMIT ?';
    return boundedPage(query<StoredRow>(this.#database, sql).iterate(id, after, limit));
  }

  rowsAt(id: number, positions: number[]): IteratorObject<StoredRow> {
    const sql =
      'SELECT position, json FROM content_rows WHERE content = ? AND position IN (SELECT value FROM json_each(?))';
    return query<StoredRow>(this.#database, sql).iterate(id, JSON.stringify(positions));
  }

  /** Keeps no read open between pages, so the caller may write meanwhile. */
  *rows(id: number, after: number = 0): Generator<StoredRow> {
    for (let page = this.page(id, after, 1000); page.length > 0; page = this.page(id, page.at(-1)!.position, 1000)) {
      yield* page;
    }
  }

  used(): number[] {
    return query<{ content: number }>(this.#database, USED)
      .all()
      .map(({ content }) => content);
  }

  /** Deletes those of `candidates` that nothing uses, and uploads that were never put to use. */
  sweep(candidates: number[]): void {
    this.#database
      .prepare(
        `DELETE FROM contents WHERE (id IN (SELECT value FROM json_each(?)) OR created_at < ?) AND id NOT IN (${USED})`,
      )
      .run(JSON.stringify(candidates), Date.now() - ABANDONED_AFTER_MS);
  }
}
