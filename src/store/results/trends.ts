import { emptyTally } from '../../model/stats.ts';
import type { Queries } from '../database/database.ts';
import { allOf, isIn, joined, raw, sql, type Sql } from '../database/sql.ts';
import { WHOLE, withRemainder, type Cell } from './cells.ts';
import { dimensionValue, hasDimensions } from './dimension-sums.ts';
import { TALLY_SQL } from './rollups.ts';
import { indexedBy } from './schema.ts';
import { conditionsOf, isAmong, isSourceColumn, type Conditions, type Slice } from './slice.ts';
import { sumsOf, within, type SummedPeriod, type Sums } from './sums.ts';

/** The rollups of one `width` from `from` on, summed into steps, which are whole multiples of it. */
export interface Window extends SummedPeriod {
  step: number;
}

interface Part {
  value: string;
  /** The conditions for being in this part. */
  ofSum: Sql;
  ofTurn: Sql;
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

const RESULT_COUNT = sql`sum(passed + failed + errored + skipped)`;
const MOST_SERVICES = 5;
const SKIPS_SEARCHED = 10_000;

/** When the oldest and the newest stored turn arrived. */
export async function turnSpan(database: Queries): Promise<{ first: number; last: number } | undefined> {
  const span = await database.get<{ first: number; last: number | null }>(sql`
    SELECT (SELECT min(received_at) FROM turns) AS first, (SELECT received_at FROM turns ORDER BY id DESC LIMIT 1) AS last`);
  return span!.last === null ? undefined : { first: span!.first, last: span!.last };
}

/** Sums over one window and slice. From rollups, their cost depends on neither the traffic nor the retention. */
export class Trends {
  readonly #database: Queries;
  readonly #window: Window;
  readonly #conditions: Conditions;
  readonly #split: string | undefined;
  readonly #ofTurns: Sql;
  readonly #sums: Sums;
  /**
   * The sums without the split, where that reads a dimension's rollups. What those leave of it are the turns without a
   * value, including the ones from before the dimension was declared.
   */
  readonly #whole: Sql | undefined;

  private constructor(database: Queries, window: Window, conditions: Conditions, split: string | undefined) {
    this.#database = database;
    this.#window = window;
    this.#conditions = conditions;
    this.#split = split;
    this.#ofTurns = allOf(within('received_at', window), conditions.sources, hasDimensions(conditions.dimensions));
    // Only the results themselves have both a source and a dimension.
    const bySource = split !== undefined && isSourceColumn(split);
    this.#sums = bySource
      ? sumsOf(window, { ...conditions, sources: allOf(conditions.sources) })
      : sumsOf(window, conditions, split);
    const unsplit = sumsOf(window, conditions);
    this.#whole = this.#sums.table === 'dimension_rollups' && unsplit.table === 'rollups' ? unsplit.from : undefined;
  }

  /** `split` is a column of `sources`, or a declared dimension. */
  static async of(database: Queries, window: Window, slice: Slice, split?: string): Promise<Trends> {
    return new Trends(database, window, await conditionsOf(database, slice), split || undefined);
  }

  get readsRollups(): boolean {
    return this.#sums.table !== 'results';
  }

