import { hash } from 'node:crypto';
import type { ItemStatus } from '../../api/evals-shapes.ts';
import type { JsonObject } from '../../model/json.ts';
import { DOES_NOT_APPLY, type Outcome } from '../../model/result.ts';
import { textOf } from '../../model/row-messages.ts';
import { turnFromRow } from '../../model/row.ts';
import { outlineOf } from '../../model/script.ts';
import type { Turn } from '../../model/turn.ts';

/**
 * All that a comparison reads of a row. It is stored with the row's results, and is terse because a comparison reads
 * every one of two runs. `letters` and `scores` have an entry for each evaluator.
 */
export type ScoreVector = [id: string, key: string, isBlank: 0 | 1, letters: string, scores: (number | null)[]];

/** Passed, failed, errored, skipped without looking, and not applicable. */
export type Letter = 'p' | 'f' | 'e' | 's' | 'n';

export function letterOf(outcome: Outcome): Letter {
  if (outcome.status === 'scored') return outcome.passed ? 'p' : 'f';
  if (outcome.status === 'errored') return 'e';
  return outcome.reason === DOES_NOT_APPLY ? 'n' : 's';
}

export const STATUS_OF: Record<Letter, ItemStatus> = {
  p: 'passed',
  f: 'failed',
  e: 'errored',
  s: 'skipped',
  n: 'skipped',
};

const PRECEDENCE: Letter[] = ['f', 'e', 'p', 's'];

/**
 * A row's verdict from its evaluators', in azd's order: one failure fails it, and it passes only where nothing errored.
 * A blank answer fails it too, since most checks find no fault in saying nothing.
 */
export function rowLetter(letters: string, isBlank: boolean): Letter {
  return isBlank ? 'f' : (PRECEDENCE.find((letter) => letters.includes(letter)) ?? 'n');
}

/** A row's results, in the order of the run's criteria. */
export interface RowResults {
  outcomes: Outcome[];
  isBlank: boolean;
}

export function rowStatus({ outcomes, isBlank }: RowResults): ItemStatus {
  return STATUS_OF[rowLetter(outcomes.map(letterOf).join(''), isBlank)];
}

const KEY_LENGTH = 16;

export function requestOf(row: JsonObject): Pick<Turn, 'history' | 'query'> {
  const { query, messages, conversation } = row;
  return turnFromRow({ query: outlineOf(row) ?? query, messages, conversation });
}

/** A row is known by its `id` and by what the user said, since answers, prompts and context change between runs. */
export function keyOf(row: JsonObject): string {
  const { history, query } = requestOf(row);
  const earlier = history.filter(({ role }) => role === 'user').map(textOf);
  const id = typeof row.id === 'number' || typeof row.id === 'string' ? String(row.id) : '';
  // Erased turns have no query, so they would otherwise all get the same key.
  return hash('sha1', JSON.stringify([id, earlier, query ?? row.trace_id]), 'base64').slice(0, KEY_LENGTH);
}

export function scoreVectorOf(id: string, { key, isBlank, outcomes }: RowResults & { key: string }): ScoreVector {
  const scores = outcomes.map((outcome) => (outcome.status === 'scored' ? outcome.score : null));
  return [id, key, isBlank ? 1 : 0, outcomes.map(letterOf).join(''), scores];
}
