import { isObject, type JsonObject } from './json.ts';
import { conversationDocuments, readConversation } from './row-conversation.ts';
import { fromRowMessages, hostedToolOf, readMessages, readToolCall, rowMessage, textOf } from './row-messages.ts';
import { asList, documentsOf } from './row-values.ts';
import { createTurn, textMessage, type Message, type ToolCall, type ToolDefinition, type Turn } from './turn.ts';

/** The columns that map to fields of a turn. Any other column goes into `fields`. */
export const TURN_COLUMNS = ['system', 'query', 'response', 'messages', 'context', 'tool_calls', 'tool_definitions'];

function asText(value: unknown): string | null {
  if (value === null || value === undefined) return null;
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** Splits what was said up to a request into the system prompt, the history and the request itself. */
function setRequest(turn: Turn, messages: Message[]): Message[] {
  const system = messages.filter(({ role }) => role === 'system');
  const spoken = messages.filter(({ role }) => role !== 'system');
  const last = spoken.findLastIndex(({ role }) => role === 'user');
  if (system.length > 0) turn.system = system.map(textOf).join('\n\n');
  turn.history = spoken.slice(0, Math.max(last, 0));
  turn.query = last < 0 ? null : textOf(spoken[last]!);
  return spoken.slice(last + 1);
}

function setReply(turn: Turn, messages: Message[], failedIds: ReadonlySet<unknown>): void {
  const last = messages.at(-1);
  const isAnswer = last?.role === 'assistant' && last.parts.every(({ type }) => type !== 'tool_call');
  turn.response = isAnswer ? textOf(last) : null;
  turn.steps = isAnswer ? messages.slice(0, -1) : messages;
  turn.toolCalls = [];
  const unanswered = new Map<string | null, ToolCall[]>();
  for (const part of turn.steps.flatMap(({ parts }) => parts)) {
    if (part.type === 'tool_call') {
      const { id, name } = part;
      const call = { id, name, arguments: part.arguments, result: null, failed: failedIds.has(id ?? part) };
      turn.toolCalls.push(call);
      if (!unanswered.get(id)?.push(call)) unanswered.set(id, [call]);
    } else if (part.type === 'tool_result') {
      const call = unanswered.get(part.id)?.shift();
      if (call) call.result = part.result;
    }
  }
}

/** Hosted tools that stand for a server's functions, which a row need not list. */
export const TOOL_SERVERS = ['mcp', 'openapi'];

export function readToolDefinition(value: unknown): ToolDefinition[] {
  if (typeof value === 'string' && /^[\w.-]+$/.test(value)) return readToolDefinition({ name: value });
  const tool = isObject(value) && isObject(value.function) ? value.function : value;
  if (!isObject(tool)) return [];
  const listed = [tool.functions, tool.allowed_tools, tool.functionDeclarations, tool.function_declarations].find(
    Array.isArray,
  );
  if (listed?.length) return listed.flatMap(readToolDefinition);
  const { name, description, parameters, input_schema, inputSchema } = tool;
  if (typeof name === 'string') {
    return [{ name, description: asText(description), parameters: parameters ?? input_schema ?? inputSchema ?? null }];
  }
  // Its settings are left out, since they may hold a connection's credentials.
  const hosted = hostedToolOf(tool);
  return hosted ? [{ name: hosted, description: `The provider's built-in ${hosted} tool.`, parameters: null }] : [];
}

/** Returns a copy of `base` in which each column of `row` replaces the matching field. */
export function withColumns(base: Turn, row: JsonObject): Turn {
  const { system, query, response, messages, context, tool_calls, tool_definitions, ...fields } = row;
  const turn: Turn = { ...base, fields: { ...base.fields, ...fields } };

  const conversation = messages ? undefined : readConversation(row.conversation);
  const whole = conversation?.messages ?? readMessages(messages);
  const request = readMessages(query);
  const reply = readMessages(response);
  const failedIds = new Set<unknown>();
  let afterRequest: Message[] = [];
  if (whole) setReply(turn, setRequest(turn, fromRowMessages(whole, failedIds)), failedIds);
  else if ('messages' in row) Object.assign(turn, { query: null, response: null, history: [], steps: [] });
  if (request) afterRequest = setRequest(turn, fromRowMessages(request, failedIds));
  else if ('query' in row && !(whole && !query)) turn.query = asText(query);
  if (reply) setReply(turn, [...afterRequest, ...fromRowMessages(reply, failedIds)], failedIds);
  else if ('response' in row && !(whole && !response)) {
    if (afterRequest.length > 0) setReply(turn, [...afterRequest, textMessage('assistant', '')], failedIds);
    turn.response = asText(response);
  }

  if ('system' in row) turn.system = asText(system) || (whole || request ? turn.system : null);
  const said = conversation ?? (reply || whole ? { messages: (reply ?? whole)! } : undefined);
  const attached = said ? conversationDocuments(said, turn.level === 'conversation') : [];
  const stated = 'context' in row ? documentsOf(context) : [];
  // A `context` column replaces the documents in `messages`, but is added to those of a `conversation` column.
  if (conversation) turn.context = [...new Set([...stated, ...attached])];
  else if ('context' in row) turn.context = stated;
  else if (attached.length > 0) turn.context = attached;
  const calls = asList(tool_calls).flatMap(readToolCall);
  if (calls.length > 0) {
    const seen = new Map(turn.toolCalls.map((call) => [call.id, call]));
    turn.toolCalls = calls.map((call) => ({
      ...call,
      result: call.result ?? (call.id && seen.get(call.id)?.result) ?? null,
    }));
  } else if ('tool_calls' in row && !reply && !whole) turn.toolCalls = [];
  if ('tool_definitions' in row) turn.toolDefinitions = asList(tool_definitions).flatMap(readToolDefinition);
  // An empty `turn.context` can mean "nothing was retrieved" or "not recorded", so note which lists the row really has.
  const lists = { context: turn.context, tool_calls: turn.toolCalls, tool_definitions: turn.toolDefinitions };
  for (const [name, { length }] of Object.entries(lists)) {
    const value = row[name];
    if (length === 0 && (Array.isArray(value) ? value.length === 0 : value === '[]')) turn.fields[name] = [];
    else if (name in turn.fields && (length > 0 || name in row)) delete turn.fields[name];
  }
  return turn;
}

/** Reads Foundry's columns. `query`, `response` and `messages` may be message arrays, Foundry's or OpenAI's. */
export function turnFromRow(row: JsonObject): Turn {
  return withColumns(createTurn({}), row);
}

/** The row that `turnFromRow` reads back as the same conversation. Texts stay plain strings wherever they can. */
export function rowFromTurn(turn: Turn): JsonObject {
  const { system, history, query, steps, response, context, toolCalls, toolDefinitions } = turn;
  const row: JsonObject = {};
  if (system !== null) row.system = system;
  if (query !== null) {
    row.query = history.length > 0 ? [...history, textMessage('user', query)].flatMap(rowMessage) : query;
  }
  if (response !== null) {
    const hasPreamble = steps.some(({ parts }) => parts.some(({ type }) => type === 'text'));
    row.response = hasPreamble ? [...steps, textMessage('assistant', response)].flatMap(rowMessage) : response;
  }
  if (context.length > 0) row.context = context.length === 1 ? context[0] : context;
  if (toolCalls.length > 0) {
    row.tool_calls = toolCalls.map((call) => ({
      type: 'tool_call',
      tool_call_id: call.id,
      name: call.name,
      arguments: call.arguments,
      ...(call.result !== null && { tool_result: call.result }),
      ...(call.failed && { status: 'failed' }),
    }));
  }
  if (toolDefinitions.length > 0) row.tool_definitions = toolDefinitions;
  return { ...row, ...turn.fields };
}
