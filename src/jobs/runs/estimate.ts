import type { Estimate } from '../../api/schedules.ts';
import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { createEvaluators } from '../../evaluate/evaluators.ts';
import { estimateTokens } from '../../evaluate/judge/shorten.ts';
import { dollarsOf } from '../../model/cost.ts';
import { rowFromTurn } from '../../model/row.ts';
import type { Scorer } from '../../model/scorer.ts';
import type { Turn } from '../../model/turn.ts';
import { judgeOf } from '../../config/sections/judge.ts';
import { compilePlan, pinEvaluators } from './plan.ts';
import type { TimeWindow } from './run.ts';
import { turnsFromSource } from './sources/index.ts';
import { readTestTraceIds } from '../../store/results/test-trace-key.ts';
import type { RunStore } from '../../store/runs/store.ts';

/** What a judge's call takes beyond the turn itself: the instructions, and for each criterion its rubric and verdict. */
const TOKENS = { call: 100, rubric: 130, verdict: 60 };

/** What scoring `turns` would take, up to the eval's `max_samples`. No judge is called. */
export async function estimateTurns(
  config: Config,
  definition: EvalDefinition,
  scorer: Scorer,
  turns: AsyncIterable<Turn>,
): Promise<Pick<Estimate, 'turns' | 'judged_turns' | 'estimated_tokens' | 'estimated_usd'>> {
  const { max_input_tokens, budget } = judgeOf(config, definition);
  const tokens = { input: 0, output: 0 };
  const estimate = { turns: 0, judged_turns: 0, estimated_tokens: tokens };
  for await (const turn of turns) {
    const models = scorer.start(turn).waiting.flatMap(({ judgeModel }) => judgeModel ?? []);
    if (models.length > 0) {
      const calls = definition.separate_calls ? models.length : new Set(models).size;
      const material = Math.min(estimateTokens(JSON.stringify(rowFromTurn(turn))), max_input_tokens);
      estimate.judged_turns++;
      tokens.input += calls * (TOKENS.call + material) + models.length * TOKENS.rubric;
      tokens.output += models.length * TOKENS.verdict;
    }
    if (++estimate.turns === definition.max_samples) break;
  }
  const usage = { inputTokens: tokens.input, cachedInputTokens: 0, outputTokens: tokens.output };
  return { ...estimate, estimated_usd: dollarsOf(usage, budget.prices) };
}

/** Reads the turns that a run would take from the eval's `source`. */
export async function estimateRun(
  store: RunStore,
  config: Config,
  definition: EvalDefinition,
  { window, signal }: { window?: TimeWindow | undefined; signal?: AbortSignal } = {},
): Promise<Estimate> {
  await using evaluators = createEvaluators(config);
  const plan = { definition, evaluators: await pinEvaluators(store, config, definition, {}) };
  const { turn: scorer } = await compilePlan(evaluators, config, plan, undefined);

  const notes: string[] = [];
  let rows: number | null = null;
  const note = (text: string): void => void notes.push(text);
  const countRows = (count: number): void => void (rows = (rows ?? 0) + count);
  const tests = await readTestTraceIds(store.whole);
  const context = { config, definition, window, tests, now: Date.now(), signal, note, countRows };
  const counts = await estimateTurns(config, definition, scorer, turnsFromSource(context));
  return { rows, ...counts, notes };
}
