import { statusOf } from '../model/outcome.ts';
import type { Result } from '../model/result.ts';
import { reasonOf } from '../store/results/rollups.ts';
import { counter, histogram } from '../telemetry/metrics.ts';
import type { Recorded } from './recorder.ts';

const resultCount = counter('results', 'Results by outcome, with the skip reason or the cause of the error.', [
  'eval',
  'evaluator',
  'outcome',
  'reason',
]);
const scoreCount = counter('scores', 'Scores by value; on a continuous scale, by tenth of its range.', [
  'eval',
  'evaluator',
  'score',
]);
const timeToScore = histogram(
  'time_to_score_seconds',
  "From the arrival of a turn's last record to its results.",
  [0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900],
  ['eval'],
);

/** Keeps the number of series small whatever a custom evaluator returns. */
function scoreBand({ criterion: { scale }, outcome }: Result): number | undefined {
  if (outcome.status !== 'scored') return undefined;
  const range = scale.max - scale.min;
  const step = scale.type === 'continuous' || range > 20 ? range / 10 : 1;
  const score = Math.min(Math.max(outcome.score, scale.min), scale.max);
  return scale.min + Math.floor((score - scale.min) / step + 1e-9) * step;
}

export function countResults(recorded: Recorded[]): void {
  // Counted by kind first, since a batch holds many results and few kinds.
  const kinds = new Map<Result['criterion'], Map<string, { result: Result; count: number }>>();
  for (const { stored, results } of recorded) {
    timeToScore.observe({ eval: results[0]!.evalName }, (results[0]!.time - stored.receivedAt) / 1000);
    for (const result of results) {
      const { criterion, outcome } = result;
      const ofCriterion = kinds.get(criterion) ?? kinds.set(criterion, new Map()).get(criterion)!;
      const key = outcome.status === 'scored' ? `${outcome.passed} ${outcome.score}` : reasonOf(result)!;
      const kind = ofCriterion.get(key) ?? ofCriterion.set(key, { result, count: 0 }).get(key)!;
      kind.count++;
    }
  }
  for (const { result, count } of kinds.values().flatMap((ofCriterion) => ofCriterion.values())) {
    const { evalName, criterion, outcome } = result;
    const names = { eval: evalName, evaluator: criterion.name };
    resultCount.inc({ ...names, outcome: statusOf(outcome), reason: reasonOf(result) ?? '' }, count);
    const band = scoreBand(result);
    if (band !== undefined) scoreCount.inc({ ...names, score: Number(band.toPrecision(6)) }, count);
  }
}
