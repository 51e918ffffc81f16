import type { Message, Part, Turn } from '../../model/turn.ts';
import { SpanKind } from '../../otlp/records.ts';
import { withoutHostedSearches, withoutSearchPreambles } from '../messages/hosted-tools.ts';
import { hasContent, textOf } from '../messages/parts.ts';
import { withoutReasoning } from '../messages/reasoning.ts';
import { asksForScratchpad, asToolLoop, endsInLoop, readScratchpad } from '../messages/scratchpad.ts';
import { withoutTemplate } from '../messages/templates.ts';
import type { Reading } from '../reading.ts';
import type { Content } from '../content.ts';
import { append } from './lists.ts';
import type { Placement, Placements } from './placement.ts';

/** What a model was asked and what it said. It refers to no span, so it can outlive the trace. */
export interface Dialogue {
  reading: Reading;
  system: string | null;
  /** The prompt without its system messages. */
  messages: Message[];
  /** The last user message that has text: its position in `messages`, or -1, and its text without a known template. */
  queryAt: number;
  query: string | null;
  /** The text that the output ends with. Null where it ends in a tool call or was not captured. */
  answer: string | null;
  finishReason: Turn['finishReason'];
  wantsTools: boolean;
}

/** One request to a model, however many spans reported it. An agent span with no model call below it counts as one. */
export interface Call extends Dialogue {
  content: Content;
  /** Every span that reported it. */
  contents: Content[];
  place: Placement;
}

const FINISH_REASONS: [RegExp, Turn['finishReason']][] = [
  [/^\W*(\w+\.)?(tool|function)/i, 'tool_calls'],
  [/^\W*(\w+\.)?(length|max_?(output_?)?tokens|model_context)/i, 'length'],
  [/^\W*(\w+\.)?(content.?filter|safety|recitation|blocklist|prohibited|spii|guardrail|refusal)/i, 'content_filter'],
  [/^\W*(\w+\.)?(stop|end.?turn|complete)/i, 'stop'],
];

function toFinishReason(value: unknown): Turn['finishReason'] {
  const first: unknown = Array.isArray(value) ? value[0] : value;
  if (first === 'stop') return first;
  return typeof first === 'string' ? (FINISH_REASONS.find(([pattern]) => pattern.test(first))?.[1] ?? null) : null;
}

export function isToolPart({ type }: Part): boolean {
  return type === 'tool_call' || type === 'tool_result';
}

function lastQueryAt(messages: Message[]): number {
  for (let at = messages.length - 1; at >= 0; at--) {
    const { role, parts } = messages[at]!;
    if (role !== 'user') continue;
    if (textOf(parts) !== '') return at;
    // A picture, a recording or a masked text after an answer is a new request, which earlier text does not describe.
    const before = messages[at - 1];
    if (parts.some(({ type }) => type === 'media') && before?.role === 'assistant' && !before.parts.some(isToolPart))
      break;
  }
  return -1;
}

/** The text of the last question among `messages`. */
export function lastQuery(messages: Message[] = []): string | null {
  const at = lastQueryAt(messages);
  return at < 0 ? null : withoutTemplate(textOf(messages[at]!.parts));
}

/** What follows the question in a prompt: the tool calls so far, and their results. */
export function stepsIn({ messages, queryAt }: Dialogue): Message[] {
  return messages.slice(queryAt + 1);
}

export function hasSteps({ messages, queryAt }: Dialogue): boolean {
  return messages.length > queryAt + 1;
}

/** The text that follows all tool traffic in the last message; null where the output does not end in text. */
export function finalText(output: Message[] | undefined): string | null {
  const last = output?.at(-1);
  if (last?.role !== 'assistant') return null;
  const toolAt = last.parts.findLastIndex(isToolPart);
  if (last.parts[toolAt]?.type === 'tool_call') return null;
  const text = textOf(toolAt < 0 ? last.parts : last.parts.slice(toolAt + 1));
  return text === '' && last.parts.some(({ type }) => type !== 'text') ? null : withoutReasoning(text);
}

/** Several assistant messages from one call are its choices when n > 1, or else the items of one reply. */
function firstChoice(output: Message[] | undefined): Message[] | undefined {
  if (!output || output.length < 2 || output.some(({ role }) => role !== 'assistant')) return output;
  const parts = output.flatMap((message) => message.parts);
  if (parts.some(isToolPart)) return [{ role: 'assistant', parts }];
  return [output.find((message) => textOf(message.parts) !== '') ?? output[0]!];
}

/** The reading with a reply from a tool loop in plain text rewritten as an ordinary one. */
function withoutScratchpad(reading: Reading, isAskedFor: () => boolean): Reading {
  const text = reading.scratchpad ? null : finalText(reading.output);
  const scratchpad = text ? readScratchpad(text, isAskedFor) : undefined;
  if (!scratchpad) return reading;
  // A result that follows in the same reply was made up by the model.
  const output = scratchpad.messages.slice(0, 1);
  return { ...reading, output, scratchpad: scratchpad.answer === undefined ? 'step' : 'answer' };
}

