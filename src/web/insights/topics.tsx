import type { Topics } from '../../api/insights-shapes.ts';
import { api } from '../api.ts';
import * as format from '../format.ts';
import { href, SLOW_REFRESH_MS, type Child, type Page, type Screen } from '../page.ts';
import { Segmented } from '../parts/controls.tsx';
import { Badge, RangeBar } from '../parts/figures.tsx';
import { Empty, List, RowLink } from '../parts/layout.tsx';
import { scopeOf, turnsIn } from '../scope.ts';
import { ScopedHeading } from './scoped-heading.tsx';

type Topic = Topics['topics'][0];

/** The server gives the largest first, and that order breaks ties. */
const ORDERS: [text: string, sort: string | undefined, weigh: (topic: Topic) => number][] = [
  ['Largest', undefined, () => 0],
  ['Most failures', 'failures', ({ failure_rate, turns }) => (failure_rate ?? 0) * turns],
  [
    'Rising',
    'rising',
    ({ trend, share_before, share_lately }) => (trend ? (share_lately ?? 0) - (share_before ?? 0) : 0),
  ],
];

function trendOf({ trend, share_before, share_lately }: Topic): Child {
  if (trend === null) return null;
  return (
    <>
      <Badge tone="info">{trend === 'new' ? 'New' : 'Growing'}</Badge>{' '}
      <span class="muted">
        {trend === 'growing' && `${format.percent(share_before)} to `}
        {format.percent(share_lately)} lately
      </span>
    </>
  );
}

export async function topicsView(page: Page): Promise<Screen> {
  const { query } = page;
  const [{ topics, from, without_topic, method }, choices] = await Promise.all([
    api.listTopics(scopeOf(query)),
    api.getChoices({}),
  ]);
  const [, , weigh] = ORDERS.find(([, sort]) => sort === query.sort) ?? ORDERS[0]!;
  const largest = Math.max(...topics.map(({ share }) => share));
  const turnsOf = ({ id }: Topic, status?: string): string =>
    href(['turns'], { ...turnsIn(query, from), topic: id, status });
  const content = (
    <>
      <ScopedHeading title="Topics" note="What users ask about." page={page} choices={choices}>
        <Segmented
          label="Order"
          options={ORDERS.map(([text, sort]) => [text, page.with({ sort }), query.sort === sort])}
        />
      </ScopedHeading>
      {topics.length === 0 ? (
        <Empty title="No topics in this range">
          <p>A topic forms once several different conversations have asked about the same thing.</p>
        </Empty>
      ) : (
        <List
          rows={topics.toSorted((a, b) => weigh(b) - weigh(a))}
          keyOf={({ id }) => id}
          columns={[
            { title: 'Topic', kind: 'main', cell: (topic) => <RowLink to={turnsOf(topic)} title={topic.name} /> },
            { title: 'Trend', cell: trendOf },
            {
              title: 'Share of turns',
              cell: ({ share }) => (
                <div class="rate short">
                  <b>{format.percent(share)}</b>
                  <RangeBar at={share / largest} range={{ low: 0, high: share / largest }} />
                </div>
              ),
            },
            { title: 'Turns', kind: 'number', cell: ({ turns }) => format.count(turns) },
            {
              title: 'Failed',
              kind: 'number',
              cell: (topic) =>
                topic.failure_rate ? (
                  <a class="above bad-text" href={turnsOf(topic, 'failed')}>
                    {format.percent(topic.failure_rate)}
                  </a>
                ) : topic.failure_rate === null ? (
                  'not scored'
                ) : (
                  format.percent(0)
                ),
            },
          ]}
        />
      )}
      <p class="footnote">
        {without_topic > 0 && `Without a topic: ${format.plural(without_topic, 'turn')}. `}
        "Lately" is since a topic appeared or began to grow. Topics are grouped by{' '}
        {method === 'embeddings'
          ? 'the local embedding model.'
          : ['shared words; ', <code>turnmark models pull</code>, ' adds a local model that groups by meaning.']}
      </p>
    </>
  );
  return { title: 'Topics', content, refreshMs: SLOW_REFRESH_MS };
}
