import { emptyTally, type Tally } from '../../model/stats.ts';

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

/** The `part` of a cell that holds the results of all parts. */
export const WHOLE = -1;

const ADDED = [...Object.keys(emptyTally()), 'tokens', 'lagMs'] as (keyof Tally | 'tokens' | 'lagMs')[];

/** Replaces the cells of the whole by what is left of them without the other cells, as the part `rest`. */
export function withRemainder(cells: Cell[], rest: number): Cell[] {
  const left = [...Map.groupBy(cells, ({ slot, criterionId }) => `${slot} ${criterionId}`).values()].map((same) => {
    const sum = { ...same[0]!, ...emptyTally(), tokens: 0, lagMs: 0, part: rest };
    for (const cell of same) for (const key of ADDED) sum[key] += cell.part === WHOLE ? cell[key] : -cell[key];
    // Subtraction leaves rounding errors, which must not turn a rate of none or all into another.
    if (sum.passed + sum.failed === 0) sum.weight = sum.weightSquared = sum.weightedScore = 0;
    if (sum.passed === 0) sum.weightedPasses = sum.weightSquaredPasses = 0;
    else if (sum.failed === 0) [sum.weightedPasses, sum.weightSquaredPasses] = [sum.weight, sum.weightSquared];
    return sum;
  });
  return [
    ...cells.filter(({ part }) => part !== WHOLE),
    ...left.filter(({ passed, failed, errored, skipped }) => passed + failed + errored + skipped > 0),
  ];
}
