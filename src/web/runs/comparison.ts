import type { Change, Comparison } from '../../api/evals-shapes.ts';
import { api } from '../api.ts';
import { h, type Child } from '../dom.ts';
import * as format from '../format.ts';
import { href, type Page, type Screen } from '../page.ts';
import { badge, empty, heading, link, notice, panel, rangeBar, statusBadge, table, tile, type Tone } from '../parts.ts';

const VERDICTS: Record<Change['verdict'], [Tone, string]> = {
  worse: ['bad', 'Worse'],
  better: ['good', 'Better'],
  no_clear_change: ['plain', 'No clear change'],
  not_compared: ['warn', 'Not compared'],
};

const points = (change: number | null): string => (change === null ? format.NONE : format.signed(change * 100, 1));
const bounds = ({ interval }: Change): string =>
  interval ? `${points(interval.low)} to ${points(interval.high)}` : '';

function evaluatorTable({ evaluators }: Comparison): Child {
  // One scale for all the bars, with no change in the middle.
  const reach = Math.max(
    0.1,
    ...evaluators.flatMap(({ interval }) => (interval ? [-interval.low, interval.high] : [])),
  );
  const place = (change: number): number => 0.5 + change / reach / 2;
  const rows = evaluators.map((each) => {
    const { change, interval, mean_change, verdict } = each;
    const bar = rangeBar(
      change === null ? null : place(change),
      interval && { low: place(interval.low), high: place(interval.high) },
      `centred ${VERDICTS[verdict][0]}`,
    );
    return [
      each.name,
      format.percent(each.baseline_pass_rate),
      format.percent(each.candidate_pass_rate),
      h('div.rate', {}, h('b', {}, points(change)), bar, h('span.muted', { title: '95% interval' }, bounds(each))),
      mean_change === null ? format.NONE : format.signed(mean_change, 2),
      format.count(each.paired) + (each.lost > 0 ? ` (${format.count(each.lost)} lost)` : ''),
      badge(...VERDICTS[verdict]),
    ];
  });
  const columns = [
    'Evaluator.main',
    'Baseline.number',
    'Candidate.number',
    'Change in points',
    'Mean.number',
    'Rows.number',
    'Verdict',
  ];
  return panel('Evaluators', table(columns, rows));
}

function flipTable({ flips }: Comparison, candidate: string, baseline: string): Child {
  if (flips.length === 0) return empty('No row changed its verdict');
  const names = (status: string, list: string[]): Child =>
    h(
      'div.badges',
      {},
      list.map((name) => statusBadge(status, name)),
    );
  const rows = flips.map((flip) => [
    h(
      'a.line.row-link',
      { href: href(['runs', candidate, 'items', flip.item_id]), dir: 'auto' },
      flip.query || `Row ${flip.item_id}`,
    ),
    names('failed', flip.regressed),
    names('passed', flip.improved),
    h('a.button.small', { href: href(['runs', baseline, 'items', flip.baseline_item_id]) }, 'Baseline row'),
  ]);
  return panel('Rows that changed', table(['Request.main', 'Now fails', 'Now passes', '.tight'], rows));
}

export async function comparisonView({ params: [candidateId, baselineId] }: Page): Promise<Screen> {
  const [comparison, candidate, baseline] = await Promise.all([
    api.compareRuns({ run: candidateId!, baseline: baselineId! }),
    api.getRun({ run: candidateId! }),
    api.getRun({ run: baselineId! }),
  ]);
  const { overall, rows, notes } = comparison;
  const [tone, verdict] = VERDICTS[overall.verdict];
  const unpaired = rows.baseline_only + rows.candidate_only;
  const worse = comparison.evaluators.filter((each) => each.verdict === 'worse').map(({ name }) => name);
  const content = [
    heading(['Comparison ', badge(tone, `${verdict} overall`)], {
      back: link(href(['runs', candidate.id]), `← ${candidate.name}`),
      note: 'Row by row, over the rows that both runs scored.',
      tools: h('a.button', { href: href(['runs', baseline.id, 'compare', candidate.id]) }, 'Swap runs'),
    }),
    h(
      'div.notices',
      {},
      worse.length > 0 && notice('bad', `Worse on ${worse.join(', ')}.`, 'The fall is more than chance would explain.'),
      notes.map((note) => notice('info', 'Note:', note)),
    ),
    h(
      'dl.tiles',
      {},
      tile('Baseline', format.percent(overall.baseline_pass_rate), link(href(['runs', baseline.id]), baseline.name)),
      tile(
        'Candidate',
        format.percent(overall.candidate_pass_rate),
        link(href(['runs', candidate.id]), candidate.name),
      ),
      tile('Change in points', points(overall.change), overall.interval && `95% interval ${bounds(overall)}`, tone),
      tile('Rows that regressed', format.count(overall.regressed), `${format.count(overall.improved)} improved`),
      tile('Rows compared', format.count(overall.paired), `${format.count(unpaired)} in one run only`),
    ),
    evaluatorTable(comparison),
    flipTable(comparison, candidate.id, baseline.id),
  ];
  return { title: 'Comparison', content };
}
