import { z } from 'zod';
import { compileTurnExpression } from '../../config/turn-expression.ts';
import { errored, type Outcome } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { Evaluator } from '../evaluator.ts';
import { missingInput } from '../inputs.ts';
import { fail, pass } from '../outcomes.ts';
import { PASS_OR_FAIL } from '../scales.ts';

export const assertionSchema = z.strictObject({
  type: z.literal('assert'),
  expression: z.string().trim().min(1),
  message: z.string().min(1).optional(),
});

/**
 * A rule that reads one of these skips a turn that lacks it. Otherwise `!response.contains(…)` would pass on no text.
 */
const NEEDED_IF_READ = ['query', 'response'];
const MAY_BE_EMPTY = ['system', 'context', 'tool_calls', 'tool_definitions'];

/** A rule in CEL that is true of a good turn. `refuse` makes the error for a rule that cannot be compiled. */
export function assertion(
  name: string,
  version: string,
  definition: z.output<typeof assertionSchema>,
  refuse: (problem: string) => Error,
): Evaluator {
  const { expression, message } = definition;
  const { names, evaluate } = compileTurnExpression(expression, (problem) => refuse(`The expression ${problem}`));
  const required = NEEDED_IF_READ.filter((field) => names.includes(field));
  const missing = missingInput(required);
  const [holds, isBroken] = [pass(`This holds: ${expression}`), fail(message ?? `This does not hold: ${expression}`)];

  function score(turn: Turn): Outcome {
    const result = evaluate(turn);
    if (result !== undefined) return result ? holds : isBroken;
    const advice = 'Test for a key that may be absent with `has(…)` or `in`.';
    return errored('evaluator_failed', `The expression is neither true nor false for this turn. ${advice}`);
  }

  return {
    name,
    version,
    kind: 'check',
    summary: expression,
    inputs: { required, optional: MAY_BE_EMPTY.filter((field) => names.includes(field)) },
    levels: ['turn', 'conversation', 'operation'],
    scale: PASS_OR_FAIL,
    parameters: z.strictObject({}),
    prepare: async () => ({
      scale: PASS_OR_FAIL,
      judgeModel: null,
      identity: expression,
      // A rule about `failed` or `duration_ms` is most useful on turns that have no answer.
      seesUnscorableTurns: true,
      start(turn) {
        const isUnread = turn.skip && names.some((field) => [...NEEDED_IF_READ, ...MAY_BE_EMPTY].includes(field));
        const outcome = missing(turn) ?? score(turn);
        const isFailure = outcome === isBroken && turn.skip?.reason === 'turn_failed';
        return isUnread && !isFailure ? { status: 'skipped', ...turn.skip! } : outcome;
      },
    }),
  };
}
