import type { Comparison, Run, RunItem } from '../../api/evals-shapes.ts';
import {
  BLANK_ANSWER,
  describeChanges,
  describeCosts,
  describeGaps,
  describeRepeats,
  describeJudgeUse,
  poorlyCovered,
  unscoredAmong,
} from '../../api/run-coverage.ts';
import type { Estimate } from '../../api/schedules.ts';
import { asText } from '../../evaluate/template.ts';
import { formatCost, formatCount, formatPercent, formatPoints, formatScore } from '../../model/format.ts';
import { DOES_NOT_APPLY } from '../../model/result.ts';
import { turnFromRow } from '../../model/row.ts';
import { requestOf } from '../../store/runs/score-vector.ts';
import { formatFields, oneLine } from '../layout.ts';
import { formatSummaries, formatTable } from '../table.ts';
import { formatLongTable } from './paging.ts';

const FLIPS_SHOWN = 20;

export const formatTime = (iso: string): string => `${iso.slice(0, 19).replace('T', ' ')}Z`;

/** For a conversation, `query` is its script or scenario, and `response` is all that was said. */
export function exchangeOf({ datasource_item, sample, conversation }: RunItem): { query: string; response: string } {
  if (conversation) {
    const said = conversation.turns.flatMap(({ row }, index) =>
      Object.entries({ User: row.query, Agent: row.response }).flatMap(([who, text]) =>
        text == null ? [] : [`${index + 1}. ${who}: ${asText(text)}`],
      ),
    );
    return { query: requestOf(datasource_item).query ?? '', response: said.join('\n') };
  }
  const { query, response } = turnFromRow(datasource_item);
  return { query: query ?? '', response: asText(sample ? sample.output_text : response) };
}

/** What decided a row: the results that have its status, and a blank answer first. */
export function causesOf({
  results,
  status,
  blank_answer,
}: RunItem): Pick<RunItem['results'][0], 'name' | 'score' | 'reason'>[] {
  return [
    ...(blank_answer ? [{ name: 'answer', score: null, reason: BLANK_ANSWER }] : []),
    ...results.filter((result) => result.status === status),
  ];
}

export function describeCounts(run: Run): string {
  const { total, ...counts } = run.result_counts;
  const { pass_rate, interval, coverage, blank_answers, progress } = run;
  const parts = Object.entries(counts).map(([status, count]) => `${formatCount(count)} ${status}`);
  const range = interval ? ` (95% interval ${formatPercent(interval.low)} to ${formatPercent(interval.high)})` : '';
  const of = total < (progress.total ?? 0) ? ` of ${formatCount(progress.total!)}` : '';
  return [
    `${formatCount(total)}${of} ${run.repeats ? 'attempts' : total === 1 && !of ? 'row' : 'rows'}: ${parts.join(', ')}.`,
    `Pass rate ${formatPercent(pass_rate)}${range}.`,
    ...(coverage !== null && coverage < 1 ? [`Coverage ${formatPercent(coverage)}.`] : []),
    ...(blank_answers > 0 ? [`Rows that failed for a blank answer: ${formatCount(blank_answers)}.`] : []),
    ...(run.repeats ? [describeRepeats(run)] : []),
  ].join(' ');
}

/** The first flaky rows, each with the items that `run output show` takes. */
export function describeFlakyRows({ repeats }: Run): string[] {
  if (!repeats) return [];
  const { attempts, flaky, flaky_rows } = repeats;
  const lines = flaky_rows
    .slice(0, FLIPS_SHOWN)
    .map(
      ({ row, passed, first_item_id: first }) =>
        `Flaky: row ${row} passed ${passed} of ${attempts} times (items ${first} to ${Number(first) + attempts - 1}).`,
    );
  return flaky > lines.length ? [...lines, `Further flaky rows: ${formatCount(flaky - lines.length)}.`] : lines;
}

export function formatRun(run: Run, link: string): string {
  const gaps = poorlyCovered(run);
  const dataset = run.dataset ? ` on ${run.dataset} version ${run.dataset_version}` : '';
  const criteria = run.per_testing_criteria_results;
  const hasErrors = run.unscored.some(({ status }) => status === 'errored');
  // `describeGaps` gives every other reason of an evaluator with a gap.
  const untold = criteria.map((figures) => ({
    ...figures,
    unscored: figures.unscored.filter(({ code }) => code === DOES_NOT_APPLY || !gaps.includes(figures)),
  }));
  const remarks = [
    describeCounts(run),
    ...describeFlakyRows(run),
    ...describeGaps(gaps),
    ...unscoredAmong(untold).map(
      ({ count, status, code, example, names }) =>
        `Results of ${names.join(', ')} ${status} as ${code}: ${formatCount(count)}. ${example}`,
    ),
    ...(run.unscored.some(({ code }) => code === 'target_failed')
      ? [`\`turnmark eval run output show ROW --run ${run.id}\` shows what the target said.`]
      : []),
    ...(run.status === 'completed' && hasErrors
      ? [`\`turnmark eval run resume ${run.id}\` tries the errored rows again.`]
      : []),
    ...run.notes,
    ...(run.error ? [`It failed: ${run.error.message}`] : []),
    describeJudgeUse(run),
    `Dashboard: ${link}`,
  ];
  return [
    `${run.id} of ${run.eval_name}${dataset}: ${run.status}`,
    formatSummaries(criteria.map((entry) => [entry.testing_criteria, { ...entry, passRate: entry.pass_rate }])),
    remarks.filter(Boolean).join('\n'),
  ].join('\n\n');
}

