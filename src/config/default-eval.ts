import { evalSchema, type EvalDefinition } from './sections/eval.ts';

const NAME = 'default';
const CHECKS = [
  'response_finished',
  'pii_leak',
  'secret_leak',
  'tool_call_valid',
  'tool_loop',
  'tool_error',
  'claims_supported',
];
const JUDGES = ['groundedness', 'relevance', 'coherence', 'fluency'];

/** What runs where the config lists no evals. */
export function defaultEval(hasJudge: boolean): EvalDefinition {
  const names = hasJudge ? [...CHECKS, ...JUDGES] : CHECKS;
  return evalSchema.parse({ name: NAME, evaluators: names.map((name) => ({ evaluator: `builtin.${name}` })) });
}

/** The checks that run whether or not they suit the app: those of the default eval, and none of any other. */
export function defaultChecksOf({ name, evaluators }: EvalDefinition): string[] {
  const isDefault = name === NAME && CHECKS.every((check, at) => evaluators[at]?.evaluator === `builtin.${check}`);
  return isDefault ? CHECKS : [];
}
