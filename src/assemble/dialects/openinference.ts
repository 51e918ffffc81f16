import type { Attributes } from '../../model/attributes.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import { textMessage, type Message } from '../../model/turn.ts';
import type { Span } from '../../otlp/records.ts';
import { cutByCountLimit, cutByLengthLimit, isCutJson } from '../damage.ts';
import { toDocuments } from '../messages/documents.ts';
import { toExchange } from '../messages/messages.ts';
import { textOf } from '../messages/parts.ts';
import { toToolDefinitions } from '../messages/tool-definitions.ts';
import { indexedList, listIn, nonEmpty, objectIn, structured, unquoted } from '../messages/values.ts';
import {
  blankReading,
  readFreeForm,
  readMessages,
  roleOf,
  takeExchange,
  type Dialect,
  type Kind,
  type Reading,
  type Side,
} from '../reading.ts';
import { readSystem, readTool } from './standard-attributes.ts';

const KINDS = new Map<unknown, Kind>([
  ['LLM', 'model'],
  ['AGENT', 'agent'],
  ['CHAIN', 'chain'],
  ['TOOL', 'tool'],
  ['RETRIEVER', 'retrieval'],
  ['RERANKER', 'retrieval'],
]);

/** An agent's span may be named for the method that ran it. */
const METHOD = /\.(a?run|_\w+|on_messages\w*)$/;

/** Several results in one user message overwrite each other's attributes, and some calls are not listed at all. */
function losesToolTraffic(listed: JsonObject[]): boolean {
  const hasResults = listed.some(({ role }) => role === 'tool');
  if (hasResults && listed.some(({ role }) => role === 'assistant'))
    return !listed.some(({ tool_calls }) => tool_calls);
  return listed.some(({ role, tool_call_id }) => role === 'user' && tool_call_id);
}

function readSide(span: Span, reading: Reading, side: Side): void {
  const { attributes } = span;
  const key = `llm.${side}_messages`;
  const rawKey = `${side}.value`;
  const raw = attributes[rawKey];
  const listed = indexedList(attributes, key).map((item) => ({ role: '', ...objectIn(objectIn(item).message) }));
  // With an attribute for each message, a long history overflows the SDK's limit, and the raw body is then the only whole copy.
  if (span.droppedAttributes > 0 || listed.length === 0) {
    readFreeForm(reading, side, rawKey, unquoted(raw));
    if (span.droppedAttributes > 0 && !reading[side]) reading.damage ??= cutByCountLimit(span);
    return;
  }
  if (losesToolTraffic(listed)) takeExchange(reading, side, toExchange(structured(raw), roleOf(side)));
  readMessages(reading, side, key, listed);
  const body = side === 'output' || nonEmpty(raw)?.at(-1) !== '}' ? structured(raw) : undefined;
  if (isCutJson(body)) {
    // The limit that cut the raw body has also cut any text of the same length.
    const isCut = ({ parts }: Message): boolean => textOf(parts).length === body.length;
    if (!reading[side]?.some(isCut)) return;
    reading.damage ??= cutByLengthLimit(key, body.length);
    reading[side] = reading[side].filter((message) => message.role === 'system' && !isCut(message));
  } else if (side === 'output') {
    const reply = blankReading('model');
    readMessages(reply, side, rawKey, body);
    reading.responseId = reply.responseId;
    reading.finishReason ??= reply.finishReason;
    // Google's client runs tools by itself within one call, and gives the last prompt with the reply.
    const { messages } = toExchange(objectIn(body).automatic_function_calling_history, 'user');
    if (messages.length > 0 && reading.input)
      reading.input = [...reading.input.filter(({ role }) => role === 'system'), ...messages];
  }
}

/** smolagents and DSPy export a tool's arguments as the Python call that was made. */
function keywordArguments(input: unknown): unknown {
  const { args = [], kwargs } = objectIn(input);
  return isObject(kwargs) && Array.isArray(args) && args.length === 0 ? kwargs : input;
}

/**
 * Finds a CrewAI task's description. A task's output has the final text, but a crew lists templates with unfilled
 * `{slots}`.
 */
function crewTask(attributes: Attributes): string | undefined {
  if (attributes.task_key !== undefined) return nonEmpty(objectIn(attributes['output.value']).description);
  const tasks = listIn(attributes.crew_tasks);
  const task = tasks.length === 1 ? nonEmpty(objectIn(tasks[0]).description) : undefined;
  return task?.includes('{') ? undefined : task;
}

function read(span: Span, reading: Reading): void {
  const { attributes } = span;
  const input = attributes['input.value'];
  const output = attributes['output.value'];
  reading.isSide = /^(GUARDRAIL|EVALUATOR)$/.test(nonEmpty(attributes['openinference.span.kind']) ?? '');
  if (reading.kind === 'tool') {
    const id = attributes['tool_call.id'] ?? attributes['tool.id'];
    return readTool(
      reading,
      attributes['tool.name'] ?? span.name.replace(METHOD, ''),
      id,
      keywordArguments(input),
      output,
    );
  }
  if (reading.kind === 'detail') return;
  const metadata = objectIn(attributes.metadata);
  reading.agentName = nonEmpty(attributes['agent.name'] ?? metadata.lc_agent_name);
  reading.conversationId = nonEmpty(attributes['session.id'] ?? metadata.thread_id);
  if (reading.kind === 'model') {
    reading.model = nonEmpty(attributes['llm.model_name']);
    reading.finishReason = attributes['llm.finish_reason'];
    const tools = indexedList(attributes, 'llm.tools').map((item) => objectIn(objectIn(item).tool).json_schema);
    if (tools.length > 0) reading.toolDefinitions = toToolDefinitions(tools);
    readSide(span, reading, 'input');
    readSide(span, reading, 'output');
    const parameters = objectIn(attributes['llm.invocation_parameters']);
    reading.responseId ??= nonEmpty(parameters.id);
    if (reading.input) readSystem(reading, 'llm.invocation_parameters', parameters.system);
    return;
  }
  const task = crewTask(attributes);
  if (task) reading.input = [textMessage('user', task)];
  readFreeForm(reading, 'input', 'input.value', input);
  if (reading.kind === 'retrieval') {
    reading.documents = toDocuments(indexedList(attributes, 'retrieval.documents'));
    if (reading.documents.length === 0 && attributes['openinference.span.kind'] === 'RETRIEVER')
      reading.documents = toDocuments(output);
  } else readFreeForm(reading, 'output', 'output.value', output);
  // The OpenAI Agents SDK gives this name to the span around its agents.
  if (reading.kind === 'agent' && span.name !== 'Agent workflow') reading.agentName ??= span.name.replace(METHOD, '');
}

export const openInference: Dialect = {
  markers: ['openinference'],

  kindOf({ attributes, name }) {
    const kind = attributes['openinference.span.kind'];
    // LlamaIndex marks every method of a model class as a model call, private helpers too.
    if (kind === 'LLM' && /\._[a-z]/.test(name) && attributes['llm.input_messages.0.message.role'] === undefined)
      return 'detail';
    return kind === undefined ? undefined : (KINDS.get(kind) ?? 'detail');
  },
  read,
  captureSwitch: () => 'unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and their like in traceConfig',
};
