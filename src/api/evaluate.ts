import { z } from 'zod';
import { evaluatorReferenceSchema } from '../config/sections/eval.ts';
import { toReference } from '../config/sections/foundry-spellings.ts';
import { itemShape, itemStatus, jsonObject } from './evals-shapes.ts';

const evaluator = z.union([z.string().min(1), z.preprocess(toReference, evaluatorReferenceSchema)]);

export const evaluateInput = {
  row: jsonObject.describe("A dataset's row, with its answer."),
  evaluators: z.array(evaluator).min(1).describe("Names, with or without `builtin.`, or entries as in an eval's list."),
  judge: z.string().min(1).optional().describe('An entry of `judges`.'),
  judge_model: z.string().min(1).optional().describe("Another model on the judge's endpoint."),
  evaluation_level: z.enum(['turn', 'conversation']).default('turn'),
  allow_inapplicable: z
    .boolean()
    .default(false)
    .describe('Lets a row pass that some evaluators do not apply to, such as a tool check where no tool was called.'),
};

export const evaluationShape = z.object({
  passed: z.boolean().describe('True only where every evaluator scored the row and passed it.'),
  status: itemStatus,
  summary: z.string().describe('A line for each evaluator with its reason, for an assertion message.'),
  results: itemShape.shape.results,
  conversation: itemShape.shape.conversation,
});

export type EvaluateRequest = z.output<z.ZodObject<typeof evaluateInput>>;
export type Evaluation = z.output<typeof evaluationShape>;
