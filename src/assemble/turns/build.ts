import { answerSource } from '../../model/answer-source.ts';
import { rememberRecent } from '../../model/remember-recent.ts';
import type { Message, ToolCall, ToolDefinition, Turn } from '../../model/turn.ts';
import { keysWithText } from '../dialects/unread.ts';
import { textOf } from '../messages/parts.ts';
import type { Reading } from '../reading.ts';
import type { Content } from '../content.ts';
import { mappedSpans } from './answer.ts';
import { dialogueOf, finalText, isToolPart, stepsIn, type Call } from './call.ts';
import { originOf } from './origin.ts';
import { lineage } from './placement.ts';
import type { OpenTurn } from './readiness.ts';
import { SIDE, sideScore } from './side-calls.ts';
import { skipOf } from './skip.ts';
import { LOOK_BACK, type Group, type Thread } from './threads.ts';
import { stepsOf, toolCallsOf, withToolSpans } from './tool-calls.ts';

const onePerName = (tools: ToolDefinition[]): ToolDefinition[] => [
  ...new Map(tools.map((tool) => [tool.name, tool])).values(),
];

/** Turns with the same tools get the same list, which the store then recognises without reading it. */
const sharedOnePerName = rememberRecent(onePerName);

function definitionsOf(readings: Reading[]): ToolDefinition[] {
  const lists = readings.map(({ toolDefinitions }) => toolDefinitions).filter((list) => list !== undefined);
  return lists.length > 0 && lists.every((list) => list === lists[0])
    ? sharedOnePerName(lists[0]!)
    : onePerName(lists.flat());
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

/** The tool calls of the answering thread, and then those of its sub-agents that it does not repeat. */
function requestedCalls(thread: Thread, shown: Message[], workers: Thread[]): ToolCall[] {
  const own = toolCallsOf(thread.calls, shown);
  const helpers = workers.filter((other) => other !== thread && other.calls.length > 1);
  if (helpers.length === 0) return own;
  const [ids, names] = [new Set(own.map(({ id }) => id)), new Set(own.map(({ name }) => name))];
  const theirs = helpers.flatMap(({ calls, last }) => toolCallsOf(calls, stepsIn(last)));
  return own.concat(theirs.filter(({ id, name }) => (id ? !ids.has(id) : !names.has(name))));
}

function toolSpansOf({ threads, others }: Group, { first, last }: Thread): Content[] {
  // Semantic Kernel runs a prompt as a function. That tool span encloses the whole turn, and is not a tool call.
  const around = threads.every((each) => each.first.place.tool) ? last.place.tool : undefined;
  return others.filter(
    ({ kind, start, end }) => kind === 'tool' && !(around && start <= first.content.start && end <= around.end + 1),
  );
}

/** The attributes on and above a call that hold text which the turn lacks. */
function unreadKeys({ query, response, system }: Turn, { contents, content }: Call): string[] {
  const found = [query, response, system].filter((text) => !!text) as string[];
  const nodes = new Set([...contents.map(({ node }) => node), ...lineage(content.node)]);
  const keys = [...nodes].flatMap((node) =>
    keysWithText(node.content?.claim?.span ?? { attributes: node.attributes ?? {} }, found),
  );
  return [...new Set(keys)];
}

/** The tokens of every model call, side calls too. An agent's span repeats their total, so it counts only without them. */
function usageOf({ threads }: Group, agent: Content | undefined): Turn['usage'] {
  let total: Turn['usage'];
  for (const { calls } of threads) {
    for (const { reading } of calls) {
      if (!reading.usage) continue;
      total ??= { inputTokens: 0, outputTokens: 0 };
      total.inputTokens += reading.usage.inputTokens;
      total.outputTokens += reading.usage.outputTokens;
    }
  }
  return total ?? agent?.reading.usage;
}

export function buildTurn(traceId: string, { group, resolution, contents }: OpenTurn): Turn {
  const { thread, frame, query, response, rule } = resolution;
  const { last } = thread;
  const { agent } = last.place;
  const turn = originOf(traceId, last);
  turn.query = query;
  turn.response = response;
  if (frame && finalText(frame.reading.output) === response) turn.responseId ??= frame.reading.responseId ?? null;
  turn.responseId ??= responseIdInChains(group, response);
  turn.spanId = (agent ?? last.content).node.id;
  turn.failed = resolution.failed;
  const usage = usageOf(group, agent);
  if (usage) turn.usage = usage;
  const { nearestAgent } = last.place;
  turn.system ??= thread.first.system ?? (nearestAgent ? dialogueOf(nearestAgent.reading).system : null);
  if (response && last.wantsTools) turn.finishReason = 'stop';
  if (turn.failed) turn.response = null;
  else if (rule) turn.answerSource = answerSource(rule);
  for (const { start, end } of contents) {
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
  const prompt = textOf(asked.messages[queryAt]?.parts ?? []);
  if (prompt !== '' && prompt !== query) turn.fields = { prompt };

  const workers = group.threads.filter((other) => other === thread || sideScore(other) < SIDE);
  const readings: Reading[] = [];
  for (const { calls } of workers) for (const { reading } of calls) readings.push(reading);
  turn.toolDefinitions = definitionsOf(agent ? [agent.reading, ...readings] : readings);

  const shown = asked === last ? last.messages.slice(queryAt + 1) : last.messages;
  turn.toolCalls = withToolSpans(
    requestedCalls(thread, shown, workers),
    toolSpansOf(group, thread),
    turn.toolDefinitions,
  );
  const steps = shown.concat(beforeAnswer(last));
  if (steps.length > 0 || turn.toolCalls.length > 0) turn.steps = stepsOf(steps, turn.toolCalls);

  for (const { reading } of mappedSpans(group).toReversed()) {
    turn.system = reading.mapped!.system ?? turn.system;
    turn.conversationId = reading.mapped!.conversationId ?? turn.conversationId;
  }
  const retrievals = group.others
    .filter(({ kind, claim }) => kind === 'retrieval' || claim?.mapping)
    .map(({ reading }) => reading);
  const sources = retrievals.concat(readings).filter(({ documents }) => documents);
  if (sources.length > 0) turn.context = [...new Set(sources.flatMap(({ documents }) => documents!))];
  turn.skip = skipOf(turn, last, () => unreadKeys(turn, last));
  return turn;
}
