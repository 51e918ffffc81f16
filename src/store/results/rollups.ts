import { codeOf } from '../../model/outcome.ts';
import { DOES_NOT_APPLY, type Result } from '../../model/result.ts';
import { addOutcome, emptyTally, type Tally } from '../../model/stats.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts';
import { insertRows, raw, type Sql } from '../database/sql.ts';

/** Sums the `rollups` columns into the shape of a `Tally`. */
export const TALLY_SQL: Sql = raw(`sum(passed) AS passed, sum(failed) AS failed, sum(errored) AS errored,
  sum(skipped) AS skipped, sum(CASE reason WHEN '${DOES_NOT_APPLY}' THEN skipped ELSE 0 END) AS inapplicable,
  sum(weight) AS weight, sum(weight_squared) AS weightSquared,
  sum(weight_squared_passes) AS weightSquaredPasses,
  sum(weighted_passes) AS weightedPasses, sum(weighted_score) AS weightedScore`);

/**
 * The key of each table of sums. `dimension_rollups` takes one declared dimension at a time, and no source, since the
 * combinations would multiply its rows.
 */
export const ROLLUP_KEYS = {
  rollups: ['width', 'bucket', 'criterion_id', 'source_id', 'reason'],
  dimension_rollups: ['width', 'bucket', 'dimension', 'value', 'criterion_id', 'reason'],
} as const;
/** A range that is shown by the minute is short enough to add up its results. */
export const DIMENSION_WIDTHS: number[] = [HOUR_MS, DAY_MS];

export const SUMS = [
  'passed',
  'failed',
  'errored',
  'skipped',
  'weight',
  'weight_squared',
  'weight_squared_passes',
  'weighted_passes',
  'weighted_score',
  'tokens',
  'lag_ms',
] as const;

export type RollupTable = keyof typeof ROLLUP_KEYS;

type Sums = Record<(typeof SUMS)[number], number>;

export type RollupRow = Record<string, string | number> & Sums;

/** Where a result is counted. */
export interface Counted {
  criterionId: number;
  sourceId: number;
  receivedAt: number;
  /** The turn's, as JSON. */
  dimensions: string | null;
}

interface Delta extends Counted {
  reason: string;
  tally: Tally;
  tokens: number;
  lagMs: number;
}

/** The skip reason or the error's cause; null for a score. */
export function reasonOf({ outcome }: Result): string | null {
  return outcome.status === 'scored' ? null : codeOf(outcome);
}

/** Adds the rows to the stored sums. All writers lock them in one order, so that they cannot deadlock. */
export function addToRollups(table: RollupTable, rows: RollupRow[]): Sql {
  const keys = ROLLUP_KEYS[table];
  const merged = new Map<string, RollupRow>();
  for (const row of rows) {
    const key = keys.map((column) => row[column]).join('\0');
    const sum = merged.get(key);
    if (sum) for (const column of SUMS) sum[column] += row[column];
    else merged.set(key, { ...row });
  }
  const additions = SUMS.map((column) => `${column} = ${table}.${column} + excluded.${column}`);
  const ordered = [...merged.keys()].sort().map((key) => merged.get(key)!);
  return insertRows(table, ordered, `ON CONFLICT (${keys.join()}) DO UPDATE SET ${additions.join()}`);
}

function emptyDelta(counted: Counted, reason: string): Delta {
  return { ...counted, reason, tally: emptyTally(), tokens: 0, lagMs: 0 };
}

function rowOf({ tally, ...delta }: Delta, width: number, key: Record<string, string | number>): RollupRow {
  return {
    width,
    bucket: Math.floor(delta.receivedAt / width) * width,
    criterion_id: delta.criterionId,
    reason: delta.reason,
    passed: tally.passed,
    failed: tally.failed,
    errored: tally.errored,
    skipped: tally.skipped,
    weight: tally.weight,
    weight_squared: tally.weightSquared,
    weight_squared_passes: tally.weightSquaredPasses ?? 0,
    weighted_passes: tally.weightedPasses,
    weighted_score: tally.weightedScore,
    tokens: delta.tokens,
    lag_ms: delta.lagMs,
    ...key,
  };
}

/**
 * What one transaction adds to the sums by minute, hour and day of a turn's arrival.
 * Rates over any span of time then cost the same however many results there are.
 */
export class Rollups {
  readonly #ofSources = new Map<string, Delta>();
  readonly #ofDimensions = new Map<string, Delta & { dimension: string; value: string }>();
  readonly #parsed = new Map<string, [string, string][]>();

  add(result: Result, counted: Counted): void {
    const { outcome, probability, usage } = result;
    for (const delta of this.#deltas(counted, reasonOf(result) ?? '')) {
      addOutcome(delta.tally, outcome, probability);
      if (usage) delta.tokens += usage.inputTokens + usage.outputTokens;
      if (outcome.status === 'scored') delta.lagMs += result.time - counted.receivedAt;
    }
  }

  /** Takes out a skip or an error that a later attempt's score replaces. */
  retract(status: 'skipped' | 'errored', reason: string, counted: Counted): void {
    for (const { tally } of this.#deltas(counted, reason)) tally[status]--;
  }

  statements(): Sql[] {
    const ofSources = [...this.#ofSources.values()].flatMap((delta) =>
      [MINUTE_MS, HOUR_MS, DAY_MS].map((width) => rowOf(delta, width, { source_id: delta.sourceId })),
    );
    const ofDimensions = [...this.#ofDimensions.values()].flatMap((delta) =>
      DIMENSION_WIDTHS.map((width) => rowOf(delta, width, { dimension: delta.dimension, value: delta.value })),
    );
    return [addToRollups('rollups', ofSources), addToRollups('dimension_rollups', ofDimensions)];
  }

  #deltas(counted: Counted, reason: string): Delta[] {
    const { receivedAt, criterionId, sourceId, dimensions } = counted;
    const key = `${Math.floor(receivedAt / MINUTE_MS)} ${criterionId} ${sourceId} ${reason}`;
    let ofSource = this.#ofSources.get(key);
    if (!ofSource) this.#ofSources.set(key, (ofSource = emptyDelta(counted, reason)));
    const deltas = [ofSource];
    for (const [dimension, value] of dimensions === null ? [] : this.#entriesOf(dimensions)) {
      const own = `${Math.floor(receivedAt / HOUR_MS)} ${criterionId} ${reason} ${dimension}\0${value}`;
      let delta = this.#ofDimensions.get(own);
      if (!delta) this.#ofDimensions.set(own, (delta = { ...emptyDelta(counted, reason), dimension, value }));
      deltas.push(delta);
    }
    return deltas;
  }

  #entriesOf(json: string): [string, string][] {
    let entries = this.#parsed.get(json);
    if (!entries) {
      entries = Object.entries<string>(JSON.parse(json)).filter(([, value]) => value !== '');
      this.#parsed.set(json, entries);
    }
    return entries;
  }
}
