import { isObject, type JsonObject } from '../../model/json.ts';
import type { Message, Part } from '../../model/turn.ts';
import { isPart, textOf, toolResult, toParts, toToolCall } from './parts.ts';
import { isHidden, listIn, MAX_NESTING, nonEmpty, objectIn, printedValue } from './values.ts';

export type Role = Message['role'];

/** What a request or a reply holds. Only the first of several choices is read. */
export interface Exchange {
  messages: Message[];
  finishReason?: unknown;
  responseId?: string;
  tools?: unknown;
}

const ROLE_NAMES: Record<Role, string> = {
  system: 'system developer systemmessage',
  user: 'user human humanmessage',
  assistant: 'assistant model ai agent bot chatbot aimessage aimessagechunk tool-call',
  tool: 'tool function toolmessage functionmessage ipython tool-response tool_execution_result',
};
const ROLES = new Map<string, Role>(
  Object.entries(ROLE_NAMES).flatMap(([role, names]) => names.split(' ').map((name) => [name, role as Role])),
);

function roleNamed(name: unknown): Role | undefined {
  if (typeof name !== 'string') return undefined;
  // Python writes an enum as `MessageRole.USER`.
  return ROLES.get(name) ?? ROLES.get(name.slice(name.lastIndexOf('.') + 1).toLowerCase());
}

function contentOf(fields: JsonObject, role: Role): Part[] {
  const content = fields.parts ?? fields.contents ?? fields.blocks ?? fields.content ?? fields.text;
  if (role !== 'tool') return toParts(content ?? fields.refusal ?? objectIn(fields.audio).transcript);
  const parts = toParts(content);
  if (parts.some((part) => part.type !== 'text' && part.type !== 'media')) return parts;
  const id = nonEmpty(fields.tool_call_id ?? fields.toolCallId ?? fields.id) ?? null;
  return [{ type: 'tool_result', id, result: toolResult(textOf(parts) || (fields.parts ? null : content)) }];
}

export function toMessage(fields: JsonObject, fallback: Role): Message {
  const named = roleNamed(fields.role) ?? fallback;
  const role = named === 'user' && fields.tool_call_id ? 'tool' : named;
  let parts = contentOf(fields, role);
  const listed = fields.tool_calls ?? fields.toolCalls ?? fields.toolExecutionRequests ?? fields.function_call;
  if (role === 'assistant' && listed != null && !parts.some((part) => part.type === 'tool_call')) {
    parts = parts.concat((isObject(listed) ? [listed] : listIn(listed)).map(toToolCall));
  }
  const onlyResults = parts.length > 0 && parts.every((part) => part.type === 'tool_result');
  return { role: onlyResults ? 'tool' : role, parts };
}

function addMessage(into: Exchange, fields: JsonObject, role: Role): void {
  // Keep a placeholder for a hidden question, or the answer would be paired with an earlier question.
  if (isHidden(fields.content) && (role !== 'user' || into.messages.length === 0)) return;
  into.finishReason = fields.finish_reason ?? fields.stop_reason ?? fields.finishReason ?? into.finishReason;
  into.messages.push(toMessage(fields, role));
}

/** A request or reply body, or a framework's state, that has its messages somewhere inside. */
function addEnvelope(into: Exchange, body: JsonObject, role: Role, depth: number): void {
  const config = objectIn(body.config);
  const choices = body.choices ?? body.candidates ?? body.generations;
  const inner = Array.isArray(choices)
    ? choices.flat()[0]
    : (body.messages ??
      body.contents ??
      body.message ??
      (role === 'user'
        ? (body.input ?? body.prompt ?? body.new_message)
        : (body.output ?? objectIn(body.update).messages)));
  const isReply = role !== 'user';
  const before = into.messages.length;

  const system = isReply
    ? undefined
    : (body.system ??
      body.instructions ??
      body.systemInstruction ??
      body.system_instruction ??
      config.systemInstruction ??
      config.system_instruction);
  if (system != null) into.messages.push({ role: 'system', parts: toParts(system) });

  const printed = typeof inner === 'string' && inner.startsWith('Request(') ? printedValue(inner) : undefined;
  if (isObject(printed)) add(into, printed, role, depth + 1);
  else if (typeof inner === 'string') {
    // In a reply, a text under this key is a field of the app's own JSON answer, and not a message.
    if (!isReply) addMessage(into, { content: inner }, role);
  } else if (Array.isArray(choices) && isObject(inner) && typeof inner.text === 'string' && !inner.message) {
    addMessage(into, inner, role);
  } else add(into, inner ?? (isObject(body.content) ? body.content : undefined), role, depth + 1);

  if (into.messages.length === before) return;
  into.tools ??= body.tools ?? config.tools ?? objectIn(body.toolConfig).tools;
  // The id of a Google ADK event is not the model's response id.
  const id = body.invocation_id === undefined ? body.id : undefined;
  into.responseId =
    nonEmpty(id ?? body.responseId ?? body.response_id ?? objectIn(body.llm_output ?? body.raw).id) ?? into.responseId;
  into.finishReason ??=
    body.finish_reason ?? body.finishReason ?? body.stopReason ?? objectIn(body.incomplete_details).reason;
}

