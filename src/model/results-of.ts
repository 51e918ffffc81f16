import { resultId } from './result-id.ts';
import type { Result, Verdict } from './result.ts';
import type { Turn } from './turn.ts';

/** An eval's verdicts on a turn, as results of this moment. */
export function resultsOf(turn: Turn, evalName: string, verdicts: Verdict[], probability: number): Result[] {
  const time = Date.now();
  return verdicts.map(({ criterion, outcome, usage }) => {
    return { id: resultId(turn, evalName, criterion), evalName, criterion, outcome, usage, probability, time };
  });
}
