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

export function defaultEval(hasJudge: boolean): EvalDefinition {
  const names = hasJudge ? [...CHECKS, ...JUDGES] : CHECKS;
  return evalSchema.parse({ name: NAME, evaluators: names.map((name) => ({ evaluator: `builtin.${name}` })) });
}

/** Names the checks of the default eval, which the user did not choose. Empty for any other eval. */
export function defaultChecksOf({ name, evaluators }: EvalDefinition): string[] {
  const isDefault = name === NAME && CHECKS.every((check, at) => evaluators[at]?.evaluator === `builtin.${check}`);
  return isDefault ? CHECKS : [];
}

const scoresRows = ({ dataset, source }: EvalDefinition): boolean =>
  dataset !== undefined || source?.type === 'local' || source?.type === 'responses';

/**
 * The eval that runs beside the `declared` ones, if any does. `declared` is undefined where the config has neither
 * `evals` nor `evals_file`, and `isWanted` is the key `default_eval`.
 */
export function defaultEvalBeside(
  declared: EvalDefinition[] | undefined,
  { isWanted, hasJudge }: { isWanted: boolean | undefined; hasJudge: boolean },
): EvalDefinition | undefined {
  if (isWanted === false || declared?.some(({ name }) => name === NAME)) return undefined;
  if (isWanted || !declared) return defaultEval(hasJudge);
  // Evals on rows say nothing about live traffic, so it is still checked. Loading them never starts a judge.
  return declared.length > 0 && declared.every(scoresRows) ? defaultEval(false) : undefined;
}
