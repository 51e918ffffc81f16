import { textOf } from '../messages/parts.ts';
import { withoutReasoning } from '../messages/reasoning.ts';
import type { Content } from '../content.ts';
import { hasSteps, isToolPart, lastQuery, stepsIn, withReport, type Call } from './call.ts';
import { append } from './lists.ts';
import { answerInOutputTool } from './output-tools.ts';

/** Calls whose histories continue each other toward one answer: a tool loop, with its retries and hand-offs. */
export interface Thread {
  calls: Call[];
  first: Call;
  last: Call;
  /** How much it looks like a side call; see `side-calls.ts`. */
  sideScore?: number;
}

/** The calls and other spans of one turn. */
export interface Group {
  /** In the order in which they started. */
  threads: Thread[];
  /** Agent, chain, tool, retrieval and detail spans. */
  others: Content[];
}

/** How many of the latest candidates are compared with a new call, which keeps the work per call constant. */
export const LOOK_BACK = 8;

/** Two calls that ask the same thing at the same point of a conversation. */
function askAlike(a: Call, b: Call): boolean {
  return a.query === b.query && (a.queryAt === b.queryAt || a.system !== b.system);
}

/** Whether two calls could be parts of one request. A parent that has not arrived could be anywhere in the trace. */
export function mayShareRequest(a: Call, b: Call): boolean {
  return a.place.top === b.place.top || !a.place.scope.isLocalRoot || !b.place.scope.isLocalRoot;
}

/** The same call as seen by two instrumentations, neither of which is the other's parent. */
function isSecondReport(known: Call, call: Call): boolean {
  const { responseId } = call.reading;
  if (call.content.start > known.content.end || known.content.reading.scopeName === call.content.reading.scopeName)
    return false;
  if (responseId !== undefined && responseId === known.reading.responseId) return true;
  // A client's own span may have no messages, and be the sibling of a framework's.
  const { input, output, awaitsLogs } = call.reading;
  if (!input && !output && !awaitsLogs && call.content.end <= known.content.end + 1) return true;
  return askAlike(known, call) && known.system === call.system && known.answer === call.answer;
}

function answersCallOf(previous: Call, call: Call): boolean | undefined {
  const ids = new Set<string | null>();
  for (const { parts } of previous.reading.output ?? []) {
    for (const part of parts) if (part.type === 'tool_call' && part.id) ids.add(part.id);
  }
  const results = stepsIn(call).flatMap(({ parts }) => parts.filter((part) => part.type === 'tool_result'));
  return ids.size > 0 && results.some(({ id }) => id) ? results.some(({ id }) => ids.has(id)) : undefined;
}

const MAX_BACKOFF_MS = 30_000;

/** A whole agent run that is tried again, where the failed one left no prompt to compare. */
function isRerun(failed: Call, call: Call): boolean {
  const pause = call.content.start - failed.content.end;
  if (!failed.reading.failed || failed.place.scope !== call.place.scope || pause < -1 || pause > MAX_BACKOFF_MS)
    return false;
  const [before, after] = [failed, call].map(({ place }) => place.agent?.reading);
  const asked = [before, after].map((reading) => lastQuery(reading?.input));
  return before?.agentName === after?.agentName && (asked[0] === null || asked[0] === asked[1]);
}

/** What a framework says when it tells the model to go on. */
const NUDGE = /\b(tools?|answer|continue|proceed|results?|steps?|task|respond|reminder|summar\w+)\b/i;

/** Whether the prompt's last user message is the framework's, sent between a tool's result and the answer. */
function isNudged(last: Call, call: Call): boolean {
  if (!last.wantsTools || call.queryAt <= last.queryAt || call.system !== last.system) return false;
  const { frame, scope } = call.place;
  if (frame !== last.place.frame || scope !== last.place.scope || answerInOutputTool(last) !== undefined) return false;
  if (textOf(call.messages[last.queryAt]!.parts) !== textOf(last.messages[last.queryAt]!.parts)) return false;
  const before = call.messages.findLast(
    ({ role, parts }, at) => at <= call.queryAt && (role !== 'user' || parts.some(isToolPart)),
  );
  if (before?.parts.findLast(isToolPart)?.type !== 'tool_result') return false;
  // Outside an agent's span, a person may have spoken before the answer came.
  return frame !== undefined || (NUDGE.test(call.query!) && !/\?\s*$/.test(call.query!));
}

