import type { Estimate } from '../../api/schedules.ts';
import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { createEvaluators } from '../../evaluate/evaluators.ts';
import type { Turn } from '../../model/turn.ts';
import { estimateRun, estimateTurns } from './estimate.ts';
import { paced } from './paced.ts';
import { callsTarget, compilePlan, planRun, type RunOptions } from './plan.ts';
import { turnOf } from './run.ts';
import type { Content } from '../../store/runs/contents.ts';
import type { RunStore } from '../../store/runs/store.ts';

const ASSUMED_ANSWER = 'word '.repeat(100);

/** Makes every check that starting the run would, and counts what it would score. Calls no judge and no target. */
export async function previewRun(
  store: RunStore,
  config: Config,
  declared: EvalDefinition,
  options: RunOptions,
): Promise<Estimate> {
  const { plan, content } = await planRun(store, config, declared, options);
  const definition = { ...plan.definition, max_samples: plan.maxSamples };
  if (!content) return estimateRun(store, config, definition);
  const asksTarget = callsTarget(plan, content);
  async function* turns({ id, holds }: Content): AsyncGenerator<Turn> {
    for await (const { json } of store.contents.rows(id)) {
      yield { ...turnOf(holds, json), ...(asksTarget && { response: ASSUMED_ANSWER }) };
    }
  }
  await using evaluators = createEvaluators(config);
  const scorer = await compilePlan(evaluators, config, plan, content);
  const notes = asksTarget ? ["This assumes answers of 100 words, and leaves out the target's own tokens."] : [];
  return { rows: null, ...(await estimateTurns(config, definition, scorer, paced(turns(content)))), notes };
}
