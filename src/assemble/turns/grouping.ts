import type { Content } from '../content.ts';
import { callsIn, inCallOrder, type Call } from './call.ts';
import { withPostedMessages } from './hosted-runs.ts';
import type { Placements } from './placement.ts';
import { share } from './sharing.ts';
import { labelledQuestion, passedOn, quotes, SIDE, sideScore } from './side-calls.ts';
import { standIns } from './stand-ins.ts';
import { followsAnswer, LOOK_BACK, mayShareRequest, threadsOf, type Group, type Thread } from './threads.ts';

/** Joins the threads that share a frame, directly or through a hand-off. */
function byFrame(threads: Thread[]): Thread[][] {
  const units: Thread[][] = [];
  const unitOf = new Map<Content, Thread[]>();
  for (const thread of threads) {
    const frames = thread.calls.map(({ place }) => place.frame).filter((frame) => frame !== undefined);
    let unit = frames.map((frame) => unitOf.get(frame)).find((known) => known !== undefined);
    if (!unit) units.push((unit = []));
    unit.push(thread);
    for (const frame of frames) if (!unitOf.has(frame)) unitOf.set(frame, unit);
  }
  return units;
}

function recent(threads: Thread[]): Thread[] {
  return threads.length > LOOK_BACK ? [threads[0]!, ...threads.slice(-LOOK_BACK)] : threads;
}

export function isAllSide(threads: Thread[]): boolean {
  return threads.every((thread) => sideScore(thread) >= SIDE);
}

function sharesText(earlier: Thread, call: Call): boolean {
  const asked = earlier.first.query;
  return (
    quotes(call, asked) ||
    quotes(earlier.first, call.query) ||
    passedOn(earlier.last).some((text) => quotes(call, text)) ||
    quotes(call, labelledQuestion(asked))
  );
}

const MIN_USER_PAUSE_MS = 1000;

/** The start of a prompt, which identifies its template whatever documents or history follow. */
function opening({ system, query }: Call): string | null {
  const text = system ?? (query?.includes('\n') ? query : null);
  return text?.slice(0, 80).split('\n', 1)[0] ?? null;
}

/** Whether two threads do the same job, as far as their instructions show. */
function isPeer(a: Thread, b: Thread): boolean {
  const { system, query } = b.first;
  if (system !== null && a.first.system === system) return true;
  if (opening(a.first) !== opening(b.first)) return false;
  if (opening(b.first) === null && query !== null) {
    // With no instructions to compare, only a pause shows that the user asked the same thing again.
    return (
      a.first.query === query &&
      sideScore(a) === sideScore(b) &&
      b.first.content.start - a.last.content.end > MIN_USER_PAUSE_MS
    );
  }
  return sideScore(a) === sideScore(b) && (system === null || a.first.query !== query);
}

/** Whether a thread is part of the same request as `turn`, although no agent or chain span encloses both. */
function belongsTo(turn: Thread[], thread: Thread): boolean {
  const call = thread.first;
  const earlier = recent(turn);
  if (!earlier.some(({ last }) => mayShareRequest(last, call))) return false;
  if (call.place.tool && earlier.some(({ first }) => first.content.start <= call.content.start && !first.place.tool))
    return true;

  // The same instructions with a new question are the next request, or one in parallel.
  const peerAt = earlier.findIndex((each) => isPeer(each, thread));
  if (peerAt >= 0)
    return earlier.slice(0, peerAt).some((each) => sideScore(each) < SIDE && isDuringToolCall(each, call));
  const mains = earlier.filter((each) => sideScore(each) < SIDE);
  if (mains.some(({ last }) => followsAnswer(call, last.answer))) {
    // A title or a check may be given the whole conversation, followed by its own instruction.
    return sideScore(thread) >= SIDE && !/\?\s*$/.test(call.query!);
  }
  if (earlier.some((each) => sharesText(each, call) || isDuringToolCall(each, call))) return true;
  // A check may be given the answer as the last message of a conversation.
  if (
    earlier.some(({ last }) => last.answer && followsAnswer({ ...call, queryAt: call.messages.length }, last.answer))
  ) {
    return call.query === null || call.messages.at(-1)!.role === 'assistant';
  }
  return mains.length === 0 && call.place.scope === earlier.at(-1)!.last.place.scope;
}

