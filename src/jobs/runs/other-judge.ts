import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { judgeOf } from '../../config/sections/judge.ts';

export interface JudgeChoice {
  /** An entry of `judges`, or `default` for `judge` itself. */
  judge?: string | undefined;
  judge_model?: string | undefined;
}

/**
 * Returns the eval with another judge. Models that its evaluators name belong to the old judge, so they are removed.
 */
export function withJudge(
  definition: EvalDefinition,
  { judge, judge_model }: JudgeChoice,
  { judges }: Config,
): EvalDefinition {
  if (judge === undefined && judge_model === undefined) return definition;
  const evaluators = definition.evaluators.map((reference) => {
    const {
      model: _model,
      deployment_name: _name,
      judge_endpoint: _endpoint,
      ...own
    } = reference.initialization_parameters;
    return { ...reference, initialization_parameters: judge_model ? { ...own, model: judge_model } : own };
  });
  const isDefault = judge === 'default' && !Object.hasOwn(judges, judge);
  return { ...definition, evaluators, judge: isDefault ? undefined : (judge ?? definition.judge) };
}

/** Whether the run uses another model than the one that its judge's `prices` are for. */
export function isUnpriced(config: Config, definition: EvalDefinition, { judge_model }: JudgeChoice): boolean {
  return judge_model !== undefined && judge_model !== (judgeOf(config, definition).model ?? judge_model);
}
