import type { Attributes, AttributeValue } from '../../model/attributes.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import type { Message } from '../../model/turn.ts';
import type { LogRecord, Span } from '../../otlp/records.ts';
import { cutByLengthLimit, isCutJson } from '../damage.ts';
import { toMessage, type Role } from '../messages/messages.ts';
import { hasContent } from '../messages/parts.ts';
import { holdsMessages, looksLikeMessages } from '../messages/shapes.ts';
import { nonEmpty, objectIn, structured } from '../messages/values.ts';
import { readFreeForm, readMessages, type Reading } from '../reading.ts';
import { readContent, readSystem, readTool } from './standard-attributes.ts';

/** A span event or a log record. */
export interface ContentEvent {
  name: string;
  time: bigint;
  attributes: Attributes;
  body?: AttributeValue;
  /** Identifies the request that carried the event. Positions give the order only within one request. */
  request?: number;
  /** It equals a record of an earlier request: most likely a resend, but maybe the same words said twice. */
  isRepeat?: boolean;
}

export const MESSAGE_ROLES = new Map<string, Role>([
  ['gen_ai.system.message', 'system'],
  ['gen_ai.developer.message', 'system'],
  ['gen_ai.user.message', 'user'],
  ['gen_ai.assistant.message', 'assistant'],
  ['gen_ai.tool.message', 'tool'],
]);
const CHOICE = 'gen_ai.choice';

type EventReader = (event: ContentEvent, reading: Reading) => void;

function payloadOf({ attributes, body }: ContentEvent): unknown {
  return attributes['gen_ai.event.content'] ?? (body === '' ? null : body) ?? attributes;
}

const readPrompt: EventReader = (event, reading) =>
  readFreeForm(reading, 'input', event.name, event.attributes['gen_ai.prompt'] ?? payloadOf(event));
const readCompletion: EventReader = (event, reading) =>
  readFreeForm(reading, 'output', event.name, event.attributes['gen_ai.completion'] ?? payloadOf(event));
const readInstructions: EventReader = (event, reading) => readSystem(reading, event.name, payloadOf(event));

function appending(side: 'input' | 'output'): EventReader {
  return (event, reading) => {
    const earlier = reading[side];
    reading[side] = undefined;
    readMessages(reading, side, event.name, event.attributes[event.name] ?? payloadOf(event));
    for (const message of reading[side] ?? []) earlier?.push(message);
    if (earlier) reading[side] = earlier;
  };
}

const OTHER_EVENTS = new Map<string, EventReader>([
  [
    'gen_ai.client.inference.operation.details',
    ({ attributes, body }, reading) => readContent(isObject(body) ? { ...body, ...attributes } : attributes, reading),
  ],
  ['gen_ai.input.messages', appending('input')],
  ['gen_ai.output.messages', appending('output')],
  ['gen_ai.system.instructions', readInstructions],
  ['gen_ai.system_instructions', readInstructions],
  ['gen_ai.prompt', readPrompt],
  ['gen_ai.content.prompt', readPrompt],
  ['gen_ai.completion', readCompletion],
  ['gen_ai.content.completion', readCompletion],
]);

export function isStandardEvent({ name }: Pick<ContentEvent, 'name'>): boolean {
  return name === CHOICE || MESSAGE_ROLES.has(name) || OTHER_EVENTS.has(name);
}

export function carriesMessages(event: Pick<ContentEvent, 'name' | 'attributes' | 'body'>): boolean {
  return isStandardEvent(event) || looksLikeMessages(event.body) || holdsMessages(event.attributes);
}

/** The name of a log record that carries messages, which may be empty. Undefined for any other record. */
export function contentEventName(log: LogRecord): string | undefined {
  const name = log.eventName || nonEmpty(log.attributes['event.name']) || '';
  return carriesMessages({ name, attributes: log.attributes, body: log.body }) ? name : undefined;
}

const LOGGING_SCOPES = /semantic_?kernel|agent_framework|^gcp\.vertex\.agent|^@?opentelemetry.instrumentation/i;

/** Whether this instrumentation sends messages as log records, which may arrive after the span. */
export function mayLogMessages({ scope }: Span): boolean {
  return LOGGING_SCOPES.test(scope.name);
}

function fieldsOf(event: ContentEvent, reading: Reading): JsonObject {
  const payload = structured(payloadOf(event));
  const cut = [payload, event.attributes.content, event.attributes.message].find((value) =>
    isCutJson(structured(value)),
  );
  if (cut === undefined) return isObject(payload) ? payload : { content: payload };
  reading.damage ??= cutByLengthLimit(event.name, (cut as string).length);
  return {};
}

