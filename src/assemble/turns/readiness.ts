import type { Content, Past, Trace } from '../trace.ts';
import { resolve, type Resolution } from './answer.ts';
import { contentsOf } from './build.ts';
import type { Call } from './call.ts';
import { groupTurns, isAllSide, type Group } from './grouping.ts';
import { Placements } from './placement.ts';

export type Wait = 'quiet' | 'root' | 'content' | 'tool' | 'answer';

/** A turn as it stands, and what keeps it open. */
export interface OpenTurn {
  group: Group;
  resolution: Resolution;
  contents: Content[];
  receivedAt: number;
  wait: Wait;
  /** It is the remainder of a turn that has already closed. */
  isLate: boolean;
}

/** Enough to recognise a question again without keeping its text. */
export function fingerprint(text: string | null): number {
  if (text === null) return 0;
  let hash = text.length;
  const step = (text.length >> 6) + 1;
  for (let at = 0; at < text.length; at += step) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return hash;
}

function awaitsContent({ reading, query, answer, wantsTools, messages }: Call): boolean {
  if (reading.failed || reading.damage) return false;
  return (query === null && messages.length === 0) || (answer === null && !wantsTools);
}

function waitOf(group: Group, { thread, query, response }: Resolution): Wait {
  const { last } = thread;
  const calls = group.threads.flatMap((each) => each.calls);
  const isRooted = calls.every(({ place }) => place.scope.isLocalRoot);
  const hasFailed = last.reading.failed || last.place.agent?.reading.failed === true;
  if (last.wantsTools && response === null && !hasFailed) {
    // Once the request is over and its tools have run, only a late span can still bring an answer.
    const toolsRan = group.others.some(({ kind, start }) => kind === 'tool' && start >= last.content.start);
    return isRooted && toolsRan ? 'content' : 'tool';
  }
  if (!isRooted) {
    // Some emitters show a tool step as an empty answer, and a router alone means that the answer is under way.
    const isUnderWay = (response === '' && last.finishReason === 'stop') || (!hasFailed && isAllSide(group.threads));
    return isUnderWay ? 'answer' : 'root';
  }
  if (hasFailed || last.reading.damage) return 'quiet';
  if (query === null || response === null) return 'content';
  // A call whose messages are still on their way may turn out to be the answer.
  return group.threads.some((other) => other !== thread && awaitsContent(other.last)) ? 'content' : 'quiet';
}

function isRemainder(past: Past, group: Group, { thread, query }: Resolution): boolean {
  const { first, last } = thread;
  if (last.place.isLate) return true;
  const question = fingerprint(query);
  const hasSteps = last.messages.length > last.queryAt + 1;
  const isSameTurn = (closed: Past['turns'][number]): boolean =>
    closed.question === question &&
    query !== null &&
    (first.content.start < closed.end || (hasSteps && !closed.wasAnswered));
  if (past.turns.some(isSameTurn)) return true;
  // A title or a check that trails its request.
  return (
    last.place.scope.isLocalRoot &&
    past.rootedIds.includes(last.place.scope.id) &&
    isAllSide(group.threads) &&
    past.turns.some(({ wasAnswered }) => wasAnswered)
  );
}

export interface Survey {
  turns: OpenTurn[];
  /** Records that belong to no turn so far. */
  loose: Content[];
  placements: Placements;
}

/** Forms the turns of a trace's open records. The work is linear in their number. */
export function survey({ open, past }: Trace): Survey {
  const placements = new Placements(past && new Set(past.turns.map(({ agentId }) => agentId)));
  const { groups, loose } = groupTurns(open, placements);
  const turns = groups.map((group): OpenTurn => {
    const resolution = resolve(group);
    const contents = contentsOf(group);
    return {
      group,
      resolution,
      contents,
      receivedAt: contents.reduce((latest, { receivedAt }) => Math.max(latest, receivedAt), 0),
      wait: waitOf(group, resolution),
      isLate: past !== undefined && isRemainder(past, group, resolution),
    };
  });
  if (turns.length > 1) {
    // Until its messages come, a call cannot be told from a step of the turn beside it.
    const blind = new Set(
      turns.flatMap(({ wait, resolution: { thread } }) =>
        wait !== 'quiet' && !thread.last.reading.input && !thread.last.place.agent ? [thread.last.place.scope] : [],
      ),
    );
    for (const turn of turns)
      if (turn.wait === 'quiet' && blind.has(turn.resolution.thread.last.place.scope)) turn.wait = 'content';
  }
  return { turns, loose, placements };
}
