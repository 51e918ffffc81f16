import type { Attributes } from '../../model/attributes.ts';
import type { Skip } from '../../model/result.ts';
import { createTurn, type Message, type ToolDefinition, type Turn } from '../../model/turn.ts';
import { conversationIdIn, STANDARD_SWITCH } from '../dialects/gen-ai.ts';
import { textOf } from '../messages/parts.ts';
import { nonEmpty } from '../messages/values.ts';
import type { Reading } from '../reading.ts';
import type { Content, SpanNode } from '../trace.ts';
import type { Resolution } from './answer.ts';
import { isToolPart, type Call } from './call.ts';
import type { Group } from './grouping.ts';
import { lineage } from './placement.ts';
import { SIDE, sideScore } from './side-calls.ts';
import { stepsOf, toolCallsOf, withToolSpans } from './tool-calls.ts';

const MAX_ATTRIBUTE_LENGTH = 256;
const CONTENT_KEY =
  /(^|[._])(messages?|prompts?|completions?|inputs?|outputs?|instructions|content|text|object|tools|definitions|documents|arguments|args|result|events)(\.|$)|llm_re|toolCalls|_data$|Inputs$|Outputs$|:(in|out)put$/;
const isContentKey = new Map<string, boolean>();

/** What filters may see: short values of the answering span and its ancestors, where the nearest wins. */
function filterAttributes(nodes: SpanNode[]): Attributes {
  const found: Attributes = {};
  for (let at = nodes.length - 1; at >= 0; at--) {
    const attributes = nodes[at]!.content?.claim?.span.attributes ?? nodes[at]!.attributes;
    for (const key in attributes) {
      const value = attributes[key]!;
      if (typeof value === 'string' ? value.length > MAX_ATTRIBUTE_LENGTH : !isShort(value)) continue;
      let isContent = isContentKey.get(key);
      if (isContent === undefined) {
        if (isContentKey.size > 10_000) isContentKey.clear();
        isContentKey.set(key, (isContent = key === '__proto__' || CONTENT_KEY.test(key)));
      }
      if (!isContent) found[key] = value;
    }
  }
  return found;
}

function isShort(value: unknown): boolean {
  if (!Array.isArray(value)) return typeof value !== 'object';
  return (
    value.length <= 16 && value.every((item) => typeof item !== 'object' && String(item).length <= MAX_ATTRIBUTE_LENGTH)
  );
}

function skipOf(turn: Turn, call: Call): Skip | null {
  if (turn.failed)
    return { reason: 'turn_failed', detail: 'The model call or the agent failed, so there is no answer to score.' };
  if (call.reading.damage) return call.reading.damage;
  if (turn.query !== null && turn.response?.trim()) return null;
  if (turn.query !== null && turn.response !== null)
    return { reason: 'content_missing', detail: 'The response is empty.' };
  if (turn.query !== null && call.wantsTools) {
    return { reason: 'unfinished', detail: 'The last model call asked for a tool, and no answer followed.' };
  }
  const hasMedia = (messages: Message[] | undefined): boolean =>
    messages?.at(-1)?.parts.some(({ type }) => type === 'media') ?? false;
  if (hasMedia(turn.query === null ? call.messages : call.reading.output)) {
    return {
      reason: 'content_missing',
      detail: `The ${turn.query === null ? 'query' : 'response'} holds media and no text.`,
    };
  }
  const missing =
    turn.query === null ? (turn.response === null ? 'query and the response are' : 'query is') : 'response is';
  const { claim } = call.content;
  const advice = claim ? claim.dialect.captureSwitch(claim.span) : STANDARD_SWITCH;
  return { reason: 'content_missing', detail: `The ${missing} not in the telemetry. To capture content, ${advice}.` };
}

/** Agent Framework gives the previous response's id here when the server keeps the history. */
function isConversationId(id: string | undefined): boolean {
  return id !== undefined && !id.startsWith('resp_');
}

/** The fields that say where a call came from. An agent's are taken from the outermost span that has them. */
function originOf(traceId: string, call: Call): Turn {
  const { content, reading } = call;
  const nodes = lineage(content.node);
  const readings: Reading[] = [reading];
  for (const node of nodes) if (node.content && node.content !== content) readings.push(node.content.reading);
  const named =
    readings.findLast(({ agentName, kind }) => agentName && kind === 'agent') ??
    readings.findLast(({ agentName }) => agentName);
  const attributes = filterAttributes(nodes);
  const serviceName = nonEmpty(content.resource['service.name']) ?? '';
  return createTurn({
    traceId,
    spanId: content.node.id,
    answerSpanId: content.node.id,
    startTime: content.start,
    endTime: content.end,
    serviceName,
    agentName: named?.agentName ?? (serviceName || null),
    agentId: (named ?? reading).agentId ?? null,
    agentVersion: (named ?? reading).agentVersion ?? null,
    conversationId:
      [...readings.map((each) => each.conversationId).reverse(), conversationIdIn(attributes)].find(isConversationId) ??
      null,
    responseId: reading.responseId ?? null,
    model: reading.model ?? null,
    resource: content.resource,
    attributes,
    system: call.system,
    finishReason: call.wantsTools ? 'tool_calls' : call.finishReason,
    failed: reading.failed,
  });
}

