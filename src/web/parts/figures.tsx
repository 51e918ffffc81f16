import { reasonText } from '../../model/reasons.ts';
import { DOES_NOT_APPLY } from '../../model/result.ts';
import { ENOUGH_COVERAGE, type Interval } from '../../model/stats.ts';
import * as format from '../format.ts';
import type { Child } from '../page.ts';
import type { Tone } from './layout.tsx';

const STATUSES: Record<string, [Tone, string]> = {
  passed: ['good', 'Pass'],
  failed: ['bad', 'Fail'],
  errored: ['warn', 'Error'],
  skipped: ['plain', 'Skipped'],
  pending: ['info', 'Waiting'],
};

export function Badge({ tone, children }: { tone: Tone; children: Child }): Child {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function StatusBadge({ status, text }: { status: string; text?: string }): Child {
  const [tone, word] = STATUSES[status]!;
  return (
    <span class={`badge ${tone} ${status}`} title={text && word}>
      {text ?? word}
    </span>
  );
}

export interface ListedResult {
  name: string;
  status: string;
  code?: string | null | undefined;
}

/**
 * Shows a row's failures and errors by name, and the rest as counts. Missing scores are always shown beside the passes.
 */
export function ResultBadges({ results, children }: { results: ListedResult[]; children?: Child }): Child {
  const {
    failed = [],
    errored = [],
    passed = [],
    pending = [],
    skipped = [],
  } = Object.groupBy(results, ({ status }) => status);
  const named = [...failed, ...errored];
  const unscored = skipped.length === results.length ? skipped : skipped.filter(({ code }) => code !== DOES_NOT_APPLY);
  const counted = (status: string, list: ListedResult[], word: string): Child =>
    list.length > 0 && <StatusBadge status={status} text={`${list.length} ${word}`} />;
  return (
    <div class="badges">
      {children}
      {named.map(({ status, name }) => (
        <StatusBadge status={status} text={name} />
      ))}
      {named.length === 0 && counted('passed', passed, 'passed')}
      {counted('pending', pending, 'waiting')}
      {counted('skipped', unscored, 'skipped')}
    </div>
  );
}

/** Why these results have no score, with each reason once. */
export function Reasons({ results }: { results: ListedResult[] }): Child {
  const byCode = Map.groupBy(
    results.filter(({ code }) => code),
    ({ code }) => code!,
  );
  return [...byCode].map(([code, same]) => (
    <div class="reason muted">
      {same.map(({ name }) => name).join(', ')}: {reasonText(code)}
    </div>
  ));
}

export function When({ time }: { time: number }): Child {
  return <time title={format.moment(time)}>{format.ago(time)}</time>;
}

export function isPoorlyCovered({ coverage }: { coverage: number | null }): boolean {
  return coverage !== null && coverage < ENOUGH_COVERAGE;
}

/** A stretch with a dot at `at`, all as shares of the track. */
export function RangeBar({
  at,
  range,
  kind = '',
}: {
  at: number | null;
  range?: Interval | null;
  kind?: string;
}): Child {
  if (at === null) return <span class="range unset" />;
  const { low, high } = range ?? { low: at, high: at };
  // The style is an object, which Preact sets through the DOM. The Content-Security-Policy would refuse a style
  // attribute.
  return <span class={`range ${kind}`} aria-hidden style={{ '--low': low, '--high': high, '--at': at }} />;
}

export function Rate({ rate, interval }: { rate: number | null; interval: Interval | null }): Child {
  return (
    <div class="rate">
      <b>{format.percent(rate)}</b>
      <RangeBar at={rate} range={interval} />
      <span class="muted" title="95% interval">
        {format.interval(interval)}
      </span>
    </div>
  );
}
