import type { Attributes } from '../../model/attributes.ts';
import type { Message } from '../../model/turn.ts';
import type { Span } from '../../otlp/records.ts';
import { cutByCountLimit, cutByLengthLimit, isCutJson } from '../damage.ts';
import { toDocuments } from '../messages/documents.ts';
import { toExchange } from '../messages/messages.ts';
import { textOf, toolResult, toolValue, toParts } from '../messages/parts.ts';
import { toToolDefinitions } from '../messages/tool-definitions.ts';
import { indexedList, listIn, nonEmpty, objectIn, structured, unquoted } from '../messages/values.ts';
import { readFreeForm, readMessages, takeExchange, type Reading, type Side } from '../reading.ts';
import { usageIn } from './usage.ts';

// The attributes of OpenTelemetry's own conventions, which every dialect falls back on.

export function readSystem(reading: Reading, key: string, value: unknown): void {
  if (value == null || reading.system !== undefined) return;
  const parsed = structured(unquoted(value));
  if (isCutJson(parsed)) reading.damage ??= cutByLengthLimit(key, parsed.length);
  else if (!Array.isArray(parsed)) reading.system = nonEmpty(textOf(toParts(parsed)));
  else {
    const parts = toParts(parsed);
    const found = parts.length > 0 ? parts : toExchange(parsed, 'user').messages.flatMap((message) => message.parts);
    reading.system = nonEmpty(textOf(found));
  }
  // OpenLIT writes this for instructions that are a list of parts.
  if (reading.system === '[object Object]') reading.system = undefined;
}

/** Some emitters write a request's input, history and all, as the text of one user message. */
function unfoldInput(input: Message[]): Message[] {
  const last = input.at(-1)!;
  const text = last.role === 'user' ? textOf(last.parts) : '';
  if (!text.startsWith('[{') || input.some((message) => message !== last && message.role !== 'system')) return input;
  const items = listIn(text).map(objectIn);
  if (!items.every((item) => item.role ?? item.type)) return input;
  const { messages } = toExchange(items, 'user');
  return messages.some(({ role }) => role === 'user' || role === 'tool') ? [...input.slice(0, -1), ...messages] : input;
}

/** Microsoft's OpenAI Agents instrumentor writes a chat completion's whole body as the text of the answer. */
function unfoldOutput(reading: Reading): void {
  const text = reading.output?.length === 1 ? textOf(reading.output[0]!.parts) : '';
  const body = text.startsWith('[{"') ? objectIn(listIn(text)[0]) : undefined;
  if (body?.object === 'chat.completion') {
    reading.output = undefined;
    takeExchange(reading, 'output', toExchange(body, 'assistant'));
  }
}

/** In a structured value the SDK cuts each text by itself, and the only sign is an abrupt end at a round length. */
function checkForCutText(reading: Reading, side: Side): void {
  const text = textOf(reading[side]?.findLast(({ role }) => role !== 'tool')?.parts ?? []);
  const { length } = text;
  const isRound = length >= 256 && ((length & (length - 1)) === 0 || length % 1000 === 0);
  if (isRound && !/[.!?。！？]/.test(text.at(-1)!))
    reading.damage ??= cutByLengthLimit(`A text in gen_ai.${side}.messages`, length);
}

/** The attributes that may stand on a span or on its `operation.details` event. */
export function readContent(attributes: Attributes, reading: Reading): void {
  readSystem(reading, 'gen_ai.system_instructions', attributes['gen_ai.system_instructions']);
  const read = reading.kind === 'model' ? readMessages : readFreeForm;
  if (!reading.input) {
    read(reading, 'input', 'gen_ai.input.messages', attributes['gen_ai.input.messages']);
    reading.input &&= unfoldInput(reading.input);
  }
  if (!reading.output) {
    read(reading, 'output', 'gen_ai.output.messages', attributes['gen_ai.output.messages']);
    unfoldOutput(reading);
  }
  if (Array.isArray(attributes['gen_ai.input.messages'])) checkForCutText(reading, 'input');
  if (Array.isArray(attributes['gen_ai.output.messages'])) checkForCutText(reading, 'output');
  const tools = attributes['gen_ai.tool.definitions'] ?? attributes['gen_ai.request.tools'];
  if (tools) reading.toolDefinitions ??= toToolDefinitions(tools);
  reading.finishReason ??= attributes['gen_ai.response.finish_reasons'] ?? attributes['gen_ai.response.finish_reason'];
  reading.responseId = nonEmpty(attributes['gen_ai.response.id']) ?? reading.responseId;
  reading.model ??= nonEmpty(attributes['gen_ai.response.model'] ?? attributes['gen_ai.request.model']);
  reading.usage ??= usageIn(attributes);
  reading.conversationId ??= conversationIdIn(attributes);
}

