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

const KEYS = ['width', 'bucket', 'criterion_id', 'source_id', 'reason'] as const;
const SUMS = [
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

export type RollupRow = Record<Exclude<(typeof KEYS)[number], 'reason'> | (typeof SUMS)[number], number> & {
  reason: string;
};

/** Where a result is counted. */
export interface Counted {
  criterionId: number;
  sourceId: number;
  receivedAt: number;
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
export function addToRollups(rows: RollupRow[]): Sql {
  const merged = new Map<string, RollupRow>();
  for (const row of rows) {
    const key = KEYS.map((column) => row[column]).join();
    const sum = merged.get(key);
    if (sum) for (const column of SUMS) sum[column] += row[column];
    else merged.set(key, { ...row });
  }
  const additions = SUMS.map((column) => `${column} = rollups.${column} + excluded.${column}`);
  const ordered = [...merged.keys()].sort().map((key) => merged.get(key)!);
  return insertRows('rollups', ordered, `ON CONFLICT (${KEYS.join()}) DO UPDATE SET ${additions.join()}`);
}

/**
 * What one transaction adds to the sums by minute, hour and day of a turn's arrival.
 * Rates over any span of time then cost the same however many results there are.
 */
export class Rollups {
  readonly #deltas = new Map<string, Delta>();

  add(result: Result, counted: Counted): void {
    const { outcome, probability, usage } = result;
    const delta = this.#delta(counted, reasonOf(result) ?? '');
    addOutcome(delta.tally, outcome, probability);
    if (usage) delta.tokens += usage.inputTokens + usage.outputTokens;
    if (outcome.status === 'scored') delta.lagMs += result.time - counted.receivedAt;
  }

  /** Takes out a skip or an error that a later attempt's score replaces. */
  retract(status: 'skipped' | 'errored', reason: string, counted: Counted): void {
    this.#delta(counted, reason).tally[status]--;
  }

  statement(): Sql {
    const rows = [...this.#deltas.values()].flatMap(({ tally, ...delta }) =>
      [MINUTE_MS, HOUR_MS, DAY_MS].map((width) => ({
        width,
        bucket: Math.floor(delta.receivedAt / width) * width,
        criterion_id: delta.criterionId,
        source_id: delta.sourceId,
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
      })),
    );
    return addToRollups(rows);
  }

  #delta(counted: Counted, reason: string): Delta {
    const key = `${Math.floor(counted.receivedAt / MINUTE_MS)} ${counted.criterionId} ${counted.sourceId} ${reason}`;
    let delta = this.#deltas.get(key);
    if (!delta) {
      delta = { ...counted, reason, tally: emptyTally(), tokens: 0, lagMs: 0 };
      this.#deltas.set(key, delta);
    }
    return delta;
  }
}
