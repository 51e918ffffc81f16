import type { DatabaseSync } from 'node:sqlite';
import { resultId } from '../../model/result-id.ts';
import type { Criterion, ErrorCause, Outcome, Result, SkipReason } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import { query } from '../../data-folder/database.ts';

/** A stored result, or the place of one that is still being worked on. Its text is empty once retention has ended. */
export type StoredResult = Omit<Result, 'outcome' | 'usage'> & {
  outcome: Outcome | { status: 'pending'; isAdmitted: boolean };
};

type OutcomeRow = { detail: string | null } & (
  | { status: 'pending'; reason: 'undecided' | null }
  | { status: 'skipped'; reason: SkipReason }
  | { status: 'errored'; reason: ErrorCause }
  | { status: 'scored'; score: number; passed: 0 | 1; details: string | null }
);

type ResultRow = OutcomeRow & Pick<Result, 'evalName' | 'probability' | 'time'> & { criterion: string };

function outcomeOf(row: OutcomeRow): StoredResult['outcome'] {
  const { status } = row;
  const text = row.detail ?? '';
  if (status === 'pending') return { status, isAdmitted: row.reason === null };
  if (status === 'skipped') return { status, reason: row.reason, detail: text };
  if (status === 'errored') return { status, cause: row.reason, detail: text };
  const more = row.details === null ? {} : { details: JSON.parse(row.details) };
  return { status, score: row.score, passed: row.passed === 1, explanation: text, ...more };
}

export type ResultsOfTurn = (turnId: number, turn: Pick<Turn, 'traceId' | 'answerSpanId' | 'level'>) => StoredResult[];

export function prepareResultsOfTurn(database: DatabaseSync): ResultsOfTurn {
  const select = query<ResultRow>(
    database,
    'SELECT results.*, eval_name AS evalName, criterion FROM results JOIN criteria ON id = criterion_id WHERE turn_id = ?',
  );
  return (turnId, turn) =>
    select.all(turnId).map((row) => {
      const { evalName, probability, time } = row;
      const criterion: Criterion = JSON.parse(row.criterion);
      const id = resultId(turn, evalName, criterion);
      return { id, evalName, criterion, outcome: outcomeOf(row), probability, time };
    });
}
