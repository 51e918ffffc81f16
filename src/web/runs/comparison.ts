import type { Change, Comparison, RowChange } from '../../api/evals-shapes.ts';
import { CHANGE_WORDS, describeChanges } from '../../api/run-coverage.ts';
import { api } from '../api.ts';
import { h, type Child } from '../dom.ts';
import * as format from '../format.ts';
import { href, type Page, type Screen } from '../page.ts';
import {
  badge,
  empty,
  heading,
  link,
  notice,
  pager,
  panel,
  rangeBar,
  segmented,
  statusBadge,
  table,
  tile,
  type Tone,
} from '../parts.ts';

const VERDICTS: Record<Change['verdict'], [Tone, string]> = {
  worse: ['bad', 'Worse'],
  better: ['good', 'Better'],
  no_clear_change: ['plain', 'No clear change'],
  incomplete: ['warn', 'Incomplete'],
  scored_differently: ['warn', 'Scored differently'],
  not_compared: ['warn', 'Not compared'],
};

const PAGE_LENGTH = 100;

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
      `${format.count(each.paired)} of ${format.count(each.due)}`,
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

function rowTable({ flips, unpaired }: Comparison, candidate: string, baseline: string): Child {
  if (flips.length + unpaired.length === 0) return empty('No row changed its verdict');
  const names = (status: string, list: string[]): Child =>
    h(
      'div.badges',
      {},
      list.map((name) => statusBadge(status, name)),
    );
  const request = (run: string, { item_id, query }: { item_id: string; query: string }): Child =>
    h('a.line.row-link', { href: href(['runs', run, 'items', item_id]), dir: 'auto' }, query || `Row ${item_id}`);
  const rows = [
    ...flips.map((flip) => [
      request(candidate, flip),
      statusBadge(flip.before),
      statusBadge(flip.after),
      names('failed', [...flip.regressed, ...flip.newly_failed]),
      names('errored', flip.lost),
      names('passed', [...flip.improved, ...flip.newly_passed]),
      h('a.button.small', { href: href(['runs', baseline, 'items', flip.baseline_item_id]) }, 'Baseline row'),
    ]),
    ...unpaired.map((row) =>
      row.change === 'baseline_only'
        ? [request(baseline, row), statusBadge(row.status), 'Absent', '', '', '', '']
        : [request(candidate, row), 'Absent', statusBadge(row.status), '', '', '', ''],
    ),
  ];
  const columns = ['Request.main', 'Before', 'After', 'Now fails', 'Lost its score', 'Now passes', '.tight'];
  return h('section.panel.list', {}, table(columns, rows));
}

export async function comparisonView({ params: [candidateId, baselineId], query }: Page): Promise<Screen> {
  const [kind, offset] = [query.changes as RowChange | undefined, Number(query.offset ?? 0)];
  const [comparison, candidate, baseline] = await Promise.all([
    api.compareRuns({ run: candidateId!, baseline: baselineId!, changes: kind, offset, limit: PAGE_LENGTH }),
    api.getRun({ run: candidateId! }),
    api.getRun({ run: baselineId! }),
  ]);
  const { overall, totals, changes, notes } = comparison;
  const [tone, verdict] = VERDICTS[overall.verdict];
  const here = (only?: string, from?: number): string =>
    href(['runs', candidate.id, 'compare', baseline.id], { changes: only, offset: from?.toString() });
  const present = (Object.keys(CHANGE_WORDS) as RowChange[]).filter((each) => changes[each] > 0);
  const listed = kind ? [kind] : present.filter((each) => each !== 'unchanged' && each !== 'unscored');
  const scoredIn = ({ passed, failed, total }: Comparison['totals']['baseline']): string =>
    `, ${format.count(passed + failed)} of ${format.count(total)} rows scored`;
  const worse = comparison.evaluators.filter((each) => each.verdict === 'worse').map(({ name }) => name);
  const content = [
    heading(['Comparison ', badge(tone, `${verdict} overall`)], {
      back: link(href(['runs', candidate.id]), `← ${candidate.name}`),
      note: `Rows: ${describeChanges(comparison)}. Changes in points are over the rows that both runs scored.`,
      tools: h('a.button', { href: href(['runs', baseline.id, 'compare', candidate.id]) }, 'Swap runs'),
    }),
    h(
      'div.notices',
      {},
      worse.length > 0 && notice('bad', `Worse on ${worse.join(', ')}.`, 'The fall is more than chance would explain.'),
      overall.lost > 0 &&
        notice('warn', `${format.plural(overall.lost, 'row')} that the baseline scored got no score this time.`),
      notes.map((note) => notice('warn', 'Note:', note)),
    ),
    h(
      'dl.tiles',
      {},
      tile('Baseline', format.percent(totals.baseline.pass_rate), [
        link(href(['runs', baseline.id]), baseline.name),
        scoredIn(totals.baseline),
      ]),
      tile('Candidate', format.percent(totals.candidate.pass_rate), [
        link(href(['runs', candidate.id]), candidate.name),
        scoredIn(totals.candidate),
      ]),
      tile('Change in points', points(overall.change), overall.interval && `95% interval ${bounds(overall)}`, tone),
      tile(
        'Rows that got worse',
        format.count(changes.regressed + changes.newly_failed + changes.lost),
        `${format.count(changes.improved + changes.newly_passed)} got better`,
      ),
      tile('Rows compared', format.count(overall.paired), `of ${format.count(overall.due)}`),
    ),
    evaluatorTable(comparison),
    h(
      'header.heading',
      {},
      h('h2', {}, 'Rows'),
      segmented('Change', [
        ['Changed', here(), kind === undefined],
        ...present.map((each): [string, string, boolean] => [
          `${format.count(changes[each])} ${CHANGE_WORDS[each]}`,
          here(each),
          kind === each,
        ]),
      ]),
    ),
    rowTable(comparison, candidate.id, baseline.id),
    pager(
      offset > 0 && here(kind),
      listed.some((each) => changes[each] > offset + PAGE_LENGTH) && here(kind, offset + PAGE_LENGTH),
      ['First', 'Next'],
    ),
  ];
  return { title: 'Comparison', content };
}
