import type { Batch } from '../store/results/batch.ts';
import { reasonOf } from '../store/results/rollups.ts';
import { counter } from '../telemetry/metrics.ts';

const resultCount = counter('results', 'Results by outcome, with the skip reason or the cause of the error.', [
  'eval',
  'evaluator',
  'outcome',
  'reason',
]);

export function countResults(recorded: Batch['results']): void {
  for (const { results } of recorded) {
    for (const result of results) {
      const { evalName, criterion, outcome } = result;
      const label = outcome.status === 'scored' ? (outcome.passed ? 'passed' : 'failed') : outcome.status;
      resultCount.inc({ eval: evalName, evaluator: criterion.name, outcome: label, reason: reasonOf(result) ?? '' });
    }
  }
}
