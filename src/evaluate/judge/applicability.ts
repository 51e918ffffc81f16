import { skipped, type Outcome } from '../../model/result.ts';
import { TOOL_SERVERS } from '../../model/row.ts';
import type { Turn } from '../../model/turn.ts';
import { contextOf, NO_CONTEXT, toolResultsOf } from '../context.ts';
import { fail, NO_ARGUMENTS, NO_CALLS } from '../outcomes.ts';

const NO_RESULTS = skipped('missing_input', 'No tool results were captured for this turn.');
const NO_DEFINITIONS = skipped('missing_input', 'No tool definitions were exported for this turn.');

/** At conversation level, those of the earlier turns too. */
function callsOf(turn: Turn): { name: string; arguments: unknown }[] {
  if (turn.level !== 'conversation') return turn.toolCalls;
  return [...turn.history.flatMap(({ parts }) => parts.filter((part) => part.type === 'tool_call')), ...turn.toolCalls];
}

/** What a rubric file can list under `rules`. Each gives the outcome where no model is needed to know it. */
export const RULES = {
  has_context: (turn) => (contextOf(turn) ? null : NO_CONTEXT),
  has_calls: (turn) => (callsOf(turn).length > 0 ? null : NO_CALLS),
  has_arguments: (turn) => (callsOf(turn).some((call) => call.arguments !== null) ? null : NO_ARGUMENTS),
  has_results(turn) {
    if (toolResultsOf(turn).length > 0) return null;
    return callsOf(turn).length > 0 ? NO_RESULTS : NO_CALLS;
  },
  has_definitions: (turn) => (turn.toolDefinitions.length > 0 ? null : NO_DEFINITIONS),
  calls_are_defined(turn) {
    const defined = new Set(turn.toolDefinitions.map(({ name }) => name));
    if (callsOf(turn).every(({ name }) => defined.has(name))) return null;
    const server = TOOL_SERVERS.find((name) => defined.has(name));
    const hint = server ? ` It may belong to the hosted ${server} tool, whose functions are not listed.` : '';
    return skipped('missing_input', `A tool was called whose definition was not exported.${hint}`);
  },
  no_call_failed({ toolCalls }) {
    const failed = toolCalls.filter((call) => call.failed).length;
    return failed > 0 ? fail(`${failed} of ${toolCalls.length} tool calls reported a failure.`) : null;
  },
} satisfies Record<string, (turn: Turn) => Outcome | null>;
