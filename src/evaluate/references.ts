// A reference may be a list of accepted answers. The answer then gets its best score against any one of them.
import type { Outcome } from '../model/result.ts';
import { referenceList, unpacked } from '../model/row-values.ts';
import type { Turn } from '../model/turn.ts';
import { fieldOf, TURN_FIELD_NAMES } from './template.ts';

/**
 * A copy of the turn for each accepted answer in the first of `fields` that lists some, or else the turn alone.
 * Where `answer` is itself a list or a map, the reference is the one that was expected, and stays whole.
 */
export function withEachReference(turn: Turn, fields: string[], answer: string | null): Turn[] {
  for (const field of fields) {
    const references = TURN_FIELD_NAMES.includes(field) ? undefined : referenceList(fieldOf(turn, field));
    if (!references || unpacked(answer) !== answer) continue;
    const texts = references.length > 0 ? references : [/[.[]/.test(field) ? '' : undefined];
    return texts.map((text) => ({ ...turn, fields: { ...turn.fields, [field]: text } }));
  }
  return [turn];
}

/**
 * The best outcome, or with `isWorst` the worst. A reference that could not be compared might have changed the verdict.
 */
export function bestOf(outcomes: Outcome[], isWorst: boolean = false): Outcome {
  if (outcomes.length === 1) return outcomes[0]!;
  const scored = outcomes.filter((outcome) => outcome.status === 'scored');
  const [best] = scored.toSorted((a, b) => (isWorst ? a.score - b.score : b.score - a.score));
  const unscored = outcomes.find(({ status }) => status !== 'scored');
  if (!best || (unscored && best.passed === isWorst)) return unscored!;
  const which = `Reference ${outcomes.indexOf(best) + 1} of ${outcomes.length} is the closest.`;
  return { ...best, explanation: `${best.explanation} ${which}` };
}
