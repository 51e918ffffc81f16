import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { judgeOf } from './judge-of.ts';

export interface JudgeChoice {
  /** An entry of `judges`, or `default` for `judge` itself. */
  judge?: string | undefined;
  judge_model?: string | undefined;
}

/** The eval as another judge scores it. The models that its evaluators name are the old judge's, so they go. */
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

/** A judge's `prices` are those of its own model. */
export function isUnpriced(config: Config, definition: EvalDefinition, { judge_model }: JudgeChoice): boolean {
  return judge_model !== undefined && judge_model !== (judgeOf(config, definition).model ?? judge_model);
}
