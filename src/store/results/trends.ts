import type { DatabaseSync } from 'node:sqlite';
import { emptyTally, type Tally } from '../../model/stats.ts';
import { query } from '../../data-folder/database.ts';
import { TALLY_SQL } from './rollups.ts';
import { IS_UNUSUAL } from './schema.ts';
import { conditionsOf, type Slice, type SourceColumn } from './slice.ts';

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

/** Of the details of `content_missing`, those that name a switch. The others are about an empty or spoken answer. */
const NAMES_A_SWITCH = '%To capture content%';
const MOST_SERVICES = 5;
const SKIPS_SEARCHED = 10_000;

/** When the oldest and the newest stored turn arrived. */
export function turnSpan(database: DatabaseSync): { first: number; last: number } | undefined {
  const edge = (order: string): string => `(SELECT received_at FROM turns ORDER BY id ${order} LIMIT 1)`;
  const sql = `SELECT ${edge('ASC')} AS first, ${edge('DESC')} AS last WHERE first NOTNULL`;
  return query<{ first: number; last: number }>(database, sql).get();
}

/** Sums over one window and slice of the rollups. Their cost depends on neither the traffic nor the retention. */
export class Trends {
  readonly #database: DatabaseSync;
  readonly #window: Window;
  readonly #slice: string;
  readonly #where: string;

  constructor(database: DatabaseSync, window: Window, slice: Slice) {
    const { criteria, sources } = conditionsOf(database, slice);
    this.#database = database;
    this.#window = window;
    this.#slice = `${criteria} AND ${sources}`;
    this.#where = `width = ${window.width} AND bucket >= ${window.from} AND ${this.#slice}`;
  }

  /** The values with the most results, each with the ids of its sources. */
  busiest(column: SourceColumn, limit: number): Part[] {
    const sql = `SELECT ${column} AS value, group_concat(id) AS sourceIds FROM sources JOIN (
          SELECT source_id, sum(passed + failed + errored + skipped) AS count FROM rollups WHERE ${this.#where} GROUP BY 1
        ) ON id = source_id GROUP BY 1 ORDER BY sum(count) DESC, 1 LIMIT ?`;
    return query<Part>(this.#database, sql).all(limit);
  }

  cells(parts: Part[]): Cell[] {
    const { from, step } = this.#window;
    const cases = parts.map(({ sourceIds }, index) => `WHEN source_id IN (${sourceIds}) THEN ${index}`);
    const part = parts.length === 0 ? '0' : `CASE ${cases.join(' ')} ELSE ${parts.length} END`;
    const slot = `(bucket - ${from}) / ${step}`;
    // Without a split, the rows are already in the order of the groups, and a step's few buckets are added up later.
    const groups = parts.length === 0 ? 'bucket, criterion_id' : 'slot, criterion_id, part';
    const sql = `SELECT ${slot} AS slot, criterion_id AS criterionId, ${part} AS part, ${TALLY_SQL},
        total(tokens) AS tokens, total(lag_ms) AS lagMs, 0 AS pending FROM rollups WHERE ${this.#where} GROUP BY ${groups}`;
    const pending = `SELECT (received_at - ${from}) / ${step} AS slot, criterion_id AS criterionId, ${part} AS part,
          count(*) AS pending FROM results INDEXED BY results_pending CROSS JOIN turns ON turns.id = turn_id
        WHERE status = 'pending' AND received_at >= ${from} AND ${this.#slice} GROUP BY 1, 2, 3`;
    return [
      ...query<Cell>(this.#database, sql).all(),
      ...query<Pick<Cell, 'slot' | 'criterionId' | 'part' | 'pending'>>(this.#database, pending)
        .all()
        .map((cell) => ({ ...emptyTally(), tokens: 0, lagMs: 0, ...cell })),
    ];
  }

  unscored(): Unscored[] {
    const sql = `SELECT iif(errored, 'errored', 'skipped') AS status, reason, sum(errored + skipped) AS count
        FROM rollups WHERE reason != '' AND ${this.#where} GROUP BY 1, 2 HAVING count > 0 ORDER BY 1, 3 DESC`;
    return query<Unscored>(this.#database, sql).all();
  }

  /** For each service that has sent no content since its last turn without any, the advice on how to capture it. */
  missingContent(): MissingContent[] {
    const sql = `SELECT service_name, detail, last_at FROM (
        SELECT service_name, detail, received_at AS last_at, max(turn_id) AS last_id FROM (
          SELECT turn_id, criterion_id, detail FROM results INDEXED BY results_unusual
          WHERE ${IS_UNUSUAL} AND reason = 'content_missing' ORDER BY turn_id DESC LIMIT ${SKIPS_SEARCHED}
        ) CROSS JOIN turns ON turns.id = turn_id JOIN sources ON sources.id = source_id
        WHERE detail LIKE ? AND received_at >= ? AND ${this.#slice} GROUP BY 1
      ) AS missing WHERE NOT EXISTS (
        SELECT 1 FROM turns CROSS JOIN sources ON sources.id = source_id
        WHERE turns.id > last_id AND skip_reason IS NULL AND sources.service_name = missing.service_name
      ) ORDER BY 1 LIMIT ${MOST_SERVICES}`;
    return query<MissingContent>(this.#database, sql).all(NAMES_A_SWITCH, this.#window.from);
  }
}
