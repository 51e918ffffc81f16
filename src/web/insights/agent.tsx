import type { Activity, ActivityFigures } from '../../api/insights-shapes.ts';
import { api } from '../api.ts';
import * as format from '../format.ts';
import { go, href, pick, SLOW_REFRESH_MS, type Child, type Page, type Query, type Screen } from '../page.ts';
import { Chart, seriesColour } from '../parts/chart.tsx';
import { RangeBar } from '../parts/figures.tsx';
import { SplitMenu } from '../parts/filters.tsx';
import { Empty } from '../parts/layout.tsx';
import { periodQuery, scopeOf, SOURCE_KEYS, turnsIn, valueName } from '../scope.ts';
import { ScopedHeading } from './scoped-heading.tsx';

interface Measure {
  title: string;
  note: string;
  /** Why there is no figure. */
  absent: string;
  of: (figures: ActivityFigures) => number | null;
  format: (value: number) => string;
}

const NO_TIMES = 'No turn has a duration.';
const NO_TOKENS = 'No turn reported its tokens.';

const MEASURES: Measure[] = [
  { title: 'Turns', note: 'estimated where sampled', absent: '', of: ({ turns }) => turns, format: format.compact },
  {
    title: 'Latency',
    note: 'median',
    absent: NO_TIMES,
    of: ({ latency_ms }) => latency_ms?.median ?? null,
    format: format.duration,
  },
  {
    title: 'Slowest latency',
    note: '95th percentile',
    absent: NO_TIMES,
    of: ({ latency_ms }) => latency_ms?.p95 ?? null,
    format: format.duration,
  },
  {
    title: 'Tool errors',
    note: 'of turns that called a tool',
    absent: 'No turn called a tool.',
    of: (each) => each.tool_error_rate,
    format: format.percent,
  },
  {
    title: 'Refusals',
    note: 'of answers',
    absent: 'No answer could be read.',
    of: (each) => each.refusal_rate,
    format: format.percent,
  },
  { title: 'Input tokens', note: 'a turn', absent: NO_TOKENS, of: (each) => each.input_tokens, format: format.compact },
  {
    title: 'Output tokens',
    note: 'a turn',
    absent: NO_TOKENS,
    of: (each) => each.output_tokens,
    format: format.compact,
  },
];

/** The top of an axis: 1, 2, 4, 6, 8 or 10 times a power of ten, so that its middle is round too. */
function roundedUp(value: number): number {
  if (value <= 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((times) => times * unit >= value)!;
}

function MeasureCard({ measure, activity, query }: { measure: Measure; activity: Activity; query: Query }): Child {
  const { times, step_ms, groups } = activity;
  const total = measure.of(activity);
  const splitValues = groups.map(({ value }) => value);
  const parts =
    groups.length > 0
      ? groups.map((group) => ({
          ...group,
          name: valueName(group.value),
          colour: seriesColour(splitValues, group.value),
        }))
      : [];
  const lines = (parts.length > 0 ? parts : [{ ...activity, name: measure.title, colour: 'series-0' }]).map(
    ({ name, colour, series }) => ({
      name,
      colour,
      values: series.map(measure.of),
      note: (index: number) => format.plural(series[index]!.turns, 'turn'),
    }),
  );
  const top = roundedUp(Math.max(...lines.flatMap(({ values }) => values.map((value) => value ?? 0))));
  const largest = Math.max(...parts.map((part) => measure.of(part) ?? 0)) || 1;
  const turnsOf = (more: Query): string => href(['turns'], { ...turnsIn(query, times[0]!), ...more });
  return (
    <article class="panel card" aria-label={measure.title}>
      <header>
        <h2 class="line">{measure.title}</h2>
      </header>
      <p class="headline">
        <span class="figure">{total === null ? format.NONE : measure.format(total)}</span>
        <span class="muted">{measure.note}</span>
      </p>
      {total === null ? (
        <p class="no-chart">{measure.absent}</p>
      ) : (
        <Chart
          label={`${measure.title} over time`}
          data={{ times, stepMs: step_ms, lines, range: [0, top], format: measure.format, tick: measure.format }}
          onSelect={(first, last) => go(turnsOf(periodQuery(times[first], times[last]! + step_ms)))}
        />
      )}
      {total !== null && parts.length > 0 && (
        <ul class="groups short">
          {parts.map((part) => {
            const figure = measure.of(part);
            return (
              <li key={part.value}>
                <span class={`swatch ${part.colour}`} />
                <a class="line" href={part.value === null ? undefined : turnsOf({ [query.split!]: part.value })}>
                  {part.name}
                </a>
                <RangeBar
                  at={figure === null ? null : figure / largest}
                  range={{ low: 0, high: (figure ?? 0) / largest }}
                  kind={part.colour}
                />
                <b>{figure === null ? format.NONE : measure.format(figure)}</b>
              </li>
            );
          })}
        </ul>
      )}
    </article>
  );
}

export async function agentView(page: Page): Promise<Screen> {
  const { query } = page;
  const [activity, choices] = await Promise.all([
    api.getActivity({ ...scopeOf(query), ...pick(query, ['split']) }),
    api.getChoices({}),
  ]);
  const content = (
    <>
      <ScopedHeading title="Agent" note="What the agent did, apart from its scores." page={page} choices={choices}>
        <SplitMenu page={page} keys={[...SOURCE_KEYS, ...Object.keys(choices.dimensions)]} />
      </ScopedHeading>
      {activity.turns === 0 ? (
        <Empty title="No turns in this range" />
      ) : (
        <div class="cards">
          {MEASURES.map((measure) => (
            <MeasureCard measure={measure} activity={activity} query={query} />
          ))}
        </div>
      )}
      <p class="footnote">Drag across a chart to list its turns. Figures are weighted by sampling probability.</p>
    </>
  );
  return { title: 'Agent', content, refreshMs: SLOW_REFRESH_MS };
}
