import type { AnswerRule } from '../../model/answer-source.ts';
import { textOf } from '../messages/parts.ts';
import type { Content } from '../content.ts';
import { lastQuery, type Call } from './call.ts';
import { answerInOutputTool } from './output-tools.ts';
import { answerOf, frameText, type Answer } from './response.ts';
import { isRemarkOn, labelledQuestion, passedOn, productOf, quotes, SIDE, sideScore } from './side-calls.ts';
import { LOOK_BACK, type Group, type Thread } from './threads.ts';
import { HAND_OFF } from './tool-calls.ts';

/** Which of a turn's texts the user wrote and saw. */
export interface Resolution {
  thread: Thread;
  /** The outermost agent or chain span around the answer. */
  frame: Content | undefined;
  query: string | null;
  response: string | null;
  rule: AnswerRule | undefined;
  /** The answering call or its agent failed, or the request did before there was an answer. */
  failed: boolean;
}

function handsOff({ reading }: Call): boolean {
  return (
    reading.output?.some(({ parts }) => parts.some((part) => part.type === 'tool_call' && HAND_OFF.test(part.name))) ??
    false
  );
}

/** Whether a thread ends in a tool call that needs no result, such as a hand-off or a router's structured reply. */
function isSuperseded(thread: Thread, later: Thread[]): boolean {
  const { last } = thread;
  return later.some(
    ({ first }) => handsOff(last) || (first.place.scope === last.place.scope && quotes(first, last.query)),
  );
}

/** The thread that looks least like a side call; among equals, the one that ended last. */
function likeliest(threads: Thread[]): Thread {
  let best = threads[0]!;
  let lowest = Infinity;
  threads.forEach((thread, at) => {
    const { first, last } = thread;
    const earlier = threads.slice(Math.max(0, at - LOOK_BACK), at);
    const later = threads.slice(at + 1, at + 1 + LOOK_BACK);

    // A thread that runs tools is not a side call, but that does not make it the one that answered.
    let score = Math.max(0, sideScore(thread));
    const isAbout = (text: string | null): boolean =>
      !!text &&
      (quotes(first, text) || first.messages.some(({ role, parts }) => role === 'assistant' && textOf(parts) === text));

    const checked = earlier.findLast(
      (each) => sideScore(each) < SIDE && isAbout(each.last.answer) && !each.last.answer!.endsWith('?'),
    );
    if (checked && isRemarkOn(checked.last, last)) score += 1.75;
    if (last.wantsTools && answerInOutputTool(last) === undefined)
      score += isSuperseded(thread, later) ? 2 * SIDE : checked ? 0 : -1;
    if (score < lowest || (score === lowest && last.content.end >= best.last.content.end))
      [best, lowest] = [thread, score];
  });
  return best;
}

/** The texts that a span gives as its result. A graph's state may end with the answer in any role or field. */
function resultsOf({ reading }: Content, frameResult: string | null): string[] {
  if (frameResult !== null && reading.bareOutput) return [frameResult];
  const lastSaid = frameResult ?? textOf(reading.output?.at(-1)?.parts ?? []);
  return [lastSaid, ...(reading.resultTexts ?? [])].map((text) => text.trim());
}

/** The thread that gave the answer, and whether it had to be told from others by how the calls look. */
function answeringThread(threads: Thread[]): [thread: Thread, isGuess: boolean] {
  const outer = threads.filter(({ last }) => !last.place.tool);
  const candidates = outer.length > 0 ? outer : threads;
  // A tool may hand the request to another agent, whose answer then ends the run.
  if (outer.length === 1 && outer[0]!.last.wantsTools) {
    const passed = frameText(outer[0]!.last.place.agent);
    return [(passed && threads.findLast(({ last }) => last.answer?.trim() === passed)) || outer[0]!, false];
  }
  if (candidates.length === 1) return [candidates[0]!, false];
  const { wrapper, frame } = candidates[0]!.first.place;
  const around = [wrapper, frame].find(
    (span) =>
      (span?.reading.output ?? span?.reading.resultTexts) &&
      candidates.every(({ last }) => last.place.wrapper === span || last.place.frame === span),
  );
  const results = around ? resultsOf(around, frameText(around)) : [];
  const matching = candidates.filter(({ last }) => {
    const said = last.answer ?? answerInOutputTool(last);
    return said && results.includes(said.trim());
  });
  // Some frameworks report an agent's last model call as its output, even if that call only wrote a title.
  const isBelieved = matching.some((thread) => sideScore(thread) < SIDE) || around?.reading.bareOutput;
  // A state without an output field may hold only notes or drafts. Trust a match there only if it is the last
  // candidate.
  const isListed = around?.reading.output !== undefined || matching.includes(candidates.at(-1)!);
  return [likeliest(matching.length > 0 && isBelieved && isListed ? matching : candidates), true];
}

