import { UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import { columnsOf } from '../../model/script.ts';
import { DAY_MS } from '../../model/time.ts';
import type { Queries } from '../database/database.ts';
import { insertRows, isIn, sql, type Sql } from '../database/sql.ts';
import { extendFingerprint } from './fingerprint.ts';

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

const PAGE_BYTES = 2 * 2 ** 20;
const PAGE_ROWS = 1000;
const ABANDONED_AFTER_MS = DAY_MS;
const USED = sql`SELECT content FROM assets WHERE content NOTNULL UNION SELECT content FROM jobs WHERE content NOTNULL`;

/**
 * Reads rows in order of position until they are too long to hold or send at once. `from` is the rest of a query that
 * has the columns `position` and `json`, up to and including its WHERE. Lengths are read first, since that is cheap.
 */
export async function boundedPage<Row>(queries: Queries, columns: Sql, from: Sql, limit: number): Promise<Row[]> {
  const sizes = await queries.all<{ position: number; bytes: number }>(
    sql`SELECT position, octet_length(json) AS bytes ${from} ORDER BY position LIMIT ${limit}`,
  );
  let total = 0;
  const last = sizes.find(({ bytes }) => (total += bytes) > PAGE_BYTES) ?? sizes.at(-1);
  if (!last) return [];
  return queries.all(sql`SELECT ${columns} ${from} AND position <= ${last.position} ORDER BY position LIMIT ${limit}`);
}

/** Every page in turn. No read is kept open between them, so the caller may write meanwhile. */
export async function* pagesOf<Row extends { position: number }>(
  read: (after: number, limit: number) => Promise<Row[]>,
  after: number = 0,
): AsyncGenerator<Row[]> {
  for (let page; (page = await read(after, PAGE_ROWS)).length > 0; after = page.at(-1)!.position) yield page;
}

export class Contents {
  readonly #queries: Queries;

  constructor(queries: Queries) {
    this.#queries = queries;
  }

  /** An unsealed content that is empty, or that starts with the rows of `base`. */
  async create(holds: Content['holds'], base?: Content): Promise<number> {
    const { fingerprint = '', size = 0, columns = [] } = base ?? {};
    const { id } = (await this.#queries.get<{ id: number }>(sql`
      INSERT INTO contents (holds, fingerprint, size, columns, is_sealed, created_at, expired_rows)
      VALUES (${holds}, ${fingerprint}, ${size}, ${JSON.stringify(columns)}, 0, ${Date.now()}, 0) RETURNING id`))!;
    if (base) {
      await this.#queries.run(sql`INSERT INTO content_rows
        SELECT CAST(${id} AS INTEGER), position, is_erased, json FROM content_rows WHERE content = ${base.id}`);
    }
    return id;
  }

  async get(id: number): Promise<Content> {
    const row = await this.#queries.get<ContentRow>(
      sql`SELECT id, holds, fingerprint, size, columns, is_sealed AS isSealed FROM contents WHERE id = ${id}`,
    );
    if (!row) throw new UserError('not_found', `There is no upload ${id}.`);
    return { ...row, columns: JSON.parse(row.columns), isSealed: row.isSealed === 1 };
  }

  async sealed(id: number): Promise<Content> {
    const content = await this.get(id);
    if (!content.isSealed) throw new UserError('conflict', `Upload ${id} lacks its last piece.`);
    return content;
  }

  async find(fingerprint: string): Promise<number | undefined> {
    const select = sql`SELECT max(id) AS id FROM contents
      WHERE fingerprint = ${fingerprint} AND is_sealed = 1 AND holds = 'rows'`;
    return (await this.#queries.get<{ id: number | null }>(select))!.id ?? undefined;
  }

  /** To be called within a transaction. */
  async append(id: number, rows: object[], { seal }: { seal: boolean }): Promise<void> {
    const content = await this.get(id);
    if (content.isSealed) throw new UserError('conflict', `Upload ${id} already has its last piece.`);
    let { fingerprint, size } = content;
    const columns = new Set(content.columns);
    const stored = rows.map((row) => {
      const json = JSON.stringify(row);
      fingerprint = extendFingerprint(fingerprint, json);
      if (content.holds === 'rows') for (const column of columnsOf(row as JsonObject)) columns.add(column);
      return { content: id, position: ++size, is_erased: 0, json };
    });
    await this.#queries.batch([
      insertRows('content_rows', stored),
      sql`UPDATE contents SET fingerprint = ${fingerprint}, size = ${size}, columns = ${JSON.stringify([...columns])},
        is_sealed = ${seal} WHERE id = ${id}`,
    ]);
  }

  /** Positions count from 1. May hold fewer than `limit` where the rows are long. */
  page(id: number, after: number, limit: number): Promise<StoredRow[]> {
    const from = sql`FROM content_rows WHERE content = ${id} AND position > ${after}`;
    return boundedPage(this.#queries, sql`position, json`, from, limit);
  }

  async *rows(id: number, after: number = 0): AsyncGenerator<StoredRow> {
    for await (const page of pagesOf((from, limit) => this.page(id, from, limit), after)) yield* page;
  }

  async *rowsAt(id: number, positions: number[]): AsyncGenerator<StoredRow> {
    for (let start = 0; start < positions.length; start += PAGE_ROWS) {
      const wanted = sql`FROM content_rows WHERE content = ${id} AND position ${isIn(positions.slice(start, start + PAGE_ROWS))}`;
      const read = (after: number, limit: number): Promise<StoredRow[]> =>
        boundedPage(this.#queries, sql`position, json`, sql`${wanted} AND position > ${after}`, limit);
      for await (const page of pagesOf(read)) yield* page;
    }
  }

  async used(): Promise<number[]> {
    return (await this.#queries.all<{ content: number }>(USED)).map(({ content }) => content);
  }

  /** Deletes those of `candidates` that nothing uses, and uploads that were never put to use. */
  async sweep(candidates: number[]): Promise<void> {
    await this.#queries.run(sql`DELETE FROM contents
      WHERE (id ${isIn(candidates)} OR created_at < ${Date.now() - ABANDONED_AFTER_MS}) AND id NOT IN (${USED})`);
  }
}