  /** The values of the split that have the most results. */
  async busiest(limit: number): Promise<Part[]> {
    const split = this.#split;
    if (!split) return [];
    if (!isSourceColumn(split)) {
      const rows = await this.#database.all<{ value: string }>(
        sql`${this.#valueCounts(split)} ORDER BY 2 DESC, 1 LIMIT ${limit}`,
      );
      return rows.map(({ value }) => ({
        value,
        ofSum: sql`value = ${value}`,
        ofTurn: hasDimensions({ [split]: value }),
      }));
    }
    const rows = await this.#database.all<{ value: string; ids: string }>(sql`
      SELECT ${raw(split)} AS value, string_agg(CAST(id AS TEXT), ',') AS ids FROM sources JOIN (
        SELECT source_id, ${RESULT_COUNT} AS count FROM ${this.#sums.from} GROUP BY 1
      ) AS counts ON id = source_id GROUP BY 1 ORDER BY sum(count) DESC, 1 LIMIT ${limit}`);
    return rows.map(({ value, ids }) => {
      const holds = isAmong('source_id', ids.split(',').map(Number));
      return { value, ofSum: holds, ofTurn: holds };
    });
  }

  async cells(parts: Part[]): Promise<Cell[]> {
    const { from, step } = this.#window;
    const partBy = (condition: 'ofSum' | 'ofTurn'): Sql => {
      const cases = parts.map((part, index) => sql`WHEN ${part[condition]} THEN ${raw(String(index))}`);
      return parts.length === 0 ? sql`0` : sql`CASE ${joined(cases, ' ')} ELSE ${raw(String(parts.length))} END`;
    };
    const slotOf = (time: string): Sql => raw(`(${time} - ${from}) / ${step}`);
    const cellsOf = (sums: Sql, part: Sql, isInOrder: boolean): Sql =>
      sql`SELECT ${slotOf('bucket')} AS slot, criterion_id AS criterionId, ${part} AS part, ${TALLY_SQL},
          sum(tokens) AS tokens, sum(lag_ms) AS lagMs, 0 AS pending
        FROM ${sums} GROUP BY ${raw(isInOrder ? 'bucket, criterion_id' : '1, 2, 3')}`;
    const values = parts.map(({ value }) => value);
    const rest = values.includes('') ? values.indexOf('') : parts.length;
    // Where all others are the remainder, their rows need not be read.
    const sums =
      this.#whole && rest === parts.length ? sql`${this.#sums.from} AND value ${isIn(values)}` : this.#sums.from;
    // Without a split, rollups are already in the order of the groups, and a step's few buckets are added up later.
    const ofParts = cellsOf(sums, partBy('ofSum'), parts.length === 0 && this.#sums.table === 'rollups');
    const [finished, pending] = await this.#database.batch<
      [Cell, Pick<Cell, 'slot' | 'criterionId' | 'part' | 'pending'>]
    >([
      // One statement, so that both tables are read at the same moment.
      this.#whole ? sql`${ofParts} UNION ALL ${cellsOf(this.#whole, raw(String(WHOLE)), true)}` : ofParts,
      sql`SELECT ${slotOf('received_at')} AS slot, criterion_id AS criterionId, ${partBy('ofTurn')} AS part, count(*) AS pending
        FROM results ${indexedBy('results_pending')} CROSS JOIN turns
        WHERE turns.id = turn_id AND status = 'pending' AND ${allOf(this.#ofTurns, this.#conditions.criteria)}
        GROUP BY 1, 2, 3`,
    ]);
    return [
      ...(this.#whole ? withRemainder(finished.rows, rest) : finished.rows),
      ...pending.rows.map((cell) => ({ ...emptyTally(), tokens: 0, lagMs: 0, ...cell })),
    ];
  }

  unscored(): Promise<Unscored[]> {
    return this.#database.all(sql`
      SELECT CASE WHEN errored > 0 THEN 'errored' ELSE 'skipped' END AS status, reason, sum(errored + skipped) AS count
      FROM ${sumsOf(this.#window, this.#conditions).from} AND reason != '' GROUP BY 1, 2 HAVING sum(errored + skipped) > 0 ORDER BY 1, 3 DESC`);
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
        WHERE ${allOf(within('received_at', this.#window), sources, hasResult)} GROUP BY 1
      ) AS missing JOIN turns ON turns.id = last_id
      WHERE NOT EXISTS (
        SELECT 1 FROM turns AS later CROSS JOIN sources WHERE sources.id = later.source_id
          AND later.id > last_id AND later.skip_reason IS NULL AND sources.service_name = missing.service_name
      ) ORDER BY 1 LIMIT ${MOST_SERVICES}`);
  }

  /** Each value of a declared dimension, with a count that ranks it. */
  #valueCounts(dimension: string): Sql {
    if (!this.readsRollups) {
      return sql`SELECT ${dimensionValue(dimension)} AS value, count(*) FROM turns ${indexedBy('turns_by_time')}
        WHERE ${this.#ofTurns} AND EXISTS (SELECT 1 FROM results WHERE ${allOf(sql`turn_id = turns.id`, this.#conditions.criteria)})
        GROUP BY 1`;
    }
    const counts = sql`SELECT value, ${RESULT_COUNT} AS count FROM ${this.#sums.from} GROUP BY 1`;
    if (!this.#whole) return counts;
    return sql`WITH counts AS MATERIALIZED (${counts}), unset AS MATERIALIZED (
        SELECT ${RESULT_COUNT} - (SELECT coalesce(sum(count), 0) FROM counts) AS count FROM ${this.#whole}
      ) SELECT value, count FROM counts UNION ALL SELECT '', count FROM unset WHERE count > 0`;
  }
}
