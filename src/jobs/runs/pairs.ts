import type { Change } from '../../api/evals-shapes.ts';
import { isAtLeast } from '../../api/run-coverage.ts';
import { ENOUGH_COVERAGE } from '../../model/stats.ts';
import { kappa } from './calibrate/agreement.ts';
import type { Letter } from '../../store/runs/score-vector.ts';

export type Flip = 'regressed' | 'newly_failed' | 'lost' | 'improved' | 'newly_passed';

export const isScored = (letter: Letter): boolean => letter === 'p' || letter === 'f';

/** Counts how one evaluator's verdicts, or whole rows, changed from a baseline to a candidate. */
export class Pairs {
  readonly #counts = { paired: 0, lost: 0, gained: 0, newly_failed: 0, dropped: 0, due: 0, regressed: 0, improved: 0 };
  #baselinePasses = 0;
  #scoreChange = 0;

  /** Says how the verdict changed, where it did. */
  add(before: Letter, after: Letter, scoreChange: number = 0): Flip | undefined {
    const counts = this.#counts;
    if (before !== 'n' && after !== 'n') counts.due++;
    if (!isScored(after)) {
      if (!isScored(before)) return undefined;
      if (after !== 'n') counts.lost++;
      return 'lost';
    }
    if (!isScored(before)) {
      counts.gained++;
      if (after === 'p') return 'newly_passed';
      counts.newly_failed++;
      return 'newly_failed';
    }
    counts.paired++;
    this.#scoreChange += scoreChange;
    if (before === 'p') this.#baselinePasses++;
    if (before === after) return undefined;
    const flip = before === 'p' ? 'regressed' : 'improved';
    counts[flip]++;
    return flip;
  }

  /** Counts a row of the baseline that the candidate does not have. */
  drop(before: Letter): void {
    if (!isScored(before)) return;
    this.#counts.dropped++;
    this.#counts.due++;
  }

  get meanChange(): number | null {
    return this.#rate(this.#scoreChange);
  }

  /** Unless the runs were `scoredAlike`, a rise or no change may be due to the evaluator. A fall is still reported. */
  change(scoredAlike: boolean, repeat: number = 1): Change {
    const { paired, due, regressed, improved } = this.#counts;
    // Agresti and Min's interval for paired proportions: half a row is added to each of the four cells.
    // Attempts at one row are alike, so together they count as one.
    const gain = improved - regressed;
    const [size, net, flips] = [paired / repeat + 2, gain / repeat, (improved + regressed) / repeat + 1];
    const half = (1.959964 * Math.sqrt(flips - net ** 2 / size)) / size;
    const [low, high] = [Math.max(-1, net / size - half), Math.min(1, net / size + half)];
    const truePasses = this.#baselinePasses - regressed;
    const trueFailures = paired - this.#baselinePasses - improved;
    let verdict: Change['verdict'] = low > 0 ? 'better' : 'no_clear_change';
    if (paired === 0) verdict = 'not_compared';
    else if (high < 0) verdict = 'worse';
    else if (!isAtLeast(paired / due, ENOUGH_COVERAGE)) verdict = 'incomplete';
    else if (!scoredAlike) verdict = 'scored_differently';
    return {
      ...this.#counts,
      baseline_pass_rate: this.#rate(this.#baselinePasses),
      candidate_pass_rate: this.#rate(this.#baselinePasses + gain),
      change: this.#rate(gain),
      agreement: this.#rate(truePasses + trueFailures),
      kappa: kappa({ truePasses, trueFailures, falsePasses: improved, falseFailures: regressed })?.value ?? null,
      interval: paired === 0 ? null : { low, high },
      verdict,
    };
  }

  #rate(sum: number): number | null {
    return this.#counts.paired === 0 ? null : sum / this.#counts.paired;
  }
}
