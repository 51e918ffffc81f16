import { h, type Child } from './dom.ts';
import * as format from './format.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'info' | 'plain';

const STATUSES: Record<string, [Tone, string]> = {
  passed: ['good', 'Pass'],
  failed: ['bad', 'Fail'],
  errored: ['warn', 'Error'],
  skipped: ['plain', 'Skipped'],
  pending: ['info', 'Waiting'],
};

export function badge(tone: Tone, text: string): HTMLElement {
  return h(`span.badge.${tone}`, {}, text);
}

export function statusBadge(status: string, text?: string): HTMLElement {
  const [tone, word] = STATUSES[status]!;
  return h(`span.badge.${tone}.${status}`, { title: text && word }, text ?? word);
}

/** A row's failures and errors by name, and the rest as counts. */
export function resultBadges(results: { name: string; status: string }[]): HTMLElement {
  const of = Object.groupBy(results, ({ status }) => status);
  const named = [...(of.failed ?? []), ...(of.errored ?? [])].map(({ status, name }) => statusBadge(status, name));
  const counted = (status: string, word: string): Child =>
    of[status] && statusBadge(status, `${of[status].length} ${word}`);
  const isAllSkipped = of.skipped?.length === results.length;
  return h(
    'div.badges',
    {},
    named,
    named.length === 0 && counted('passed', 'passed'),
    counted('pending', 'waiting'),
    isAllSkipped && counted('skipped', 'skipped'),
  );
}

export function link(to: string, ...children: Child[]): HTMLElement {
  return h('a', { href: to }, children);
}

export function when(time: number): HTMLElement {
  return h('time', { title: format.moment(time) }, format.ago(time));
}

export function heading(
  title: Child,
  { back, note, tools }: { back?: Child; note?: Child; tools?: Child } = {},
): Child {
  return h(
    'header.heading',
    {},
    h('div.heading-text', {}, back && h('div.back', {}, back), h('h1', {}, title), note && h('p.muted', {}, note)),
    tools && h('div.tools', {}, tools),
  );
}

export function panel(title: Child, ...children: Child[]): HTMLElement {
  return h('section.panel', {}, h('h2', {}, title), children);
}

export function notice(tone: Tone, title: string, ...children: Child[]): HTMLElement {
  return h(`div.notice.${tone}`, {}, h('strong', {}, title), ' ', h('span', {}, children));
}

export function empty(title: string, ...children: Child[]): HTMLElement {
  return h('section.panel.empty', {}, h('h2', {}, title), children);
}

export function command(text: string): HTMLElement {
  return h('pre.command', {}, text);
}

export function tile(label: string, value: Child, note: Child, tone: Tone = 'plain'): HTMLElement {
  return h(`div.tile.${tone}`, {}, h('dt', {}, label), h('dd.figure', {}, value), h('dd.muted', {}, note));
}

/** Pairs without a value are left out. */
export function facts(pairs: [string, Child][]): HTMLElement {
  const rows = pairs.map(([name, value]) => (value ? h('div', {}, h('dt', {}, name), h('dd', {}, value)) : null));
  return h('dl.facts', {}, rows);
}

/** A column is `Title` or `Title.class`. On a narrow screen each row becomes a block, with the titles as labels. */
export function table(columns: string[], rows: Child[][]): HTMLElement {
  const parts = columns.map((column) => column.split('.') as [string, string?]);
  const cell = (content: Child, index: number): Child =>
    h('td', { class: parts[index]![1], 'data-label': parts[index]![0] }, content);
  return h(
    'table',
    {},
    h(
      'thead',
      {},
      h(
        'tr',
        {},
        parts.map(([title, kind]) => h('th', { scope: 'col', class: kind }, title)),
      ),
    ),
    h(
      'tbody',
      {},
      rows.map((row) => h('tr', {}, row.map(cell))),
    ),
  );
}

/** A stretch from `low` to `high` with a dot at `at`, all as shares of the track. */
export function rangeBar(at: number | null, range: { low: number; high: number } | null, kind: string = ''): Child {
  if (at === null) return h('span.range', { class: 'unset' });
  const { low, high } = range ?? { low: at, high: at };
  // Set through the style object, which the Content-Security-Policy allows, unlike the attribute.
  return h('span.range', { class: kind, 'aria-hidden': true, style: `--low: ${low}; --high: ${high}; --at: ${at}` });
}

export function rate({
  pass_rate,
  interval,
}: {
  pass_rate: number | null;
  interval: { low: number; high: number } | null;
}): Child {
  const bounds = h('span.muted', { title: '95% interval' }, format.interval(interval));
  return h('div.rate', {}, h('b', {}, format.percent(pass_rate)), rangeBar(pass_rate, interval), bounds);
}

export function segmented(label: string, options: [text: string, to: string, isCurrent: boolean][]): HTMLElement {
  const links = options.map(([text, to, isCurrent]) => h('a', { href: to, 'aria-current': isCurrent }, text));
  return h('div.segmented', { role: 'group', 'aria-label': label }, links);
}

export function option(value: string, text: string = value): HTMLElement {
  return h('option', { value }, text);
}

export function select(label: string, value: string, options: Child, onChange: (value: string) => void): HTMLElement {
  const onchange = ({ target }: Event): void => onChange((target as HTMLSelectElement).value);
  // On Windows and Linux an arrow key would choose the next option at once, so it opens the list instead.
  const onkeydown = (event: KeyboardEvent): void => {
    if (!event.key.startsWith('Arrow') || !('showPicker' in HTMLSelectElement.prototype)) return;
    event.preventDefault();
    (event.target as HTMLSelectElement).showPicker();
  };
  return h('select', { 'aria-label': label, value, onchange, onkeydown }, options);
}

export function pager(
  first: string | false,
  next: string | false,
  words: [string, string] = ['Newest', 'Older'],
): Child {
  if (!first && !next) return null;
  const button = (to: string | false, text: string): Child => to && h('a.button', { href: to }, text);
  return h('div.pager', {}, button(first, `← ${words[0]}`), button(next, `${words[1]} →`));
}

let toastTimer: ReturnType<typeof setTimeout> | undefined;

export function toast(text: string): void {
  const element = document.querySelector('#toast')!;
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 6000);
}