/** The outermost span that states a result for the thread. */
function resultFrame({ last }: Thread, frame: Content | undefined, isOnlyTurn: boolean): Content | undefined {
  const { wrapper, scope, nearestAgent } = last.place;
  // A chain without a question may enclose several turns, or be one step of a run. Use it only if it is the whole
  // request.
  if (wrapper?.reading.output && (wrapper === last.place.frame || (isOnlyTurn && scope.isLocalRoot))) return wrapper;
  if (last.place.frame?.reading.output) return frame;
  return nearestAgent?.reading.output ? nearestAgent : frame?.reading.bareOutput ? undefined : frame;
}

function framedQuery(frame: Content | undefined, threads: Thread[]): string | null {
  const text = lastQuery(frame?.reading.input);
  if (text === null || !frame!.reading.bareInput) return text;
  // A function's bare argument counts as the question only if a model was given it, or if no prompt was captured.
  const isGiven = ({ first }: Thread): boolean => (first.query?.includes(text) ?? false) || quotes(first, text);
  return threads.some(isGiven) || (frame!.kind === 'agent' && threads.every(({ first }) => first.query === null))
    ? text
    : null;
}

/** Follows the answering prompt back, through templates and rewrites, to the words that the user wrote. */
function tracedQuery(thread: Thread, { threads, others }: Group): string | null {
  let source = thread;
  let query = thread.calls.find((call) => call.query !== null)?.query ?? null;
  if (query === null || (threads.length === 1 && others.length === 0)) return query;
  const at = threads.indexOf(thread);
  const earlier = threads.slice(0, at).filter(({ first }) => !first.place.tool && first.query !== null);
  for (const each of earlier.toReversed()) {
    const asked = each.first.query!;
    const { first } = source;
    const labelled = labelledQuestion(asked);
    if (asked === query || (asked.includes(query) && !quotes(first, productOf(each.last)))) continue;
    const isInHistory = first.messages.some(({ role, parts }) => role === 'user' && textOf(parts) === asked);
    if (query.includes(asked) || (isInHistory && sideScore(each) < SIDE)) [source, query] = [each, asked];
    else if (labelled && query.includes(labelled) && labelled.length >= 8) [source, query] = [each, labelled];
    else if (passedOn(each.last).some((text) => text === query || (text.length >= 12 && query!.includes(text)))) {
      [source, query] = [each, labelled ?? asked];
    }
  }
  if (source !== thread) return query;
  // A search or a later check may have been given the bare question that the prompt wraps.
  const searched = others.filter(
    (content) => content.kind === 'retrieval' && content.end <= thread.first.content.start + 1,
  );
  const bare = [
    ...searched.map(({ reading }) => textOf(reading.input?.at(-1)?.parts ?? [])),
    ...threads.slice(at + 1, at + LOOK_BACK).flatMap(({ first }) => (first.place.tool ? [] : (first.query ?? []))),
  ];
  const isWrapped = (text: string): boolean =>
    text !== '' && query.includes('\n') && labelledQuestion(query) === text.trim();
  return bare.find(isWrapped) ?? query;
}

/** The spans of a turn on which `assembly.mappings` names something, outermost first. */
export function mappedSpans({ threads, others }: Group): Content[] {
  const spans = others.filter(({ claim }) => claim?.mapping);
  for (const { calls } of threads)
    for (const { contents } of calls) for (const content of contents) if (content.claim?.mapping) spans.push(content);
  return spans.sort((a, b) => a.start - b.start || b.end - a.end);
}

function queryOf(thread: Thread, frame: Content | undefined, group: Group): string | null {
  const { threads } = group;
  const { wrapper, agent, nearestAgent } = thread.last.place;
  const opening = threads[0]!.first;
  const isAroundAll = opening.place.wrapper === wrapper && (frame === agent || !!frame?.reading.output);
  return (
    (isAroundAll ? framedQuery(frame, threads) : null) ??
    tracedQuery(thread, group) ??
    framedQuery(
      [frame, wrapper, nearestAgent].find((span) => span?.reading.input),
      threads,
    ) ??
    // Some frameworks export only the first prompt of a run.
    (agent && opening.place.agent === agent && !thread.first.reading.input ? opening.query : null)
  );
}

export function resolve(group: Group, isOnlyTurn: boolean): Resolution {
  const { threads } = group;
  const [thread, isGuess] = threads.length === 1 ? [threads[0]!, false] : answeringThread(threads);
  const { reading, wantsTools, place } = thread.last;
  const frame = place.frame ?? place.wrapper;
  const mapped = mappedSpans(group);
  const query =
    mapped.find((span) => span.reading.mapped!.query)?.reading.mapped!.query ?? queryOf(thread, frame, group);
  const stated = mapped.toSorted((a, b) => b.end - a.end).find((span) => span.reading.mapped!.response !== undefined);
  const answer: Answer | null = stated
    ? { text: stated.reading.mapped!.response!, rule: 'mapping' }
    : answerOf(thread, resultFrame(thread, frame, isOnlyTurn), group);
  const rule = isGuess && answer?.rule === 'last_call' ? 'likeliest_call' : answer?.rule;
  const wasCutShort = answer === null && (frame?.reading.failed === true || (wantsTools && place.scope.hasFailed));
  const failed = reading.failed || place.agent?.reading.failed === true || wasCutShort;
  return { thread, frame, query, response: answer?.text ?? null, rule, failed };
}