export function formatEstimate({
  rows,
  turns,
  judged_turns,
  estimated_tokens: { input, output },
  estimated_usd,
  notes,
}: Estimate): string {
  return formatFields({
    'History rows': rows === null ? undefined : formatCount(rows),
    Rows: `${formatCount(turns)}, of which the judge would see ${formatCount(judged_turns)}`,
    'Judge tokens': `about ${formatCount(input)} input and ${formatCount(output)} output${formatCost(estimated_usd)}`,
    Note: notes.join('\n'),
  });
}

export function comparisonTable({
  evaluators,
  overall,
  scoring,
}: Comparison): [head: string[], rows: (string | number)[][]] {
  const hasOtherJudge = scoring.changed.length > 0;
  const rows = [...evaluators, { ...overall, name: '(whole rows)' }].map((entry) => [
    entry.name,
    formatPercent(entry.baseline_pass_rate),
    formatPercent(entry.candidate_pass_rate),
    entry.change === null ? '-' : formatPoints(entry.change),
    entry.interval ? `${formatPoints(entry.interval.low)} to ${formatPoints(entry.interval.high)}` : '-',
    entry.regressed,
    entry.improved,
    entry.lost,
    entry.newly_failed,
    `${formatCount(entry.paired)} of ${formatCount(entry.due)}`,
    ...(hasOtherJudge ? [formatPercent(entry.agreement), formatScore(entry.kappa)] : []),
    entry.verdict.replaceAll('_', ' '),
  ]);
  const head = 'Evaluator,Baseline,Candidate,Change,95% interval,Regressed,Improved,Lost,Newly failed,Paired';
  return [[...head.split(','), ...(hasOtherJudge ? ['Agreement', 'Kappa'] : []), 'Verdict'], rows];
}

export function describePairing(comparison: Comparison): string {
  const { baseline, candidate, totals, rows, notes } = comparison;
  const rateOf = ({ pass_rate, passed, failed, total }: Comparison['totals']['baseline']): string =>
    `pass rate ${formatPercent(pass_rate)}, ${formatCount(passed + failed)} of ${formatCount(total)} rows scored`;
  return [
    `${candidate} (${rateOf(totals.candidate)}) against ${baseline} (${rateOf(totals.baseline)}).`,
    `${formatCount(rows.paired)} rows paired. Rows: ${describeChanges(comparison)}.`,
    ...notes,
    ...[describeCosts(comparison) ?? []].flat(),
    'The rates below are over the rows that both runs scored.',
  ].join(' ');
}

/** The listed rows, each with its id, what became of it, the evaluators behind that, and its query. */
export function changedRows({
  flips,
  unpaired,
}: Comparison): [row: string, change: string, by: string, query: string][] {
  const words = (kind: string): string => kind.replace('_', ' ');
  return [
    ...flips.map((flip): [string, string, string, string] => {
      const by = (['regressed', 'newly_failed', 'lost', 'improved', 'newly_passed'] as const)
        .filter((kind) => flip[kind].length > 0)
        .map((kind) => `${flip[kind].join(', ')}${kind === flip.change ? '' : ` (${words(kind)})`}`);
      return [flip.item_id, `${words(flip.change)} (${flip.before} to ${flip.after})`, by.join('; '), flip.query];
    }),
    ...unpaired.map(({ item_id, change, status, query }): [string, string, string, string] => {
      return [item_id, `${words(change)} (${status})`, '', query];
    }),
  ];
}

export function formatComparison(comparison: Comparison, listsAll: boolean = false): string {
  const [head, rows] = comparisonTable(comparison);
  const changed = changedRows(comparison);
  const shown = changed
    .slice(0, listsAll ? undefined : FLIPS_SHOWN)
    .map(([row, change, by, query]) => [row, change, by, oneLine(query, 60)]);
  return [
    describePairing(comparison),
    formatTable(
      head.map((title) => title.toUpperCase()),
      rows,
    ),
    ...(shown.length > 0 ? [formatLongTable(['ROW', 'CHANGE', 'EVALUATORS', 'QUERY'], shown)] : []),
    ...(changed.length > shown.length ? ['More rows changed; `turnmark eval run compare --all` lists them.'] : []),
  ].join('\n\n');
}
