import type { EvalDefinition } from '../../config/sections/eval.ts';
import { judgeKeyOf, judgesByKey, type JudgeConfig, type Judges } from '../../config/sections/judge.ts';

/** The settings of the judge that an eval uses. A name that the config lacks is refused when the eval is compiled. */
export function judgeOf(config: Judges, { judge }: Pick<EvalDefinition, 'judge'>): JudgeConfig {
  return judgesByKey(config).get(judgeKeyOf(judge)) ?? config.judge;
}
