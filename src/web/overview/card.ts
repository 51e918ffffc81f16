import type { EvaluatorTrend, Overview, Trend } from '../../api/dashboard-shapes.ts';
import { h, type Child } from '../dom.ts';
import { SOURCE_KEYS, valueName } from '../filters.ts';
import * as format from '../format.ts';
import { href, pick, type Query } from '../page.ts';
import { badge, link, rangeBar } from '../parts.ts';
import { chart, type ChartData } from './chart.ts';

/** Where the axis of a pass rate may start: close enough to show a fall, and far enough not to inflate noise. */
const RATE_FLOORS = [0.8, 0.6, 0.4, 0];

function colourOf({ split_values }: Overview, value: string | null): string {
  return value === null ? 'series-other' : `series-${split_values.indexOf(value)}`;
}

function chartData(overview: Overview, evaluator: EvaluatorTrend, showsScore: boolean): ChartData {
  const { groups, series, scale } = evaluator;
  const line = (
    name: string,
    colour: string,
    { series: { mean, pass_rate, scored } }: Trend,
  ): ChartData['lines'][0] => ({
    name,
    colour,
    values: showsScore ? mean : pass_rate,
    note: (index) => `of ${format.count(scored[index]!)}`,
  });
  const lines =
    groups.length > 0
      ? groups.map((group) => line(valueName(group.value), colourOf(overview, group.value), group))
      : [line(showsScore ? 'Mean score' : 'Pass rate', 'series-0', evaluator)];
  const values = lines.flatMap((each) => each.values).filter((value) => value !== null);
  const common = { times: overview.times, stepMs: overview.step_ms, lines };
  if (showsScore) {
    const range: [number, number] = [Math.min(scale.min, ...values), Math.max(scale.max, ...values)];
    return { ...common, band: undefined, range, format: format.score, tick: format.score };
  }
  return {
    ...common,
    band: groups.length > 0 ? undefined : series,
    range: [RATE_FLOORS.find((floor) => floor < Math.min(...values)) ?? 0, 1],
    format: format.percent,
    tick: (value) => `${Math.round(value * 100)}%`,
  };
}

function groupRows(
  overview: Overview,
  { groups, scale }: EvaluatorTrend,
  query: Query,
  failures: Query,
  showsScore: boolean,
): Child {
  const rows = groups.map((group) => {
    const colour = colourOf(overview, group.value);
    const name = valueName(group.value);
    const to = group.value === null ? undefined : href(['turns'], { ...failures, [query.split!]: group.value });
    const scores = format.plural(group.passed + group.failed, 'score');
    const place = group.mean === null ? null : (group.mean - scale.min) / (scale.max - scale.min);
    const [bar, figure, note] = showsScore
      ? [rangeBar(place, null, colour), format.score(group.mean), `of ${format.compact(group.passed + group.failed)}`]
      : [
          rangeBar(group.pass_rate, group.interval, colour),
          format.percent(group.pass_rate),
          format.interval(group.interval),
        ];
    return h(
      'li',
      { title: `${scores}, ${format.percent(group.coverage)} coverage` },
      h('span.swatch', { class: colour }),
      h(to ? 'a.line' : 'span.line', { href: to }, name),
      bar,
      h('b', {}, figure),
      h('span.muted', {}, note),
    );
  });
  return rows.length > 0 && h('ul.groups', {}, rows);
}

/** One evaluator of one eval: its figures over the range, and its chart. */
export function evaluatorCard(overview: Overview, evalName: string, evaluator: EvaluatorTrend, query: Query): Child {
  const { name, scale, failed, errored, skipped, judge_model, versions } = evaluator;
  const scored = evaluator.passed + failed;
  const showsScore = query.chart === 'score';
  const turns = (status: string): Query => ({ ...pick(query, SOURCE_KEYS), eval: evalName, evaluator: name, status });
  const counted = (amount: number, status: string, tone: string): Child =>
    amount > 0 && h('a', { href: href(['turns'], turns(status)), class: tone }, `${format.compact(amount)} ${status}`);
  const direction = scale.direction === 'decrease' ? ', lower is better' : '';
  const mean = `mean ${format.score(evaluator.mean)} on ${scale.min}–${scale.max}${direction}`;
  const mixed = 'The model, prompt or parameters changed in this range, so these figures mix them.';

  return h(
    'article.panel.card',
    { 'aria-label': `${evalName} ${name}` },
    h(
      'header',
      {},
      h('h3.line', {}, name),
      versions > 1 && h('span', { title: mixed }, badge('warn', `${versions} configurations`)),
      judge_model !== null && h('span.muted.line', { title: 'The judge' }, judge_model),
    ),
    h(
      'p.headline',
      {},
      h('span.figure', {}, format.percent(evaluator.pass_rate)),
      scored > 0 &&
        h(
          'span.muted',
          { title: 'The pass rate, with its 95% interval' },
          `pass, ${format.interval(evaluator.interval)}`,
        ),
      scored > 0 && (showsScore || scale.type !== 'boolean') && h('span.muted.mean', {}, mean),
    ),
    scored === 0
      ? h(
          'p.no-chart',
          {},
          'Nothing was scored. ',
          link(href(['turns'], turns(errored ? 'errored' : 'skipped')), 'See why'),
        )
      : chart(
          `${showsScore ? 'Mean score' : 'Pass rate'} of ${name} over time`,
          chartData(overview, evaluator, showsScore),
        ),
    scored > 0 && groupRows(overview, evaluator, query, turns('failed'), showsScore),
    h(
      'footer',
      {},
      h('span', {}, `${format.compact(scored)} scored`),
      counted(failed, 'failed', 'bad-text'),
      counted(errored, 'errored', 'warn-text'),
      counted(skipped, 'skipped', 'muted'),
      evaluator.coverage !== null &&
        h('span.end', { title: 'Scored, over scored and errored' }, `${format.percent(evaluator.coverage)} coverage`),
    ),
  );
}
