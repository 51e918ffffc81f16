import { isObject, tryParseJson, type JsonObject } from '../../model/json.ts';
import type { Message, Part } from '../../model/turn.ts';
import { asText, isHidden, isTooDeep, MAX_NESTING, nonEmpty, objectIn, structured } from './values.ts';

type PartKind = 'text' | 'call' | 'hosted' | 'result' | 'media' | 'unsaid';

const PART_TYPES: Record<PartKind, string> = {
  text: 'text TEXT input_text output_text refusal transcription textBlock text-delta',
  call: `tool_call tool-call tool_use toolUse toolUseBlock function function_call custom_tool_call`,
  hosted: `server_tool_call server_tool_use mcp_call mcp_tool_use search_tool_call file_search_call web_search_call
    azure_ai_search_call code_interpreter_call`,
  result: `tool_call_response tool-result tool_result toolResult toolResultBlock function_call_output function_result
    function_call_result tool_call_output custom_tool_call_output server_tool_call_response mcp_tool_result tool-error
    tool-return function_response web_search_tool_result search_tool_result`,
  media: `image image_url input_image imageBlock image-url blob uri file input_file document documentBlock document-url
    audio input_audio audio-url video videoBlock video-url binary media data`,
  unsaid: 'reasoning thinking redacted_thinking reasoning_text summary_text reasoningBlock compaction step-start',
};

const KIND_OF_TYPE = new Map<unknown, PartKind>(
  Object.entries(PART_TYPES).flatMap(([kind, types]) => types.split(/\s+/).map((type) => [type, kind as PartKind])),
);

/** Bedrock, Gemini, Genkit and OpenInference name a part's kind by its key. */
const KIND_OF_KEY = new Map(
  Object.entries<PartKind>({
    toolUse: 'call',
    functionCall: 'call',
    function_call: 'call',
    toolRequest: 'call',
    tool_call: 'call',
    toolResult: 'result',
    functionResponse: 'result',
    function_response: 'result',
    toolResponse: 'result',
    image: 'media',
    document: 'media',
    video: 'media',
    media: 'media',
    inlineData: 'media',
    inline_data: 'media',
    fileData: 'media',
    file_data: 'media',
    reasoningContent: 'unsaid',
  }),
);

function kindKeyIn(value: JsonObject): string | undefined {
  for (const key in value) if (KIND_OF_KEY.has(key) && isObject(value[key])) return key;
  return undefined;
}

/** Strict, so that an answer which happens to be a JSON array is not taken for a list of parts. */
export function isPart(value: unknown): boolean {
  if (!isObject(value)) return false;
  if (value.type !== undefined) return KIND_OF_TYPE.has(value.type);
  if (typeof value.text === 'string') return Object.keys(value).length === 1;
  return kindKeyIn(value) !== undefined;
}

