import type { Skip } from '../model/result.ts';
import { textMessage, type Message, type ToolCall, type ToolDefinition } from '../model/turn.ts';
import type { Span } from '../otlp/records.ts';
import { cutByLengthLimit, isCutJson } from './damage.ts';
import { toExchange, type Exchange } from './messages/messages.ts';
import { toToolDefinitions } from './messages/tool-definitions.ts';
import { asText, isHidden, objectIn, structured, structuredPrompt } from './messages/values.ts';

/**
 * An `agent` makes one turn of all the calls below it. A `chain` is any other wrapper that may show what went in and
 * came out. A `detail` is a framework's span that adds at most an id or a name.
 */
export type Kind = 'model' | 'agent' | 'chain' | 'tool' | 'retrieval' | 'detail';

/** What one span and its log records say, in no dialect. A field stays undefined until a reader finds it. */
export interface Reading {
  kind: Kind;
  /** Neither is known of messages that were logged under a span of no dialect. */
  dialect?: Dialect;
  scopeName?: string;
  system?: string;
  input?: Message[];
  output?: Message[];
  /** `input` or `output` was a bare value with no role, which need not be what the user wrote or saw. */
  bareInput?: boolean;
  bareOutput?: boolean;
  finishReason?: unknown;
  responseId?: string;
  conversationId?: string;
  model?: string;
  agentName?: string;
  agentId?: string;
  agentVersion?: string;
  toolDefinitions?: ToolDefinition[];
  tool?: ToolCall;
  documents?: string[];
  /** Where the server holds the conversation: the run, and the messages of any run that this span showed. */
  runId?: string;
  posts?: { runId: string | undefined; message: Message }[];
  /** The framework says that this span checks or routes, so nothing below it is the answer. */
  isSide?: boolean;
  /** The instrumentation may send this call's messages as log records, and the last has not come. */
  awaitsLogs?: boolean;
  /** The instrumentation leaves tool calls out, so that a step looks like an answer, often an empty one. */
  hidesToolCalls?: boolean;
  failed: boolean;
  /** Why content that was sent cannot be read. */
  damage?: Skip;
}

/** With room for the fields that nearly every reading gets, so that it need not grow. */
export function blankReading(kind: Kind, dialect?: Dialect, scopeName?: string): Reading {
  return {
    kind,
    dialect,
    scopeName,
    system: undefined,
    input: undefined,
    output: undefined,
    finishReason: undefined,
    responseId: undefined,
    conversationId: undefined,
    model: undefined,
    agentName: undefined,
    agentId: undefined,
    agentVersion: undefined,
    toolDefinitions: undefined,
    awaitsLogs: undefined,
    failed: false,
  };
}

export interface Dialect {
  /** Terms of which its model calls have one among their attributes. Queries of Application Insights search for them. */
  markers: string[];
  /** Undefined for a span of another dialect. It runs on every span that arrives, so it only looks keys up. */
  kindOf(span: Span): Kind | undefined;
  /** Fills in what is particular to the dialect. The standard attributes and events then fill what is left. */
  read(span: Span, reading: Reading): void;
  /** Completes the sentence "To capture it, ...". */
  captureSwitch: (scopeName: string) => string;
}

export type Side = 'input' | 'output';

export function roleOf(side: Side): 'user' | 'assistant' {
  return side === 'input' ? 'user' : 'assistant';
}

export function takeExchange(reading: Reading, side: Side, exchange: Exchange): void {
  if (exchange.tools) reading.toolDefinitions ??= toToolDefinitions(exchange.tools);
  if (side === 'output') {
    reading.finishReason ??= exchange.finishReason;
    reading.responseId ??= exchange.responseId;
  }
  if (exchange.messages.length > 0) reading[side] ??= exchange.messages;
}

function isBlank(value: unknown): boolean {
  return value == null || value === '' || value === '{}' || value === '[]' || isHidden(value);
}

/** Reads a value that should hold messages. Anything else in it is damage. */
export function readMessages(reading: Reading, side: Side, key: string, value: unknown): void {
  if (reading[side] || isBlank(value)) return;
  const parsed = side === 'input' ? structuredPrompt(value) : structured(value);
  takeExchange(reading, side, toExchange(parsed, roleOf(side)));
  if (reading[side] || (Array.isArray(parsed) && parsed.length === 0)) return;
  reading.damage ??= isCutJson(parsed)
    ? cutByLengthLimit(key, parsed.length)
    : { reason: 'content_unreadable', detail: `${key} does not hold messages in any known shape.` };
}

const TEXT_KEYS: Record<Side, string[]> = {
  input: ['question', 'query', 'user_input', 'user_message', 'input', 'message', 'prompt', 'text'],
  output: ['answer', 'response', 'final_output', 'output', 'result', 'generation', 'text', 'content'],
};

/** The text in a function's arguments or return value, by the names that apps commonly give it. */
function textInside(value: unknown, side: Side): string | undefined {
  if (typeof value === 'string') return value;
  const { args, kwargs, inputs, outputs } = objectIn(value);
  for (const fields of [value, kwargs, inputs, outputs].map(objectIn)) {
    const key = TEXT_KEYS[side].find((name) => typeof fields[name] === 'string');
    if (key) return fields[key] as string;
  }
  const texts = [args ?? inputs ?? outputs ?? value].flat().filter((item) => typeof item === 'string');
  return texts.length === 1 ? texts[0] : undefined;
}

/** Reads a value that may hold messages, plain text, or whatever the app passed or returned. */
export function readFreeForm(reading: Reading, side: Side, key: string, value: unknown): void {
  if (isBlank(value)) return;
  const parsed = structured(value);
  const exchange = toExchange(parsed, roleOf(side));
  if (exchange.messages.length === 0 && reading.kind !== 'model') {
    const { inputs, outputs } = objectIn(parsed);
    exchange.messages = toExchange(inputs ?? outputs, roleOf(side)).messages;
  }
  takeExchange(reading, side, exchange);
  if (reading[side]) return;
  if (isCutJson(parsed)) {
    reading.damage ??= cutByLengthLimit(key, parsed.length);
    return;
  }
  const text = reading.kind === 'model' && side === 'output' ? asText(value) : textInside(parsed, side);
  if (!text) return;
  reading[side] = [textMessage(roleOf(side), text)];
  reading[side === 'input' ? 'bareInput' : 'bareOutput'] = true;
}
