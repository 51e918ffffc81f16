import type { Overview } from '../../api/dashboard-shapes.ts';
import { api } from '../api.ts';
import * as format from '../format.ts';
import { FindingsPanel } from '../insights/findings.tsx';
import { href, pick, REFRESH_MS, SLOW_REFRESH_MS, type Child, type Page, type Query, type Screen } from '../page.ts';
import { Segmented } from '../parts/controls.tsx';
import { Chips, evalGroup, FilterMenu, sourceGroups, SplitMenu, TimeRange } from '../parts/filters.tsx';
import { Empty, Heading } from '../parts/layout.tsx';
import { dimensionsOf, scopeOf, SOURCE_KEYS, turnsIn } from '../scope.ts';
import { EvaluatorCard } from './card.tsx';
import { Notices, SidecarPanel, Tiles, UnscoredPanel } from './health.tsx';
import { Welcome } from './welcome.tsx';

function EvalSection({
  overview,
  query,
  name,
  evaluators,
}: { overview: Overview; query: Query } & Overview['evals'][0]): Child {
  const turns = evaluators.map((each) => each.passed + each.failed + each.errored + each.skipped + each.pending);
  return (
    <section class="eval">
      <header>
        <h2 class="line">{name}</h2>
        <a class="muted" href={href(['turns'], { ...turnsIn(query, overview.times[0]!), eval: name })}>
          {format.plural(Math.max(...turns), 'turn')}
        </a>
      </header>
      <div class="cards">
        {evaluators.map((evaluator) => (
          <EvaluatorCard key={evaluator.name} overview={overview} evalName={name} evaluator={evaluator} query={query} />
        ))}
      </div>
    </section>
  );
}

/** Suggests another time range only if that range has results. */
function NoResults({ overview: { last_turn_at, times }, query }: { overview: Overview; query: Query }): Child {
  const isNarrowed = Object.keys({ ...pick(query, ['eval', 'to', ...SOURCE_KEYS]), ...dimensionsOf(query) }).length > 0;
  const isOlder = last_turn_at !== null && last_turn_at < times[0]!;
  return (
    <Empty title="No results in this range">
      {isOlder || isNarrowed ? (
        <p>
          {isOlder ? 'Choose a longer range' : 'Remove a filter'}, or <a href="#/">reset the view</a>.
        </p>
      ) : (
        <p>
          No eval has taken a turn. <code>turnmark explain TRACE_ID</code> says why.
        </p>
      )}
    </Empty>
  );
}

export async function overviewView(page: Page): Promise<Screen> {
  const dimensions = dimensionsOf(page.query);
  const [overview, choices, status] = await Promise.all([
    api.getOverview({ ...scopeOf(page.query), ...pick(page.query, ['split', 'eval']) }),
    api.getChoices({}),
    api.getStatus?.({}),
  ]);
  const { evals, last_turn_at, times, to, has_tokens } = overview;
  // The server widens a period to whole steps, and links must lead to the same turns.
  const query: Query = { ...page.query, to: to === null ? undefined : String(to) };
  const declared = Object.entries(choices.dimensions);
  const health = { overview, status, turns: { ...turnsIn(query, times[0]!), ...pick(query, ['eval']) } };
  const screen = { title: 'Overview', refreshMs: has_tokens ? REFRESH_MS : SLOW_REFRESH_MS };
  if (choices.evals.length === 0) {
    const hasRuns = !status && (await api.listRuns({ limit: 1 })).count > 0;
    const content = (
      <>
        <Heading title="Overview" />
        <Notices {...health} />
        <Welcome status={status} hasRuns={hasRuns} />
      </>
    );
    return { ...screen, content };
  }
  const content = (
    <>
      <Heading title="Overview" note={last_turn_at !== null && `The last turn arrived ${format.ago(last_turn_at)}.`}>
        <FilterMenu page={page} groups={[evalGroup(choices), ...sourceGroups(choices), ...declared]} />
        <SplitMenu page={page} keys={[...SOURCE_KEYS, ...declared.map(([key]) => key)]} />
        <Segmented
          label="Chart"
          options={[
            ['Pass rate', page.with({ chart: undefined }), query.chart !== 'score'],
            ['Score', page.with({ chart: 'score' }), query.chart === 'score'],
          ]}
        />
        <TimeRange page={page} usual={overview.range} />
      </Heading>
      <Chips page={page} keys={['eval', ...SOURCE_KEYS, ...Object.keys(dimensions), 'from', 'to']} />
      <Notices {...health} />
      {evals.length > 0 && <FindingsPanel query={query} range={overview.range} from={times[0]!} />}
      <Tiles {...health} />
      <div class="evals">
        {evals.map((each) => (
          <EvalSection key={each.name} overview={overview} query={query} {...each} />
        ))}
        {evals.length === 0 && <NoResults overview={overview} query={query} />}
      </div>
      <div class="columns">
        {evals.length > 0 && <UnscoredPanel {...health} />}
        <SidecarPanel {...health} />
      </div>
      <p class="footnote">
        Drag across a chart to list its turns. Rates and means are weighted by sampling probability, with 95% intervals.
      </p>
    </>
  );
  return { ...screen, content };
}
