import type { Criterion, Verdict } from './result.ts';
import type { Turn } from './turn.ts';

/** Where waiting criteria run. Each has a bounded queue of its own, so that one which hangs holds up no other. */
export interface Executor {
  /** `judge`, `judges.NAME`, `model`, or `code:NAME` for one of the user's own evaluators. */
  name: string;
  /** How many turns it works on at a time. */
  concurrency: number;
  /** For one that cannot keep up with live traffic: the chance, above 0, to give the next turn. Runs never ask. */
  chance?(): number;
}

/** An eval's evaluators, ready to run. Neither step throws: an evaluator's failure is its own errored verdict. */
export interface Scorer {
  readonly criteria: readonly Criterion[];
  /**
   * Decides all that needs no waiting: the checks, the code metrics, and every skip for a missing input.
   * What is left `waiting` needs a judge or the user's own code.
   */
  start(turn: Turn): { verdicts: Verdict[]; waiting: Criterion[] };
  /** Undefined for a check, which never waits, and for a criterion that is not this eval's. */
  executorOf(criterion: Pick<Criterion, 'name'>): Executor | undefined;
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
