import type { Comparison, Run, RunItem } from '../../api/evals-shapes.ts';
import type { Estimate } from '../../api/schedules.ts';
import { asText } from '../../evaluate/template.ts';
import { formatCount, formatPercent, formatPoints } from '../../model/format.ts';
import { turnFromRow } from '../../model/row.ts';
import { formatFields, oneLine } from '../layout.ts';
import { formatSummaries, formatTable } from '../table.ts';

const FLIPS_SHOWN = 20;

export const formatTime = (iso: string): string => `${iso.slice(0, 19).replace('T', ' ')}Z`;

export function exchangeOf({ datasource_item, sample }: RunItem): { query: string; response: string } {
  const { query, response } = turnFromRow(datasource_item);
  return { query: query ?? '', response: asText(sample ? sample.output_text : response) };
}

export function describeCounts({ result_counts: { total, ...counts }, pass_rate, interval }: Run): string {
  const parts = Object.entries(counts).map(([status, count]) => `${formatCount(count)} ${status}`);
  const range = interval ? ` (95% interval ${formatPercent(interval.low)} to ${formatPercent(interval.high)})` : '';
  return `${formatCount(total)} ${total === 1 ? 'row' : 'rows'}: ${parts.join(', ')}. Pass rate ${formatPercent(pass_rate)}${range}.`;
}

export function formatRun(run: Run, link: string): string {
  const { input_tokens, output_tokens } = run.usage;
  const dataset = run.dataset ? ` on ${run.dataset} version ${run.dataset_version}` : '';
  const criteria = run.per_testing_criteria_results;
  const hasErrors = run.unscored.some(({ status }) => status === 'errored');
  const remarks = [
    describeCounts(run),
    ...run.unscored.map(
      ({ count, status, code, example }) => `Results ${status} as ${code}: ${formatCount(count)}. ${example}`,
    ),
    ...(run.status === 'completed' && hasErrors
      ? [`\`turnmark eval run resume ${run.id}\` tries the errored rows again.`]
      : []),
    ...run.notes,
    ...(run.error ? [`It failed: ${run.error.message}`] : []),
    ...(input_tokens
      ? [`The judge used ${formatCount(input_tokens)} input and ${formatCount(output_tokens)} output tokens.`]
      : []),
    `Dashboard: ${link}`,
  ];
  return [
    `${run.id} of ${run.eval_name}${dataset}: ${run.status}`,
    formatSummaries(criteria.map((entry) => [entry.testing_criteria, { ...entry, passRate: entry.pass_rate }])),
    remarks.join('\n'),
  ].join('\n\n');
}

export function formatEstimate({
  rows,
  turns,
  judged_turns,
  estimated_tokens: { input, output },
  notes,
}: Estimate): string {
  return formatFields({
    'History rows': rows === null ? undefined : formatCount(rows),
    Rows: `${formatCount(turns)}, of which the judge would see ${formatCount(judged_turns)}`,
    'Judge tokens': `about ${formatCount(input)} input and ${formatCount(output)} output`,
    Note: notes.join('\n'),
  });
}

export function comparisonTable({ evaluators, overall }: Comparison): [head: string[], rows: (string | number)[][]] {
  const rows = [...evaluators, { ...overall, name: '(whole rows)' }].map((entry) => [
    entry.name,
    formatPercent(entry.baseline_pass_rate),
    formatPercent(entry.candidate_pass_rate),
    entry.change === null ? '-' : formatPoints(entry.change),
    entry.interval ? `${formatPoints(entry.interval.low)} to ${formatPoints(entry.interval.high)}` : '-',
    entry.regressed,
    entry.improved,
    entry.verdict.replaceAll('_', ' '),
  ]);
  return [['Evaluator', 'Baseline', 'Candidate', 'Change', '95% interval', 'Regressed', 'Improved', 'Verdict'], rows];
}

export function describePairing({ baseline, candidate, rows, notes }: Comparison): string {
  const unpaired = `${rows.baseline_only} only in the baseline, ${rows.candidate_only} only in the candidate`;
  return [`${candidate} against ${baseline}: ${formatCount(rows.paired)} rows paired, ${unpaired}.`, ...notes].join(
    ' ',
  );
}

export function formatComparison(comparison: Comparison): string {
  const [head, rows] = comparisonTable(comparison);
  const { flips } = comparison;
  const shown = flips
    .slice(0, FLIPS_SHOWN)
    .map(({ item_id, regressed, improved, query }) => [
      item_id,
      regressed.join(', '),
      improved.join(', '),
      oneLine(query, 60),
    ]);
  return [
    describePairing(comparison),
    formatTable(
      head.map((title) => title.toUpperCase()),
      rows,
    ),
    ...(flips.length > 0 ? [formatTable(['ROW', 'NOW FAILS', 'NOW PASSES', 'QUERY'], shown)] : []),
    ...(flips.length > FLIPS_SHOWN ? ['More rows flipped; `-o json` lists them.'] : []),
  ].join('\n\n');
}
