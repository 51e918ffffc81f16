import type { SkipReason } from './result.ts';
import { isBlankText, transcriptOf, type Turn } from './turn.ts';

/** On a conversation-level turn: the traces whose text it holds. */
export const JOINED_TRACES = 'turnmark.joined_trace_ids';

const PARTLY_SEEN: (SkipReason | undefined)[] = ['too_large', 'content_truncated', 'content_unreadable'];

/** A blank answer counts, so that a conversation which ends in one cannot pass on its earlier turns. */
function isAnswered({ skip, query, response }: Turn): boolean {
  return skip === null || (skip.reason === 'content_missing' && query !== null && isBlankText(response));
}

/**
 * Joins the turns of one conversation into one, which stands in the place of its last answered turn.
 * Only the first turn's history is used, since each later one repeats what came before it.
 */
export function joinTurns(turns: Turn[]): Turn {
  const ordered = turns.toSorted((a, b) => a.startTime - b.startTime);
  const lastAnswered = ordered.findLastIndex(isAnswered);
  const joined = lastAnswered < 0 ? ordered : ordered.slice(0, lastAnswered + 1);
  const first = joined[0]!;
  const last = joined.at(-1)!;
  const definitions = joined.flatMap((turn) => turn.toolDefinitions);
  // The chance that the app's sampler kept at least one turn. Dropped turns are unknown, so this is a lower bound.
  const seen = turns.reduce((chance, { upstreamProbability = 1 }) => chance + (1 - chance) * upstreamProbability, 0);
  const dimensions = joined.flatMap((turn) => Object.entries(turn.dimensions ?? {}));
  return {
    ...last,
    userId: joined.findLast((turn) => turn.userId)?.userId,
    dimensions: dimensions.length > 0 ? Object.fromEntries(dimensions) : undefined,
    upstreamProbability: turns.every((turn) => turn.upstreamProbability) ? seen : undefined,
    level: 'conversation',
    // A conversation of which one turn was seen only in part can fail but never pass, like that turn.
    skip: ordered.find(({ skip }) => PARTLY_SEEN.includes(skip?.reason))?.skip ?? last.skip,
    attributes: { ...last.attributes, [JOINED_TRACES]: joined.map(({ traceId }) => traceId) },
    startTime: first.startTime,
    system: last.system ?? first.system,
    history: [...first.history, ...joined.slice(0, -1).flatMap((turn) => transcriptOf({ ...turn, history: [] }))],
    toolCalls: joined.flatMap((turn) => turn.toolCalls),
    toolDefinitions: [...new Map(definitions.map((definition) => [definition.name, definition])).values()],
    context: [...new Set(joined.flatMap((turn) => turn.context))],
  };
}
