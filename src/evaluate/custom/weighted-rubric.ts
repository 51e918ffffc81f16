import { z } from 'zod';
import { flag, numeric } from '../../config/scalars.ts';
import { isObject } from '../../model/json.ts';
import { skipped, type Outcome, type Scale } from '../../model/result.ts';
import type { Evaluator } from '../evaluator.ts';
import { missingText } from '../inputs.ts';
import type { Reply } from '../judge/judge.ts';
import type { Question } from '../judge/question.ts';
import { noteShortening } from '../judge/shorten.ts';
import { share } from '../parameters.ts';
import { ZERO_TO_ONE } from '../scales.ts';

const passMark = share.optional();

function withId(dimension: unknown): unknown {
  if (!isObject(dimension)) return dimension;
  const { dimension_id, rubric_id, ...rest } = dimension;
  return { id: dimension_id ?? rubric_id, ...rest };
}

const dimensionSchema = z.strictObject({
  id: z.string().min(1),
  name: z.string().optional(),
  description: z.string().trim().min(1),
  weight: numeric(z.int().min(1).max(10)).default(1),
  always_applicable: flag.default(false),
});

/** Foundry's exports carry these beside a definition; they have no bearing on a score. */
export const ENVELOPE_KEYS = Object.fromEntries(
  ['name', 'display_name', 'description', 'version', 'categories', 'init_parameters', 'data_schema', 'metrics'].map(
    (key) => [key, z.unknown().optional()],
  ),
);

export const weightedRubricSchema = z.strictObject({
  ...ENVELOPE_KEYS,
  type: z.literal('rubric').optional(),
  pass_threshold: passMark,
  dimensions: z
    .array(z.preprocess(withId, dimensionSchema))
    .min(1)
    .max(100)
    .refine((all) => new Set(all.map(({ id }) => id)).size === all.length, { error: 'Two dimensions share an id.' }),
});

type Dimension = z.output<typeof dimensionSchema>;

function questionsOf(name: string, dimensions: Dimension[]): Question[] {
  const keys = dimensions.map(({ id }) => id.replaceAll(/[^a-z\d]+/gi, '_').slice(0, 48));
  return dimensions.map(({ description, always_applicable }, index) => {
    const key = keys[index]!;
    const exception = always_applicable ? '' : ' Set applicable to false if the turn gave no occasion for this.';
    return {
      key: /^[a-z]/i.test(key) && keys.indexOf(key) === index ? key : `dimension_${index + 1}`,
      rubric: `${description}\n1 not met at all, 2 mostly not, 3 partly, 4 mostly, 5 fully.${exception}`,
      scores: [1, 2, 3, 4, 5],
      sees: ['system', 'tools', 'history', 'query', 'context', 'steps', 'response'],
      isOptional: !always_applicable,
      party: `rubric ${name}`,
    };
  });
}

function weigh(dimensions: Dimension[], replies: Reply[], threshold: number): Outcome {
  // Leaving out a dimension that has no score would move the mean, so that is an error for the whole rubric.
  const failure = replies.find((reply) => reply instanceof Error);
  if (failure) return failure.outcome;
  const answers = replies as Exclude<Reply, Error>[];
  const scores = answers.map((answer, index) => {
    const { id, weight } = dimensions[index]!;
    return {
      id,
      score: answer.applies ? answer.score : null,
      applicable: answer.applies,
      weight,
      reason: answer.reason,
    };
  });
  const counted = scores.filter(({ applicable }) => applicable);
  if (counted.length === 0) return skipped('not_applicable', "None of the rubric's dimensions applies to this turn.");

  const earned = counted.reduce((sum, { score, weight }) => sum + weight * (score! - 1), 0);
  const score = earned / counted.reduce((sum, { weight }) => sum + weight * 4, 0);
  const costliest = counted.toSorted((a, b) => b.weight * (5 - b.score!) - a.weight * (5 - a.score!)).slice(0, 3);
  const explanation = costliest.map((part) => `${part.id} ${part.score}/5: ${part.reason}`).join(' ');
  const details = { dimension_scores: scores };
  return noteShortening(
    { status: 'scored', score, passed: score >= threshold, explanation, details },
    answers[0]!.shortened,
  );
}

/** Each dimension that applies is judged from 1 to 5. The score is their weighted mean, scaled to 0 to 1. */
export function weightedRubric(
  name: string,
  version: string,
  { dimensions, pass_threshold }: z.output<typeof weightedRubricSchema>,
): Evaluator<{ pass_threshold?: number }> {
  const scale: Scale = { ...ZERO_TO_ONE, threshold: pass_threshold ?? ZERO_TO_ONE.threshold };
  const questions = questionsOf(name, dimensions);
  return {
    name,
    version,
    kind: 'judge',
    summary: 'A weighted rubric.',
    inputs: { required: ['response'], optional: ['query', 'context', 'tool_calls', 'tool_definitions'] },
    levels: ['turn', 'conversation', 'operation'],
    scale,
    parameters: z.strictObject({ pass_threshold: passMark }),
    async prepare(parameters, setup) {
      const { judge, model } = await setup.judge();
      const threshold = setup.threshold ?? parameters.pass_threshold ?? scale.threshold;
      return {
        scale: { ...scale, threshold },
        judgeModel: model,
        identity: dimensions,
        start: missingText(['response']),
        async finish(turn, job) {
          const replies = await Promise.all(questions.map((question) => judge.ask(question, turn, model, job)));
          return weigh(dimensions, replies, threshold);
        },
      };
    },
  };
}