function continues(thread: Thread, call: Call): boolean {
  const { last } = thread;
  if (last.place.tool !== call.place.tool && last.place.scope === call.place.scope) return false;
  const isUnsettled = last.wantsTools || last.reading.failed;
  const mayHaveCalledTools = !!last.reading.hidesToolCalls && (last.system === call.system || !call.reading.input);
  if (call.query === null || last.query === null) {
    // With history kept by the server, or not captured, there is only the order to go by.
    if (last.place.agent !== call.place.agent) return answersCallOf(last, call) === true || isRerun(last, call);
    if (call.reading.runId)
      return last.reading.runId === call.reading.runId || (!!last.reading.posts && !last.reading.runId);
    if (mayHaveCalledTools && !call.reading.input && call.reading.output) return true;
    return isUnsettled && (call.query === null || last.reading.output === undefined);
  }
  if (!askAlike(last, call)) return isNudged(last, call);
  // Some loops in plain text keep their steps within the one message that holds the question.
  if (last.reading.scratchpad === 'step') return true;
  if (hasSteps(call)) {
    // A check may be given the conversation with the answer at its end.
    const goesOn =
      call.messages.length > last.messages.length &&
      (call.system === last.system || call.messages.at(-1)!.role === 'tool');
    return isUnsettled || !last.answer || goesOn;
  }
  // A repeated request is a retry only if the first one failed or gave no answer.
  const cameToNothing = last.reading.failed || last.answer === '' || last.finishReason === 'length';
  const lostItsSteps = mayHaveCalledTools && !!last.reading.toolDefinitions?.length;
  return (cameToNothing || lostItsSteps) && call.content.start >= last.content.end - 1;
}

/** Whether `call` is the conversation's next request: its history holds `answer`, and a new question follows. */
export function followsAnswer(call: Call, answer: string | null): boolean {
  if (!answer) return false;
  for (let at = call.queryAt - 1; at >= Math.max(0, call.queryAt - LOOK_BACK); at--) {
    const { role, parts } = call.messages[at]!;
    if (role === 'assistant' && withoutReasoning(textOf(parts)).trim() === answer.trim()) return true;
  }
  return false;
}

export function threadsOf(calls: Call[]): Thread[] {
  const threads: Thread[] = [];
  // Parallel requests interleave, so a thread is found by its question as well as by being recent.
  const byQuery = calls.length > LOOK_BACK ? new Map<string | null, Thread[]>() : undefined;
  for (const call of calls) {
    const pool = (call.query !== null && byQuery?.get(call.query)) || threads;
    const candidates = pool.slice(-LOOK_BACK).filter(({ last }) => mayShareRequest(last, call));

    const reported = candidates.findLast(({ last }) => isSecondReport(last, call));
    if (reported) {
      const { query, queryAt } = reported.last;
      reported.last = withReport(reported.last, call);
      if (query !== null && reported.calls.length > 1) Object.assign(reported.last, { query, queryAt });
      reported.calls[reported.calls.length - 1] = reported.last;
      reported.first = reported.calls[0]!;
      continue;
    }
    const open = candidates.filter((candidate) => continues(candidate, call));
    const thread =
      open.length < 2
        ? open[0]
        : (open.findLast(({ last }) => answersCallOf(last, call)) ??
          open.findLast(({ last }) => last.system === call.system) ??
          open.findLast(({ last }) => last.wantsTools) ??
          open.at(-1));
    if (thread) {
      const { last } = thread;
      if (call.query !== null && last.query !== null && !askAlike(last, call))
        [call.query, call.queryAt] = [last.query, last.queryAt];
      thread.calls.push(call);
      thread.last = call;
    } else {
      const started = { calls: [call], first: call, last: call };
      threads.push(started);
      if (byQuery) append(byQuery, call.query, started);
    }
  }
  return threads;
}
