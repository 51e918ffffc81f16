import { isObject, type JsonObject } from '../../model/json.ts';
import { complaintOf, type Refusal } from './failure.ts';

export interface ChatMessage {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

export interface ChatRequest {
  model: string;
  messages: ChatMessage[];
  schema: JsonObject;
  /** Room for the answer alone. A model that reasons first is given more. */
  maxTokens: number;
  temperature: number;
  /** Has the server end each `reason` at this length, where it can. */
  longestReason?: number;
  /** Puts the schema in the prompt whatever the style, since some servers accept `response_format` and ignore it. */
  statesSchema?: boolean;
}

/** What a model accepts. It is learnt from refusals, never guessed from the model's name. */
export interface RequestStyle {
  format: 'json_schema' | 'json_object' | 'text';
  limit: 'max_completion_tokens' | 'max_tokens' | 'none';
  temperature: boolean;
  store: boolean;
  reasoning_effort: boolean;
  systemRole: boolean;
  maxLength: boolean;
}

export const NEWEST_STYLE: RequestStyle = {
  format: 'json_schema',
  limit: 'max_completion_tokens',
  temperature: true,
  store: true,
  reasoning_effort: true,
  systemRole: true,
  maxLength: true,
};

function messagesIn(style: RequestStyle, { messages, schema, statesSchema }: ChatRequest): ChatMessage[] {
  const isSystem = messages[0]!.role === 'system';
  const rest = messages.slice(Number(isSystem));
  const format =
    style.format === 'json_schema' && !statesSchema ? '' : `Reply with JSON of this schema: ${JSON.stringify(schema)}`;
  const system = [isSystem && messages[0]!.content, format].filter(Boolean).join('\n\n');
  if (!system) return rest;
  if (style.systemRole) return [{ role: 'system', content: system }, ...rest];
  return rest.with(0, { role: rest[0]!.role, content: `${system}\n\n${rest[0]!.content}` });
}

function schemaIn(style: RequestStyle, { schema, longestReason: maxLength }: ChatRequest): JsonObject {
  if (!style.maxLength || maxLength === undefined) return schema;
  const bound = (key: string, value: unknown): unknown =>
    key === 'reason' && isObject(value) && value.type === 'string' ? { ...value, maxLength } : value;
  return JSON.parse(JSON.stringify(schema, bound));
}

export function bodyOf(style: RequestStyle, request: ChatRequest, reasoningEffort: string | undefined): JsonObject {
  const { model, maxTokens, temperature } = request;
  const body: JsonObject = { model, messages: messagesIn(style, request) };
  if (style.format === 'json_object') body.response_format = { type: 'json_object' };
  if (style.format === 'json_schema') {
    const schema = schemaIn(style, request);
    body.response_format = { type: 'json_schema', json_schema: { name: 'verdict', strict: true, schema } };
  }
  if (style.limit !== 'none') body[style.limit] = maxTokens;
  if (style.temperature) body.temperature = temperature;
  if (style.store) body.store = false;
  if (style.reasoning_effort && reasoningEffort) body.reasoning_effort = reasoningEffort;
  return body;
}

/** Returns the style without the option that the server refused, or undefined if there is nothing left to remove. */
export function adapt(style: RequestStyle, request: ChatRequest, refusal: Refusal): RequestStyle | undefined {
  if (![400, 422, 500, 501].includes(refusal.status)) return undefined;
  // The same request has just succeeded without the length limit on reasons, so that limit is what the server refused.
  if (request.longestReason && style.maxLength && refusal.status < 500) return { ...style, maxLength: false };
  const complaint = complaintOf(refusal);
  const next = { ...style };
  if (/response.format|json.schema|json.object|structured.output|json mode|grammar/i.test(complaint)) {
    next.format = style.format === 'json_schema' ? 'json_object' : 'text';
  }
  if (complaint.includes(style.limit) && style.limit !== 'none') {
    next.limit = style.limit === 'max_tokens' ? 'none' : 'max_tokens';
  }
  for (const name of ['temperature', 'store', 'reasoning_effort'] as const) {
    if (new RegExp(`\\b${name}\\b`, 'i').test(complaint)) next[name] = false;
  }
  if (/system (?:role|message|prompt)|support 'system'|roles must alternate|developer instruction/i.test(complaint)) {
    next.systemRole = false;
  }
  return JSON.stringify(next) === JSON.stringify(style) ? undefined : next;
}
