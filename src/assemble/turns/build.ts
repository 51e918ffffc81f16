import type { Skip } from '../../model/result.ts';
import type { Message, ToolDefinition, Turn } from '../../model/turn.ts';
import { STANDARD_SWITCH } from '../dialects/gen-ai.ts';
import { textOf } from '../messages/parts.ts';

import type { Reading } from '../reading.ts';
import type { Content } from '../trace.ts';
import type { Resolution } from './answer.ts';
import { finalText, isToolPart, type Call } from './call.ts';
import { LOOK_BACK, type Group } from './threads.ts';
import { originOf } from './origin.ts';
import { SIDE, sideScore } from './side-calls.ts';
import { stepsOf, toolCallsOf, withToolSpans } from './tool-calls.ts';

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

/** LangChain's instrumentations may show the id only in the message that a later step passes on. */
function responseIdInChains({ others }: Group, response: string | null): string | null {
  if (!response) return null;
  const chains = others.filter(({ kind }) => kind === 'chain').slice(-LOOK_BACK);
  const passing = chains.findLast(({ reading }) => reading.responseId && finalText(reading.output) === response);
  return passing?.reading.responseId ?? null;
}

export function contentsOf({ threads, others }: Group): Content[] {
  const contents = [...others];
  for (const { calls } of threads)
    for (const call of calls) for (const content of call.contents) contents.push(content);
  return contents;
}

export function buildTurn(traceId: string, group: Group, resolution: Resolution): Turn {
  const { thread, frame, query, response } = resolution;
  const { last } = thread;
  const { agent } = last.place;
  const turn = originOf(traceId, last);
  turn.query = query;
  turn.response = response;
  if (frame && finalText(frame.reading.output) === response) turn.responseId ??= frame.reading.responseId ?? null;
  turn.responseId ??= responseIdInChains(group, response);
  turn.spanId = (agent ?? last.content).node.id;
  turn.failed = resolution.failed;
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

  const workers = group.threads.filter((other) => other === thread || sideScore(other) < SIDE);
  const readings = workers.flatMap((other) => other.calls.map(({ reading }) => reading));
  turn.toolDefinitions = definitionsOf(agent ? [agent.reading, ...readings] : readings);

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
  turn.toolCalls = withToolSpans(calls, group.others.filter(isCalled), turn.toolDefinitions);
  const steps = shown.concat(beforeAnswer(last));
  if (steps.length > 0 || turn.toolCalls.length > 0) turn.steps = stepsOf(steps, turn.toolCalls);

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