function indexOf({ attributes }: ContentEvent): number {
  return Number(attributes.chat_message_index ?? attributes.CHAT_MESSAGE_INDEX ?? attributes['gen_ai.message.index']);
}

/** Orders a call's messages by role. With exactly one user message, only one order makes sense. */
function inSensibleOrder(messages: Message[]): Message[] {
  if (messages.filter(({ role }) => role === 'user').length !== 1) return messages;
  const rank = ({ role, parts }: Message): number => {
    if (role === 'assistant') return parts.some(({ type }) => type === 'tool_call') ? 3 : 1;
    return role === 'system' ? 0 : role === 'user' ? 2 : 3;
  };
  const sorted = messages.toSorted((a, b) => rank(a) - rank(b));
  const firstCall = sorted.findIndex((message) => message.role === 'assistant' && rank(message) === 3);
  const firstResult = sorted.findIndex(({ role }) => role === 'tool');
  if (firstResult >= 0 && firstCall > firstResult) sorted.splice(firstResult, 0, ...sorted.splice(firstCall, 1));
  return sorted;
}

function readInput(events: ContentEvent[], reading: Reading): Message[] {
  const read = (event: ContentEvent): Message => {
    const fields = fieldsOf(event, reading);
    return toMessage(isObject(fields.message) ? fields.message : fields, MESSAGE_ROLES.get(event.name)!);
  };
  const fresh = events.filter((event) => !event.isRepeat);
  if (fresh.length === 0) return [];
  if (fresh.every((event) => indexOf(event) >= 0)) return fresh.toSorted((a, b) => indexOf(a) - indexOf(b)).map(read);
  const messages = fresh.toSorted((a, b) => Number(a.time - b.time)).map(read);
  if (fresh.every(({ request }) => request === fresh[0]!.request)) return messages;

  // A prompt never ends with an answer. If this one does, a question that was dropped as a resend was really asked
  // again.
  const last = messages.at(-1)!;
  const askedAgain = events.findLast((event) => event.isRepeat && event.name === 'gen_ai.user.message');
  const endsInAnswer = last.role === 'assistant' && last.parts.every(({ type }) => type === 'text');
  return askedAgain && endsInAnswer ? [...messages, read(askedAgain)] : inSensibleOrder(messages);
}

function readChoice(events: ContentEvent[], reading: Reading): void {
  const choices = events.toSorted((a, b) => Number(a.time - b.time)).map((event) => fieldsOf(event, reading));
  const choice = choices.findLast(({ index }) => index === 0) ?? choices[0]!;
  const fields = isObject(choice.message)
    ? { tool_calls: choice.tool_calls, ...choice.message }
    : { ...choice, content: choice.message ?? choice.content };
  reading.output = [toMessage(fields, 'assistant')];
  reading.finishReason = choice.finish_reason ?? reading.finishReason;
}

/** Several calls may be logged under one span of the app's. A prompt must not be paired with an earlier call's reply. */
function ofLastCall(events: ContentEvent[]): ContentEvent[] {
  const latest = (isWanted: (event: ContentEvent) => boolean): bigint =>
    events.reduce((time, event) => (event.time > time && isWanted(event) ? event.time : time), -1n);
  const asked = latest(({ name }) => name === 'gen_ai.user.message');
  const repliedBefore = latest(({ name, time }) => name === CHOICE && time < asked);
  const hasLaterReply = repliedBefore >= 0n && latest(({ name }) => name === CHOICE) >= asked;
  return hasLaterReply ? events.filter(({ time }) => time > repliedBefore) : events;
}

/** Fills in from events what the attributes lack. Some emitters send each message both ways. */
export function readEvents(all: ContentEvent[], reading: Reading): void {
  const events = reading.kind === 'tool' ? all : ofLastCall(all);
  const inputs = events.filter(({ name }) => MESSAGE_ROLES.has(name));
  const choices = events.filter(({ name, isRepeat }) => name === CHOICE && !isRepeat);
  if (reading.kind === 'tool') {
    // Strands gives a tool's arguments as its message, and its result as its choice.
    const [call, result] = [inputs[0], choices[0]].map((event) => event && objectIn(payloadOf(event)));
    return readTool(reading, undefined, call?.id, call?.content, result?.message);
  }
  for (const event of events) if (!event.isRepeat) OTHER_EVENTS.get(event.name)?.(event, reading);
  if (reading.damage && inputs.length > 0 && choices.length > 0) {
    // The attributes were cut, and the events are a second copy.
    reading.damage = reading.input = reading.output = undefined;
  }
  if (inputs.length > 0 && !hasContent(reading.input)) reading.input = readInput(inputs, reading);
  if (choices.length > 0 && !hasContent(reading.output)) readChoice(choices, reading);
}
