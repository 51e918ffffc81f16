import type { Choices } from '../../api/dashboard-shapes.ts';
import { api } from '../api.ts';
import { href, omit, REFRESH_MS, type Child, type Page, type Screen } from '../page.ts';
import { Pager, Segmented } from '../parts/controls.tsx';
import { Chips, evalGroup, FilterMenu, sourceGroups, TimeRange, type FilterGroup } from '../parts/filters.tsx';
import { Command, Empty, Heading } from '../parts/layout.tsx';
import { listTurns, NO_FILTERS, TurnList } from './turn-list.tsx';

const STATUSES = [['All'], ['Failed', 'failed'], ['Errored', 'errored'], ['Skipped', 'skipped']] as const;

function filterGroups(choices: Choices, evalName: string | undefined): FilterGroup[] {
  const evaluators = choices.evals.filter(({ name }) => (evalName ?? name) === name).flatMap((each) => each.evaluators);
  return [
    evalGroup(choices),
    ['evaluator', [...new Set(evaluators)]],
    ...sourceGroups(choices),
    ...Object.entries(choices.dimensions),
    ['feedback', ['positive', 'negative']],
  ];
}

function NoMatch({ query }: Page): Child {
  const { q } = query;
  const traceId = /\b[\da-f]{32}\b/i.exec(q ?? '')?.[0] ?? /^[\da-f]{32}$/i.exec(q?.replaceAll('-', '') ?? '')?.[0];
  const isNarrowed = Object.keys(omit(query, ['q', ...NO_FILTERS])).length > 0;
  return (
    <Empty title="No turn matches">
      {q !== undefined && <p>A phrase is found only in turns that an eval selected and whose text is still kept.</p>}
      {traceId && <Command lines={[`turnmark explain ${traceId}`]} />}
      <p>
        {q !== undefined && isNarrowed ? (
          <a href={href(['turns'], { q })}>Search without the filters</a>
        ) : (
          <a href={href(['turns'])}>Show all turns</a>
        )}
      </p>
    </Empty>
  );
}

export async function turnsView(page: Page): Promise<Screen> {
  const { query } = page;
  const [{ items, next }, choices] = await Promise.all([listTurns(query), api.getChoices({})]);
  const chips = Object.keys(omit(query, [...NO_FILTERS, 'status', 'range']));
  const content = (
    <>
      <Heading title="Turns" note="Newest first.">
        <FilterMenu page={page} groups={filterGroups(choices, query.eval)} />
        <Segmented
          label="Outcome"
          options={STATUSES.map(([text, status]) => [
            text,
            page.with({ status, reason: undefined }),
            query.status === status,
          ])}
        />
        <TimeRange page={page} />
      </Heading>
      <Chips page={page} keys={chips} names={{ topic: items[0]?.topic?.name }} />
      {items.length > 0 && <TurnList key={page.with({})} turns={items} query={query} />}
      {items.length === 0 && choices.evals.length > 0 && <NoMatch {...page} />}
      {items.length === 0 && choices.evals.length === 0 && (
        <Empty title="No turns yet">
          <p>
            The <a href="#/">overview</a> says how to send the first.
          </p>
        </Empty>
      )}
      <Pager
        first={query.after !== undefined && page.with({})}
        next={next !== null && page.with({ after: String(next) })}
      />
    </>
  );
  return { title: 'Turns', content, refreshMs: REFRESH_MS };
}
