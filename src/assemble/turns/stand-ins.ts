import { genAi } from '../dialects/gen-ai.ts';
import { traceloop } from '../dialects/traceloop.ts';
import { unlisted } from '../dialects/unlisted.ts';
import type { Content } from '../content.ts';
import { toCall, type Call } from './call.ts';
import type { Placements } from './placement.ts';
import { LOOK_BACK } from './threads.ts';

/**
 * Whether a chain's own messages are a turn. A framework's inner steps have messages too, so its chain must be the
 * whole request, in a trace with no model call.
 */
function isWholeExchange({ content, place, reading, query, answer }: Call, hasCalls: boolean): boolean {
  if (place.wrapper !== content || place.model || place.tool || !content.node.hasArrived) return false;
  if (reading.mapped?.response !== undefined) return !hasCalls;
  if (query === null || answer === null || reading.bareInput) return false;
  const isOwnSpan = !reading.dialect || reading.dialect === genAi || reading.dialect === unlisted;
  if (isOwnSpan) return !hasCalls || place.scope.isLocalRoot;
  // Traceloop makes a trace of each step of a chain that runs outside any span.
  return !hasCalls && place.scope.isLocalRoot && !reading.bareOutput && reading.dialect !== traceloop;
}

/** Agent and chain spans with no model call below them, as when the model is hosted elsewhere, stand for their own. */
export function standIns(contents: Content[], calls: Call[], placements: Placements): Call[] {
  const taken = new Set(calls.flatMap(({ place }) => [place.agent, place.wrapper]));
  // A span between an agent and its calls may come late, or never.
  const orphans = calls.filter(({ place }) => !place.scope.isLocalRoot).slice(-LOOK_BACK);
  const mayHoldOrphan = ({ start, end }: Content): boolean =>
    orphans.some(({ content }) => content.start >= start - 1 && content.end <= end + 1);
  const free = (kind: 'agent' | 'chain'): Call[] =>
    contents
      .filter((content) => content.kind === kind && !taken.has(content))
      .filter((content) => placements.of(content.node)[kind === 'agent' ? 'agent' : 'wrapper'] === content)
      .map((content) => toCall([content], placements.of(content.node)));

  const agents = free('agent').filter(({ content, reading }) => reading.output || !mayHoldOrphan(content));
  for (const { place } of agents) taken.add(place.wrapper);
  const hasCalls = calls.length + agents.length > 0;
  return agents.concat(free('chain').filter((call) => !mayHoldOrphan(call.content) && isWholeExchange(call, hasCalls)));
}
