import { onTestFinished } from 'vitest';
import { evalSchema } from '../../src/config/sections/eval.ts';
import { judgeSchema } from '../../src/config/sections/judge.ts';
import { createEvaluators } from '../../src/evaluate/evaluators.ts';
import { turnFromRow } from '../../src/model/row.ts';
import type { Turn } from '../../src/model/turn.ts';

const COLUMNS = ['query', 'response', 'ground_truth', 'retrieval_ground_truth', 'retrieved_documents'];

/** Compiles one built-in evaluator that needs no model, as an eval would, and scores rows with it. */
export async function codeScorer(name: string, parameters: Record<string, unknown> = {}) {
  const evaluators = createEvaluators({ judge: judgeSchema.parse({}) });
  onTestFinished(() => evaluators.close());
  const reference = { evaluator: `builtin.${name}`, initialization_parameters: parameters };
  const scorer = await evaluators.compile(evalSchema.parse({ name: 'test', evaluators: [reference] }), {
    declarations: [],
    columns: COLUMNS,
  });
  const score = (row: Record<string, unknown>, extra: Partial<Turn> = {}): any =>
    scorer.start({ ...turnFromRow(row), ...extra }).verdicts[0].outcome;
  return Object.assign(score, { criterion: scorer.criteria[0] });
}
