// A repeated run makes several attempts at each row. This file counts the rows by how their attempts ended.
import type { Run } from '../../api/evals-shapes.ts';
import { wilsonInterval, type Interval } from '../../model/stats.ts';
import { letterOf, rowLetter, type RowResults } from '../../store/runs/score-vector.ts';

const FLAKY_LISTED = 100;

type Repeats = NonNullable<Run['repeats']>;

export interface Attempts {
  repeat: number;
  /** By row, a letter for each finished attempt, until all have finished. */
  open: Record<string, string>;
  counts: Pick<Repeats, 'always_passed' | 'always_failed' | 'flaky' | 'undecided'>;
  flakyRows: Repeats['flaky_rows'];
}

export function emptyAttempts(repeat: number): Attempts {
  return { repeat, open: {}, counts: { always_passed: 0, always_failed: 0, flaky: 0, undecided: 0 }, flakyRows: [] };
}

export function addAttempt(
  attempts: Attempts,
  { position, outcomes, isBlank }: RowResults & { position: number },
): void {
  const { repeat, open, counts, flakyRows } = attempts;
  const row = Math.ceil(position / repeat);
  const each = outcomes.map(letterOf).join('');
  const letter = rowLetter(each, isBlank);
  // A pass that some evaluator could not look at does not show that the row passes every time.
  const letters = (open[row] ?? '') + (letter === 'p' && each.includes('s') ? 's' : letter);
  open[row] = letters;
  if (letters.length < repeat) return;
  delete open[row];
  const [passed, failed] = [letters.split('p').length - 1, letters.split('f').length - 1];
  if (passed === repeat) counts.always_passed++;
  else if (passed > 0 && failed > 0) {
    counts.flaky++;
    flakyRows.push({ row, passed, failed, first_item_id: String((row - 1) * repeat + 1) });
    flakyRows.sort((a, b) => a.row - b.row).splice(FLAKY_LISTED);
  } else if (failed > 0) counts.always_failed++;
  else counts.undecided++;
}

export function repeatsView({ repeat, counts, flakyRows }: Attempts): Repeats {
  const rows = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const share = rows === 0 ? null : counts.always_passed / rows;
  const interval = share === null ? null : wilsonInterval(share, rows);
  return { attempts: repeat, rows, ...counts, always_pass_rate: share, interval, flaky_rows: flakyRows };
}

interface Rated {
  passed: number;
  failed: number;
  pass_rate: number | null;
}

/** Attempts at one row are alike, so they count as one row in an interval. */
export function intervalOverRows({ passed, failed, pass_rate }: Rated, repeat: number): Interval | null {
  return pass_rate === null ? null : wilsonInterval(pass_rate, (passed + failed) / repeat);
}
