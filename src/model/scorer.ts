import type { Criterion, Verdict } from './result.ts';
import type { Turn } from './turn.ts';

/** An eval's evaluators, ready to run. Neither step throws: an evaluator's failure is its own errored verdict. */
export interface Scorer {
  readonly criteria: readonly Criterion[];
  /**
   * Decides all that needs no waiting: the checks, the code metrics, and every skip for a missing input.
   * What is left `waiting` needs a judge or the user's own code.
   */
  start(turn: Turn): { verdicts: Verdict[]; waiting: Criterion[] };
  /**
   * Gives one verdict for each of `waiting`. Passing faults are retried, for as long as `patienceMs` allows.
   * Rejects only when `signal` aborts, which leaves the work undone rather than failed.
   */
  finish(
    turn: Turn,
    waiting: readonly Criterion[],
    options?: { signal?: AbortSignal; patienceMs?: number },
  ): Promise<Verdict[]>;
}
