import type { DatabaseSync } from 'node:sqlite';
import { codeOf } from '../../model/outcome.ts';
import { DOES_NOT_APPLY, type Result } from '../../model/result.ts';
import { addOutcome, emptyTally, type Tally } from '../../model/stats.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts';

/** Sums the `rollups` columns into the shape of a `Tally`. */
export const TALLY_SQL = `total(passed) AS passed, total(failed) AS failed, total(errored) AS errored,
  total(skipped) AS skipped, total(iif(reason = '${DOES_NOT_APPLY}', skipped, 0)) AS inapplicable,
  total(weight) AS weight, total(weight_squared) AS weightSquared,
  total(weighted_passes) AS weightedPasses, total(weighted_score) AS weightedScore`;

const WIDTHS = [MINUTE_MS, HOUR_MS, DAY_MS];

interface Delta {
  minute: number;
  criterionId: number;
  sourceId: number;
  reason: string;
  tally: Tally;
  tokens: number;
  lagMs: number;
}

/** The skip reason or the error's cause; null for a score. */
export function reasonOf({ outcome }: Result): string | null {
  return outcome.status === 'scored' ? null : codeOf(outcome);
}

/**
 * Keeps sums by minute, hour and day of a turn's arrival, in the transaction that stores its results.
 * Rates over any span of time then cost the same however many results there are.
 */
export class Rollups {
  readonly #upsert;
  readonly #retract;
  readonly #deltas = new Map<string, Delta>();

  constructor(database: DatabaseSync) {
    const sums =
      'passed failed errored skipped weight weight_squared weighted_passes weighted_score tokens lag_ms'.split(' ');
    this.#upsert = database.prepare(`INSERT INTO rollups VALUES (?, ?, ?, ?, ?, ${sums.map(() => '?').join()})
      ON CONFLICT DO UPDATE SET ${sums.map((column) => `${column} = ${column} + excluded.${column}`).join()}`);
    this.#retract = database.prepare(`UPDATE rollups
      SET errored = errored - (status = 'errored'), skipped = skipped - (status = 'skipped')
      FROM results JOIN turns ON turns.id = turn_id
      WHERE turn_id = ?1 AND results.criterion_id = ?2 AND status IN ('errored', 'skipped')
        AND width = ?3 AND bucket = received_at - received_at % ?3 AND rollups.criterion_id = ?2
        AND rollups.source_id = turns.source_id AND rollups.reason = results.reason`);
  }

  /** Takes a stored skip or error out of the sums, before a later attempt's result replaces it. */
  retract(turnId: number, criterionId: number): void {
    for (const width of WIDTHS) this.#retract.run(turnId, criterionId, width);
  }

  add(result: Result, criterionId: number, sourceId: number, receivedAt: number): void {
    const minute = receivedAt - (receivedAt % MINUTE_MS);
    const reason = reasonOf(result) ?? '';
    const key = `${minute / MINUTE_MS} ${criterionId} ${sourceId} ${reason}`;
    let delta = this.#deltas.get(key);
    if (!delta) {
      delta = { minute, criterionId, sourceId, reason, tally: emptyTally(), tokens: 0, lagMs: 0 };
      this.#deltas.set(key, delta);
    }
    addOutcome(delta.tally, result.outcome, result.probability);
    if (result.usage) delta.tokens += result.usage.inputTokens + result.usage.outputTokens;
    if (result.outcome.status === 'scored') delta.lagMs += result.time - receivedAt;
  }

  write(): void {
    for (const { minute, criterionId, sourceId, reason, tally, tokens, lagMs } of this.#deltas.values()) {
      const { passed, failed, errored, skipped, weight, weightSquared, weightedPasses, weightedScore } = tally;
      const sums = [
        passed,
        failed,
        errored,
        skipped,
        weight,
        weightSquared,
        weightedPasses,
        weightedScore,
        tokens,
        lagMs,
      ];
      for (const width of WIDTHS) {
        this.#upsert.run(width, minute - (minute % width), criterionId, sourceId, reason, ...sums);
      }
    }
  }

  reset(): void {
    this.#deltas.clear();
  }
}