function definitionsOf(readings: Reading[]): ToolDefinition[] {
  const byName = new Map<string, ToolDefinition>();
  for (const { toolDefinitions } of readings) for (const tool of toolDefinitions ?? []) byName.set(tool.name, tool);
  return [...byName.values()];
}

/** A call's output without the text that it ends with. */
function beforeAnswer({ reading: { output = [] }, answer }: Call): Message[] {
  if (answer === null || output.length === 0) return output;
  const { role, parts } = output.at(-1)!;
  const toolAt = parts.findLastIndex(isToolPart);
  // An agent's output may repeat the answers of earlier turns.
  const earlier = output.slice(0, -1).filter((message) => message.parts.some(isToolPart));
  return toolAt < 0 ? earlier : [...earlier, { role, parts: parts.slice(0, toolAt + 1) }];
}

export function contentsOf({ threads, others }: Group): Content[] {
  const contents = [...others];
  for (const { calls } of threads)
    for (const call of calls) for (const content of call.contents) contents.push(content);
  return contents;
}

export function buildTurn(traceId: string, group: Group, { thread, frame, query, response }: Resolution): Turn {
  const { last } = thread;
  const { agent } = last.place;
  const turn = originOf(traceId, last);
  turn.query = query;
  turn.response = response;
  turn.spanId = (agent ?? last.content).node.id;
  turn.failed ||= agent?.reading.failed === true || (response === null && frame?.reading.failed === true);
  turn.system ??= thread.first.system ?? last.place.nearestAgent?.reading.system ?? null;
  if (response && last.wantsTools) turn.finishReason = 'stop';
  if (turn.failed) turn.response = null;
  for (const { start, end } of contentsOf(group)) {
    turn.startTime = Math.min(turn.startTime, start);
    turn.endTime = Math.max(turn.endTime, end);
  }

  const asked = last.query === null ? (thread.calls.find((call) => call.query !== null) ?? last) : last;
  const verbatimAt =
    asked.query === query
      ? asked.queryAt
      : asked.messages.findLastIndex(({ role, parts }) => role === 'user' && textOf(parts) === query);
  const queryAt = verbatimAt < 0 ? asked.queryAt : verbatimAt;
  turn.history = asked.messages.slice(0, Math.max(queryAt, 0));
  // The template around the question may hold the documents that the answer rests on.
  if (verbatimAt < 0 && asked.query !== null) turn.fields = { prompt: asked.query };

  const shown = asked === last ? last.messages.slice(queryAt + 1) : last.messages;
  let calls = toolCallsOf(thread.calls, shown);
  const helpers = group.threads.filter(
    (other) => other !== thread && other.calls.length > 1 && sideScore(other) < SIDE,
  );
  if (helpers.length > 0) {
    const known = new Set(calls.map(({ id }) => id ?? ''));
    const theirs = helpers.flatMap((other) =>
      toolCallsOf(other.calls, other.last.messages.slice(other.last.queryAt + 1)),
    );
    calls = calls.concat(
      theirs.filter(({ id, name }) => (id ? !known.has(id) : !calls.some((call) => call.name === name))),
    );
  }
  // Semantic Kernel runs a prompt as a function, whose span is around the whole turn.
  const around = group.threads.every(({ first }) => first.place.tool) ? last.place.tool : undefined;
  const isCalled = ({ kind, start, end }: Content): boolean =>
    kind === 'tool' && !(around && start <= thread.first.content.start && end <= around.end + 1);
  turn.toolCalls = withToolSpans(calls, group.others.filter(isCalled));
  const steps = shown.concat(beforeAnswer(last));
  if (steps.length > 0 || turn.toolCalls.length > 0) turn.steps = stepsOf(steps, turn.toolCalls);

  const workers = group.threads.filter((other) => other === thread || sideScore(other) < SIDE);
  const readings = workers.flatMap((other) => other.calls.map(({ reading }) => reading));
  turn.toolDefinitions = definitionsOf(agent ? [agent.reading, ...readings] : readings);
  const retrievals = group.others.filter(({ kind }) => kind === 'retrieval').map(({ reading }) => reading);
  turn.context = [...new Set([...retrievals, ...readings].flatMap(({ documents }) => documents ?? []))];
  turn.skip = skipOf(turn, last);
  return turn;
}

/** One model call, judged on its own prompt and output. */
export function buildOperation(turn: Turn, call: Call): Turn {
  const operation = originOf(turn.traceId, call);
  const output = call.reading.output ?? [];
  const shown = call.messages.slice(call.queryAt + 1);
  const toolCalls = toolCallsOf([call], []);
  Object.assign(operation, {
    level: 'operation',
    agentName: turn.agentName,
    agentId: turn.agentId,
    agentVersion: turn.agentVersion,
    conversationId: turn.conversationId,
    attributes: { ...turn.attributes, ...operation.attributes },
    history: call.messages.slice(0, Math.max(call.queryAt, 0)),
    query: call.query,
    steps: shown.concat(call.wantsTools ? output : []),
    response: call.answer,
    toolCalls: call.wantsTools ? toolCalls : toolCallsOf([call], shown),
    toolDefinitions: call.reading.toolDefinitions ?? [],
    context: call.content.node.id === turn.answerSpanId ? turn.context : [],
  } satisfies Partial<Turn>);
  operation.skip = skipOf(operation, call);
  if (operation.skip?.reason === 'unfinished')
    operation.skip = { reason: 'not_applicable', detail: 'This model call asked for a tool and gave no answer.' };
  return operation;
}
