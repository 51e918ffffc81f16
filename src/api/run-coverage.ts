// Kept separate from the schemas, so that the dashboard does not have to load them.
import { formatCost, formatCount, formatPercent } from '../model/format.ts';
import { DOES_NOT_APPLY } from '../model/result.ts';
import { dueCount, ENOUGH_COVERAGE } from '../model/stats.ts';
import type { Comparison, RowChange, Run } from './evals-shapes.ts';

export type EvaluatorFigures = Run['per_testing_criteria_results'][0];

export const BLANK_ANSWER = 'The answer is blank.';

/** Compares with a small tolerance, so that 4 of 5 meets 0.8 however the division rounds. */
export function isAtLeast(share: number, limit: number): boolean {
  return share + 1e-12 >= limit;
}

type Unscored = Run['unscored'][0];

/** One entry for each explanation of each cause. */
export function byExplanation(unscored: Unscored[]): Unscored[] {
  return unscored.flatMap(({ others = [], ...first }) => [
    { ...first, count: others.reduce((left, { count }) => left - count, first.count) },
    ...others.map((other) => ({ ...first, ...other })),
  ]);
}

/** The same over several evaluators, each entry with the names of those that gave it. */
export function unscoredAmong(evaluators: EvaluatorFigures[]): (Unscored & { names: string[] })[] {
  const entries = evaluators.flatMap(({ testing_criteria: name, unscored }) =>
    byExplanation(unscored).map((entry) => ({ entry, name })),
  );
  return [...Map.groupBy(entries, ({ entry }) => `${entry.code} ${entry.example}`).values()].map((same) => ({
    ...same[0]!.entry,
    count: same.reduce((sum, { entry }) => sum + entry.count, 0),
    names: same.map(({ name }) => name),
  }));
}

/** Such as "groundedness scored 2 of 18 rows. 16 skipped as no_context: The turn has no context." */
export function describeCoverage(figures: EvaluatorFigures): string {
  const { testing_criteria: name, passed, failed, unscored } = figures;
  const reasons = byExplanation(unscored)
    .filter(({ code }) => code !== DOES_NOT_APPLY)
    .toSorted((a, b) => b.count - a.count)
    .map(({ count, status, code, example }) => `${formatCount(count)} ${status} as ${code}: ${example}`.trim());
  return [`${name} scored ${formatCount(passed + failed)} of ${formatCount(dueCount(figures))} rows.`, ...reasons].join(
    ' ',
  );
}

/** A target that fails leaves the same gap in every evaluator, so evaluators with the same gap share a description. */
export function describeGaps(evaluators: EvaluatorFigures[]): string[] {
  const alike = Map.groupBy(evaluators, (figures) => describeCoverage({ ...figures, testing_criteria: '' }));
  return [...alike.values()].map(([first, ...others]) => {
    const names = others.map(({ testing_criteria }) => testing_criteria).join(', ');
    return describeCoverage(first!) + (names && ` The same holds for ${names}.`);
  });
}

/** The evaluators that scored too few of a run's rows for their pass rates to be trusted. */
export function poorlyCovered(run: Run, minCoverage: number = ENOUGH_COVERAGE): EvaluatorFigures[] {
  return run.per_testing_criteria_results.filter(({ coverage }) => !isAtLeast(coverage ?? 1, minCoverage));
}

/** What the judge did in a run. Calls that fail report no tokens, so the causes of errors are read too. */
export function describeJudgeUse({ usage, unscored }: Run): string | undefined {
  if (usage.input_tokens > 0) {
    return `The judge used ${formatCount(usage.input_tokens)} input and ${formatCount(usage.output_tokens)} output tokens${formatCost(usage.usd)}.`;
  }
  const causes = unscored.map(({ code }) => code).filter((code) => /^(judge_|verdict_|content_filter)/.test(code));
  return causes.length > 0 ? `Every call to the judge failed (${causes.join(', ')}).` : undefined;
}

/** Such as "Rows, each run 3 times: 20. Of those, 17 passed every time (85%), 2 flaky, 1 never passed." */
export function describeRepeats({ repeats }: Run): string | undefined {
  if (!repeats) return undefined;
  const { rows, attempts, always_passed, always_pass_rate, flaky, always_failed, undecided } = repeats;
  const parts = [
    `${formatCount(always_passed)} passed every time (${formatPercent(always_pass_rate)})`,
    `${formatCount(flaky)} flaky`,
    `${formatCount(always_failed)} never passed`,
    ...(undecided > 0 ? [`${formatCount(undecided)} not scored every time`] : []),
  ];
  return `Rows, each run ${attempts} times: ${formatCount(rows)}. Of those, ${parts.join(', ')}.`;
}

/** Each run's judge and what it cost. Undefined where neither used one. */
export function describeCosts({ cost }: Comparison): string | undefined {
  const sides = Object.entries(cost).flatMap(([side, used]) => {
    if (!used?.usage.input_tokens) return [];
    const { input_tokens, output_tokens, usd } = used.usage;
    const judge = [used.judge, used.judge_models?.join(', ')].filter(Boolean).join(': ');
    return `The ${side}'s judge${judge && ` (${judge})`} used ${formatCount(input_tokens)} input and ${formatCount(output_tokens)} output tokens${formatCost(usd)}.`;
  });
  return sides.join(' ') || undefined;
}

export const CHANGE_WORDS: Record<RowChange, string> = {
  regressed: 'regressed',
  newly_failed: 'had no score and now fail',
  lost: 'lost their score',
  improved: 'improved',
  newly_passed: 'had no score and now pass',
  unchanged: 'unchanged',
  unscored: 'scored by neither',
  baseline_only: 'only in the baseline',
  candidate_only: 'only in the candidate',
};

/** Such as "5 lost their score, 7 unchanged". The counts add up to every row of either run. */
export function describeChanges({ changes }: Comparison): string {
  const counted = Object.entries(CHANGE_WORDS).filter(([kind]) => changes[kind as RowChange] > 0);
  return counted.map(([kind, words]) => `${formatCount(changes[kind as RowChange])} ${words}`).join(', ') || 'no rows';
}
