import { isObject, tryParseJson, type JsonObject } from './json.ts';
import type { Message, Part, ToolCall } from './turn.ts';

const ROLES: Record<string, Message['role']> = {
  system: 'system',
  developer: 'system',
  user: 'user',
  human: 'user',
  tool: 'tool',
  function: 'tool',
};
const CALL_TYPES = new Set<unknown>(['tool_call', 'function_call', 'tool_use', 'mcp_approval_request']);
const RESULT_TYPES = new Set<unknown>(['tool_result', 'function_call_output', 'tool_call_response']);

/** A call to a tool that the provider runs, as the Responses API lists it. The tool's name is in its type. */
const HOSTED_CALL =
  /^((web|file|azure_ai|bing_custom)_search|bing_grounding|code_interpreter|image_generation|computer|mcp|openapi|(local_)?shell|custom_tool)_call$/;
const SPEAKERS = new Set<unknown>(['human', 'user', 'ai', 'gpt', 'assistant', 'system', 'tool']);

const isCall = ({ type }: JsonObject): boolean =>
  CALL_TYPES.has(type) || (typeof type === 'string' && HOSTED_CALL.test(type));

/** LangChain names the speaker in `type` or first in a pair, and ShareGPT in `from`. */
function withRole(value: unknown): unknown {
  if (Array.isArray(value) && value.length === 2 && SPEAKERS.has(value[0]))
    return { role: value[0], content: value[1] };
  if (!isObject(value) || value.role !== undefined) return value;
  if (SPEAKERS.has(value.from) && 'value' in value) return { role: value.from, content: value.value };
  return SPEAKERS.has(value.type) && value.type !== 'user' && 'content' in value
    ? { ...value, role: value.type }
    : value;
}

function isMessage(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  if (value.role === undefined)
    return isCall(value) || RESULT_TYPES.has(value.type) || (value.type === 'reasoning' && 'summary' in value);
  // An answer may itself be JSON that has a `role`, such as a list of staff.
  return 'content' in value || 'parts' in value || 'tool_calls' in value;
}

/** The messages in a column, or undefined where it holds something else. A CSV cell holds them as JSON text. */
export function readMessages(value: unknown): JsonObject[] | undefined {
  const list = typeof value === 'string' && /^\s*\[\s*\{/.test(value) ? tryParseJson(value) : value;
  const messages = Array.isArray(list) ? list.map(withRole) : undefined;
  return messages?.every(isMessage) ? messages : undefined;
}

function parsed(value: unknown): unknown {
  return (typeof value === 'string' ? tryParseJson(value) : undefined) ?? value ?? null;
}

function idOf(item: JsonObject): string | null {
  const id = item.tool_call_id ?? item.call_id ?? item.tool_use_id ?? item.id;
  return typeof id === 'string' ? id : null;
}

function hasFailed(item: JsonObject): boolean {
  return item.status === 'failed' || item.status === 'incomplete' || item.is_error === true || item.failed === true;
}

/** A tool that the provider runs has a type and no name: `web_search_preview` and `web_search_call` are `web_search`. */
export function hostedToolOf({ type }: JsonObject): string | undefined {
  if (typeof type !== 'string' || type === 'function' || CALL_TYPES.has(type)) return undefined;
  return type.replace(/_call$|(_preview)?(_\d[\d_]+)?$/, '');
}

export function readToolCall(value: unknown): ToolCall[] {
  if (typeof value === 'string' && /^[\w.-]+$/.test(value)) return readToolCall({ name: value });
  if (!isObject(value)) return [];
  const item = isObject(value.tool_call) ? value.tool_call : value;
  const call = isObject(item.function) ? item.function : item;
  const name = call.name ?? hostedToolOf(item);
  if (typeof name !== 'string') return [];
  const hostedInput = call.name === undefined ? (item.action ?? item.queries ?? item.code ?? item[name]) : undefined;
  const result = parsed(item.tool_result ?? item.result ?? item.results);
  const input = parsed(call.arguments ?? call.input ?? call.args ?? hostedInput);
  return [{ id: idOf(item), name, arguments: input, result, failed: hasFailed(item) }];
}

function readPart(item: unknown, message: JsonObject, failedIds: Set<unknown>): Part[] {
  if (item === null || item === undefined) return [];
  if (isObject(item) && isCall(item)) {
    return readToolCall(item).flatMap(({ id, name, arguments: input, result, failed }): Part[] => {
      const part: Part = { type: 'tool_call', id, name, arguments: input };
      if (failed) failedIds.add(id ?? part);
      return result === null ? [part] : [part, { type: 'tool_result', id, result }];
    });
  }
  const isResult = isObject(item) && RESULT_TYPES.has(item.type);
  if (isResult || ROLES[String(message.role)] === 'tool') {
    const id = (isResult ? idOf(item) : null) ?? idOf(message);
    if (id !== null && (hasFailed(message) || (isResult && hasFailed(item)))) failedIds.add(id);
    const result = isResult
      ? (item.tool_result ?? item.result ?? item.output ?? item.function_call_output ?? item.response ?? item.content)
      : isObject(item) && item.type === 'text'
        ? item.text
        : item;
    return [{ type: 'tool_result', id, result: parsed(result) }];
  }
  if (typeof item === 'string') return [{ type: 'text', text: item }];
  const type = isObject(item) && typeof item.type === 'string' ? item.type : '';
  if (type === 'reasoning' || type === 'thinking') return [];
  const modality = /image|audio|video|file|blob|document|media/.exec(type)?.[0];
  if (modality) return [{ type: 'media', modality }];
  const text = isObject(item) ? (item.text ?? item.refusal ?? item.content) : undefined;
  return [{ type: 'text', text: typeof text === 'string' ? text : JSON.stringify(item) }];
}

/** Adds to `failedIds` the id of each call marked as failed, or the part itself where it has no id. */
export function fromRowMessages(messages: JsonObject[], failedIds: Set<unknown>): Message[] {
  return messages.map((message): Message => {
    const content = message.role === undefined ? message : (message.content ?? message.parts);
    const calls = Array.isArray(message.tool_calls) ? message.tool_calls.filter(isObject) : [];
    const items = [content === '' ? null : content, calls.map((call) => ({ ...call, type: 'tool_call' }))].flat();
    const parts = items.flatMap((item) => readPart(item, message, failedIds));
    const isResults = parts.length > 0 && parts.every(({ type }) => type === 'tool_result');
    return { role: isResults ? 'tool' : (ROLES[String(message.role).toLowerCase()] ?? 'assistant'), parts };
  });
}

export function textOf({ parts }: Message): string {
  return parts
    .flatMap((part) => (part.type === 'text' ? [part.text] : part.type === 'media' ? [`[${part.modality}]`] : []))
    .join('\n');
}

/** A message in Foundry's shape, in which each tool result is a message of its own. */
export function rowMessage({ role, parts }: Message): JsonObject[] {
  const content: JsonObject[] = [];
  const results: JsonObject[] = [];
  for (const part of parts) {
    if (part.type === 'tool_result') {
      const result = { type: 'tool_result', tool_result: part.result };
      results.push({ role: 'tool', tool_call_id: part.id, content: [result] });
    } else if (part.type === 'tool_call') {
      content.push({ type: 'tool_call', tool_call_id: part.id, name: part.name, arguments: part.arguments });
    } else {
      content.push({ type: 'text', text: textOf({ role, parts: [part] }) });
    }
  }
  const plain = content.length === 1 ? content[0]!.text : undefined;
  return content.length > 0 || results.length === 0 ? [{ role, content: plain ?? content }, ...results] : results;
}
