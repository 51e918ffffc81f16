import { z } from 'zod';
import { numeric } from '../../config/scalars.ts';
import type { Outcome } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { CodeEvaluator } from '../definition.ts';
import { missingText } from '../inputs.ts';
import { share } from '../parameters.ts';
import { bestOf, withEachReference } from '../references.ts';
import { ZERO_TO_ONE } from '../scales.ts';
import { asText, fieldOf } from '../template.ts';
import { measured, TOO_LONG } from './measured.ts';
import { loadMeteor, METEOR_WEIGHTS } from './meteor.ts';
import { precisionRecall, type Overlap } from './overlap.ts';
import { bleu, gleu, rougeOverlap, wordOverlap } from './similarity.ts';

function measuredOverlap(label: string, overlap: Overlap, threshold: number): Outcome {
  const { f1, ...parts } = precisionRecall(overlap);
  return measured(label, f1, threshold, parts);
}

type Compare = (response: string, groundTruth: string) => Outcome;

/** A metric that compares the answer with `ground_truth`. */
function textMetric<Parameters>(metric: {
  name: string;
  summary: string;
  parameters: z.ZodType<Parameters>;
  resolve?: CodeEvaluator<Parameters>['resolve'];
  prepare(parameters: Parameters, threshold: number): Compare | Promise<Compare>;
}): CodeEvaluator<Parameters> {
  return {
    ...metric,
    version: '1',
    inputs: { required: ['response', 'ground_truth'], optional: [] },
    levels: ['turn', 'operation'],
    scale: ZERO_TO_ONE,
    async prepare(parameters, threshold = ZERO_TO_ONE.threshold) {
      const compare = await metric.prepare(parameters, threshold);
      const blank = missingText(['ground_truth']);
      const score = (turn: Turn): Outcome =>
        blank(turn) ?? compare(turn.response ?? '', asText(fieldOf(turn, 'ground_truth')));
      return (turn) => bestOf(withEachReference(turn, ['ground_truth'], turn.response).map(score));
    },
  };
}

export const TEXT_METRICS: CodeEvaluator[] = [
  textMetric({
    name: 'f1_score',
    summary: 'The words that the answer shares with the reference.',
    parameters: z.strictObject({}),
    prepare: (_parameters, threshold) => (response, groundTruth) =>
      measuredOverlap('F1', wordOverlap(response, groundTruth), threshold),
  }),
  textMetric({
    name: 'bleu_score',
    summary: "The share of the answer's runs of one to four words that are in the reference.",
    parameters: z.strictObject({}),
    prepare: (_parameters, threshold) => (response, groundTruth) =>
      measured('BLEU', bleu(response, groundTruth), threshold),
  }),
  textMetric({
    name: 'gleu_score',
    summary: 'The lower of precision and recall over runs of one to four words.',
    parameters: z.strictObject({}),
    prepare: (_parameters, threshold) => (response, groundTruth) =>
      measured('GLEU', gleu(response, groundTruth), threshold),
  }),
  textMetric({
    name: 'rouge_score',
    summary: 'Overlap with the reference, by runs of words or by the longest common subsequence.',
    parameters: z.strictObject({
      rouge_type: z
        .enum(['rouge1', 'rouge2', 'rouge3', 'rouge4', 'rouge5', 'rougeL'])
        .describe('The length of a run, or L for the subsequence.'),
      precision_threshold: share.default(0.5).describe('A pass mark that affects only the details.'),
      recall_threshold: share.default(0.5).describe('A pass mark that affects only the details.'),
      f1_score_threshold: share.optional().describe("Foundry's name for `threshold`."),
    }),
    resolve: ({ f1_score_threshold }) => ({ threshold: f1_score_threshold }),
    prepare: (parameters, threshold) => (response, groundTruth) => {
      const variant = parameters.rouge_type.at(-1)!;
      const overlap = rougeOverlap(response, groundTruth, variant);
      if (!overlap) return TOO_LONG;
      const { precision, recall, f1 } = precisionRecall(overlap);
      return measured(`ROUGE-${variant}`, f1, parameters.f1_score_threshold ?? threshold, {
        precision,
        recall,
        precision_passed: precision >= parameters.precision_threshold,
        recall_passed: recall >= parameters.recall_threshold,
      });
    },
  }),
  textMetric({
    name: 'meteor_score',
    summary: 'Overlap with the reference that allows stems and synonyms, and rewards word order.',
    parameters: z.strictObject({
      alpha: share.default(METEOR_WEIGHTS.alpha).describe('The weight of recall against precision.'),
      beta: numeric(z.number().nonnegative())
        .default(METEOR_WEIGHTS.beta)
        .describe('How steeply disorder is penalised.'),
      gamma: share.default(METEOR_WEIGHTS.gamma).describe('The largest penalty for disorder.'),
    }),
    async prepare(weights, threshold) {
      const meteor = await loadMeteor(weights);
      return (response, groundTruth) => measured('METEOR', meteor(response, groundTruth), threshold);
    },
  }),
];
