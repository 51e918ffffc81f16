import { toMilliseconds } from '../../otlp/records.ts';
import { fingerprint } from '../past.ts';
import type { Content } from '../content.ts';
import type { Past, Trace } from '../trace.ts';
import { resolve, type Resolution } from './answer.ts';
import { hasSteps, type Call } from './call.ts';
import { groupTurns, isAllSide } from './grouping.ts';
import { Placements } from './placement.ts';
import { isAnnouncement } from './skip.ts';
import type { Group } from './threads.ts';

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

function contentsOf({ threads, others }: Group): Content[] {
  const contents = [...others];
  for (const { calls } of threads)
    for (const call of calls) for (const content of call.contents) contents.push(content);
  return contents;
}

function awaitsContent({ reading, query, answer, wantsTools, messages }: Call): boolean {
  if (reading.failed || reading.damage) return false;
  return (query === null && messages.length === 0) || (answer === null && !wantsTools);
}

/** A longer reply is taken for an answer, whatever its instructions look like. */
const MAX_SIDE_REPLY = 300;

function waitOf(trace: Trace, group: Group, resolution: Resolution, isAlone: boolean): Wait {
  const { thread, query, response, failed: hasFailed } = resolution;
  const { last } = thread;
  const isRooted = group.threads.every(({ calls }) => calls.every(({ place }) => place.scope.isLocalRoot));
  if (last.wantsTools && response === null && !hasFailed) {
    // Once the agent has ended and its tools have run, only a late span can still bring an answer.
    const toolsRan = group.others.some(({ kind, start }) => kind === 'tool' && start >= last.content.start);
    return isRooted && last.place.agent && toolsRan ? 'content' : 'tool';
  }
  // Side calls alone mean that the answer is still to come, unless they are all that this app does.
  const lacksAnswer =
    isAlone &&
    !hasFailed &&
    (response?.length ?? 0) <= MAX_SIDE_REPLY &&
    isAllSide(group.threads) &&
    !trace.past?.turns.some(({ wasSide }) => wasSide);
  if (!isRooted) {
    const isRunning = last.reading.posts !== undefined && response === null && !hasFailed;
    return lacksAnswer ||
      isRunning ||
      (last.reading.hidesToolCalls && (response === '' || isAnnouncement(response ?? '')))
      ? 'answer'
      : 'root';
  }
  // A failure is the end of a turn with or without its messages, if no other call could be the answer.
  if (hasFailed && group.threads.length === 1) return 'quiet';
  if (group.threads.some((each) => each.last.reading.awaitsLogs)) return 'content';
  if (last.reading.hasLogPerSpan && last.place.agent && !last.place.agent.reading.hasLogPerSpan) return 'content';
  if (hasFailed || last.reading.damage) return 'quiet';
  if (query === null || response === null) return 'content';
  // The answer may have come from another service, whose spans travel apart.
  if (lacksAnswer && toMilliseconds(trace.lastOutgoing) > group.threads[0]!.first.content.end - 1) return 'content';
  // A call whose messages are still on their way may turn out to be the answer.
  return group.threads.some((other) => other !== thread && awaitsContent(other.last)) ? 'content' : 'quiet';
}

function isRemainder(past: Past, { threads }: Group, { thread, query }: Resolution): boolean {
  const { first, last } = thread;
  if (last.place.isLate) return true;
  const { scope } = last.place;
  const question = fingerprint(query);
  const opener = threads[0]!.first;
  return past.turns.some((closed) => {
    if (closed.wasSide && !isAllSide(threads)) return false;
    if (query !== null && closed.question === question) {
      if (opener.content.start < closed.end || (hasSteps(last) && !closed.wasAnswered)) return true;
    }
    const isWithin = first.content.start >= closed.start && last.content.end <= closed.end;
    const isSubAgent = closed.usedTools && isWithin && last.content.resource['service.name'] !== closed.serviceName;
    // A side call, such as a title, can arrive after its request's turn has closed.
    return isSubAgent || (scope.isLocalRoot && closed.wasAnswered && !closed.wasSide && isAllSide(threads));
  });
}

export interface Survey {
  turns: OpenTurn[];
  /** Records that belong to no turn so far. */
  loose: Content[];
  placements: Placements;
}

/** Forms the turns of a trace's open records. The work is linear in their number. */
export function survey(trace: Trace): Survey {
  const { open, past } = trace;
  const placements = new Placements(past && new Set(past.turns.map(({ spanId }) => spanId)));
  const { groups, loose } = groupTurns(open, placements);
  const turns = groups.map((group, at): OpenTurn => {
    const resolution = resolve(group, groups.length === 1 && !past?.turns.length);
    const contents = contentsOf(group);
    return {
      group,
      resolution,
      contents,
      receivedAt: contents.reduce((latest, { receivedAt }) => Math.max(latest, receivedAt), 0),
      wait: waitOf(
        trace,
        group,
        resolution,
        at === groups.length - 1 && (at === 0 || !isAllSide(groups[at - 1]!.threads)),
      ),
      isLate: past !== undefined && isRemainder(past, group, resolution),
    };
  });
  if (turns.length > 1) {
    // A call whose messages have not arrived may still turn out to be a step of a neighbouring turn.
    const blind = new Set(
      turns.flatMap(({ wait, resolution: { thread } }) =>
        wait !== 'quiet' && !thread.last.reading.input && (!thread.last.place.agent || thread.last.reading.awaitsLogs)
          ? [thread.last.place.scope]
          : [],
      ),
    );
    for (const turn of turns)
      if (turn.wait === 'quiet' && blind.has(turn.resolution.thread.last.place.scope)) turn.wait = 'content';
  }
  return { turns, loose, placements };
}
