import { hash } from 'node:crypto';
import type { ItemStatus } from '../../api/evals-shapes.ts';
import type { JsonObject } from '../../model/json.ts';
import { textOf } from '../../model/row-messages.ts';
import { turnFromRow } from '../../model/row.ts';
import type { Turn } from '../../model/turn.ts';

/**
 * All that a comparison reads of a row. It is stored with the row's results, and is terse because a comparison reads
 * every one of two runs. A status is its first letter. `statuses` and `scores` have an entry for each evaluator.
 */
export type Marks = [id: string, key: string, status: string, statuses: string, scores: (number | null)[]];

/** In `statuses`, where a row of an exported file lacks a result that other rows have. */
export const NO_RESULT = '-';

const KEY_LENGTH = 16;

export function requestOf({ query, messages, conversation }: JsonObject): Pick<Turn, 'history' | 'query'> {
  return turnFromRow({ query, messages, conversation });
}

/** A row is known by its `id` and by what the user said, since answers, prompts and context change between runs. */
export function keyOf(row: JsonObject): string {
  const { history, query } = requestOf(row);
  const earlier = history.filter(({ role }) => role === 'user').map(textOf);
  const id = typeof row.id === 'number' || typeof row.id === 'string' ? String(row.id) : '';
  // Turns whose text is gone would otherwise all ask the same.
  return hash('sha1', JSON.stringify([id, earlier, query ?? row.trace_id]), 'base64').slice(0, KEY_LENGTH);
}

export function marksOf(
  { id, key, status }: { id: string; key: string; status: ItemStatus },
  results: ({ status: ItemStatus; score: number | null } | undefined)[],
): Marks {
  const statuses = results.map((result) => result?.status[0] ?? NO_RESULT).join('');
  return [id, key, status[0]!, statuses, results.map((result) => result?.score ?? null)];
}