/** A parse that fails is slow, and most results are prose. */
const MAY_BE_JSON = /^\s*([[{"\d-]|(true|false|null)\s*$)/;

/** Arguments or a result: parsed where they are JSON, null where they were not captured. */
export function toolValue(value: unknown): unknown {
  if (value === undefined || value === '' || isHidden(value)) return null;
  const parsed =
    typeof value === 'string' && MAY_BE_JSON.test(value) ? structured(tryParseJson(value) ?? value) : value;
  return isTooDeep(parsed) ? null : parsed;
}

const OUTPUT_WRAPPERS = new Set<unknown>(['json', 'text', 'error-text', 'error-json', 'content']);

function unwrapResult(value: unknown): unknown {
  if (Array.isArray(value)) {
    if (value.length === 1 && isObject(value[0]) && value[0].json !== undefined) return value[0].json;
    const isText = (block: unknown): boolean => isPart(block) && toParts([block])[0]?.type === 'text';
    return value.length > 0 && value.every(isText) ? textOf(toParts(value)) : value;
  }
  if (!isObject(value)) return value;
  if (OUTPUT_WRAPPERS.has(value.type) && Object.keys(value).length === 2) return value.value ?? value.text ?? value;
  // Gemini's FunctionResponse.
  if (value.response !== undefined && Object.keys(value).toSorted().join() === 'id,name,response')
    return value.response;
  // LlamaIndex's ToolOutput.
  if (value.tool_name !== undefined && value.raw_output !== undefined) return value.raw_output;
  // LangChain's ToolMessage, serialised by its JavaScript or its Python library.
  const message = objectIn(value.output ?? value);
  const fields = objectIn(message.kwargs ?? message.data ?? message);
  return fields.tool_call_id !== undefined && fields.content !== undefined ? fields.content : value;
}

/** A tool's result without the blocks that a framework wraps around it. */
export function toolResult(value: unknown): unknown {
  const parsed = toolValue(value);
  const inner = unwrapResult(parsed);
  return inner === parsed ? parsed : toolValue(inner);
}

function callId(part: JsonObject): string | null {
  return (
    nonEmpty(
      part.call_id ??
        part.callId ??
        part.tool_call_id ??
        part.toolCallId ??
        part.toolUseId ??
        part.tool_use_id ??
        part.id ??
        part.ref,
    ) ?? null
  );
}

export function toToolCall(value: unknown): Part {
  const outer = objectIn(value);
  // OpenInference nests the call under `tool_call`, and azure-ai-projects under `content`.
  const call = objectIn(outer.tool_call ?? (outer.name === undefined ? outer.content : undefined) ?? outer);
  const named = objectIn(call.function ?? call.server_tool_call ?? call);
  return {
    type: 'tool_call',
    id: callId(call),
    name:
      nonEmpty(
        named.name ??
          named.toolName ??
          named.tool_name ??
          call.name ??
          (KIND_OF_TYPE.get(call.type) === 'hosted' ? call.type : undefined),
      ) ?? '',
    arguments: toolValue(named.arguments ?? named.args ?? named.input),
  };
}

/** A tool that the provider ran itself, whose result may be in the same part. Searches get the Responses API's names. */
function toHostedCall(part: JsonObject): Part[] {
  const call = toToolCall(part) as Extract<Part, { type: 'tool_call' }>;
  const fields = objectIn(part.server_tool_call ?? part);
  const result = fields.results ?? fields.outputs ?? fields.output;
  const parts: Part[] = [{ ...call, name: call.name.replace(/^(file|web)_search$/, '$&_call') }];
  if (result != null || part.type === 'code_interpreter_call')
    parts.push({ type: 'tool_result', id: call.id, result: toolValue(result) });
  return parts;
}

function toToolResult(outer: JsonObject): Part {
  const part = isObject(outer.content) && outer.type === 'tool_call_output' ? outer.content : outer;
  const result = part.response ?? part.result ?? part.output ?? part.content ?? part.server_tool_call_response;
  return { type: 'tool_result', id: callId(part), result: toolResult(result ?? part.error) };
}

function toMedia(part: JsonObject, name: string): Part {
  const hint = [part.modality, part.mime_type, part.mimeType, part.mediaType, part.contentType, name].find(nonEmpty);
  return { type: 'media', modality: /image|audio|video/.exec(hint as string)?.[0] ?? 'file' };
}

/** Stands for a text that was replaced by a marker. Leaving it out would make the message look empty. */
export const MASKED: Part = Object.freeze({ type: 'media', modality: 'masked text' });

function textParts(text: unknown): Part[] {
  if (isHidden(text)) return [MASKED];
  return text == null ? [] : [{ type: 'text', text: asText(text) }];
}

/** Returns list literals, to save memory: V8 reserves 17 slots for a list that is pushed to, and most hold one part. */
function partsIn(value: unknown, depth: number): Part[] {
  if (typeof value === 'string') return textParts(value);
  if (depth > MAX_NESTING) return [];
  if (Array.isArray(value))
    return value.length === 1 ? partsIn(value[0], depth + 1) : value.flatMap((item) => partsIn(item, depth + 1));
  if (!isObject(value) || value.thought === true) return [];
  // OpenInference puts a call beside the content that gives its type.
  if (value.message_content && !value.tool_call) return partsIn(value.message_content, depth + 1);

  const kind = KIND_OF_TYPE.get(value.type ?? value.part_kind ?? value.block_type);
  const name = typeof value.type === 'string' ? value.type : '';
  if (kind) return partsOfKind(kind, name, value, depth);
  const key = kindKeyIn(value);
  if (key) return partsOfKind(KIND_OF_KEY.get(key)!, key, value[key] as JsonObject, depth);
  return value.text != null && name === '' ? partsOfKind('text', name, value, depth) : [];
}

function partsOfKind(kind: PartKind, name: string, part: JsonObject, depth: number): Part[] {
  if (kind === 'call') return isPart(part.content) ? partsIn(part.content, depth + 1) : [toToolCall(part)];
  if (kind === 'hosted') return toHostedCall(part);
  if (kind === 'result') return [toToolResult(part)];
  if (kind === 'media') return [toMedia(part, name)];
  if (kind === 'unsaid') return [];
  const text = part.content ?? part.text ?? part.refusal;
  // Some emitters put a provider's whole part, or list of parts, as JSON where the text belongs.
  const isList = typeof text === 'string' && text.startsWith('[{"type":');
  const inner = isList || name === 'output_text' || name === 'input_text' ? structured(text) : text;
  if (isList && Array.isArray(inner) ? inner.every(isPart) : isPart(inner)) return partsIn(inner, depth + 1);
  return textParts(isObject(text) ? (text.value ?? text) : text);
}

/** Reads a message's content in any provider's shape. Reasoning and unknown parts are left out. */
export function toParts(content: unknown): Part[] {
  if (typeof content === 'string') {
    const parsed = content.startsWith('[{') ? structured(content) : content;
    return partsIn(Array.isArray(parsed) && parsed.every(isPart) ? parsed : content, 0);
  }
  if (!isObject(content) || isPart(content) || typeof objectIn(content.text).value === 'string')
    return partsIn(content, 0);
  if (Array.isArray(content.parts)) return partsIn(content.parts, 0);
  return Object.keys(content).length > 0 ? textParts(content) : [];
}

/** The messages with only those parts that `isKept`, and without any that this leaves empty. */
export function withParts(messages: Message[], isKept: (part: Part) => boolean): Message[] {
  if (messages.every(({ parts }) => parts.length > 0 && parts.every(isKept))) return messages;
  return messages.map(({ role, parts }) => ({ role, parts: parts.filter(isKept) })).filter(({ parts }) => parts.length);
}

/** Where capture is off, some emitters send messages with empty text. */
export function hasContent(messages: Message[] | undefined): boolean {
  return (
    messages?.some(({ parts }) => parts.some((part) => (part.type === 'text' ? part.text !== '' : part !== MASKED))) ??
    false
  );
}

export function textOf(parts: Part[]): string {
  let text = '';
  for (const part of parts) {
    if (part.type === 'text' && part.text !== '') text = text === '' ? part.text : `${text}\n${part.text}`;
  }
  return text;
}
