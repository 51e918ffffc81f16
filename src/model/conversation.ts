import { transcriptOf, type Turn } from './turn.ts';

/**
 * Joins the turns of one conversation into one, which stands in the place of its last answered turn.
 * Only the first turn's history is used, since each later one repeats what came before it.
 */
export function joinTurns(turns: Turn[]): Turn {
  const ordered = turns.toSorted((a, b) => a.startTime - b.startTime);
  const lastAnswered = ordered.findLastIndex((turn) => turn.skip === null);
  const joined = lastAnswered < 0 ? ordered : ordered.slice(0, lastAnswered + 1);
  const first = joined[0]!;
  const last = joined.at(-1)!;
  const definitions = joined.flatMap((turn) => turn.toolDefinitions);
  return {
    ...last,
    level: 'conversation',
    startTime: first.startTime,
    system: last.system ?? first.system,
    history: [...first.history, ...joined.slice(0, -1).flatMap((turn) => transcriptOf({ ...turn, history: [] }))],
    toolCalls: joined.flatMap((turn) => turn.toolCalls),
    toolDefinitions: [...new Map(definitions.map((definition) => [definition.name, definition])).values()],
    context: [...new Set(joined.flatMap((turn) => turn.context))],
  };
}
