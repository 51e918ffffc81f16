import type { Criterion, Verdict } from './result.ts';
import type { Turn } from './turn.ts';

/** A place where slow evaluators run. Each executor has its own bounded queue, so one that hangs holds up no other. */
export interface Executor {
  /** `judge`, `judges.NAME`, `model`, or `code:NAME` for one of the user's own evaluators. */
  name: string;
  /** How many turns it works on at a time. */
  concurrency: number;
  /** For an executor that samples live traffic: the chance, above 0, of taking the next turn. Runs do not sample. */
  chance?(): number;
}

/** An eval's evaluators, ready to run. Neither step throws: an evaluator's failure is its own errored verdict. */
export interface Scorer {
  readonly criteria: readonly Criterion[];
  /**
   * Gives the verdicts that need no waiting: checks, code metrics, and skips for missing inputs. The criteria in
   * `waiting` need a judge, a local model or the user's code.
   */
  start(turn: Turn): { verdicts: Verdict[]; waiting: Criterion[] };
  /** Undefined for a check, which never waits, and for a criterion that is not this eval's. */
  executorOf(criterion: Pick<Criterion, 'name'>): Executor | undefined;
  /**
   * Gives one verdict for each of `waiting`, and retries temporary faults for up to `patienceMs`. Rejects only when
   * `signal` aborts, which leaves the work pending rather than failed.
   */
  finish(
    turn: Turn,
    waiting: readonly Criterion[],
    options?: { signal?: AbortSignal; patienceMs?: number },
  ): Promise<Verdict[]>;
}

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
