import type { TurnContent } from '../../api/dashboard-shapes.ts';
import type { JsonObject } from '../../model/json.ts';
import { turnFromRow } from '../../model/row.ts';
import type { Turn } from '../../model/turn.ts';
import * as format from '../format.ts';
import type { Child } from '../page.ts';
import { Badge } from '../parts/figures.tsx';
import { Panel } from '../parts/layout.tsx';
import type { TextMark } from './marks.tsx';
import { createPlacer, type Message, type Step, type ToolCall } from './steps.ts';
import { DataText, Fold, FormattedAnswers, LongText, RawSwitch } from './text.tsx';

const SPEAKERS = { system: 'System', user: 'User', assistant: 'Assistant', tool: 'Tool' };
const PREVIEW_LENGTH = 160;
/** Up to this many tool calls, or documents, are shown open. */
const FEW = 2;
/** A call with more JSON than this stays folded, since it would push the answer off the screen. */
const SHORT_CALL = 400;
const END_STEPS = 10;

export function contentOfTurn(turn: Turn): TurnContent {
  return { ...turn, tool_calls: turn.toolCalls, tool_definitions: turn.toolDefinitions };
}

export function contentOfRow(row: JsonObject): TurnContent {
  return contentOfTurn(turnFromRow(row));
}

function Summary({ title, value = null }: { title: string; value?: unknown }): Child {
  return (
    <>
      <span class="speaker">{title}</span>
      <Preview value={value} />
    </>
  );
}

function Preview({ value }: { value: unknown }): Child {
  const text = value === null ? '' : typeof value === 'string' ? value : JSON.stringify(value);
  return <span class="line muted">{text.slice(0, PREVIEW_LENGTH)}</span>;
}

interface SpeechProps {
  role: Message['role'];
  text: string | null;
  label?: string;
  marks?: TextMark[] | undefined;
  children?: Child;
}

function Speech({ role, text, label = SPEAKERS[role], marks, children }: SpeechProps): Child {
  return (
    <div class={`message ${role}`}>
      <div class="speaker">{label}</div>
      {text?.trim() ? (
        <LongText text={text} kind={role === 'assistant' ? 'answer' : 'text'} marks={marks} />
      ) : (
        <div class="text muted">{text === null ? 'Not captured' : 'Empty'}</div>
      )}
      {children}
    </div>
  );
}

function Labelled({ label, value }: { label: string; value: unknown }): Child {
  return (
    <>
      <div class="speaker">{label}</div>
      {value === null ? <p class="muted">Not captured</p> : <DataText value={value} />}
    </>
  );
}

function Call({ call, isOpen }: { call: ToolCall; isOpen: boolean }): Child {
  const summary = (
    <>
      <span class="speaker">Tool</span>
      <code>{call.name}</code>
      {call.failed && <Badge tone="bad">Failed</Badge>}
      <Preview value={call.arguments} />
    </>
  );
  return (
    <Fold summary={summary} kind="tool" isOpenAtFirst={isOpen && JSON.stringify(call).length <= SHORT_CALL}>
      <Labelled label="Arguments" value={call.arguments} />
      <Labelled label="Result" value={call.result} />
    </Fold>
  );
}

function Steps({ steps, opensCalls = false }: { steps: Step[]; opensCalls?: boolean }): Child {
  return steps.map((step) => ('call' in step ? <Call call={step.call} isOpen={opensCalls} /> : <Speech {...step} />));
}

/** The two ends of a long sequence, with the middle folded away, so that the answer stays within reach. */
function AbridgedSteps({ steps, opensCalls }: { steps: Step[]; opensCalls?: boolean }): Child {
  if (steps.length <= 3 * END_STEPS) return <Steps steps={steps} opensCalls={opensCalls} />;
  return (
    <>
      <Steps steps={steps.slice(0, END_STEPS)} />
      <Fold summary={<Summary title={`${format.count(steps.length - 2 * END_STEPS)} more steps`} />}>
        <Steps steps={steps.slice(END_STEPS, -END_STEPS)} />
      </Fold>
      <Steps steps={steps.slice(-END_STEPS)} />
    </>
  );
}

export interface ExchangeProps {
  content: TurnContent;
  /** The content is a whole conversation, so its tool calls include those of the earlier messages. */
  isJoined?: boolean;
  /** Parts of the answer that an evaluator found no support for. */
  marks?: TextMark[];
  /** How the answer was found. */
  answerNote?: string | null | undefined;
}

/** One turn's messages in order. `isBrief` leaves tool calls folded. */
export function Exchange({
  content,
  isJoined = false,
  marks = [],
  answerNote,
  isBrief = false,
}: ExchangeProps & { isBrief?: boolean }): Child {
  const { system, history, query, steps, response, tool_calls } = content;
  const placer = createPlacer(tool_calls);
  const earlier = (isJoined ? placer : createPlacer([])).place(history);
  const own = placer.place(steps);
  const unplaced = placer.unplaced();
  return (
    <>
      {system !== null && (
        <Fold summary={<Summary title="System" value={system} />}>
          <LongText text={system} />
        </Fold>
      )}
      {isJoined && <AbridgedSteps steps={earlier} />}
      {!isJoined && history.length > 0 && (
        <Fold summary={<Summary title={format.plural(history.length, 'earlier message')} />}>
          <AbridgedSteps steps={earlier} />
        </Fold>
      )}
      <Speech role="user" text={query} />
      <AbridgedSteps steps={isJoined ? own : [...own, ...unplaced]} opensCalls={!isBrief && tool_calls.length <= FEW} />
      <Speech role="assistant" text={response} label="Answer" marks={marks}>
        {marks.length > 0 && <p class="answer-note">The marked text has no support in the turn's sources.</p>}
        {answerNote && <p class="answer-note">{answerNote}</p>}
      </Speech>
      {isJoined && unplaced.length > 0 && (
        <Fold summary={<Summary title={`${format.plural(unplaced.length, 'tool call')} that no message mentions`} />}>
          <AbridgedSteps steps={unplaced} />
        </Fold>
      )}
    </>
  );
}

export function Documents({ context, opensFew }: { context: string[]; opensFew: boolean }): Child {
  return context.map((text, index) => (
    <Fold
      summary={<Summary title={`Document ${index + 1}`} value={text} />}
      isOpenAtFirst={opensFew && context.length <= FEW}
    >
      <LongText text={text} />
    </Fold>
  ));
}

/** A turn's messages, the documents that it retrieved and the tools that it was offered. */
export function Transcript(props: ExchangeProps): Child {
  const { context, tool_definitions } = props.content;
  return (
    <div class="stack">
      <FormattedAnswers>
        <section class="panel conversation">
          <header>
            <h2>Conversation</h2>
            <RawSwitch />
          </header>
          <Exchange {...props} />
        </section>
      </FormattedAnswers>
      {context.length > 0 && (
        <Panel title="Retrieved context" kind="conversation">
          <Documents context={context} opensFew />
        </Panel>
      )}
      {tool_definitions.length > 0 && (
        <Panel title="Tools offered" kind="conversation">
          {tool_definitions.map(({ name, description, parameters }) => (
            <Fold summary={[<code>{name}</code>, <Preview value={description} />]}>
              {description && <LongText text={description} />}
              <Labelled label="Parameters" value={parameters} />
            </Fold>
          ))}
        </Panel>
      )}
    </div>
  );
}
