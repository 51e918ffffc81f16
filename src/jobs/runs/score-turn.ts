import type { Criterion, Verdict } from '../../model/result.ts';
import type { Scorer } from '../../model/scorer.ts';
import type { Turn } from '../../model/turn.ts';

/**
 * Both steps of the scorer that live scoring uses, for a caller that can wait. `admit` narrows the criteria that need
 * a judge or the user's code, and those that it leaves out get no verdict.
 */
export async function scoreTurn(
  scorer: Scorer,
  turn: Turn,
  { admit, signal }: { admit: (criterion: Criterion) => boolean; signal?: AbortSignal },
): Promise<Verdict[]> {
  const { verdicts, waiting } = scorer.start(turn);
  const admitted = waiting.filter(admit);
  return admitted.length === 0 ? verdicts : [...verdicts, ...(await scorer.finish(turn, admitted, { signal }))];
}