const CONTENT_KEYS = ['content', 'contents', 'text', 'toolCalls', 'toolExecutionRequests'];

function phaseOf(item: unknown): unknown {
  return isObject(item) ? item.phase : undefined;
}

function add(into: Exchange, value: unknown, role: Role, depth: number): void {
  if (depth > MAX_NESTING) return;
  if (Array.isArray(value)) {
    // LangChain's shorthand for a message.
    const named = value.length === 2 ? roleNamed(value[0]) : undefined;
    if (named) return addMessage(into, { content: value[1] }, named);
    if (value.length > 0 && value.every((item) => isPart(item) && !('call_id' in item || 'callId' in item))) {
      return addMessage(into, { parts: value }, role);
    }
    // The Responses API may send commentary before the answer, which must not be taken for a first choice.
    const hasAnswer = role === 'assistant' && phaseOf(value.at(-1)) === 'final_answer';
    for (const item of value) {
      if (hasAnswer && phaseOf(item) === 'commentary') continue;
      add(into, printedValue(item), role, depth + 1);
    }
    return;
  }
  if (!isObject(value)) return;
  // Haystack prints a message with the names of its private fields.
  if (typeof value['_role'] === 'string')
    return addMessage(into, { role: value['_role'], parts: value['_content'] }, role);
  if (typeof value.role === 'string' && !isObject(value.message)) {
    // The app's own JSON may have a field named `role`, so an unknown role needs other signs of a message.
    if (value.role !== '' && !roleNamed(value.role) && toMessage(value, role).parts.length === 0) return;
    if (value.type === 'message' && value.stop_reason !== undefined) into.responseId = nonEmpty(value.id);
    return addMessage(into, value, role);
  }

  // LangChain names the role by class or by `type`, and keeps the fields under `kwargs` or `data`.
  const fields = objectIn(value.kwargs ?? value.data ?? value);
  const named = roleNamed(Array.isArray(value.id) ? value.id.at(-1) : (value.type ?? value.messageType));
  // Spring AI lists a step's results in one message.
  if (named === 'tool' && Array.isArray(value.responses)) {
    for (const { id, responseData } of value.responses.map(objectIn))
      addMessage(into, { id, content: responseData }, named);
    return;
  }
  if (named && CONTENT_KEYS.some((key) => fields[key] !== undefined)) {
    if (named === 'assistant') {
      const metadata = objectIn(fields.response_metadata);
      const id = nonEmpty(metadata.id ?? fields.id);
      // LangChain makes up an id of this form where the provider gave none.
      into.responseId = id && !/^(lc_|run-)/.test(id) ? id : undefined;
      into.finishReason = metadata.finish_reason ?? metadata.stop_reason;
    }
    return addMessage(into, fields, named);
  }
  // any-agent writes a tool call with attribute names as its keys.
  if (typeof value['tool.name'] === 'string')
    return addMessage(into, { tool_calls: { name: value['tool.name'], arguments: value['tool.args'] } }, 'assistant');
  // The Responses API lists calls, results and reasoning beside the messages.
  if (value.type !== undefined && isPart(value)) {
    const parts = toParts([value]);
    const author = parts[0]?.type === 'tool_call' ? 'assistant' : parts[0]?.type === 'tool_result' ? 'tool' : role;
    if (parts.length > 0) into.messages.push({ role: author, parts });
    return;
  }
  addEnvelope(into, value.lc === undefined ? value : fields, role, depth);
}

/** Finds the messages in a parsed value of any common shape. `role` is for content that names none. */
export function toExchange(value: unknown, role: 'user' | 'assistant'): Exchange {
  const exchange: Exchange = { messages: [] };
  add(exchange, value, role, 0);
  return exchange;
}