export function conversationIdIn(attributes: Attributes): string | undefined {
  return nonEmpty(
    attributes['gen_ai.conversation.id'] ??
      attributes['gen_ai.thread.id'] ??
      attributes['session.id'] ??
      attributes['microsoft.session.id'] ??
      attributes['conversation.id'],
  );
}

/** `gen_ai.prompt` and `gen_ai.completion`, whole or numbered, from before the conventions had messages. */
export function readPromptAndCompletion(span: Span, reading: Reading): void {
  const { attributes } = span;
  for (const [side, key] of [
    ['input', 'gen_ai.prompt'],
    ['output', 'gen_ai.completion'],
  ] as const) {
    if (reading[side]) continue;
    readFreeForm(reading, side, key, attributes[key]);
    const messages = indexedList(attributes, key).map((item) => {
      const fields = objectIn(item);
      const isNull = fields.content === 'null' && fields.role !== 'user';
      return { role: '', ...fields, content: isNull ? null : fields.content };
    });
    if (messages.length === 0) continue;
    readMessages(reading, side, key, side === 'output' ? messages.slice(0, 1) : messages);
    reading.toolDefinitions ??= toToolDefinitions(indexedList(attributes, 'llm.request.functions'));
    if (span.droppedAttributes > 0) reading.damage ??= cutByCountLimit(span);
  }
}

export function readTool(reading: Reading, name: unknown, id: unknown, args: unknown, result: unknown): void {
  const tool = (reading.tool ??= { id: null, name: '', arguments: null, result: null, failed: false });
  tool.name ||= nonEmpty(name) ?? '';
  tool.id ??= nonEmpty(id) ?? null;
  tool.arguments ??= toolValue(args);
  tool.result ??= toolResult(result);
}

export function readStandardAttributes(span: Span, reading: Reading): void {
  const { attributes } = span;
  reading.agentName = nonEmpty(attributes['gen_ai.agent.name']) ?? reading.agentName;
  reading.agentId ??= nonEmpty(attributes['gen_ai.agent.id']);
  reading.agentVersion ??= nonEmpty(attributes['gen_ai.agent.version']);
  reading.conversationId = nonEmpty(attributes['gen_ai.conversation.id']) ?? reading.conversationId;
  reading.conversationId ??= conversationIdIn(attributes);
  if (reading.kind === 'tool') {
    readTool(
      reading,
      attributes['gen_ai.tool.name'],
      attributes['gen_ai.tool.call.id'],
      attributes['gen_ai.tool.call.arguments'] ?? attributes['gen_ai.tool.arguments'] ?? attributes['gen_ai.tool.args'],
      attributes['gen_ai.tool.call.result'] ?? attributes['gen_ai.tool.result'] ?? attributes['gen_ai.output'],
    );
    reading.failed ||= attributes['gen_ai.tool.status'] === 'error';
  } else if (reading.kind === 'retrieval') {
    reading.documents ??= toDocuments(attributes['gen_ai.retrieval.documents']);
    readFreeForm(reading, 'input', 'gen_ai.retrieval.query.text', attributes['gen_ai.retrieval.query.text']);
  } else if (reading.kind !== 'detail') {
    readContent(attributes, reading);
    readSystem(reading, 'system_prompt', attributes.system_prompt);
  }
}
