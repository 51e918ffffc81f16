import type { Comparison, Run, RunItem } from '../../../api/evals-shapes.ts';
import { describeCoverage, poorlyCovered } from '../../../api/run-coverage.ts';
import { formatPercent, formatScore } from '../../../model/format.ts';
import { literal, markdownTable } from '../../markdown.ts';
import {
  causesOf,
  changedRows,
  comparisonTable,
  describeCounts,
  describeFlakyRows,
  describePairing,
  exchangeOf,
} from '../text.ts';

const FAILURES_SHOWN = 20;

function quotedCost(cost: Comparison['cost']['baseline']): typeof cost {
  return (
    cost && {
      ...cost,
      judge: cost.judge && literal(cost.judge),
      judge_models: cost.judge_models?.map((model) => literal(model)),
    }
  );
}

function comparisonSection(comparison: Comparison): string[] {
  const [head, rows] = comparisonTable(comparison);
  const { baseline, candidate, notes } = comparison;
  const quoted = {
    baseline: literal(baseline),
    candidate: literal(candidate),
    notes: notes.map((note) => literal(note, 1000)),
    cost: { baseline: quotedCost(comparison.cost.baseline), candidate: quotedCost(comparison.cost.candidate) },
  };
  const named = rows.map(([name, ...figures]) => [literal(String(name)), ...figures]);
  const changed = changedRows(comparison);
  const shown = changed
    .slice(0, FAILURES_SHOWN)
    .map(([row, change, by, query]) => [literal(row), change, literal(by), literal(query, 100)]);
  return [
    '#### Against the baseline',
    describePairing({ ...comparison, ...quoted }),
    markdownTable(head, named),
    ...(shown.length > 0 ? [markdownTable(['Row', 'Change', 'Evaluators', 'Query'], shown)] : []),
    ...(changed.length > shown.length ? ['`turnmark eval run compare --all` lists the rest.'] : []),
  ];
}

export async function markdownSummary(
  run: Run,
  failed: AsyncIterable<RunItem>,
  comparison: Comparison | undefined,
  minCoverage?: number,
): Promise<string> {
  const evaluators = run.per_testing_criteria_results.map((entry) => [
    literal(entry.testing_criteria),
    formatPercent(entry.pass_rate),
    entry.interval ? `${formatPercent(entry.interval.low)} to ${formatPercent(entry.interval.high)}` : '-',
    formatScore(entry.mean),
    entry.failed,
    entry.errored,
    entry.skipped,
    formatPercent(entry.coverage),
  ]);
  const failures: string[][] = [];
  for await (const item of failed) {
    const results = causesOf(item);
    const names = results.map(({ name }) => name).join(', ');
    if (
      failures.push([item.id, literal(exchangeOf(item).query, 100), literal(names), literal(results[0]!.reason)]) ===
      FAILURES_SHOWN
    )
      break;
  }
  const title = `#### Failed rows${run.result_counts.failed > failures.length ? ` (the first ${failures.length})` : ''}`;
  const blocks = [
    `### ${literal(run.eval_name)}: ${run.status}`,
    describeCounts(run),
    ...describeFlakyRows(run),
    ...poorlyCovered(run, minCoverage).map(
      (figures) => `**Too few rows were scored:** ${literal(describeCoverage(figures), 600)}`,
    ),
    ...[...run.notes, ...(run.error ? [run.error.message] : [])].map((note) => literal(note, 600)),
    markdownTable(
      ['Evaluator', 'Pass rate', '95% interval', 'Mean', 'Failed', 'Errored', 'Skipped', 'Coverage'],
      evaluators,
    ),
    ...(comparison ? comparisonSection(comparison) : []),
    ...(failures.length > 0 ? [title, markdownTable(['Row', 'Query', 'Failed', 'Reason'], failures)] : []),
  ];
  return `${blocks.join('\n\n')}\n`;
}
