import { resultId } from './result-id.ts';
import type { Result, Verdict } from './result.ts';
import type { Turn } from './turn.ts';

/**
 * An eval's verdicts on a turn, as results of this moment. `chosenWith` is the chance that Turnmark itself gave the
 * turn. Sampling upstream is multiplied in here and nowhere else.
 */
export function resultsOf(turn: Turn, evalName: string, verdicts: Verdict[], chosenWith: number): Result[] {
  const probability = chosenWith * (turn.upstreamProbability ?? 1);
  const time = Date.now();
  return verdicts.map(({ criterion, outcome, usage }) => {
    return { id: resultId(turn, evalName, criterion), evalName, criterion, outcome, usage, probability, time };
  });
}
