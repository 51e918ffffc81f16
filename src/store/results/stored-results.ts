import type { DatabaseSync, SQLOutputValue } from 'node:sqlite';
import { resultId } from '../../model/result-id.ts';
import type { Criterion, ErrorCause, Outcome, Result, SkipReason } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';

/** A stored result, or the place of one that is still being worked on. Its text is empty once retention has ended. */
export type StoredResult = Omit<Result, 'outcome' | 'usage'> & {
  outcome: Outcome | { status: 'pending'; isAdmitted: boolean };
};

function outcomeOf({
  status,
  reason,
  score,
  passed,
  detail,
  details,
}: Record<string, SQLOutputValue>): StoredResult['outcome'] {
  const text = (detail as string | null) ?? '';
  if (status === 'pending') return { status, isAdmitted: reason === null };
  if (status === 'skipped') return { status, reason: reason as SkipReason, detail: text };
  if (status === 'errored') return { status, cause: reason as ErrorCause, detail: text };
  const more = details === null ? {} : { details: JSON.parse(details as string) };
  return { status: 'scored', score: score as number, passed: passed === 1, explanation: text, ...more };
}

export type ResultsOfTurn = (turnId: number, turn: Pick<Turn, 'traceId' | 'answerSpanId' | 'level'>) => StoredResult[];

export function prepareResultsOfTurn(database: DatabaseSync): ResultsOfTurn {
  const select = database.prepare(
    'SELECT results.*, eval_name, criterion FROM results JOIN criteria ON id = criterion_id WHERE turn_id = ?',
  );
  return (turnId, turn) =>
    select.all(turnId).map((row) => {
      const criterion: Criterion = JSON.parse(row.criterion as string);
      const {
        eval_name: evalName,
        probability,
        time,
      } = row as { eval_name: string; probability: number; time: number };
      return {
        id: resultId(turn, evalName, criterion),
        evalName,
        criterion,
        outcome: outcomeOf(row),
        probability,
        time,
      };
    });
}
