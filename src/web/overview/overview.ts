import type { Overview, RangeName } from '../../api/dashboard-shapes.ts';
import { api } from '../api.ts';
import { h, type Child } from '../dom.ts';
import { activeFilters, DIMENSIONS, filterMenu, SOURCE_KEYS } from '../filters.ts';
import * as format from '../format.ts';
import { href, pick, type Page, type Query, type Screen } from '../page.ts';
import { empty, heading, link, option, segmented, select } from '../parts.ts';
import { evaluatorCard } from './card.ts';
import { notices, sidecarPanel, tiles, unscoredPanel } from './health.ts';
import { welcome } from './welcome.ts';

const RANGES: RangeName[] = ['15m', '1h', '24h', '7d', '30d', '90d'];

function controls(page: Page, range: RangeName): Child {
  const { query, change } = page;
  const to = (changes: Query): string => href([], { ...query, ...changes });
  const splits = SOURCE_KEYS.map((key) => option(key, `Split by ${DIMENSIONS[key].toLowerCase()}`));
  return [
    select('Split by', query.split ?? '', [option('', 'No split'), splits], (split) =>
      change({ split: split || undefined }),
    ),
    segmented('Chart', [
      ['Pass rate', to({ chart: undefined }), query.chart !== 'score'],
      ['Score', to({ chart: 'score' }), query.chart === 'score'],
    ]),
    segmented(
      'Time range',
      RANGES.map((name) => [name, to({ range: name }), name === range]),
    ),
  ];
}

function evalSection(overview: Overview, { name, evaluators }: Overview['evals'][0], query: Query): Child {
  const turns = Math.max(...evaluators.map((each) => each.passed + each.failed + each.errored + each.skipped));
  const list = href(['turns'], { ...pick(query, SOURCE_KEYS), eval: name });
  return h(
    'section.eval',
    {},
    h('header', {}, h('h2.line', {}, name), h('a.muted', { href: list }, format.plural(turns, 'turn'))),
    h(
      'div.cards',
      {},
      evaluators.map((evaluator) => evaluatorCard(overview, name, evaluator, query)),
    ),
  );
}

export async function overviewView(page: Page): Promise<Screen> {
  const { query } = page;
  const [overview, choices, status] = await Promise.all([
    api.getOverview(pick(query, ['range', 'split', 'eval', ...SOURCE_KEYS])),
    api.getChoices({}),
    api.getStatus?.({}),
  ]);
  const screen = { title: 'Overview', isLive: true };
  if (choices.evals.length === 0) {
    const hasRuns = !status && (await api.listRuns({ limit: 1 })).count > 0;
    return { ...screen, content: [heading('Overview'), notices(overview, status), welcome(status, hasRuns)] };
  }
  const { evals, last_turn_at } = overview;
  const lastTurn = last_turn_at === null ? null : `The last turn arrived ${format.ago(last_turn_at)}.`;
  const nothing = empty(
    'No results in this range',
    h('p', {}, 'Choose a longer range, or ', link('#/', 'reset the view'), '.'),
  );
  const content = [
    heading('Overview', { note: lastTurn, tools: [filterMenu(page, choices), controls(page, overview.range)] }),
    activeFilters(page, { eval: 'Eval', ...DIMENSIONS }),
    notices(overview, status),
    tiles(overview, status, query),
    h('div.evals', {}, evals.length > 0 ? evals.map((each) => evalSection(overview, each, query)) : nothing),
    h('div.columns', {}, evals.length > 0 && unscoredPanel(overview, query), sidecarPanel(status)),
    h('p.footnote', {}, 'Rates and means are weighted by sampling probability. Intervals are 95% Wilson intervals.'),
  ];
  return { ...screen, content };
}
