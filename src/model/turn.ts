import type { AnswerSource } from './answer-source.ts';
import type { Attributes } from './attributes.ts';
import type { JsonObject } from './json.ts';
import type { Skip } from './result.ts';

export type Level = 'turn' | 'conversation' | 'operation';

export type Part =
  | { type: 'text'; text: string }
  | { type: 'tool_call'; id: string | null; name: string; arguments: unknown }
  | { type: 'tool_result'; id: string | null; result: unknown }
  /** Stands for an image, audio or file; the bytes are never kept. */
  | { type: 'media'; modality: string };

export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  parts: Part[];
}

export interface ToolCall {
  id: string | null;
  name: string;
  /** Parsed where it is JSON; null where it was not captured. Likewise `result`. */
  arguments: unknown;
  result: unknown;
  failed: boolean;
}

export interface ToolDefinition {
  name: string;
  description: string | null;
  /** The JSON Schema of the arguments. */
  parameters: unknown;
}

/** One user request through to its final answer. Plain JSON data, whether it came from a trace or a dataset row. */
export interface Turn {
  level: Level;
  /** The three ids are empty for a dataset row. */
  traceId: string;
  /** The judged span, which results become children of: the outermost agent span, else `answerSpanId`. */
  spanId: string;
  answerSpanId: string;
  /** Milliseconds since the epoch, by the app's clock. */
  startTime: number;
  endTime: number;

  serviceName: string;
  agentName: string | null;
  agentId: string | null;
  agentVersion: string | null;
  conversationId: string | null;
  responseId: string | null;
  model: string | null;
  resource: Attributes;
  /** Short attributes of the answering span and its ancestors, for filters. Never message content. */
  attributes: Attributes;
  /** `user.id` or `enduser.id`. Absent where the trace names no user. */
  userId?: string;
  /** The values of the config's `dimensions` that the trace has. Absent where it has none. */
  dimensions?: Record<string, string>;
  /** The chance that the app's own sampler kept this turn. Absent if it is 1. */
  upstreamProbability?: number;
  /** The tokens of the agent's own model calls, where they report any. */
  usage?: { inputTokens: number; outputTokens: number };

  system: string | null;
  /** What was said before `query`, without the system prompt. At conversation level, all the earlier turns. */
  history: Message[];
  query: string | null;
  /** What the agent did between `query` and `response`: preambles, tool calls and their results. */
  steps: Message[];
  /** Empty where the answer was seen to be empty; null where it was not captured. */
  response: string | null;
  /** How `response` was found. Absent where there is none, and in a dataset row. */
  answerSource?: AnswerSource;
  finishReason: 'stop' | 'length' | 'content_filter' | 'tool_calls' | null;
  toolCalls: ToolCall[];
  /** Only tools whose full definition was exported. */
  toolDefinitions: ToolDefinition[];
  /** Retrieved documents that were exported as values of their own. */
  context: string[];
  /** Further columns of a dataset row, such as `ground_truth`. */
  fields: JsonObject;

  failed: boolean;
  /** Why the turn as a whole cannot be given a quality score; null when it can. */
  skip: Skip | null;
}

export function createTurn(known: Partial<Turn>): Turn {
  return {
    level: 'turn',
    traceId: '',
    spanId: '',
    answerSpanId: '',
    startTime: 0,
    endTime: 0,
    serviceName: '',
    agentName: null,
    agentId: null,
    agentVersion: null,
    conversationId: null,
    responseId: null,
    model: null,
    resource: {},
    attributes: {},
    system: null,
    history: [],
    query: null,
    steps: [],
    response: null,
    finishReason: null,
    toolCalls: [],
    toolDefinitions: [],
    context: [],
    fields: {},
    failed: false,
    skip: null,
    ...known,
  };
}

export function textMessage(role: Message['role'], text: string): Message {
  return { role, parts: [{ type: 'text', text }] };
}

/** Everything said up to and including this turn's answer, without the system prompt. */
export function transcriptOf(turn: Turn): Message[] {
  return [
    ...turn.history,
    ...(turn.query === null ? [] : [textMessage('user', turn.query)]),
    ...turn.steps,
    ...(turn.response === null ? [] : [textMessage('assistant', turn.response)]),
  ];
}

/** Whether a reader would see nothing: only spaces, control characters and the like of a zero-width space. */
export function isBlankText(text: string | null): boolean {
  return text !== null && !/[^\s\p{Cf}\p{Cc}]/u.test(text);
}
