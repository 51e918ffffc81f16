import { meetsThreshold } from '../../../evaluate/definition.ts';
import { codeOf } from '../../../model/outcome.ts';
import type { Criterion, Outcome } from '../../../model/result.ts';
import { addOutcome, emptyTally, summarize } from '../../../model/stats.ts';
import { balancedAccuracy, bestThreshold, confusionOf, kappa, spearman, type Estimate } from './agreement.ts';
import { labelScaleOf, type LabelledRow } from './labels.ts';

export interface Disagreement {
  file: string;
  line: number;
  id: unknown;
  kind: 'false_pass' | 'false_failure';
  label: number | string;
  score: number;
  explanation: string;
}

/** How one evaluator agrees with one label. Every figure is over the scored rows, and null where they cannot give it. */
export interface Calibration {
  name: string;
  evaluator: string;
  judge_model: string | null;
  threshold: number;
  label: string;
  label_type: 'binary' | 'rating';
  /** The worst label that counts as a pass. */
  label_threshold: number;
  scored: number;
  skipped: number;
  errored: number;
  /** The share of rows that were scored, leaving out those to which the evaluator does not apply. */
  coverage: number | null;
  /** Why rows have no score, commonest first. */
  unscored: { reason: string; detail: string; rows: number }[];
  balanced_accuracy: Estimate | null;
  kappa: Estimate | null;
  spearman: Estimate | null;
  true_passes: number;
  true_failures: number;
  false_passes: number;
  false_failures: number;
  suggested: { threshold: number; balanced_accuracy: number } | null;
  worst: Disagreement[];
}

export interface Observation {
  row: LabelledRow;
  outcome: Outcome;
}

function unscoredOf(observations: Observation[]): Calibration['unscored'] {
  const causes = observations.flatMap(({ outcome }) =>
    outcome.status === 'scored' ? [] : [{ reason: codeOf(outcome), detail: outcome.detail }],
  );
  return [...Map.groupBy(causes, ({ reason }) => reason).values()]
    .map((group) => ({ ...group[0]!, rows: group.length }))
    .toSorted((a, b) => b.rows - a.rows);
}

export function calibrationOf(
  { name, evaluator, judgeModel, scale }: Criterion,
  label: string,
  observations: Observation[],
  options: { labelThreshold?: number; worst: number },
): Calibration {
  const labels = labelScaleOf(
    observations.map(({ row }) => row.labels.get(label)!),
    scale,
    options.labelThreshold,
  );
  const scored = observations.flatMap(({ row, outcome }) => {
    if (outcome.status !== 'scored') return [];
    const rating = labels.numberOf(row.labels.get(label)!);
    const shouldPass = meetsThreshold(rating, { direction: scale.direction, threshold: labels.threshold });
    const gap =
      (outcome.score - scale.min) / (scale.max - scale.min) - (rating - labels.min) / (labels.max - labels.min || 1);
    return [{ ...outcome, row, rating, shouldPass, distance: Math.abs(gap) }];
  });
  const counts = confusionOf(scored);
  const best = bestThreshold(scored, scale);
  const tally = emptyTally();
  for (const { outcome } of observations) addOutcome(tally, outcome);
  const { skipped, errored, coverage } = summarize(tally);
  return {
    name,
    evaluator,
    judge_model: judgeModel,
    threshold: scale.threshold,
    label,
    label_type: labels.isBinary ? 'binary' : 'rating',
    label_threshold: labels.threshold,
    scored: scored.length,
    skipped,
    errored,
    coverage,
    unscored: unscoredOf(observations),
    balanced_accuracy: balancedAccuracy(counts),
    kappa: kappa(counts),
    spearman: spearman(
      scored.map(({ score }) => score),
      scored.map(({ rating }) => rating),
    ),
    true_passes: counts.truePasses,
    true_failures: counts.trueFailures,
    false_passes: counts.falsePasses,
    false_failures: counts.falseFailures,
    suggested: best && { threshold: best.threshold, balanced_accuracy: best.balancedAccuracy },
    worst: scored
      .filter(({ passed, shouldPass }) => passed !== shouldPass)
      .toSorted((a, b) => b.distance - a.distance)
      .slice(0, options.worst)
      .map(({ row: { file, line, row, labels: given }, passed, score, explanation }) => {
        return {
          file,
          line,
          id: row.id ?? null,
          kind: passed ? 'false_pass' : 'false_failure',
          label: given.get(label)!,
          score,
          explanation,
        };
      }),
  };
}
