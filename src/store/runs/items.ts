import type { ItemStatus } from '../../api/evals-shapes.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Outcome } from '../../model/result.ts';
import type { Queries } from '../database/database.ts';
import { allOf, insertRows, isIn, sql, type Sql, type SqlValue } from '../database/sql.ts';
import { boundedPage, pagesOf, type StoredRow } from './contents.ts';
import type { Job } from './jobs.ts';
import { keyOf, rowStatus, scoreVectorOf, type RowResults, type ScoreVector } from './score-vector.ts';

/** A run's results on one row. The row itself stays in the run's content. */
export interface Item extends RowResults {
  position: number;
  sample: JsonObject | null;
}

/** An item with its row's key, by which comparisons pair it. */
export type KeyedItem = Item & { key: string };

type Run = Pick<Job, 'seq' | 'content'>;
type ItemRow = StoredRow & { outcomes: string; sample: string | null; is_blank: number };

const VECTORS_PER_READ = 2000;

function toRow(job: number, item: KeyedItem): Record<string, SqlValue> {
  const { position, outcomes, sample, isBlank } = item;
  return {
    job,
    position,
    status: rowStatus(item),
    is_blank: isBlank,
    has_error: outcomes.some(({ status }) => status === 'errored'),
    score_vector: JSON.stringify(scoreVectorOf(String(position), item)),
    outcomes: JSON.stringify(outcomes),
    sample: sample && JSON.stringify(sample),
  };
}

/** What remains of an item after its row is erased. Its key is replaced too, because it is a hash of the query. */
function withoutText(item: Omit<Item, 'sample'>, erased: string): KeyedItem {
  const outcomes = item.outcomes.map((outcome): Outcome =>
    outcome.status === 'scored' ? { ...outcome, explanation: '', details: undefined } : outcome,
  );
  return { ...item, outcomes, sample: null, key: keyOf({ trace_id: JSON.parse(erased).traceId || undefined }) };
}

/** A row that failed is among the errored too if it has an errored result, since `run resume` would try it again. */
function withStatus(statuses: ItemStatus[] | undefined): Sql | undefined {
  return statuses && sql`(status ${isIn(statuses)} OR has_error = ${statuses.includes('errored') ? 1 : -1})`;
}

export class Items {
  readonly #queries: Queries;

  constructor(queries: Queries) {
    this.#queries = queries;
  }

  /** To be called within a transaction. An item that is stored already is passed over. */
  async add({ seq, content }: Run, items: KeyedItem[]): Promise<void> {
    // A trace may have been deleted while its row was being scored.
    const erased = await this.#queries.all<StoredRow>(sql`SELECT position, json FROM content_rows
      WHERE content = ${content} AND position ${isIn(items.map(({ position }) => position))} AND is_erased = 1`);
    const byPosition = new Map(erased.map(({ position, json }) => [position, json]));
    const rows = items.map((item) => {
      const json = byPosition.get(item.position);
      return toRow(seq, json === undefined ? item : withoutText(item, json));
    });
    await this.#queries.run(insertRows('items', rows, 'ON CONFLICT DO NOTHING'));
  }

  /** Takes the explanations and answers from every run's results on these rows, which have just lost their own text. */
  async eraseText(content: number, erased: StoredRow[]): Promise<void> {
    const byPosition = new Map(erased.map(({ position, json }) => [position, json]));
    const found = await this.#queries.all<Omit<ItemRow, 'json' | 'sample'> & { job: number }>(sql`
      DELETE FROM items WHERE job IN (SELECT seq FROM jobs WHERE content = ${content})
        AND position ${isIn([...byPosition.keys()])} RETURNING job, position, outcomes, is_blank`);
    const rows = found.map(({ job, position, outcomes, is_blank }) =>
      toRow(
        job,
        withoutText({ position, outcomes: JSON.parse(outcomes), isBlank: is_blank === 1 }, byPosition.get(position)!),
      ),
    );
    await this.#queries.run(insertRows('items', rows));
  }

  /** Removes the items that have an errored result, even beside a failed one. */
  async removeErrored({ seq }: Run): Promise<void> {
    await this.#queries.run(sql`DELETE FROM items WHERE job = ${seq} AND has_error = 1`);
  }

  async finishedPositions({ seq }: Run): Promise<Set<number>> {
    const rows = await this.#queries.all<{ position: number }>(sql`SELECT position FROM items WHERE job = ${seq}`);
    return new Set(rows.map(({ position }) => position));
  }

  async countWithError({ seq }: Run, status: ItemStatus): Promise<number> {
    const select = sql`SELECT count(*) AS count FROM items WHERE job = ${seq} AND has_error = 1 AND status = ${status}`;
    return (await this.#queries.get<{ count: number }>(select))!.count;
  }

  /** May hold fewer than `limit` where the rows are long. */
  async page(
    { seq, content }: Run,
    after: number,
    limit: number,
    statuses?: ItemStatus[],
  ): Promise<(Item & StoredRow)[]> {
    const where = allOf(sql`job = ${seq} AND position > ${after}`, withStatus(statuses));
    // The row is looked up for each item, so that neither engine reads the whole content to join it.
    const from = sql`FROM (SELECT position, outcomes, sample, is_blank,
        (SELECT json FROM content_rows WHERE content = ${content} AND content_rows.position = items.position) AS json
      FROM items WHERE ${where}) AS joined WHERE TRUE`;
    const rows = await boundedPage<ItemRow>(this.#queries, sql`*`, from, limit);
    return rows.map(({ position, outcomes, sample, is_blank, json }) => ({
      position,
      outcomes: JSON.parse(outcomes),
      isBlank: is_blank === 1,
      sample: sample === null ? null : JSON.parse(sample),
      json,
    }));
  }

  async *all(run: Run): AsyncGenerator<Item & StoredRow> {
    for await (const page of pagesOf((after, limit) => this.page(run, after, limit))) yield* page;
  }

  /** In the order of the rows. Many are parsed as one text, which is several times as fast as each alone. */
  async scoreVectors({ seq, progress }: Job): Promise<ScoreVector[]> {
    const vectors: ScoreVector[] = [];
    for (let after = 0; after < (progress.total ?? 0); after += VECTORS_PER_READ) {
      const { list } = (await this.#queries.get<{ list: string | null }>(sql`
        SELECT string_agg(score_vector, ',') AS list FROM items
        WHERE job = ${seq} AND position > ${after} AND position <= ${after + VECTORS_PER_READ}`))!;
      vectors.push(...JSON.parse(`[${list ?? ''}]`));
    }
    // They nearly always come in order, and a sort in SQL would take longer than reading them.
    return vectors.sort((a, b) => Number(a[0]) - Number(b[0]));
  }
}
