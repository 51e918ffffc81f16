import type { TurnContent, TurnDetail, TurnSummary } from '../../api/dashboard-shapes.ts';
import { UserError } from '../../model/errors.ts';
import { allItems, api } from '../api.ts';
import * as format from '../format.ts';
import { href, omit, type Child, type Page, type Screen } from '../page.ts';
import { Pager } from '../parts/controls.tsx';
import { Reasons, ResultBadges } from '../parts/figures.tsx';
import { Heading, Panel } from '../parts/layout.tsx';
import { FeedbackList, TurnResults } from '../turns/results.tsx';
import { listTurns } from '../turns/turn-list.tsx';
import { refreshOf } from '../turns/turn.tsx';
import { marksOf } from './scores.tsx';
import { Fold, FormattedAnswers, RawSwitch } from './text.tsx';
import { Documents, Exchange } from './transcript.tsx';

/** Each turn comes with all the messages before it, so a longer conversation is read in pages. */
const PAGE_TURNS = 100;

/** Oldest first. */
async function summariesOf(conversation_id: string): Promise<TurnSummary[]> {
  return (await allItems((after?: number) => listTurns({ conversation_id }, { after, limit: 500 }))).reverse();
}

/** Leaves out what the turn before has shown. The history stays where turns between the two were not stored. */
function newContent(content: TurnContent, before: TurnContent | null | undefined): TurnContent {
  const lastAsked = content.history.findLast(({ role }) => role === 'user')?.parts;
  const follows = lastAsked?.some((part) => part.type === 'text' && before?.query?.includes(part.text));
  return {
    ...content,
    system: content.system === before?.system ? null : content.system,
    history: follows ? [] : content.history,
  };
}

interface TurnProps {
  turn: TurnDetail;
  before: TurnDetail | undefined;
  position: number;
  page: Page;
}

function TurnSection({ turn, before, position, page }: TurnProps): Child {
  const { content, results, feedback } = turn;
  const { notable = [], others = [] } = Object.groupBy(results, ({ status }) =>
    status === 'failed' || status === 'errored' ? 'notable' : 'others',
  );
  return (
    <section class="panel exchange" aria-label={`Turn ${position}`}>
      <header>
        <h2>
          <a href={href(['turns', turn.id], omit(page.query, ['offset']))}>Turn {position}</a>
        </h2>
        <span class="muted line">
          {[format.moment(turn.started_at ?? turn.received_at), turn.agent_name, turn.topic?.name]
            .filter(Boolean)
            .join(' · ')}
        </span>
      </header>
      <div class="detail">
        <div class="conversation">
          {content ? (
            <>
              <Exchange content={newContent(content, before?.content)} marks={marksOf(results)} isBrief />
              <Documents context={content.context} opensFew={false} />
            </>
          ) : (
            <p class="muted">
              {results.length > 0
                ? 'Its text is past retention.'
                : 'No eval selected this turn, so its text was not stored.'}
            </p>
          )}
        </div>
        <div class="verdicts">
          <FeedbackList feedback={feedback} />
          <TurnResults turn={turn} results={notable} page={page} />
          {others.length > 0 && (
            <Fold summary={<ResultBadges results={others} />}>
              <TurnResults turn={turn} results={others} page={page} />
            </Fold>
          )}
          {turn.skip && <Reasons results={results} />}
        </div>
      </div>
    </section>
  );
}

export async function conversationView(page: Page): Promise<Screen> {
  const id = page.params[0]!;
  const offset = Number(page.query.offset) || 0;
  const { turn: all = [], conversation: whole = [] } = Object.groupBy(await summariesOf(id), ({ level }) => level);
  if (all.length + whole.length === 0) {
    throw new UserError(
      'not_found',
      'No turn of this conversation is stored.',
      'It may be past retention, or deleted.',
    );
  }
  const load = (turns: TurnSummary[]): Promise<TurnDetail[]> =>
    Promise.all(turns.map((turn) => api.getTurn({ turn: turn.id })));
  const [loaded, judged] = await Promise.all([load(all.slice(offset, offset + PAGE_TURNS)), load(whole)]);
  // A turn that waited for a late span is stored after the one that followed it.
  const turns = loaded.toSorted((a, b) => (a.started_at ?? a.received_at) - (b.started_at ?? b.received_at));
  const failed = all.filter(({ results }) => results.some(({ status }) => status === 'failed')).length;
  const filter = omit(page.query, ['offset']);
  const content = (
    <FormattedAnswers>
      <Heading
        title="Conversation"
        back={['Turns', href(['turns'], filter)]}
        note={[
          <code>{id}</code>,
          ` · ${format.plural(all.length, 'turn')}`,
          failed > 0 && `, ${format.count(failed)} with a failure`,
        ]}
      >
        <RawSwitch />
      </Heading>
      {judged.map((turn) => (
        <Panel
          key={turn.id}
          kind="scores"
          title={<a href={href(['turns', turn.id], filter)}>Scores of the whole conversation</a>}
        >
          <TurnResults turn={turn} results={turn.results} page={page} />
        </Panel>
      ))}
      {turns.map((turn, index) => (
        <TurnSection key={turn.id} turn={turn} before={turns[index - 1]} position={offset + index + 1} page={page} />
      ))}
      <Pager
        first={offset > 0 && page.with({ offset: undefined })}
        next={all.length > offset + PAGE_TURNS && page.with({ offset: String(offset + PAGE_TURNS) })}
        words={['First', 'Later']}
      />
    </FormattedAnswers>
  );
  return { title: 'Conversation', content, refreshMs: refreshOf([...turns, ...judged]) };
}
