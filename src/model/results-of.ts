import { resultId } from './result-id.ts';
import type { Result, Verdict } from './result.ts';
import type { Turn } from './turn.ts';

/**
 * Turns an eval's verdicts into results, dated now. `chosenWith` is the chance that Turnmark's own sampling gave the
 * turn. The app's sampling rate is multiplied in here and nowhere else.
 */
export function resultsOf(turn: Turn, evalName: string, verdicts: Verdict[], chosenWith: number): Result[] {
  const probability = chosenWith * (turn.upstreamProbability ?? 1);
  const time = Date.now();
  return verdicts.map(({ criterion, outcome, usage }) => {
    return { id: resultId(turn, evalName, criterion), evalName, criterion, outcome, usage, probability, time };
  });
}
