import { useState } from 'preact/hooks';
import type { Choices } from '../../api/dashboard-shapes.ts';
import { reasonText } from '../../model/reasons.ts';
import { MINUTE_MS } from '../../model/time.ts';
import * as format from '../format.ts';
import { go, type Child, type Page, type Query } from '../page.ts';
import { filterName, periodOf, periodQuery, RANGES, SOURCE_KEYS, timeOf, valueName } from '../scope.ts';
import { FormDialog, Segmented, Select, type Segment } from './controls.tsx';

function chipText(key: string, value: string): string {
  if (key === 'disputed') return 'The judge passed it and the user did not';
  if (key === 'from' || key === 'to') return `${filterName(key)}: ${format.moment(timeOf(value))}`;
  return `${filterName(key)}: ${key === 'reason' ? reasonText(value) : valueName(value)}`;
}

/** Each of these filters that is in force, as a button that takes it away. `names` stand in for values that are ids. */
export function Chips({ page, keys, names = {} }: { page: Page; keys: string[]; names?: Query }): Child {
  const chips = keys
    .filter((key) => page.query[key] !== undefined)
    .map((key) => {
      const text = chipText(key, names[key] ?? page.query[key]!);
      return (
        <button
          key={key}
          class="chip"
          aria-label={`Remove the filter ${text}`}
          onClick={() => go(page.with({ [key]: undefined }))}
        >
          <span>{text}</span>×
        </button>
      );
    });
  return <div class="chips">{chips}</div>;
}

/** A filter's key, with the values that it can have. */
export type FilterGroup = [key: string, values: string[]];

export function sourceGroups({ sources }: Choices): FilterGroup[] {
  return SOURCE_KEYS.map((key) => [key, sources[key].toSorted()]);
}

export function evalGroup({ evals }: Choices): FilterGroup {
  return ['eval', evals.map(({ name }) => name)];
}

/** One menu for everything that narrows a view. */
export function FilterMenu({ page, groups }: { page: Page; groups: FilterGroup[] }): Child {
  return (
    <Select label="Add a filter" value="{}" onChange={(choice) => go(page.with(JSON.parse(choice) as Query))}>
      <option value="{}">Filter…</option>
      {groups
        .filter(([, values]) => values.some(Boolean))
        .map(([key, values]) => (
          <optgroup key={key} label={filterName(key)}>
            {values.map((value) => (
              <option key={value} value={JSON.stringify({ [key]: value })}>
                {valueName(value)}
              </option>
            ))}
          </optgroup>
        ))}
    </Select>
  );
}

export function SplitMenu({ page, keys }: { page: Page; keys: string[] }): Child {
  return (
    <Select
      label="Split by"
      value={page.query.split ?? ''}
      onChange={(split) => go(page.with({ split: split || undefined }))}
    >
      <option value="">No split</option>
      {[...new Set([keys, page.query.split ?? []].flat())].map((key) => (
        <option value={key}>Split by {filterName(key) === key ? key : filterName(key).toLowerCase()}</option>
      ))}
    </Select>
  );
}

/** A time as a `datetime-local` field holds it. */
function fieldValue(time: number | undefined): string {
  if (time === undefined) return '';
  return new Date(time - new Date(time).getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 16);
}

function PeriodDialog({ page, range, onClose }: { page: Page; range: string | undefined; onClose: () => void }): Child {
  const [period] = useState(() => periodOf({ ...page.query, range: range ?? '24h' }));
  function apply(form: FormData): void {
    const [from, to] = ['from', 'to'].map((name) =>
      form.get(name) ? Date.parse(form.get(name) as string) : undefined,
    );
    if (from! >= (to ?? Date.now())) throw new Error('The range must start before it ends.');
    go(page.with(periodQuery(from, to)));
  }
  return (
    <FormDialog title="Time range" action="Apply" onSubmit={apply} onClose={onClose}>
      <label class="field">
        From
        <input name="from" type="datetime-local" required defaultValue={fieldValue(period.from)} />
      </label>
      <label class="field">
        Until, or empty for now
        <input name="to" type="datetime-local" defaultValue={fieldValue(period.to)} />
      </label>
      <p class="muted">Times are in this browser's time zone.</p>
    </FormDialog>
  );
}

/** `usual` is the range that the view shows where the address has none. Without it, the view then shows all time. */
export function TimeRange({ page, usual }: { page: Page; usual?: string }): Child {
  const [isAsking, setAsking] = useState(false);
  const { range = usual, from, to } = page.query;
  const isCustom = from !== undefined || to !== undefined;
  const option = (text: string, name: string | undefined): Segment => [
    text,
    page.with({ from: undefined, to: undefined, range: name }),
    !isCustom && name === range,
  ];
  const ranges = Object.keys(RANGES).map((name) => option(name, name));
  return (
    <>
      <Segmented label="Time range" options={usual ? ranges : [...ranges, option('Any', undefined)]}>
        <button aria-current={isCustom} aria-label="Custom time range" onClick={() => setAsking(true)}>
          Custom
        </button>
      </Segmented>
      {isAsking && <PeriodDialog page={page} range={range} onClose={() => setAsking(false)} />}
    </>
  );
}
