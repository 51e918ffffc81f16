import type { Agreement, AgreementFigures } from '../../api/insights-shapes.ts';
import { api } from '../api.ts';
import * as format from '../format.ts';
import { href, SLOW_REFRESH_MS, type Child, type Page, type Query, type Screen } from '../page.ts';
import { Rate } from '../parts/figures.tsx';
import { Command, Empty, Panel, Table, Tile } from '../parts/layout.tsx';
import { scopeIn, scopeOf } from '../scope.ts';
import { listTurns, TurnList } from '../turns/turn-list.tsx';
import { ScopedHeading, USUAL_RANGE } from './scoped-heading.tsx';

const DISPUTED_SHOWN = 10;

function comparedIn(figures: AgreementFigures): number {
  return figures.both_good + figures.both_bad + figures.only_evaluator_passed + figures.only_evaluator_failed;
}

function AgreementPanel({
  evaluators,
  against,
}: {
  evaluators: Agreement['evaluators'];
  against: 'feedback' | 'labels';
}): Child {
  const rows = evaluators.map((each) => ({ ...each, ...each[against] })).filter((row) => comparedIn(row) > 0);
  return (
    <Panel title={`Agreement with ${against}`}>
      {rows.length === 0 ? (
        <p class="muted">No scored turn in this range has {against === 'labels' ? 'a label' : 'feedback'}.</p>
      ) : (
        <Table
          rows={rows}
          columns={[
            {
              title: 'Evaluator',
              kind: 'main',
              cell: (row) => [row.evaluator, ' ', <span class="muted">{row.eval}</span>],
            },
            { title: 'Agreement', cell: (row) => <Rate rate={row.agreement} interval={row.interval} /> },
            { title: 'Kappa', kind: 'number', cell: ({ kappa }) => kappa?.toFixed(2) ?? format.NONE },
            { title: 'Turns', kind: 'number', cell: (row) => format.count(comparedIn(row)) },
            { title: 'Only it passed', kind: 'number', cell: (row) => format.count(row.only_evaluator_passed) },
            { title: 'Only it failed', kind: 'number', cell: (row) => format.count(row.only_evaluator_failed) },
          ]}
        />
      )}
    </Panel>
  );
}

function NoFeedback(): Child {
  const endpoint = new URL('api/v1/feedback', location.href).href;
  return (
    <Empty title="No feedback in this range">
      <p>
        Send your users' thumbs or ratings to the API, or from the app as a <code>gen_ai.evaluation.result</code> event.
      </p>
      <Command lines={[`curl ${endpoint} -d '{"trace_id": "TRACE_ID", "value": false}'`]} />
    </Empty>
  );
}

export async function feedbackView(page: Page): Promise<Screen> {
  const { query } = page;
  const scope: Query = { ...(query.from === undefined && { range: USUAL_RANGE }), ...scopeIn(query) };
  const disputedQuery = { ...scope, disputed: 'true' };
  const [{ evaluators, positive, negative, disputed }, choices, turns] = await Promise.all([
    api.getAgreement(scopeOf(query)),
    api.getChoices({}),
    listTurns(disputedQuery, { limit: DISPUTED_SHOWN }),
  ]);
  const tile = (title: string, count: number, filter: Query): Child => (
    <Tile title={title} value={format.count(count)}>
      {count > 0 ? <a href={href(['turns'], filter)}>See the turns</a> : 'no turns'}
    </Tile>
  );
  const content = (
    <>
      <ScopedHeading
        title="Feedback"
        note="What users said, and how well the evaluators agree."
        page={page}
        choices={choices}
      />
      {positive + negative === 0 ? (
        <NoFeedback />
      ) : (
        <dl class="tiles">
          {tile('Liked', positive, { ...scope, feedback: 'positive' })}
          {tile('Disliked', negative, { ...scope, feedback: 'negative' })}
          {tile('Disliked, yet passed by a judge', disputed, disputedQuery)}
        </dl>
      )}
      {turns.items.length > 0 && (
        <>
          <header class="heading">
            <h2>The judge passed it and the user did not</h2>
            {turns.next !== null && <a href={href(['turns'], disputedQuery)}>All {format.count(disputed)}</a>}
          </header>
          <TurnList key={page.with({})} turns={turns.items} query={disputedQuery} />
        </>
      )}
      <AgreementPanel evaluators={evaluators} against="feedback" />
      <AgreementPanel evaluators={evaluators} against="labels" />
      <p class="footnote">
        From stored scores, without judging again. Kappa is 0 where agreement is no better than chance, and 1 where it
        is full.
      </p>
    </>
  );
  return { title: 'Feedback', content, refreshMs: SLOW_REFRESH_MS };
}
