import { useState } from 'preact/hooks';
import type { Condition, Finding, Findings } from '../../api/insights-shapes.ts';
import { api } from '../api.ts';
import * as format from '../format.ts';
import { href, pick, SLOW_REFRESH_MS, type Child, type Query } from '../page.ts';
import { Badge, isPoorlyCovered, RangeBar } from '../parts/figures.tsx';
import { Panel } from '../parts/layout.tsx';
import { useData } from '../parts/use-data.ts';
import { dimensionsOf, filterName, periodOf, SOURCE_KEYS, turnsIn, valueName } from '../scope.ts';

const SHOWN_AT_FIRST = 3;

/** No group can stand out where nearly all turns fail, so this is said by itself. */
const failsMostly = ({ rate, failed }: Findings['evaluators'][0]): boolean => failed >= 3 && rate! > 0.5;

function describe(where: Condition[]): string {
  return where
    .map(({ dimension, value, label }) => `${filterName(dimension)}: ${label ?? valueName(value)}`)
    .join(' and ');
}

function FindingItem({ finding }: { finding: Finding }): Child {
  const { where, same_as, rate, rate_elsewhere, rate_before, since, until, failed, scored } = finding;
  const isEverywhere = where.length === 0;
  const bar = (text: string, value: number, kind: string): Child => (
    <>
      <span class="muted">{text}</span>
      <RangeBar at={value} range={{ low: 0, high: value }} kind={kind} />
      <b>{format.percent(value)}</b>
    </>
  );
  return (
    <li class="finding">
      <div>
        <h3>
          <a href={href(['turns'], finding.turns)}>{isEverywhere ? 'Failures rose in all traffic' : describe(where)}</a>{' '}
          <span title={`In the eval ${finding.eval}`}>
            <Badge tone="bad">{finding.evaluator}</Badge>
          </span>
        </h3>
        <p>
          {format.count(failed)} of {format.count(scored)} turns failed: {format.percent(finding.share_of_failures)} of
          this evaluator's failures.
          {since !== null && ` It began about ${format.moment(since)}`}
          {since !== null &&
            (rate_before === null || isEverywhere ? '.' : `; before that, ${format.percent(rate_before)} failed.`)}
          {until !== null && ` It ended about ${format.moment(until)}.`}
        </p>
        {same_as.length > 0 && <p class="muted">Nearly the same turns: {same_as.map(describe).join('; ')}.</p>}
        <p class="examples">
          {finding.examples.slice(0, 3).map((traceId, index) => (
            <a href={href(['traces', traceId], finding.turns)}>Example {index + 1}</a>
          ))}
        </p>
      </div>
      <div class="contrast" title={`95% interval ${format.interval(finding.interval)}`}>
        {bar(isEverywhere ? 'Fail then' : 'Fail here', rate, 'failing')}
        {bar(isEverywhere ? 'Before' : 'Elsewhere', rate_elsewhere, 'series-other')}
      </div>
    </li>
  );
}

/** Says what was looked at, so that an empty list is never taken for health. */
function Searched({ findings, evaluators, estimated, unindexed }: Findings): Child {
  const names = (list: Findings['evaluators']): string =>
    [...new Set(list.map(({ evaluator }) => evaluator))].join(', ');
  const searched = evaluators.filter((each) => each.searched);
  const unexplained = searched.filter(
    (each) => !findings.some((one) => one.eval === each.eval && one.evaluator === each.evaluator),
  );
  const tooFew = evaluators.filter((each) => !each.searched && each.failed > 0 && !failsMostly(each));
  const partly = evaluators.filter(isPoorlyCovered);
  const hasScores = evaluators.some(({ scored }) => scored > 0);
  const sentences = [
    !hasScores && 'Nothing was scored in this range, so nothing could be compared.',
    hasScores && evaluators.every(({ failed }) => failed === 0) && 'No scored turn failed in this range.',
    unexplained.length > 0 && `No group of turns stands out among the failures of ${names(unexplained)}.`,
    tooFew.length > 0 && `Too few failures or passes to compare: ${names(tooFew)}.`,
    hasScores && partly.length > 0 && `Not every turn was scored by ${names(partly)}.`,
    estimated && 'Counts are estimated from a sample of this range.',
    unindexed > 0 && `Topic and language are not known yet for ${format.plural(unindexed, 'turn')}.`,
  ];
  return <p class="muted">{sentences.filter(Boolean).join(' ')}</p>;
}

/** Loads by itself, since a search of a long range takes longer than the figures around it. */
export function FindingsPanel({ query, range, from }: { query: Query; range: string; from: number }): Child {
  const filter = { ...pick(query, ['eval', ...SOURCE_KEYS]), dimensions: dimensionsOf(query) };
  const key = JSON.stringify([filter, range, query.from, query.to]);
  const { data, error } = useData(
    key,
    () => api.getFindings({ ...filter, from, to: periodOf(query).to }),
    SLOW_REFRESH_MS,
  );
  const [showsAll, setShowsAll] = useState(false);
  const findings = data?.findings ?? [];
  const hidden = showsAll ? 0 : findings.length - SHOWN_AT_FIRST;
  return (
    <Panel title="Findings" kind="findings">
      {data?.evaluators.filter(failsMostly).map((each) => (
        <p class="problem">
          <a
            href={href(['turns'], {
              ...turnsIn(query, from),
              eval: each.eval,
              evaluator: each.evaluator,
              status: 'failed',
            })}
          >
            {each.evaluator} fails {format.percent(each.rate)} of all the turns that it scored
          </a>{' '}
          in {each.eval}: {format.count(each.failed)} of {format.count(each.scored)}.
        </p>
      ))}
      {findings.length > 0 && (
        <ol>
          {findings.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map((finding) => (
            <FindingItem key={JSON.stringify([finding.eval, finding.evaluator, finding.where])} finding={finding} />
          ))}
        </ol>
      )}
      {hidden > 0 && (
        <button class="button small" onClick={() => setShowsAll(true)}>
          Show {format.plural(hidden, 'more finding')}
        </button>
      )}
      {data ? (
        <Searched {...data} />
      ) : (
        <p class={error ? 'problem' : 'muted'}>
          {error ? `The search failed. ${error}` : 'Looking for where failures concentrate…'}
        </p>
      )}
    </Panel>
  );
}
