import { emptyTally, type Tally } from '../../model/stats.ts';
import type { Queries } from '../database/database.ts';
import { allOf, joined, raw, sql, type Sql } from '../database/sql.ts';
import { TALLY_SQL } from './rollups.ts';
import { indexedBy } from './schema.ts';
import { conditionsOf, isAmong, type Slice, type SourceColumn } from './slice.ts';

/** The rollups of one `width` from `from` on, summed into steps, which are whole multiples of it. */
export interface Window {
  width: number;
  step: number;
  from: number;
}

export interface Cell extends Tally {
  /** Which step, from 0. */
  slot: number;
  criterionId: number;
  /** An index into the values of the split; their count stands for all others. */
  part: number;
  tokens: number;
  lagMs: number;
  /** Results that still wait for a judge or for the user's code. */
  pending: number;
}

interface Part {
  value: string;
  /** Separated by commas. */
  sourceIds: string;
}

interface Unscored {
  status: 'skipped' | 'errored';
  reason: string;
  count: number;
}

interface MissingContent {
  service_name: string;
  detail: string;
  last_at: number;
}

const MOST_SERVICES = 5;
const SKIPS_SEARCHED = 10_000;

/** When the oldest and the newest stored turn arrived. */
export async function turnSpan(database: Queries): Promise<{ first: number; last: number } | undefined> {
  const span = await database.get<{ first: number; last: number | null }>(sql`
    SELECT (SELECT min(received_at) FROM turns) AS first, (SELECT received_at FROM turns ORDER BY id DESC LIMIT 1) AS last`);
  return span!.last === null ? undefined : { first: span!.first, last: span!.last };
}

/** Sums over one window and slice of the rollups. Their cost depends on neither the traffic nor the retention. */
export class Trends {
  readonly #database: Queries;
  readonly #window: Window;
  readonly #conditions: { criteria?: Sql; sources?: Sql };
  readonly #where: Sql;

  private constructor(database: Queries, window: Window, conditions: { criteria?: Sql; sources?: Sql }) {
    this.#database = database;
    this.#window = window;
    this.#conditions = conditions;
    const within = sql`width = ${window.width} AND bucket >= ${window.from}`;
    this.#where = allOf(within, conditions.criteria, conditions.sources);
  }

  static async of(database: Queries, window: Window, slice: Slice): Promise<Trends> {
    return new Trends(database, window, await conditionsOf(database, slice));
  }

  /** The values with the most results, each with the ids of its sources. */
  busiest(column: SourceColumn, limit: number): Promise<Part[]> {
    return this.#database.all(sql`
      SELECT ${raw(column)} AS value, string_agg(CAST(id AS TEXT), ',') AS sourceIds FROM sources JOIN (
        SELECT source_id, sum(passed + failed + errored + skipped) AS count FROM rollups WHERE ${this.#where} GROUP BY 1
      ) AS counts ON id = source_id GROUP BY 1 ORDER BY sum(count) DESC, 1 LIMIT ${limit}`);
  }

  async cells(parts: Part[]): Promise<Cell[]> {
    const { from, step } = this.#window;
    const { criteria, sources } = this.#conditions;
    const cases = parts.map(({ sourceIds }, index) => {
      return sql`WHEN ${isAmong('source_id', sourceIds.split(',').map(Number))} THEN ${raw(String(index))}`;
    });
    const part = parts.length === 0 ? sql`0` : sql`CASE ${joined(cases, ' ')} ELSE ${raw(String(parts.length))} END`;
    const slotOf = (time: string): Sql => raw(`(${time} - ${from}) / ${step}`);
    // Without a split, the rows are already in the order of the groups, and a step's few buckets are added up later.
    const groups = raw(parts.length === 0 ? 'bucket, criterion_id' : '1, 2, 3');
    const [finished, pending] = await this.#database.batch<
      [Cell, Pick<Cell, 'slot' | 'criterionId' | 'part' | 'pending'>]
    >([
      sql`SELECT ${slotOf('bucket')} AS slot, criterion_id AS criterionId, ${part} AS part, ${TALLY_SQL},
          sum(tokens) AS tokens, sum(lag_ms) AS lagMs, 0 AS pending
        FROM rollups WHERE ${this.#where} GROUP BY ${groups}`,
      sql`SELECT ${slotOf('received_at')} AS slot, criterion_id AS criterionId, ${part} AS part, count(*) AS pending
        FROM results ${indexedBy('results_pending')} CROSS JOIN turns
        WHERE turns.id = turn_id AND status = 'pending' AND received_at >= ${from} AND ${allOf(criteria, sources)}
        GROUP BY 1, 2, 3`,
    ]);
    return [...finished.rows, ...pending.rows.map((cell) => ({ ...emptyTally(), tokens: 0, lagMs: 0, ...cell }))];
  }

  unscored(): Promise<Unscored[]> {
    return this.#database.all(sql`
      SELECT CASE WHEN errored > 0 THEN 'errored' ELSE 'skipped' END AS status, reason, sum(errored + skipped) AS count
      FROM rollups WHERE reason != '' AND ${this.#where} GROUP BY 1, 2 HAVING sum(errored + skipped) > 0
      ORDER BY 1, 3 DESC`);
  }

  /** For each service that has sent no content since its last turn without any, the advice on how to capture it. */
  missingContent(): Promise<MissingContent[]> {
    const { criteria, sources } = this.#conditions;
    const hasResult = sql`EXISTS (SELECT 1 FROM results WHERE ${allOf(sql`turn_id = newest.id`, criteria)})`;
    return this.#database.all(sql`
      SELECT service_name, capture_advice AS detail, received_at AS last_at FROM (
        SELECT service_name, max(newest.id) AS last_id FROM (
          SELECT id, source_id, received_at FROM turns ${indexedBy('turns_without_content')}
          WHERE capture_advice IS NOT NULL ORDER BY id DESC LIMIT ${SKIPS_SEARCHED}
        ) AS newest JOIN sources ON sources.id = source_id
        WHERE ${allOf(sql`received_at >= ${this.#window.from}`, sources, hasResult)} GROUP BY 1
      ) AS missing JOIN turns ON turns.id = last_id
      WHERE NOT EXISTS (
        SELECT 1 FROM turns AS later CROSS JOIN sources WHERE sources.id = later.source_id
          AND later.id > last_id AND later.skip_reason IS NULL AND sources.service_name = missing.service_name
      ) ORDER BY 1 LIMIT ${MOST_SERVICES}`);
  }
}
