import type { Run } from '../../api/evals-shapes.ts';
import { figuresOf } from '../../api/figures.ts';
import { byExplanation } from '../../api/run-coverage.ts';
import { codeOf } from '../../model/outcome.ts';
import { DOES_NOT_APPLY } from '../../model/result.ts';
import { addOutcome, dueCount, emptyTally, type Tally } from '../../model/stats.ts';
import { isBlankText, type Turn } from '../../model/turn.ts';
import { letterOf, rowLetter, type RowResults } from '../../store/runs/score-vector.ts';

/** The sums over a run's finished rows. */
export interface RunTotals {
  rows: Tally;
  blankAnswers: number;
  partlyScored: number;
  /** In the order of the run's criteria. */
  evaluators: { tally: Tally; unscored: Run['unscored'] }[];
}

/** An answer that was seen and says nothing. A model that stops to call a tool has not answered yet. */
export function hasBlankAnswer({ response, finishReason, failed }: Turn): boolean {
  return isBlankText(response) && finishReason !== 'tool_calls' && !failed;
}

export function emptyTotals(evaluatorCount: number): RunTotals {
  const evaluators = Array.from({ length: evaluatorCount }, () => ({ tally: emptyTally(), unscored: [] }));
  return { rows: emptyTally(), blankAnswers: 0, partlyScored: 0, evaluators };
}

/**
 * At most this many further explanations are listed for a cause, because each row's may differ. The rest are only
 * counted.
 */
const MOST_OTHERS = 3;
const FURTHER = 'They give further reasons; see each row.';

function addUnscored(list: Run['unscored'], { status, code, count, example }: Run['unscored'][0]): void {
  const known = list.find((entry) => entry.code === code);
  if (!known) return void list.push({ status, code, count, example });
  known.count += count;
  if (known.example === example) return;
  const others = (known.others ??= []);
  const same = others.find((other) => other.example === example) ?? others[MOST_OTHERS];
  if (same) same.count += count;
  else others.push({ count, example: others.length < MOST_OTHERS ? example : FURTHER });
}

/** `probability` is the chance that the app's own sampler kept the turn, by which the rates are weighted. */
export function addRow(totals: RunTotals, { outcomes, isBlank }: RowResults, probability: number = 1): void {
  const letters = outcomes.map(letterOf).join('');
  const letter = rowLetter(letters, isBlank);
  const passed = letter === 'p';
  if (passed || letter === 'f')
    addOutcome(totals.rows, { status: 'scored', passed, score: Number(passed) }, probability);
  else if (letter === 'e') addOutcome(totals.rows, { status: 'errored' });
  else addOutcome(totals.rows, { status: 'skipped', reason: letter === 'n' ? DOES_NOT_APPLY : undefined });
  if (isBlank) totals.blankAnswers++;
  if (passed && letters.includes('s')) totals.partlyScored++;
  for (const [index, outcome] of outcomes.entries()) {
    const { tally, unscored } = totals.evaluators[index]!;
    addOutcome(tally, outcome, probability);
    if (outcome.status === 'scored') continue;
    addUnscored(unscored, { status: outcome.status, code: codeOf(outcome), count: 1, example: outcome.detail });
  }
}

type Named = Pick<
  Run['per_testing_criteria_results'][0],
  'testing_criteria' | 'evaluator' | 'evaluator_version' | 'fingerprint'
>;

type TotalsView = Pick<
  Run,
  | 'result_counts'
  | 'pass_rate'
  | 'interval'
  | 'inapplicable'
  | 'coverage'
  | 'blank_answers'
  | 'partly_scored'
  | 'per_testing_criteria_results'
  | 'unscored'
>;

/** The totals as the API spells them. */
export function totalsView({ rows, blankAnswers, partlyScored, evaluators }: RunTotals, criteria: Named[]): TotalsView {
  const { passed, failed, errored, skipped, inapplicable, pass_rate, interval } = figuresOf(rows);
  const due = dueCount(rows);
  const all: Run['unscored'] = [];
  for (const entry of evaluators.flatMap(({ unscored }) => byExplanation(unscored))) addUnscored(all, entry);
  return {
    result_counts: { total: passed + failed + errored + skipped, passed, failed, errored, skipped },
    pass_rate,
    interval,
    inapplicable,
    coverage: due === 0 ? null : (passed + failed - partlyScored) / due,
    blank_answers: blankAnswers,
    partly_scored: partlyScored,
    per_testing_criteria_results: criteria.map((criterion, index) => {
      const { tally, unscored } = evaluators[index]!;
      return { ...criterion, ...figuresOf(tally), unscored };
    }),
    unscored: all,
  };
}
