import { isObject, tryParseJson, type JsonObject } from '../../model/json.ts';
import type { Part } from '../../model/turn.ts';
import { asText, isHidden, isTooDeep, MAX_NESTING, nonEmpty, objectIn, structured } from './values.ts';

type PartKind = 'text' | 'call' | 'hosted' | 'result' | 'media' | 'unsaid';

const PART_TYPES: Record<PartKind, string> = {
  text: 'text input_text output_text refusal transcription textBlock text-delta',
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
const KIND_OF_KEY = Object.entries<PartKind>({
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
});

/** Strict, so that an answer which happens to be a JSON array is not taken for a list of parts. */
export function isPart(value: unknown): boolean {
  if (!isObject(value)) return false;
  if (value.type !== undefined) return KIND_OF_TYPE.has(value.type);
  if (typeof value.text === 'string') return Object.keys(value).length === 1;
  return KIND_OF_KEY.some(([key]) => isObject(value[key]));
}

/** Arguments or a result: parsed where they are JSON, null where they were not captured. */
export function toolValue(value: unknown): unknown {
  if (value === undefined || value === '' || isHidden(value)) return null;
  const parsed = typeof value === 'string' ? structured(tryParseJson(value) ?? value) : value;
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
function addHostedCall(parts: Part[], part: JsonObject): void {
  const call = toToolCall(part) as Extract<Part, { type: 'tool_call' }>;
  const fields = objectIn(part.server_tool_call ?? part);
  const result = fields.results ?? fields.outputs ?? fields.output;
  parts.push({ ...call, name: call.name.replace(/^(file|web)_search$/, '$&_call') });
  if (result != null || part.type === 'code_interpreter_call')
    parts.push({ type: 'tool_result', id: call.id, result: toolValue(result) });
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

function addText(parts: Part[], text: unknown): void {
  if (text != null && !isHidden(text)) parts.push({ type: 'text', text: asText(text) });
}

function addPart(parts: Part[], value: unknown, depth: number): void {
  if (typeof value === 'string') return addText(parts, value);
  if (depth > MAX_NESTING) return;
  if (Array.isArray(value)) return value.forEach((item) => addPart(parts, item, depth + 1));
  if (!isObject(value) || value.thought === true) return;
  // OpenInference puts a call beside the content that gives its type.
  if (value.message_content && !value.tool_call) return addPart(parts, value.message_content, depth + 1);

  let kind = KIND_OF_TYPE.get(value.type ?? value.part_kind ?? value.block_type);
  let part = value;
  let name = typeof value.type === 'string' ? value.type : '';
  if (kind === undefined) {
    const keyed = KIND_OF_KEY.find(([key]) => isObject(value[key]));
    if (keyed) [name, kind, part] = [keyed[0], keyed[1], value[keyed[0]] as JsonObject];
    else if (value.text != null && name === '') kind = 'text';
  }
  if (kind === 'call' && isObject(part.content) && isPart(part.content)) addPart(parts, part.content, depth + 1);
  else if (kind === 'call') parts.push(toToolCall(part));
  else if (kind === 'hosted') addHostedCall(parts, part);
  else if (kind === 'result') parts.push(toToolResult(part));
  else if (kind === 'media') parts.push(toMedia(part, name));
  else if (kind === 'text') {
    const text = part.content ?? part.text ?? part.refusal;
    // Some emitters put a provider's whole part, or list of parts, as JSON where the text belongs.
    const isList = typeof text === 'string' && text.startsWith('[{"type":');
    const inner = isList || name === 'output_text' || name === 'input_text' ? structured(text) : text;
    if (isList && Array.isArray(inner) ? inner.every(isPart) : isPart(inner)) addPart(parts, inner, depth + 1);
    else addText(parts, isObject(text) ? (text.value ?? text) : text);
  }
}

/** Reads a message's content in any provider's shape. Reasoning and unknown parts are left out. */
export function toParts(content: unknown): Part[] {
  const parts: Part[] = [];
  if (typeof content === 'string') {
    const parsed = content.startsWith('[{') ? structured(content) : content;
    addPart(parts, Array.isArray(parsed) && parsed.every(isPart) ? parsed : content, 0);
  } else if (isObject(content) && !isPart(content)) {
    if (typeof objectIn(content.text).value === 'string') addPart(parts, content, 0);
    else if (Array.isArray(content.parts)) addPart(parts, content.parts, 0);
    else if (Object.keys(content).length > 0) addText(parts, content);
  } else addPart(parts, content, 0);
  return parts;
}

export function textOf(parts: Part[]): string {
  let text = '';
  for (const part of parts) {
    if (part.type === 'text' && part.text !== '') text = text === '' ? part.text : `${text}\n${part.text}`;
  }
  return text;
}
