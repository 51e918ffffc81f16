import type { Choices, Dimension } from '../api/dashboard-shapes.ts';
import { h, type Child } from './dom.ts';
import type { Page, Query } from './page.ts';
import { option, select } from './parts.ts';

export const DIMENSIONS: Record<Dimension, string> = {
  service_name: 'Service',
  agent_name: 'Agent',
  agent_version: 'Agent version',
  model: 'Model',
};

export const SOURCE_KEYS = Object.keys(DIMENSIONS) as Dimension[];

export function valueName(value: string | null): string {
  return value === null ? 'All others' : value || 'Not set';
}

/** Each filter in force, as a button that takes it away. */
export function activeFilters({ query, change }: Page, names: Record<string, string>): Child {
  const chips = Object.entries(names)
    .filter(([key]) => query[key] !== undefined)
    .map(([key, name]) => {
      const text = `${name}: ${valueName(query[key]!)}`;
      const props = { 'aria-label': `Remove the filter ${text}`, onclick: () => change({ [key]: undefined }) };
      return h('button.chip', props, h('span', {}, text), '×');
    });
  return h('div.chips', {}, chips);
}

/** One menu for everything that narrows a view. `more` adds groups of a view's own. */
export function filterMenu(page: Page, { evals, sources }: Choices, more: [string, string, string[]][] = []): Child {
  const groups: [key: string, label: string, values: string[]][] = [
    ['eval', 'Eval', evals.map(({ name }) => name)],
    ...more,
    ...SOURCE_KEYS.map((key): [string, string, string[]] => [key, DIMENSIONS[key], sources[key].toSorted()]),
  ];
  const options = groups
    .filter(([, , values]) => values.some(Boolean))
    .map(([key, label, values]) =>
      h(
        'optgroup',
        { label },
        values.map((value) => option(JSON.stringify({ [key]: value }), valueName(value))),
      ),
    );
  const add = (choice: string): void => page.change(JSON.parse(choice) as Query);
  return select('Add a filter', '{}', [option('{}', 'Filter…'), options], add);
}
