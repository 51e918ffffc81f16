import { reasonText } from '../../model/reasons.ts';
import type { Scale } from '../../model/result.ts';
import * as format from '../format.ts';
import type { Child } from '../page.ts';
import { StatusBadge } from '../parts/figures.tsx';
import type { TextMark } from './marks.tsx';
import { DataText, Fold } from './text.tsx';

/** A result of a live turn or of a run's row. */
export interface ShownResult {
  name: string;
  status: string;
  score: number | null;
  scale: Scale;
  explanation: string;
  code?: string | null | undefined;
  details?: Record<string, unknown> | undefined;
  /** How it was scored. */
  notes?: (string | false | null)[];
  actions?: Child;
}

const ORDER = ['failed', 'errored', 'pending', 'passed', 'skipped'];

/** What failed evaluators point to in the answer. A custom evaluator's details may hold anything. */
export function marksOf(results: Pick<ShownResult, 'status' | 'details'>[]): TextMark[] {
  const listed = results.flatMap(({ status, details }) => (status === 'failed' && details?.unsupported) || []);
  const marks = (listed as (Partial<TextMark> | null)[]).filter(
    (mark): mark is TextMark => Number.isInteger(mark?.start) && Number.isInteger(mark?.end),
  );
  return [...new Map(marks.map((mark) => [`${mark.start} ${mark.end}`, mark])).values()];
}

function ResultItem({
  name,
  status,
  score,
  scale,
  explanation,
  code,
  details,
  notes = [],
  actions,
}: ShownResult): Child {
  const text = explanation || (code && reasonText(code));
  const isGraded = scale.type !== 'boolean';
  const passMark =
    isGraded && `${scale.min}–${scale.max}, passes at ${scale.direction === 'increase' ? '≥' : '≤'} ${scale.threshold}`;
  const { unsupported: _marked, ...others } = details ?? {};
  return (
    <li class={`result ${status}`} aria-label={name}>
      <header>
        <StatusBadge status={status} />
        <h3 class="line">{name}</h3>
        {score !== null && isGraded && (
          <span class="score">
            <b>{format.score(score)}</b> / {scale.max}
          </span>
        )}
      </header>
      {text && <p class="text">{text}</p>}
      {Object.keys(others).length > 0 && (
        <Fold summary="Details">
          <DataText value={details} />
        </Fold>
      )}
      {status !== 'skipped' && (
        <footer>
          <span class="muted">{code ?? [passMark, ...notes].filter(Boolean).join(' · ')}</span>
          {actions}
        </footer>
      )}
    </li>
  );
}

/** Failures first, and skips last. */
export function ResultList({ results }: { results: ShownResult[] }): Child {
  return (
    <ul>
      {results
        .toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status))
        .map((result) => (
          <ResultItem key={result.name} {...result} />
        ))}
    </ul>
  );
}
