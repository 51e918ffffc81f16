import { z } from 'zod';
import { skipped, type Outcome } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { CodeEvaluator } from '../definition.ts';
import { missingInput } from '../inputs.ts';
import { fail, pass } from '../outcomes.ts';
import { share, text } from '../parameters.ts';
import { bestOf, withEachReference } from '../references.ts';
import { PASS_OR_FAIL, ZERO_TO_ONE } from '../scales.ts';
import { fieldsIn, parseTemplate } from '../template.ts';
import { embeddingCosine, LONGEST_EMBEDDED, TOO_LONG_TO_EMBED } from './embeddings.ts';
import { measured, TOO_LONG } from './measured.ts';
import { loadMeteor, METEOR_WEIGHTS } from './meteor.ts';
import { precisionRecall } from './overlap.ts';
import { bleu, fuzzyMatch, gleu, rougeOverlap, wordCosine } from './similarity.ts';

const sides = {
  input: text.describe('The text to grade, such as `{{sample.output_text}}`.'),
  reference: text.describe('The text to compare it with, such as `{{item.ground_truth}}`.'),
};

/** Gives what `compare` says of each accepted reference. */
function comparingEach<Result>(
  parameters: { input: string; reference: string },
  compare: (input: string, reference: string) => Result,
): (turn: Turn) => (Result | Outcome)[] {
  const [input, reference] = [parseTemplate(parameters.input), parseTemplate(parameters.reference)];
  // Skip if a field is absent. As a blank text it would equal another blank, and be contained in anything.
  const missing = missingInput([...input.fields, ...reference.fields]);
  return (turn) => {
    const graded = input.render(turn);
    return withEachReference(turn, reference.fields, graded).map(
      (each) => missing(each) ?? compare(graded, reference.render(each)),
    );
  };
}

/** To differ from a list of references, an input must differ from every one. */
function comparing(
  parameters: { input: string; reference: string; operation?: string },
  compare: (input: string, reference: string) => Outcome,
): (turn: Turn) => Outcome {
  const outcomesOf = comparingEach(parameters, compare);
  return (turn) => bestOf(outcomesOf(turn), parameters.operation === 'ne');
}

const stringCheckParameters = z.strictObject({
  ...sides,
  operation: z.enum(['eq', 'ne', 'like', 'ilike']).describe('Equals, differs, contains, or contains in any case.'),
});

export const stringCheck: CodeEvaluator<z.output<typeof stringCheckParameters>> = {
  name: 'string_check',
  version: '2',
  summary: 'One text equals, differs from or contains another.',
  inputs: { required: [], optional: [] },
  levels: ['turn', 'operation'],
  scale: PASS_OR_FAIL,
  parameters: stringCheckParameters,
  resolve: ({ input, reference }) => ({ reads: fieldsIn([input, reference]) }),
  prepare: ({ operation, ...templates }) =>
    comparing({ operation, ...templates }, (input, reference) => {
      if (operation === 'ne' && (input.trim() === '' || reference.trim() === ''))
        return skipped('missing_input', 'One of the two texts is empty, so any other text would differ from it.');
      if (operation === 'eq' || operation === 'ne') {
        const isEqual = input === reference;
        return (isEqual === (operation === 'eq') ? pass : fail)(
          `The input ${isEqual ? 'equals' : 'differs from'} the reference.`,
        );
      }
      if (reference.trim() === '')
        return skipped('missing_input', 'The reference is empty, so any input would contain it.');
      const contains =
        operation === 'like' ? input.includes(reference) : input.toLowerCase().includes(reference.toLowerCase());
      return contains ? pass('The input contains the reference.') : fail('The input does not contain the reference.');
    }),
};

const similarityParameters = z.strictObject({
  ...sides,
  evaluation_metric: z
    .enum([
      'fuzzy_match',
      'cosine',
      'bleu',
      'gleu',
      'meteor',
      'rouge_1',
      'rouge_2',
      'rouge_3',
      'rouge_4',
      'rouge_5',
      'rouge_l',
    ])
    .describe('`cosine` compares embeddings once an embedding model is pulled, and word counts until then.'),
  pass_threshold: share.optional().describe("Foundry's name for `threshold`."),
});

const EMPTY_REFERENCE = skipped('missing_input', 'The reference is empty, so no input could match it.');

async function loadMeasure(
  metric: z.output<typeof similarityParameters>['evaluation_metric'],
): Promise<(input: string, reference: string) => number | undefined> {
  if (metric === 'meteor') return loadMeteor(METEOR_WEIGHTS);
  if (metric === 'fuzzy_match') return fuzzyMatch;
  if (metric === 'cosine') return wordCosine;
  if (metric === 'bleu') return bleu;
  if (metric === 'gleu') return gleu;
  return (input, reference) => {
    const overlap = rougeOverlap(input, reference, metric.at(-1)!.toUpperCase());
    return overlap && precisionRecall(overlap).f1;
  };
}

export const textSimilarity: CodeEvaluator<z.output<typeof similarityParameters>> = {
  name: 'text_similarity',
  version: '1',
  summary: 'How close one text is to another, by a chosen metric.',
  inputs: { required: [], optional: [] },
  levels: ['turn', 'operation'],
  scale: ZERO_TO_ONE,
  parameters: similarityParameters,
  resolve: ({ input, reference, pass_threshold }) => ({
    threshold: pass_threshold,
    reads: fieldsIn([input, reference]),
  }),
  async prepare({ evaluation_metric: metric, pass_threshold, ...templates }, threshold = ZERO_TO_ONE.threshold) {
    const measure = await loadMeasure(metric);
    const label = metric === 'cosine' ? 'The cosine of the word counts' : `Similarity by ${metric}`;
    return comparing(templates, (input, reference) => {
      if (reference.trim() === '') return EMPTY_REFERENCE;
      const score = measure(input, reference);
      return score === undefined ? TOO_LONG : measured(label, score, pass_threshold ?? threshold);
    });
  },
  withModel: {
    task: 'embedding',
    prepare(
      { evaluation_metric: metric, pass_threshold, ...templates },
      threshold = ZERO_TO_ONE.threshold,
      models,
      model,
    ) {
      if (metric !== 'cosine') return undefined;
      const finish = comparingEach(templates, async (input, reference) => {
        const score = await embeddingCosine(input, reference, models, model);
        return measured('The cosine of the embeddings', score, pass_threshold ?? threshold);
      });
      const start = comparingEach(templates, (input, reference) => {
        if (reference.trim() === '') return EMPTY_REFERENCE;
        return Math.max(input.length, reference.length) > LONGEST_EMBEDDED ? TOO_LONG_TO_EMBED : null;
      });
      return {
        start: (turn) => start(turn).find(Boolean) ?? null,
        finish: async (turn) => bestOf(await Array.fromAsync(finish(turn))),
      };
    },
  },
};
