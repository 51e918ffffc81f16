import type { ApiTarget } from '../../../config/sections/targets.ts';
import { splitBaseUrl } from '../../../evaluate/client/base-url.ts';
import { isObject, tryParseJson, type JsonObject } from '../../../model/json.ts';
import { readMessages, textOf } from '../../../model/row-messages.ts';
import type { Turn } from '../../../model/turn.ts';
import { TargetError, withConversationId, type Ask } from './reply.ts';
import { createSender } from './sender.ts';

interface Options {
  /** A model is sent the row's system prompt and tools. An agent has its own, which are what is being tested. */
  isModel: boolean;
}

const FINISH_REASONS = new Map<unknown, Turn['finishReason']>([
  ['stop', 'stop'],
  ['completed', 'stop'],
  ['length', 'length'],
  ['max_output_tokens', 'length'],
  ['content_filter', 'content_filter'],
  ['tool_calls', 'tool_calls'],
]);

export function apiUrl({ base_url }: ApiTarget, path: string, more: Record<string, string> = {}): string {
  const { baseURL, query } = splitBaseUrl(base_url);
  const search = new URLSearchParams({ ...query, ...more }).toString();
  return baseURL.replace(/\/responses$/, '') + path + (search && `?${search}`);
}

function spokenMessages(request: Turn, target: ApiTarget, { isModel }: Options): JsonObject[] {
  const { history, query } = request;
  const system = isModel ? request.system : (target.instructions ?? null);
  if (query === null) throw new TargetError('The row has no query to send.');
  const earlier = history.map((message) => ({ role: message.role, content: textOf(message) }));
  return [
    ...(system === null ? [] : [{ role: 'system', content: system }]),
    ...earlier.filter(({ role, content }) => role !== 'tool' && content !== ''),
    { role: 'user', content: query },
  ];
}

function toolsOf({ toolDefinitions }: Turn, { isModel }: Options): JsonObject[] | undefined {
  if (!isModel || toolDefinitions.length === 0) return undefined;
  return toolDefinitions.map((tool) => Object.fromEntries(Object.entries(tool).filter(([, value]) => value !== null)));
}

/** The messages and tool calls among a Responses API list, which also has reasoning and the like. */
export function messagesAmong(items: unknown): JsonObject[] {
  return Array.isArray(items) ? items.flatMap((item) => readMessages([item]) ?? []) : [];
}

export function readResponse(text: string): {
  reply: JsonObject;
  output: JsonObject[];
  finishReason: Turn['finishReason'];
} {
  const reply = tryParseJson(text);
  if (!isObject(reply) || !Array.isArray(reply.output)) throw new TargetError('The reply has no `output`.', text);
  if (![undefined, 'completed', 'incomplete'].includes(reply.status as string)) {
    throw new TargetError('The response did not complete.', JSON.stringify(reply.error ?? reply.status));
  }
  const reason = isObject(reply.incomplete_details) ? reply.incomplete_details.reason : reply.status;
  const output = messagesAmong(reply.output);
  if (output.length === 0) output.push({ role: 'assistant', content: '' });
  return { reply, output, finishReason: FINISH_REASONS.get(reason) ?? null };
}

export function askChat(target: ApiTarget, options: Options): Ask {
  const send = createSender(target);
  return async (request, signal) => {
    const tools = toolsOf(request.turn, options)?.map((tool) => ({ type: 'function', function: tool }));
    const body = {
      model: target.model,
      tools,
      ...withConversationId(target.body, request),
      messages: spokenMessages(request.turn, target, options),
    };
    const text = await send(apiUrl(target, '/chat/completions'), body, signal, request);
    const choice = (tryParseJson(text) as { choices?: JsonObject[] } | undefined)?.choices?.[0];
    if (!isObject(choice?.message)) throw new TargetError('The reply has no `choices[0].message`.', text);
    const { content, refusal, tool_calls } = choice.message;
    const response = [{ role: 'assistant', content: content ?? refusal, tool_calls }];
    return { columns: { response }, finishReason: FINISH_REASONS.get(choice.finish_reason) };
  };
}

export function askResponses(target: ApiTarget, options: Options): Ask {
  const send = createSender(target);
  return async (request, signal) => {
    const tools = toolsOf(request.turn, options)?.map((tool) => ({ type: 'function', ...tool }));
    const body = {
      model: target.model,
      tools,
      ...withConversationId(target.body, request),
      input: spokenMessages(request.turn, target, options),
    };
    const { output, finishReason } = readResponse(await send(apiUrl(target, '/responses'), body, signal, request));
    return { columns: { response: output }, finishReason };
  };
}
