import type { Estimate } from '../api/schedules.ts';
import type { Config } from '../config/load.ts';
import type { EvalDefinition } from '../config/sections/eval.ts';
import { createEvaluators } from '../evaluate/evaluators.ts';
import { estimateTokens } from '../evaluate/judge/shorten.ts';
import { rowFromTurn } from '../model/row.ts';
import { compilePlan } from './plan.ts';
import type { TimeWindow } from './run.ts';
import { turnsFromSource } from './sources/index.ts';

/** What a judge's call takes beyond the turn itself: the instructions, and for each criterion its rubric and verdict. */
const TOKENS = { call: 150, rubric: 170, verdict: 60 };

/** Reads the turns that a run would score, and calls no judge. Only for an eval whose turns come from a `source`. */
export async function estimateRun(
  config: Config,
  definition: EvalDefinition,
  { window, signal }: { window?: TimeWindow | undefined; signal?: AbortSignal } = {},
): Promise<Estimate> {
  await using cleanup = new AsyncDisposableStack();
  const evaluators = cleanup.adopt(createEvaluators({ judge: config.judge }), (made) => made.close());
  const plan = { definition, evaluators: [] };
  const scorer = await compilePlan(evaluators, config, plan, undefined);

  const tokens = { input: 0, output: 0 };
  const estimate: Estimate = { rows: null, turns: 0, judged_turns: 0, estimated_tokens: tokens, notes: [] };
  const note = (text: string): void => void estimate.notes.push(text);
  const countRows = (count: number): void => void (estimate.rows = (estimate.rows ?? 0) + count);
  const context = { config, definition, window, now: Date.now(), signal, note, countRows };
  for await (const turn of turnsFromSource(context)) {
    const models = scorer.start(turn).waiting.flatMap(({ judgeModel }) => judgeModel ?? []);
    if (models.length > 0) {
      const calls = definition.separate_calls ? models.length : new Set(models).size;
      const material = Math.min(estimateTokens(JSON.stringify(rowFromTurn(turn))), config.judge.max_input_tokens);
      estimate.judged_turns++;
      tokens.input += calls * (TOKENS.call + material) + models.length * TOKENS.rubric;
      tokens.output += models.length * TOKENS.verdict;
    }
    if (++estimate.turns === definition.max_samples) break;
  }
  return estimate;
}
