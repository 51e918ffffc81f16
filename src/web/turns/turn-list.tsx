import { useRef, useState } from 'preact/hooks';
import type { TurnSummary } from '../../api/dashboard-shapes.ts';
import { api } from '../api.ts';
import * as format from '../format.ts';
import { href, omit, type Child, type Query } from '../page.ts';
import { Badge, Reasons, ResultBadges, When } from '../parts/figures.tsx';
import { List, RowLink, type Column } from '../parts/layout.tsx';
import { periodOf, TIME_KEYS } from '../scope.ts';
import { FeedbackBadge } from './results.tsx';

/** Keys of the address that are no filter. Every other key goes to the server, since a dimension can have any name. */
export const NO_FILTERS = ['after', 'split', 'chart'];

export function listTurns(
  query: Query,
  paging: { after?: number | undefined; limit?: number } = {},
): Promise<{ items: TurnSummary[]; next: number | null }> {
  const filter = { ...omit(query, [...NO_FILTERS, ...TIME_KEYS]), ...periodOf(query) };
  return api.listTurns({ ...filter, after: Number(query.after) || undefined, ...paging });
}

/** The results without a score that the list's filter asked for, or all of them where the turn has no score at all. */
function unscoredOf(
  { results }: TurnSummary,
  { status, reason, evaluator, eval: evalName }: Query,
): TurnSummary['results'] {
  const asked = results.filter(
    (each) => (evaluator ?? each.name) === each.name && (evalName ?? each.eval) === each.eval,
  );
  if (reason !== undefined) return asked.filter(({ code }) => code === reason);
  if (status === 'skipped' || status === 'errored') return asked.filter((each) => each.status === status);
  return asked.every(({ code }) => code !== null) ? asked : [];
}

function columnsOf(query: Query): Column<TurnSummary>[] {
  return [
    {
      title: 'Turn',
      kind: 'main',
      cell: (turn) => (
        <>
          <RowLink to={href(['turns', turn.id], query)} title={turn.query || `Trace ${turn.trace_id}`}>
            {turn.response || (turn.response === '' ? 'The answer is empty' : 'No answer is stored')}
          </RowLink>
          <Reasons results={unscoredOf(turn, query)} />
        </>
      ),
    },
    {
      title: 'Results',
      kind: 'results',
      cell: ({ level, results, feedback }) => (
        <ResultBadges results={results}>
          {level !== 'turn' && <Badge tone="info">{level}</Badge>}
          {feedback.map((each) => (
            <FeedbackBadge feedback={each} />
          ))}
          {results.length === 0 && <Badge tone="plain">No results</Badge>}
        </ResultBadges>
      ),
    },
    {
      title: 'Source',
      kind: 'source',
      cell: ({ service_name, agent_name, agent_version, model }) => (
        <>
          <div class="line">{service_name}</div>
          <div class="line muted">
            {[agent_name !== service_name && agent_name, agent_version, model].filter(Boolean).join(' · ')}
          </div>
        </>
      ),
    },
    { title: 'Arrived', kind: 'tight', cell: ({ received_at }) => <When time={received_at} /> },
  ];
}

/**
 * `query` is the list's address, which each turn's page links back to. Moving rows are hard to read or click, so new
 * turns wait behind a button while the pointer or focus is in the list, or the page is scrolled.
 */
export function TurnList({ turns, query }: { turns: TurnSummary[]; query: Query }): Child {
  const box = useRef<HTMLDivElement>(null);
  const shown = useRef(turns);
  const [released, setReleased] = useState<TurnSummary[]>();
  const isHeld =
    released !== turns && box.current !== null && (scrollY > 0 || box.current.matches(':hover, :focus-within'));
  const fresh = new Map(turns.map((turn) => [turn.id, turn]));
  const newest = shown.current[0]?.id ?? 0;
  const waiting = isHeld ? turns.filter(({ id }) => id > newest).length : 0;
  shown.current = waiting > 0 ? shown.current.map((turn) => fresh.get(turn.id) ?? turn) : turns;
  function release(): void {
    setReleased(turns);
    scrollTo(0, 0);
  }
  return (
    <div ref={box}>
      {waiting > 0 && (
        <button class="button primary new-turns" onClick={release}>
          Show {waiting === turns.length ? 'new turns' : format.plural(waiting, 'new turn')}
        </button>
      )}
      <List columns={columnsOf(query)} rows={shown.current} keyOf={({ id }) => id} />
    </div>
  );
}
