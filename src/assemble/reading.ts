import { isObject } from '../model/json.ts';
import type { Skip } from '../model/result.ts';
import { textMessage, type Message, type ToolCall, type ToolDefinition, type Turn } from '../model/turn.ts';
import type { Span } from '../otlp/records.ts';
import { cutByLengthLimit, isCutJson } from './damage.ts';
import { toExchange, type Exchange } from './messages/messages.ts';
import { messagesOfPrompt } from './messages/prompt-cache.ts';
import { statedIn, type Stated } from './messages/stated.ts';
import { toToolDefinitions } from './messages/tool-definitions.ts';
import { asText, isHidden, printedValue, structured } from './messages/values.ts';

/**
 * An `agent` makes one turn of all the calls below it. A `chain` is any other wrapper that may show what went in and
 * came out. A `detail` is a framework's span that adds at most an id or a name.
 */
export type Kind = 'model' | 'agent' | 'chain' | 'tool' | 'retrieval' | 'detail';

/** What one span and its log records say, independent of dialect. A field stays undefined until a reader finds it. */
export interface Reading {
  kind: Kind;
  /** The dialect and scope are unknown for messages that were logged under an ordinary span. */
  dialect?: Dialect;
  scopeName?: string;
  system?: string;
  input?: Message[];
  output?: Message[];
  /** `input` or `output` was a bare value with no role, which need not be what the user wrote or saw. */
  bareInput?: boolean;
  bareOutput?: boolean;
  /** The texts in the object that an agent or a chain returned, under whatever names. */
  resultTexts?: string[];
  /** The values that `assembly.mappings` names on this span. They take precedence over everything else in the turn. */
  mapped?: { query?: string; response?: string; system?: string; conversationId?: string };
  /** `output` was rewritten from a tool loop in plain text, in which it was a step or held the answer. */
  scratchpad?: 'step' | 'answer';
  finishReason?: unknown;
  responseId?: string;
  conversationId?: string;
  model?: string;
  usage?: Turn['usage'];
  agentName?: string;
  agentId?: string;
  agentVersion?: string;
  toolDefinitions?: ToolDefinition[];
  tool?: ToolCall;
  documents?: string[];
  /** For a conversation that the server holds: the run's id, and the messages of any run that this span listed. */
  runId?: string;
  posts?: { runId: string | undefined; message: Message }[];
  /** The framework says that this span checks or routes, so nothing below it is the answer. */
  isSide?: boolean;
  /** The instrumentation may send this call's messages as log records, and the last has not come. */
  awaitsLogs?: boolean;
  /** The content came in one log record, and that of the other spans comes in the same way. */
  hasLogPerSpan?: boolean;
  /** The instrumentation leaves tool calls out, so that a step looks like an answer, often an empty one. */
  hidesToolCalls?: boolean;
  failed: boolean;
  /** Why content that was sent cannot be read. */
  damage?: Skip;
}

/** Declares the common fields up front, so that V8 does not have to grow the object. */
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
    usage: undefined,
    agentName: undefined,
    agentId: undefined,
    agentVersion: undefined,
    toolDefinitions: undefined,
    awaitsLogs: undefined,
    failed: false,
  };
}

export interface Dialect {
  /** Each of the dialect's model calls has one of these terms in its attributes. History queries search for them. */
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

/** Reads a value that should hold messages. If it holds anything else, the reading is marked as damaged. */
export function readMessages(reading: Reading, side: Side, key: string, value: unknown): void {
  if (reading[side] || isBlank(value)) return;
  if (side === 'input' && (reading.input = messagesOfPrompt(value))) return;
  const parsed = printedValue(value);
  takeExchange(reading, side, toExchange(parsed, roleOf(side)));
  if (reading[side] || (Array.isArray(parsed) && parsed.length === 0)) return;
  reading.damage ??= isCutJson(parsed)
    ? cutByLengthLimit(key, parsed.length)
    : { reason: 'content_unreadable', detail: `${key} does not hold messages in any known shape.` };
}

const MAX_RESULT_TEXTS = 32;
const PRINTED_REPLY = /^\w{0,40}(Response|Completion|Message|Result)\(\s*\w+=/;

/** Reads a value that may hold messages, plain text, or whatever the app passed or returned. */
export function readFreeForm(reading: Reading, side: Side, key: string, value: unknown): void {
  if (isBlank(value) || (side === 'input' && (reading.input ??= messagesOfPrompt(value)))) return;
  const role = roleOf(side);
  const isModel = reading.kind === 'model';
  // A model's own reply may be code or data, so only a client's printed object is read as one.
  const isReply = side === 'output' && isModel && !(typeof value === 'string' && PRINTED_REPLY.test(value));
  const parsed = isReply ? structured(value) : printedValue(value);
  const stated: Stated | undefined = isReply ? { exchange: toExchange(parsed, role) } : statedIn(parsed, role);
  const wasRead = reading[side] !== undefined;
  if (stated) takeExchange(reading, side, stated.exchange);
  if (wasRead) return;
  if (isCutJson(parsed)) {
    reading.damage ??= cutByLengthLimit(key, parsed.length);
    return;
  }
  const fields = stated?.fields ?? parsed;
  if (!isModel && side === 'output' && isObject(fields))
    reading.resultTexts = Object.values(fields)
      .filter((item) => typeof item === 'string')
      .slice(0, MAX_RESULT_TEXTS);
  const text = isReply && !reading.output ? asText(value) : stated?.text;
  if (!text) return;
  reading[side] = [textMessage(role, text)];
  reading[side === 'input' ? 'bareInput' : 'bareOutput'] = true;
}
