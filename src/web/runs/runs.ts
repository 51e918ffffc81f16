import type { Run } from '../../api/evals-shapes.ts';
import { api } from '../api.ts';
import { h, type Child } from '../dom.ts';
import { activeFilters } from '../filters.ts';
import * as format from '../format.ts';
import { href, pick, type Page, type Screen } from '../page.ts';
import { badge, command, empty, heading, pager, rate, table, when, type Tone } from '../parts.ts';

const STATES: Record<Run['status'], [Tone, string]> = {
  queued: ['info', 'Queued'],
  in_progress: ['info', 'Running'],
  completed: ['plain', 'Completed'],
  failed: ['bad', 'Failed'],
  canceled: ['warn', 'Canceled'],
  interrupted: ['warn', 'Interrupted'],
};

export function runBadge({ status }: Run): Child {
  return badge(...STATES[status]);
}

export function runSource({ eval_name, dataset, dataset_version, data_source: { type, file } }: Run): string {
  return `${eval_name} · ${dataset === undefined ? String(file ?? type) : `${dataset} v${dataset_version}`}`;
}

export async function runsView(page: Page): Promise<Screen> {
  const { query } = page;
  const { items, continuation_token: next, total_count } = await api.listRuns(pick(query, ['eval', 'after']));
  const rows = items.map((run, index) => {
    const earlier = items
      .slice(index + 1)
      .find(({ eval_name, status }) => eval_name === run.eval_name && status === 'completed');
    return [
      [h('a.line.row-link', { href: href(['runs', run.id]) }, run.name), h('div.line.muted', {}, runSource(run))],
      runBadge(run),
      rate(run),
      format.percent(run.coverage),
      format.count(run.result_counts.total),
      when(Date.parse(run.created_at)),
      earlier &&
        h(
          'a.button.small',
          { href: href(['runs', run.id, 'compare', earlier.id]), title: `With ${earlier.name}` },
          'Compare',
        ),
    ];
  });
  const columns = ['Run.main', 'Status', 'Pass rate', 'Coverage.number', 'Rows.number', 'Started.tight', '.tight'];
  const nothing = empty(
    'No runs yet',
    h(
      'p',
      {},
      'A run scores a dataset or past traces with the same evaluators as live scoring. Set up an eval and start one:',
    ),
    command('turnmark eval init\nturnmark eval run start'),
  );
  const filter = pick(query, ['eval']);
  const content = [
    heading('Runs', { note: total_count > 0 && `${format.plural(total_count, 'run')}, newest first.` }),
    activeFilters(page, { eval: 'Eval' }),
    items.length > 0 ? h('section.panel.list', {}, table(columns, rows)) : nothing,
    pager(
      query.after !== undefined && href(['runs'], filter),
      next !== null && href(['runs'], { ...filter, after: next }),
    ),
  ];
  return { title: 'Runs', content, isLive: true };
}
