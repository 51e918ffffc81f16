import { z } from 'zod';
import { numeric } from '../../config/scalars.ts';
import type { CodeEvaluator } from '../definition.ts';
import { share, text } from '../parameters.ts';
import { ZERO_TO_ONE } from '../scales.ts';
import { fieldOf } from '../template.ts';
import { measured } from './measured.ts';
import { readInput } from './structured-input.ts';

const MAX_DOCUMENTS = 10_000;
const TOP = 3;
const XDCG_WEIGHTS = [1, 0.6, 0.36];

const detailThreshold = numeric(z.number()).optional().describe('A pass mark that affects only the details.');

const parametersSchema = z
  .strictObject({
    ground_truth_label_min: numeric(z.int()).default(0).describe('The label of an irrelevant document.'),
    ground_truth_label_max: numeric(z.int().max(100)).default(4).describe('The label of a perfect document.'),
    ndcg_threshold: share.optional().describe("Foundry's name for `threshold`."),
    xdcg_threshold: detailThreshold,
    fidelity_threshold: detailThreshold,
    top1_relevance_threshold: detailThreshold,
    top3_max_relevance_threshold: detailThreshold,
    total_retrieved_documents_threshold: detailThreshold,
    total_ground_truth_documents_threshold: detailThreshold,
  })
  .refine((labels) => labels.ground_truth_label_min < labels.ground_truth_label_max, {
    path: ['ground_truth_label_max'],
    error: 'must be above ground_truth_label_min',
  });
type Parameters = z.output<typeof parametersSchema>;

const resultsSchema = z.array(z.object({ document_id: text, relevance_score: z.number() })).max(MAX_DOCUMENTS);

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

function rankingMetrics(ranked: number[], ideal: number[], lowestLabel: number): Record<string, number> {
  const gain = (labels: number[]): number =>
    sum(labels.slice(0, TOP).map((label, index) => (2 ** label - 1) / Math.log2(index + 2)));
  const worth = (labels: number[]): number =>
    sum(labels.map((label) => (label > lowestLabel ? 2 ** (label + 1) - 1 : 0)));
  return {
    'ndcg@3': gain(ideal) > 0 ? Math.max(0, gain(ranked) / gain(ideal)) : 0,
    'xdcg@3': sum(XDCG_WEIGHTS.map((weight, index) => 25 * weight * (ranked[index] ?? 0))) / sum(XDCG_WEIGHTS),
    fidelity: worth(ranked) / (worth(ideal) || 1),
    top1_relevance: ranked[0] ?? 0,
    top3_max_relevance: ranked.length > 0 ? Math.max(...ranked.slice(0, TOP)) : 0,
  };
}

/** Foundry's default of 50 for the two top labels cannot be met on its own scale; here it is the scale's middle. */
function secondaryThresholds(parameters: Parameters): Record<string, number> {
  const middle = (parameters.ground_truth_label_min + parameters.ground_truth_label_max) / 2;
  return {
    'xdcg@3': parameters.xdcg_threshold ?? 50,
    fidelity: parameters.fidelity_threshold ?? 0.5,
    top1_relevance: parameters.top1_relevance_threshold ?? middle,
    top3_max_relevance: parameters.top3_max_relevance_threshold ?? middle,
    total_retrieved_documents: parameters.total_retrieved_documents_threshold ?? 50,
    total_ground_truth_documents: parameters.total_ground_truth_documents_threshold ?? 50,
  };
}

export const documentRetrieval: CodeEvaluator<Parameters> = {
  name: 'document_retrieval',
  version: '1',
  summary: 'How well a ranking agrees with relevance labels (NDCG of the top three).',
  inputs: { required: ['retrieval_ground_truth', 'retrieved_documents'], optional: [] },
  levels: ['turn', 'operation'],
  scale: ZERO_TO_ONE,
  parameters: parametersSchema,
  // A row of search results has no answer.
  seesUnscorableTurns: true,
  resolve: ({ ndcg_threshold }) => ({ threshold: ndcg_threshold }),
  prepare(parameters, threshold = ZERO_TO_ONE.threshold) {
    const label = z.int().min(parameters.ground_truth_label_min).max(parameters.ground_truth_label_max);
    const labelsSchema = z
      .array(z.object({ document_id: text, query_relevance_label: label }))
      .min(1)
      .max(MAX_DOCUMENTS);
    const thresholds = Object.entries(secondaryThresholds(parameters));
    return (turn) => {
      const labelled = readInput('retrieval_ground_truth', fieldOf(turn, 'retrieval_ground_truth'), labelsSchema);
      if ('status' in labelled) return labelled;
      const results = readInput('retrieved_documents', fieldOf(turn, 'retrieved_documents'), resultsSchema);
      if ('status' in results) return results;

      const labels = new Map(labelled.value.map((entry) => [entry.document_id, entry.query_relevance_label]));
      const scores = new Map(results.value.map((entry) => [entry.document_id, entry.relevance_score]));
      const ranking = [...scores].toSorted((a, b) => b[1] - a[1]).map(([id]) => labels.get(id));
      const holes = ranking.filter((value) => value === undefined).length;
      const ideal = [...labels.values()].toSorted((a, b) => b - a);
      const metrics: Record<string, number> = {
        ...rankingMetrics(
          ranking.map((value) => value ?? 0),
          ideal,
          parameters.ground_truth_label_min,
        ),
        holes,
        holes_ratio: holes / (results.value.length || 1),
        total_retrieved_documents: results.value.length,
        total_ground_truth_documents: labelled.value.length,
      };
      const verdicts = Object.fromEntries(
        thresholds.map(([name, least]) => [`${name}_passed`, metrics[name]! >= least]),
      );
      const details = { ...metrics, ...verdicts, holes_passed: holes === 0 };
      return measured('NDCG@3', metrics['ndcg@3']!, parameters.ndcg_threshold ?? threshold, details);
    };
  },
};
