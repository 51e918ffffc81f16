import type { TurnContent } from '../../api/dashboard-shapes.ts';
import { h, type Child } from '../dom.ts';
import * as format from '../format.ts';
import { badge } from '../parts.ts';
import { dataText, fold, longText } from './text.ts';

type Message = TurnContent['steps'][0];
type ToolCall = TurnContent['tool_calls'][0];

const SPEAKERS = { system: 'System', user: 'User', assistant: 'Assistant', tool: 'Tool' };
const PREVIEW_LENGTH = 160;
/** Up to this many tool calls, or documents, are shown open. */
const FEW = 2;
const END_STEPS = 10;

function preview(value: unknown): Child {
  const text = value === null ? '' : typeof value === 'string' ? value : JSON.stringify(value);
  return h('span.line.muted', {}, text.slice(0, PREVIEW_LENGTH));
}

function speech(role: Message['role'], text: string | null, label: string = SPEAKERS[role]): Child {
  const body = text?.trim() ? longText(text) : h('div.text.muted', {}, text === null ? 'Not captured' : 'Empty');
  return h(`div.message.${role}`, {}, h('div.speaker', {}, label), body);
}

function labelled(label: string, value: unknown): Child {
  return [h('div.speaker', {}, label), value === null ? h('p.muted', {}, 'Not captured') : dataText(value)];
}

function toolCall({ name, arguments: input, result, failed }: ToolCall, open: boolean): Child {
  const summary = [
    h('span.speaker', {}, 'Tool'),
    h('code', {}, name),
    failed && badge('bad', 'Failed'),
    preview(input),
  ];
  return fold(summary, () => [labelled('Arguments', input), labelled('Result', result)], { kind: 'tool', open });
}

/** The calls that messages mention, each with the result that answers it. */
function callsIn(messages: Message[]): ToolCall[] {
  const parts = messages.flatMap((message) => message.parts);
  const results = Map.groupBy(
    parts.filter((part) => part.type === 'tool_result'),
    ({ id }) => id,
  );
  return parts
    .filter((part) => part.type === 'tool_call')
    .map((call) => ({ ...call, result: results.get(call.id)?.shift()?.result ?? null, failed: false }));
}

/** The two ends of a long sequence, with the middle folded away, so that the answer stays within reach. */
function abridged(steps: (() => Child)[]): Child {
  const build = (start: number, end?: number): Child => steps.slice(start, end).map((step) => step());
  if (steps.length <= 3 * END_STEPS) return build(0);
  const middle = h('span.speaker', {}, `${format.count(steps.length - 2 * END_STEPS)} more steps`);
  return [build(0, END_STEPS), fold(middle, () => build(END_STEPS, -END_STEPS)), build(-END_STEPS)];
}

/** Messages in order, with each call shown once: where it was made, or at the end if only a tool's span tells of it. */
function sequence(messages: Message[], known: ToolCall[]): Child {
  const keyOf = ({ id, name }: ToolCall): string => `${id} ${name}`;
  const mentioned = callsIn(messages).values();
  const unplaced = Map.groupBy(known, keyOf);
  const open = known.length > 0 && known.length <= FEW;
  const shown = new Set<ToolCall>();
  const said = messages.flatMap(({ role, parts }) =>
    parts.flatMap((part): (() => Child)[] => {
      if (part.type === 'text') return [() => speech(role, part.text)];
      if (part.type === 'media') return [() => speech(role, `[${part.modality}]`)];
      if (part.type === 'tool_result') return [];
      const mention = mentioned.next().value!;
      const call = unplaced.get(keyOf(mention))?.shift() ?? mention;
      shown.add(call);
      return [() => toolCall(call, open)];
    }),
  );
  return abridged([...said, ...known.filter((call) => !shown.has(call)).map((call) => () => toolCall(call, open))]);
}

/** `key` tells one conversation from another. While it stays the same, what the reader has opened stays open. */
export function conversation(content: TurnContent, key: string): Child {
  const { system, history, query, steps, response, context, tool_calls, tool_definitions } = content;
  const title = (text: string): Child => h('span.speaker', {}, text);
  const documents = context.map((text, index) =>
    fold([title(`Document ${index + 1}`), preview(text)], () => longText(text), { open: context.length <= FEW }),
  );
  const definitions = tool_definitions.map(({ name, description, parameters }) =>
    fold([h('code', {}, name), preview(description)], () => [
      description && longText(description),
      labelled('Parameters', parameters),
    ]),
  );
  const list = (name: string, items: Child[]): Child =>
    items.length > 0 && h('section.panel.conversation', {}, h('h2', {}, name), items);
  return h(
    'div.stack',
    { 'data-fixed': key },
    list('Conversation', [
      system !== null && fold([title('System'), preview(system)], () => longText(system)),
      history.length > 0 && fold(title(format.plural(history.length, 'earlier message')), () => sequence(history, [])),
      speech('user', query),
      sequence(steps, tool_calls),
      speech('assistant', response, 'Answer'),
    ]),
    list('Retrieved context', documents),
    list('Tools offered', definitions),
  );
}
