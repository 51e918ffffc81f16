import type { EvaluatorTrend, Overview, Trend } from '../../api/dashboard-shapes.ts';
import * as format from '../format.ts';
import { go, href, type Child, type Query } from '../page.ts';
import { Chart, seriesColour, type ChartData, type Line } from '../parts/chart.tsx';
import { Badge, isPoorlyCovered, RangeBar } from '../parts/figures.tsx';
import { periodQuery, turnsIn, valueName } from '../scope.ts';

/** Where the axis of a pass rate may start: close enough to show a fall, and far enough not to inflate noise. */
const RATE_FLOORS = [0.8, 0.6, 0.4, 0];

/** Where the counts alone would give a rate this far from the weighted one, the card says why. */
const NOTABLE_WEIGHTING = 0.03;

interface CardProps {
  overview: Overview;
  evalName: string;
  evaluator: EvaluatorTrend;
  query: Query;
}

function turnsOf({ overview, evalName, evaluator, query }: CardProps, more: Query): string {
  return href(['turns'], { ...turnsIn(query, overview.times[0]!), eval: evalName, evaluator: evaluator.name, ...more });
}

function chartData({ overview, evaluator }: CardProps, showsScore: boolean): ChartData {
  const { groups, series, scale } = evaluator;
  const line = (name: string, colour: string, { series: { mean, pass_rate, scored } }: Trend): Line => ({
    name,
    colour,
    values: showsScore ? mean : pass_rate,
    note: (index) => `of ${format.count(scored[index]!)}`,
  });
  const lines =
    groups.length > 0
      ? groups.map((group) => line(valueName(group.value), seriesColour(overview.split_values, group.value), group))
      : [line(showsScore ? 'Mean score' : 'Pass rate', 'series-0', evaluator)];
  const values = lines.flatMap((each) => each.values).filter((value) => value !== null);
  const common = { times: overview.times, stepMs: overview.step_ms, lines };
  if (showsScore) {
    const range: [number, number] = [Math.min(scale.min, ...values), Math.max(scale.max, ...values)];
    return { ...common, range, format: format.score, tick: format.score };
  }
  return {
    ...common,
    band: groups.length > 0 ? undefined : series,
    range: [RATE_FLOORS.find((floor) => floor < Math.min(...values)) ?? 0, 1],
    format: format.percent,
    tick: (value) => `${Math.round(value * 100)}%`,
  };
}

function GroupRow({ card, group }: { card: CardProps; group: EvaluatorTrend['groups'][0] }): Child {
  const { overview, evaluator, query } = card;
  const { value, mean, passed, failed } = group;
  const { min, max } = evaluator.scale;
  const colour = seriesColour(overview.split_values, value);
  const showsScore = query.chart === 'score';
  return (
    <li title={`${format.plural(passed + failed, 'score')}, ${format.percent(group.coverage)} coverage`}>
      <span class={`swatch ${colour}`} />
      <a class="line" href={value === null ? undefined : turnsOf(card, { status: 'failed', [query.split!]: value })}>
        {valueName(value)}
      </a>
      {showsScore ? (
        <RangeBar at={mean === null ? null : (mean - min) / (max - min)} kind={colour} />
      ) : (
        <RangeBar at={group.pass_rate} range={group.interval} kind={colour} />
      )}
      <b>{showsScore ? format.score(mean) : format.percent(group.pass_rate)}</b>
      <span class="muted">
        {showsScore ? `of ${format.compact(passed + failed)}` : format.interval(group.interval)}
      </span>
    </li>
  );
}

function NoScores(card: CardProps): Child {
  const { errored, skipped, inapplicable, pending } = card.evaluator;
  return (
    <p class="no-chart">
      {pending > 0
        ? 'No score has come yet. '
        : errored + skipped === inapplicable
          ? 'It applied to no turn. '
          : 'Nothing was scored. '}
      {errored + skipped > 0 && <a href={turnsOf(card, { status: errored > 0 ? 'errored' : 'skipped' })}>See why</a>}
    </p>
  );
}

/** One evaluator of one eval: its figures over the range, and its chart. */
export function EvaluatorCard(card: CardProps): Child {
  const { overview, evalName, evaluator, query } = card;
  const { name, scale, passed, failed, errored, skipped, pending, judge_model, versions, groups, series } = evaluator;
  const scored = passed + failed;
  const showsScore = query.chart === 'score';
  const counted = (amount: number, status: string, tone: string): Child =>
    amount > 0 && (
      <a href={turnsOf(card, { status })} class={tone}>
        {format.compact(amount)} {status}
      </a>
    );
  function openTurns(first: number, last: number): void {
    const hasFailures = series.pass_rate.slice(first, last + 1).some((rate) => rate !== null && rate < 1);
    const period = periodQuery(overview.times[first], overview.times[last]! + overview.step_ms);
    go(turnsOf(card, { ...period, status: hasFailures ? 'failed' : undefined }));
  }
  return (
    <article class="panel card" aria-label={`${evalName} ${name}`}>
      <header>
        <h3 class="line">{name}</h3>
        {versions > 1 && (
          <span title="The model, prompt or parameters changed in this range, so these figures mix them.">
            <Badge tone="warn">{versions} configurations</Badge>
          </span>
        )}
        {judge_model !== null && (
          <span class="muted line" title="The judge">
            {judge_model}
          </span>
        )}
      </header>
      <p class="headline">
        <span class="figure">{format.percent(evaluator.pass_rate)}</span>
        {scored > 0 && (
          <span class="muted" title="The pass rate, with its 95% interval">
            pass, {format.interval(evaluator.interval)}
          </span>
        )}
        {scored > 0 && (showsScore || scale.type !== 'boolean') && (
          <span class="muted mean">
            mean {format.score(evaluator.mean)} on {scale.min}–{scale.max}
            {scale.direction === 'decrease' && ', lower is better'}
          </span>
        )}
      </p>
      {scored === 0 ? (
        <NoScores {...card} />
      ) : (
        <Chart
          label={`${showsScore ? 'Mean score' : 'Pass rate'} of ${name} over time`}
          data={chartData(card, showsScore)}
          onSelect={openTurns}
        />
      )}
      {scored > 0 && groups.length > 0 && (
        <ul class="groups">
          {groups.map((group) => (
            <GroupRow key={group.value} card={card} group={group} />
          ))}
        </ul>
      )}
      {scored > 0 && Math.abs(passed / scored - evaluator.pass_rate!) > NOTABLE_WEIGHTING && (
        <p class="footnote">
          Some turns, such as suspicious ones, are likelier to be scored. The rate corrects for that, and the counts do
          not.
        </p>
      )}
      <footer>
        <span>{format.compact(scored)} scored</span>
        {counted(failed, 'failed', 'bad-text')}
        {counted(errored, 'errored', 'warn-text')}
        {counted(skipped, 'skipped', 'muted')}
        {pending > 0 && <span>{format.compact(pending)} waiting</span>}
        {evaluator.coverage !== null && (
          <span
            class={isPoorlyCovered(evaluator) ? 'end warn-text' : 'end'}
            title="The share of turns that it applies to and scored"
          >
            {format.percent(evaluator.coverage)} coverage
          </span>
        )}
      </footer>
    </article>
  );
}
