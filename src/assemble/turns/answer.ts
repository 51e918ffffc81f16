import { textOf } from '../messages/parts.ts';
import type { Content } from '../trace.ts';
import { finalText, lastQuery, type Call } from './call.ts';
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
  /** The answering call or its agent failed, or the request did before there was an answer. */
  failed: boolean;
}

function handsOff({ reading }: Call): boolean {
  return (
    reading.output?.some(({ parts }) => parts.some((part) => part.type === 'tool_call' && HAND_OFF.test(part.name))) ??
    false
  );
}

/** A tool call that was never meant to be answered: a hand-off, or a router's structured reply. */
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

    // Running tools shows only that a thread is no side call, and not that it had the last word.
    let score = Math.max(0, sideScore(thread));
    const isAbout = (text: string | null): boolean =>
      !!text &&
      (quotes(first, text) || first.messages.some(({ role, parts }) => role === 'assistant' && textOf(parts) === text));

    const checked = earlier.findLast(
      (each) => sideScore(each) < SIDE && isAbout(each.last.answer) && !each.last.answer!.endsWith('?'),
    );
    if (checked && isRemarkOn(checked.last, last)) score += 1.75;
    if (last.wantsTools) score += isSuperseded(thread, later) ? 2 * SIDE : checked ? 0 : -1;
    if (score < lowest || (score === lowest && last.content.end >= best.last.content.end))
      [best, lowest] = [thread, score];
  });
  return best;
}

function frameText(frame: Content | undefined): string | null {
  return (frame && finalText(frame.reading.output)?.trim()) || null;
}

function answeringThread(threads: Thread[]): Thread {
  const outer = threads.filter(({ last }) => !last.place.tool);
  const candidates = outer.length > 0 ? outer : threads;
  // A tool may hand the request to another agent, whose answer then ends the run.
  if (outer.length === 1 && outer[0]!.last.wantsTools) {
    const passed = frameText(outer[0]!.last.place.agent);
    return (passed && threads.findLast(({ last }) => last.answer?.trim() === passed)) || outer[0]!;
  }
  if (candidates.length === 1) return candidates[0]!;
  const { wrapper } = candidates[0]!.first.place;
  const shown = candidates.every(({ last }) => last.place.wrapper === wrapper) ? frameText(wrapper) : null;
  const matching = candidates.filter(({ last }) => last.answer && last.answer.trim() === shown);
  // Some frameworks give as an agent's output whatever its last model call said, be that a title.
  const isBelieved = matching.some((thread) => sideScore(thread) < SIDE) || wrapper?.reading.bareOutput;
  return likeliest(matching.length > 0 && isBelieved ? matching : candidates);
}

function responseOf(thread: Thread, frame: Content | undefined, threads: Thread[]): string | null {
  const { last } = thread;
  const shown = frame === last.content ? null : frameText(frame);
  if (shown === null || last.reading.failed) return last.answer;
  if (last.answer) {
    // An agent's output may glue preambles to the answer. Only a wholly different message replaces it.
    const isReplaced =
      (!frame!.reading.bareOutput || frame!.kind === 'agent') &&
      !shown.includes(last.answer.trim()) &&
      !last.answer.includes(shown) &&
      !(frame!.kind === 'agent' && frame!.reading.output!.some(({ parts }) => textOf(parts) === last.answer)) &&
      !/^[[{]|^\w+\(/.test(shown) &&
      !threads.some((other) => other.last.answer?.trim() === shown);
    return isReplaced ? shown : last.answer;
  }
  const preamble = textOf(last.reading.output?.at(-1)?.parts ?? []).trim();
  if (preamble !== '' && shown.endsWith(preamble)) return last.answer;
  return frame!.kind === 'agent' || !frame!.reading.bareOutput ? shown : last.answer;
}

function framedQuery(frame: Content | undefined, threads: Thread[]): string | null {
  const text = lastQuery(frame?.reading.input);
  if (text === null || !frame!.reading.bareInput) return text;
  // A bare argument is the question only if a model was given it, or no prompt was captured.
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

export function resolve(group: Group): Resolution {
  const { threads } = group;
  const thread = threads.length === 1 ? threads[0]! : answeringThread(threads);
  const { wrapper, agent } = thread.last.place;
  // A chain speaks for the turn only where it had a question and an answer of its own.
  const frame = wrapper?.reading.input && wrapper.reading.output ? wrapper : (agent ?? wrapper);
  const isAroundAll = threads[0]!.first.place.wrapper === wrapper && (frame === agent || !!frame?.reading.output);
  const query =
    (isAroundAll ? framedQuery(frame, threads) : null) ??
    tracedQuery(thread, group) ??
    framedQuery(frame?.reading.input ? frame : wrapper, threads);
  const { reading, wantsTools, place } = thread.last;
  const response = responseOf(thread, frame, threads);
  const wasCutShort = response === null && (frame?.reading.failed === true || (wantsTools && place.scope.hasFailed));
  return { thread, frame, query, response, failed: reading.failed || agent?.reading.failed === true || wasCutShort };
}
