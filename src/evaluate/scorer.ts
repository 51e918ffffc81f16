import { UserError } from '../model/errors.ts';
import { errored, type Criterion, type Outcome, type Usage, type Verdict } from '../model/result.ts';
import type { Executor, Scorer } from '../model/scorer.ts';
import type { Turn } from '../model/turn.ts';
import type { TurnCaller, PreparedEvaluator } from './evaluator.ts';
import { isBlankAnswer, isUnanswered, withoutUnearnedPass } from './evidence.ts';
import { lacking } from './outcomes.ts';
import { addUsage, NO_USAGE } from './usage.ts';

/** Even a caller with no patience left gets one try. */
const LEAST_PATIENCE_MS = 1000;

export interface Entry {
  criterion: Criterion;
  prepared: PreparedEvaluator;
  /** Applies the `data_mapping`. */
  map: ((turn: Turn) => Turn) | undefined;
  executor: Executor | undefined;
  isDetector: boolean;
  /** Its outcome for a blank answer, if it reads the answer. */
  onBlank: Outcome | undefined;
}

/** An error's message may quote the text that it was working on, so only its kind is passed on. */
function crashed(error: unknown): Outcome {
  // A mapped column that cannot be read is named, and never quoted.
  if (error instanceof UserError && error.code === 'invalid_dataset') return errored('invalid_input', error.message);
  return errored('evaluator_failed', `The evaluator threw ${error instanceof Error ? error.name : 'an error'}.`);
}

function startOne({ prepared, map, isDetector, onBlank }: Entry, turn: Turn): Outcome | null {
  try {
    const mapped = map ? map(turn) : turn;
    if (onBlank && isBlankAnswer(mapped)) return onBlank;
    if (onBlank && isUnanswered(mapped)) return lacking('response');
    if (turn.skip && !prepared.seesUnscorableTurns) return { status: 'skipped', ...turn.skip };
    const outcome = prepared.start(mapped);
    return outcome && withoutUnearnedPass(outcome, turn, isDetector);
  } catch (error) {
    return crashed(error);
  }
}

async function finishOne(entry: Entry, turn: Turn, shared: Omit<TurnCaller, 'spend'>): Promise<Verdict> {
  const { criterion, prepared, map, isDetector } = entry;
  let usage: Usage | undefined;
  const caller: TurnCaller = { ...shared, spend: (spent) => void (usage = addUsage(usage ?? NO_USAGE, spent)) };
  let outcome: Outcome;
  try {
    outcome =
      startOne(entry, turn) ??
      withoutUnearnedPass(await prepared.finish!(map ? map(turn) : turn, caller), turn, isDetector);
  } catch (error) {
    caller.signal.throwIfAborted();
    outcome = crashed(error);
  }
  return usage ? { criterion, outcome, usage } : { criterion, outcome };
}

/** `closing` aborts whatever is still waiting when the process is done with its evaluators. */
export function createScorer(entries: Entry[], separateCalls: boolean, closing: AbortSignal): Scorer {
  const byName = new Map(entries.map((entry) => [entry.criterion.name, entry]));
  return {
    criteria: entries.map(({ criterion }) => criterion),
    executorOf: ({ name }) => byName.get(name)?.executor,
    start(turn) {
      const verdicts: Verdict[] = [];
      const waiting: Criterion[] = [];
      for (const entry of entries) {
        const outcome = startOne(entry, turn);
        if (outcome) verdicts.push({ criterion: entry.criterion, outcome });
        else waiting.push(entry.criterion);
      }
      return { verdicts, waiting };
    },
    async finish(turn, waiting, { signal, patienceMs } = {}) {
      const shared = {
        signal: AbortSignal.any(signal ? [signal, closing] : [closing]),
        deadline: patienceMs === undefined ? undefined : Date.now() + Math.max(patienceMs, LEAST_PATIENCE_MS),
        batch: {},
        separateCalls,
      };
      shared.signal.throwIfAborted();
      return Promise.all(
        waiting.map(async (criterion): Promise<Verdict> => {
          const entry = byName.get(criterion.name);
          if (entry?.criterion.fingerprint === criterion.fingerprint) return finishOne(entry, turn, shared);
          const detail = 'The eval was changed while this turn waited.';
          return { criterion, outcome: { status: 'skipped', reason: 'eval_changed', detail } };
        }),
      );
    },
  };
}
