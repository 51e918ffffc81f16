import type { TurnDetail } from '../../api/dashboard-shapes.ts';
import { reasonText } from '../../model/reasons.ts';
import { api } from '../api.ts';
import { marksOf } from '../conversation/scores.tsx';
import { Transcript } from '../conversation/transcript.tsx';
import * as format from '../format.ts';
import {
  go,
  href,
  omit,
  REFRESH_MS,
  SLOW_REFRESH_MS,
  type Child,
  type Page,
  type Query,
  type Screen,
} from '../page.ts';
import { Command, Empty, Facts, Heading, Notice, Panel, type Fact } from '../parts/layout.tsx';
import { toast } from '../parts/toast.tsx';
import { filterName } from '../scope.ts';
import { AddToDataset } from './add-to-dataset.tsx';
import { LabelledCopies, labelledRowsOf } from './labelled-copy.tsx';
import { FeedbackList, TurnResults } from './results.tsx';
import { listTurns } from './turn-list.tsx';

const LEVELS = { turn: 'Turn', conversation: 'Conversation', operation: 'Model call' };

function About({ turn, query }: { turn: TurnDetail; query: Query }): Child {
  const { service_name, agent_name, conversation_id, trace_id, topic } = turn;
  const filtered = (key: string, value: string | null | undefined, text = value): Fact => [
    filterName(key),
    value && <a href={href(['turns'], { [key]: value })}>{text}</a>,
  ];
  return (
    <Panel title="About this turn">
      <Facts
        pairs={[
          filtered('topic', topic?.id, topic?.name),
          filtered('user', turn.user),
          filtered('service_name', service_name),
          filtered('agent_name', agent_name === service_name ? null : agent_name),
          filtered('agent_version', turn.agent_version),
          filtered('model', turn.model),
          ...Object.entries(turn.dimensions).map(([key, value]) => filtered(key, value)),
          ['Took', turn.duration_ms !== null && format.duration(turn.duration_ms)],
          ['Finish reason', turn.finish_reason],
          ['Conversation', conversation_id && <code>{conversation_id}</code>],
          [
            'Trace',
            <a href={href(['traces', trace_id], omit(query, ['after']))}>
              <code>{trace_id}</code>
            </a>,
          ],
          ['Span', <code>{turn.span_id}</code>],
        ]}
      />
    </Panel>
  );
}

function WithoutText({ results, trace_id }: TurnDetail): Child {
  return results.length > 0 ? (
    <Empty title="The text is past retention">
      <p>
        Conversations and explanations are kept for <code>retention.max_age</code>. Scores stay longer.
      </p>
    </Empty>
  ) : (
    <Empty title="No eval selected this turn">
      <p>So its text was not stored. This command says why:</p>
      <Command lines={[`turnmark explain ${trace_id}`]} />
    </Empty>
  );
}

/** Feedback may come at any time, and scores that are waiting come soon. */
export function refreshOf(turns: TurnDetail[]): number {
  return turns.some(({ results }) => results.some(({ status }) => status === 'pending')) ? REFRESH_MS : SLOW_REFRESH_MS;
}

async function openOlder(id: number, query: Query): Promise<void> {
  const [older] = (await listTurns(query, { after: id, limit: 1 })).items;
  if (older) go(href(['turns', older.id], query));
  else toast('This is the oldest turn in the list.');
}

export async function turnView(page: Page): Promise<Screen> {
  const { query } = page;
  const turn = await api.getTurn({ turn: Number(page.params[0]) });
  const { id, content, results, skip, conversation_id, feedback } = turn;
  const copies = !content && results.some(({ mark }) => mark) ? await labelledRowsOf(turn.trace_id) : [];
  const title = `${LEVELS[turn.level]} ${id}`;
  const body = (
    <>
      <Heading
        title={title}
        back={['Turns', href(['turns'], query)]}
        note={`${turn.service_name} · ${format.moment(turn.received_at)}`}
      >
        {conversation_id && (
          <a class="button" href={href(['conversations', conversation_id], query)}>
            Whole conversation
          </a>
        )}
        {content && <AddToDataset turn={turn} />}
        <button class="button" onClick={() => page.act(() => openOlder(id, query))}>
          Older →
        </button>
      </Heading>
      {skip && (
        <Notice tone="warn" title={`${reasonText(skip.reason)}.`}>
          {skip.detail}
        </Notice>
      )}
      <div class="detail">
        {content && (
          <Transcript
            content={content}
            isJoined={turn.level === 'conversation'}
            marks={marksOf(results)}
            answerNote={turn.answer_note}
          />
        )}
        {!content && (copies.length > 0 ? <LabelledCopies rows={copies} /> : <WithoutText {...turn} />)}
        <div class="stack">
          {feedback.length > 0 && (
            <Panel title="Feedback" kind="scores">
              <FeedbackList feedback={feedback} />
            </Panel>
          )}
          {[...Map.groupBy(results, (result) => result.eval)].map(([name, ofEval]) => (
            <Panel key={name} kind="scores" title={['Scores ', <span class="muted">{name}</span>]}>
              <TurnResults turn={turn} results={ofEval} page={page} />
            </Panel>
          ))}
          <About turn={turn} query={query} />
        </div>
      </div>
    </>
  );
  return { title, content: body, refreshMs: refreshOf([turn]) };
}