/** Whether `call` ran while `thread` was waiting for a tool, as a sub-agent's calls do. */
function isDuringToolCall(thread: Thread, call: Call): boolean {
  const { start } = call.content;
  const usesTools = thread.first.wantsTools || thread.last.messages.at(-1)?.role === 'tool';
  if (!usesTools || start < thread.first.content.start) return false;
  if (start < thread.last.content.start && call.content.end <= thread.last.content.start + 1) return true;
  // An agent span that has ended has no tool still running.
  if (!thread.last.wantsTools || (thread.last.place.agent && thread.last.place.agent.end < start)) return false;
  return call.messages.every(({ role }) => role !== 'assistant') || call.queryAt === 0;
}

function joinRelated(units: Thread[][]): Thread[][] {
  const turns: Thread[][] = [];
  for (const unit of units) {
    // An earlier turn is a candidate only while it overlaps in time, as parallel requests do.
    const turn = turns
      .slice(-LOOK_BACK)
      .findLast(
        (candidate, at, all) =>
          (at === all.length - 1 || candidate.at(-1)!.last.content.end > all[at + 1]![0]!.first.content.start) &&
          belongsTo(candidate, unit[0]!),
      );
    if (!turn) {
      turns.push(unit);
      continue;
    }
    for (const thread of unit) turn.push(thread);
    // A call that sums up several reports makes one turn of them all.
    const isSummedUp = (report: Thread[]): boolean => {
      const { last } = report.at(-1)!;
      return (
        mayShareRequest(last, unit[0]!.first) &&
        !isPeer(report[0]!, unit[0]!) &&
        last.answer !== null &&
        quotes(unit[0]!.first, last.answer.trim())
      );
    };
    while (turn === turns.at(-1) && turns.length > 1 && sideScore(unit[0]!) < SIDE && isSummedUp(turns.at(-2)!)) {
      for (const thread of turns.splice(-2, 1)[0]!) turn.push(thread);
    }
  }
  // A last side call that quotes nothing belongs to the answer before it.
  return turns.filter((turn, at) => {
    const previous = turns[at - 1];
    const { first } = turn[0]!;
    if (at < turns.length - 1 || !previous || !first.place.scope.isLocalRoot) return true;
    if (previous.some((thread) => thread.first.system === first.system)) return true;
    if (first.place.scope !== previous[0]!.first.place.scope || !isAllSide(turn)) return true;
    for (const thread of turn) previous.push(thread);
    return false;
  });
}

/** Ties are broken by span id, so that a turn never depends on the order of arrival. */
function inSpanOrder(a: Content, b: Content): number {
  return a.start - b.start || a.end - b.end || (a.node.id < b.node.id ? -1 : 1);
}

/** Sorts a trace's open records into turns. `loose` are those that belong to none so far. */
export function groupTurns(contents: Content[], placements: Placements): { groups: Group[]; loose: Content[] } {
  let calls = withPostedMessages(callsIn(contents, placements), contents);
  if (contents.some(({ kind }) => kind === 'agent' || kind === 'chain'))
    calls = calls.concat(standIns(contents, calls, placements));
  const threads = threadsOf(calls.sort(inCallOrder));
  const turns = threads.length < 2 ? threads.map((thread) => [thread]) : joinRelated(byFrame(threads));
  const groups = turns.map((turn): Group => ({
    threads: turn.sort((a, b) => inCallOrder(a.first, b.first)),
    others: [],
  }));
  if (calls.length === contents.length) return { groups, loose: [] };
  const used = new Set(calls.flatMap((call) => call.contents));
  const others = contents.filter((content) => !used.has(content)).sort(inSpanOrder);
  return { groups, loose: share(others, groups, placements) };
}