/** The start of the answer that the app wrote for the model, where the prompt ends with one and `text` goes on from it. */
function prefillOf(messages: Message[], text: string): string {
  const last = messages.at(-1);
  if (last?.role !== 'assistant' || last.parts.some(({ type }) => type !== 'text')) return '';
  const start = withoutReasoning(textOf(last.parts));
  // Another agent's finished message may end a prompt too, and some servers repeat the start themselves.
  const isOpen = /[[{]\s*$/.test(start.slice(-8)) || (/[\p{L}\d,:]$/u.test(start.slice(-2)) && /^ \S/.test(text));
  return isOpen && text.trim() !== '' && !text.trimStart().startsWith(start) ? start : '';
}

export function dialogueOf(source: Reading): Dialogue {
  let reading = source;
  let messages: Message[] = [];
  let system = '';
  for (const message of withoutHostedSearches(reading.input ?? []).messages) {
    if (message.role !== 'system') messages.push(message);
    else {
      const text = textOf(message.parts);
      if (text !== '' && text !== system) system = system === '' ? text : `${system}\n${text}`;
    }
  }
  if (reading.system && !system.includes(reading.system)) {
    system = reading.system.includes(system) ? reading.system : `${reading.system}\n${system}`;
  }
  const isAskedFor = (): boolean => asksForScratchpad(system) || asksForScratchpad(textOf(messages[0]?.parts ?? []));
  const isInLoop = endsInLoop(messages, isAskedFor);
  reading = withoutScratchpad(reading, () => isInLoop || isAskedFor());
  if (reading.scratchpad || isInLoop) messages = asToolLoop(messages);
  const { output } = reading;
  const queryAt = lastQueryAt(messages);
  const finishReason = toFinishReason(reading.finishReason);
  const written = finalText(output);
  const text =
    written && reading.kind === 'model' && !reading.scratchpad ? prefillOf(messages, written) + written : written;
  const endsInCall = output?.at(-1)?.parts.findLast(isToolPart)?.type === 'tool_call';
  const wantsTools =
    endsInCall || reading.scratchpad === 'step' || (finishReason === 'tool_calls' && (!text || output!.length === 1));
  // Where capture is off, some emitters send empty text on both sides.
  const isUncaptured = text === '' && queryAt < 0;
  return {
    reading,
    system: system || null,
    messages,
    queryAt,
    query: queryAt < 0 ? null : withoutTemplate(textOf(messages[queryAt]!.parts)),
    answer: wantsTools || isUncaptured || reading.failed ? null : text,
    finishReason,
    wantsTools: wantsTools && !reading.failed,
  };
}

export function toCall(contents: Content[], place: Placement, source: Reading = contents[0]!.reading): Call {
  const searched = source.output && withoutHostedSearches(withoutSearchPreambles(source.output));
  // An agent's output may list whole earlier turns, unless it is one reply from a server.
  const isOneReply = source.kind === 'model' || contents[0]!.claim?.span.kind === SpanKind.CLIENT;
  const output = isOneReply ? firstChoice(searched?.messages) : searched?.messages;
  const reply = output === source.output ? source : { ...source, output, documents: searched?.documents };
  const { reading, system, messages, queryAt, query, answer, finishReason, wantsTools } = dialogueOf(reply);
  const content = contents[0]!;
  return { content, contents, place, reading, system, messages, queryAt, query, answer, finishReason, wantsTools };
}

/** Merges several instrumentations' reports of one call. The first takes precedence, and the others fill its gaps. */
function mergeReports(first: Reading, others: Content[]): Reading {
  const merged: Reading = { ...first };
  for (const { reading } of others.toReversed()) {
    if (reading.failed && !merged.failed) continue;
    for (const side of ['input', 'output'] as const) {
      const bare = side === 'input' ? 'bareInput' : 'bareOutput';
      if (hasContent(reading[side]) && (!hasContent(merged[side]) || (merged[bare] && !reading[bare]))) {
        merged[side] = reading[side];
        merged[bare] = reading[bare] ?? false;
      }
    }
    for (const key of Object.keys(reading) as (keyof Reading)[]) {
      if (key !== 'damage') (merged as Record<keyof Reading, unknown>)[key] ??= reading[key];
    }
    if (!merged.input || !merged.output) merged.damage ??= reading.damage;
  }
  return merged;
}

/** Replaces `known` with a call that also has the spans of `report`. */
export function withReport(known: Call, report: Call): Call {
  for (const content of report.contents) known.contents.push(content);
  return toCall(known.contents, known.place, mergeReports(known.reading, report.contents));
}

/** Some SDKs give start times in whole milliseconds, so quick calls tie, and then the longer history is the later one. */
export function inCallOrder(a: Call, b: Call): number {
  const isUnsettled = ({ wantsTools, reading }: Call): number => Number(wantsTools || reading.failed);
  return (
    a.content.start - b.content.start ||
    a.messages.length - b.messages.length ||
    isUnsettled(b) - isUnsettled(a) ||
    a.content.end - b.content.end
  );
}

/** The model calls among `contents`. */
export function callsIn(contents: Content[], placements: Placements): Call[] {
  const models = contents.filter(({ kind }) => kind === 'model').sort((a, b) => a.start - b.start || a.end - b.end);
  const inner = new Map<Content, Content[]>();
  const outermost = models.filter((content) => {
    const { parent } = content.node;
    const outer = parent && placements.of(content.node).scope !== content.node && placements.of(parent).model;
    if (!outer || outer === content) return true;
    append(inner, outer, content);
    return false;
  });
  const calls: Call[] = [];
  for (const content of outermost) {
    const place = placements.of(content.node);
    const reports = [content];
    if (!inner.has(content)) {
      calls.push(toCall(reports, place));
      continue;
    }
    for (const report of reports) for (const below of inner.get(report) ?? []) reports.push(below);
    const succeeded = inner.get(content)!.filter(({ reading }) => !reading.failed);
    // A span around several calls that all succeeded is a tool loop, and not another report of one call.
    if (succeeded.length > 1 && succeeded.every(({ reading }) => reading.output)) {
      for (const each of succeeded) calls.push(toCall([each], place));
    } else calls.push(toCall(reports, place, mergeReports(content.reading, reports.slice(1))));
  }
  return calls;
}
