import type { Estimate } from '../../api/schedules.ts';
import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { createEvaluators } from '../../evaluate/evaluators.ts';
import { joinTurns } from '../../model/conversation.ts';
import { formatCount } from '../../model/format.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Scorer } from '../../model/scorer.ts';
import { MOST_SIMULATED_TURNS, seedOf } from '../../model/script.ts';
import type { Turn } from '../../model/turn.ts';
import { storedTurns } from './conversations/rows.ts';
import { estimateRun, estimateTurns } from './estimate.ts';
import { paced } from '../../model/pacer.ts';
import { callsTarget, compilePlan, planRun, type RunOptions } from './plan.ts';
import { turnOf, type RunPlan } from './run.ts';
import type { Content } from '../../store/runs/contents.ts';
import type { RunStore } from '../../store/runs/store.ts';

const ASSUMED_ANSWER = 'word '.repeat(100);
const ASSUMED_MESSAGE = 'word '.repeat(25);

/** A seed as the longest script that it is likely to become. Any other row stays as it is. */
function assumedScript(row: JsonObject, { simulation }: EvalDefinition): JsonObject {
  if (!simulation) return row;
  const { desiredTurns, maxTurns = MOST_SIMULATED_TURNS } = seedOf(row);
  const length = Math.min(desiredTurns ?? maxTurns, simulation.max_turns ?? MOST_SIMULATED_TURNS);
  return { ...row, turns: Array.from({ length }, () => ASSUMED_MESSAGE) };
}

/** Makes every check that starting the run would, and counts what it would score. Calls no judge and no target. */
export async function previewRun(
  store: RunStore,
  config: Config,
  declared: EvalDefinition,
  options: RunOptions,
): Promise<Estimate> {
  const { plan, content } = await planRun(store, config, declared, options);
  const estimate = await estimatePlan(store, config, plan, content);
  return plan.isUnpriced ? { ...estimate, estimated_usd: undefined } : estimate;
}

async function estimatePlan(
  store: RunStore,
  config: Config,
  plan: RunPlan,
  content: Content | undefined,
): Promise<Estimate> {
  const definition = { ...plan.definition, max_samples: plan.maxSamples };
  if (!content) return estimateRun(store, config, definition);
  const asksTarget = callsTarget(plan, content);
  await using evaluators = createEvaluators(config);
  const scorer = await compilePlan(evaluators, config, plan, content);
  // The rows of a run that is scored again have been repeated already.
  const repeat = plan.rescores ? 1 : (plan.repeat ?? 1);
  const rowCount = Math.min(content.size, (plan.maxSamples * (plan.repeat ?? 1)) / repeat || Infinity);

  function turnsOfRow(json: string): Turn[] {
    const row = scorer.whole && JSON.parse(json);
    const turns: Turn[] = (row && storedTurns(assumedScript(row, definition), definition)) || [
      turnOf(content!.holds, json),
    ];
    return asksTarget ? turns.map((turn) => ({ ...turn, response: ASSUMED_ANSWER })) : turns;
  }
  async function* turns(pick: (ofRow: Turn[]) => Turn[]): AsyncGenerator<Turn> {
    for await (const { position, json } of store.contents.rows(content!.id)) {
      if (position > rowCount) return;
      for (let attempt = 0; attempt < repeat; attempt++) yield* pick(turnsOfRow(json));
    }
  }
  const estimateWith = (part: Scorer, pick: (ofRow: Turn[]) => Turn[]): ReturnType<typeof estimateTurns> =>
    estimateTurns(config, { ...definition, max_samples: 0 }, part, paced(turns(pick)));

  const each = await estimateWith(scorer.turn, (ofRow) => ofRow);
  const notes = asksTarget ? ["This assumes answers of 100 words, and leaves out the target's own tokens."] : [];
  if (!scorer.whole) return { rows: null, ...each, notes };
  const whole = await estimateWith(scorer.whole, (ofRow) => [joinTurns(ofRow)]);
  notes.push(`The rows hold ${definition.simulation ? 'about ' : ''}${formatCount(each.turns)} turns.`);
  if (definition.simulation) notes.push("The simulated user's own tokens are left out.");
  return {
    rows: null,
    turns: rowCount * repeat,
    judged_turns: Math.min(rowCount * repeat, Math.max(each.judged_turns, whole.judged_turns)),
    estimated_tokens: {
      input: each.estimated_tokens.input + whole.estimated_tokens.input,
      output: each.estimated_tokens.output + whole.estimated_tokens.output,
    },
    estimated_usd: each.estimated_usd == null ? each.estimated_usd : each.estimated_usd + whole.estimated_usd!,
    notes,
  };
}
