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
  if (place.model || place.tool || !content.node.hasArrived) return false;
  if (reading.mapped?.response !== undefined) return !hasCalls;
  if (query === null || answer === null || reading.bareInput) return false;
  if (isOwnSpan(content)) return !hasCalls || place.scope.isLocalRoot;
  // Traceloop makes a trace of each step of a chain that runs outside any span.
  return !hasCalls && place.scope.isLocalRoot && !reading.bareOutput && reading.dialect !== traceloop;
}

function isOwnSpan({ claim }: Content): boolean {
  return !claim || claim.dialect === genAi || claim.dialect === unlisted;
}

/** Treats agent and chain spans with no model call below them as calls, as when the model is hosted elsewhere. */
export function standIns(contents: Content[], calls: Call[], placements: Placements): Call[] {
  const taken = new Set(calls.flatMap(({ place }) => [place.agent, place.wrapper]));
  // Calls whose parent span has not arrived may belong to one of these agents, which then needs no stand-in.
  const orphans = calls.filter(({ place }) => !place.scope.isLocalRoot).slice(-LOOK_BACK);
  const mayHoldOrphan = ({ start, end }: Content): boolean =>
    orphans.some(({ content }) => content.start >= start - 1 && content.end <= end + 1);
  const callOf = (content: Content): Call => toCall([content], placements.of(content.node));

  const agents = contents
    .filter(
      (content) => content.kind === 'agent' && !taken.has(content) && placements.of(content.node).agent === content,
    )
    .filter((content) => content.reading.output || !mayHoldOrphan(content))
    .map(callOf);
  for (const { place, reading } of agents) if (reading.output) taken.add(place.wrapper);
  const hasCalls = calls.length > 0 || agents.some(({ reading }) => reading.output);
  const isOutermost = (content: Content): boolean => {
    const { wrapper } = placements.of(content.node);
    if (taken.has(wrapper)) return false;
    // A span also counts if its direct parent is a wrapper with no output.
    return (
      wrapper === content || (isOwnSpan(content) && !wrapper!.reading.output && content.node.parent === wrapper!.node)
    );
  };
  const chains = contents
    .filter((content) => content.kind === 'chain' && isOutermost(content) && !mayHoldOrphan(content))
    .map(callOf)
    .filter((call) => isWholeExchange(call, hasCalls));
  const spokenFor = new Set(chains.map(({ place }) => place.wrapper));
  return agents.filter(({ place }) => !spokenFor.has(place.wrapper)).concat(chains);
}
