import type { TurnSummary } from '../../api/dashboard-shapes.ts';
import { api } from '../api.ts';
import { h, type Child } from '../dom.ts';
import { activeFilters, DIMENSIONS, filterMenu } from '../filters.ts';
import { href, pick, type Page, type Query, type Screen } from '../page.ts';
import { badge, empty, heading, link, pager, resultBadges, segmented, table, when } from '../parts.ts';
import { reasonText } from '../reasons.ts';

const FILTERS = { eval: 'Eval', evaluator: 'Evaluator', reason: 'Reason', ...DIMENSIONS };
const STATUSES = [['All'], ['Failed', 'failed'], ['Errored', 'errored'], ['Skipped', 'skipped']] as const;

export function turnFilter(query: Query): Query {
  return pick(query, ['status', ...Object.keys(FILTERS)]);
}

export function exchange(to: string, query: string, response: Child): Child {
  return [h('a.line.row-link', { href: to, dir: 'auto' }, query), h('div.line.muted', { dir: 'auto' }, response)];
}

export function turnTable(turns: TurnSummary[], filter: Query): Child {
  const rows = turns.map((turn) => {
    const { query, response, results, service_name, agent_name, agent_version, model, level } = turn;
    const why = results.find(({ code }) => code !== null)?.code;
    const agent = [agent_name !== service_name && agent_name, agent_version, model].filter(Boolean).join(' · ');
    return [
      exchange(
        href(['turns', turn.id], filter),
        query || `Trace ${turn.trace_id}`,
        response || (why ? reasonText(why) : 'No text is stored'),
      ),
      [
        level !== 'turn' && badge('info', level),
        results.length > 0 ? resultBadges(results) : badge('plain', 'No results'),
      ],
      [h('div.line', {}, service_name), h('div.line.muted', {}, agent)],
      when(turn.received_at),
    ];
  });
  return h(
    'section.panel.list.turns',
    {},
    table(['Turn.main', 'Results.results', 'Source.source', 'Arrived.tight'], rows),
  );
}

function traceSearch(): Child {
  const input = h('input', {
    type: 'search',
    placeholder: 'Find a trace id',
    'aria-label': 'Find a trace id',
    required: true,
    pattern: String.raw`\s*[\da-fA-F]{32}\s*`,
    title: '32 hexadecimal digits',
  }) as HTMLInputElement;
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    location.hash = href(['traces', input.value.trim()]);
  };
  return h('form', { onsubmit, role: 'search', 'data-fixed': 'search' }, input);
}

export async function turnsView(page: Page): Promise<Screen> {
  const { query, act } = page;
  const filter = turnFilter(query);
  const [{ items, next }, choices] = await Promise.all([
    api.listTurns({ ...filter, after: Number(query.after) || undefined }),
    api.getChoices({}),
  ]);
  const evaluators = choices.evals
    .filter(({ name }) => (query.eval ?? name) === name)
    .flatMap((each) => each.evaluators);
  const tools = [
    traceSearch(),
    filterMenu(page, choices, [['evaluator', 'Evaluator', [...new Set(evaluators)]]]),
    segmented(
      'Outcome',
      STATUSES.map(([text, status]) => [
        text,
        href(['turns'], { ...filter, status, reason: undefined }),
        query.status === status,
      ]),
    ),
    h('button.button', { onclick: () => act(async () => {}) }, 'Refresh'),
  ];
  const nothing =
    choices.evals.length === 0
      ? empty('No turns yet', h('p', {}, 'The ', link('#/', 'overview'), ' says how to send the first.'))
      : empty('No turn matches', h('p', {}, link(href(['turns']), 'Show all turns')));
  const content = [
    heading('Turns', { note: 'Newest first.', tools }),
    activeFilters(page, FILTERS),
    items.length > 0 ? turnTable(items, filter) : nothing,
    pager(
      query.after !== undefined && href(['turns'], filter),
      next !== null && href(['turns'], { ...filter, after: String(next) }),
    ),
  ];
  // Rows that moved under the pointer could not be read or clicked, so only an empty list refreshes by itself.
  return { title: 'Turns', content, isLive: items.length === 0 };
}
