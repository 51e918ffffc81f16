import { skipped, type Outcome } from '../model/result.ts';
import { referenceList } from '../model/row-values.ts';
import type { Turn } from '../model/turn.ts';
import { lacking } from './outcomes.ts';
import { fieldOf, TURN_FIELD_NAMES } from './template.ts';
import { mayHaveColumn } from './unknown-columns.ts';

type Check = (turn: Turn) => Outcome | null;

function firstFailing(
  inputs: string[],
  fails: (value: unknown, input: string) => boolean,
  skipOf: (input: string) => Outcome,
): Check {
  const skips = inputs.map((input) => ({ input, skip: skipOf(input) }));
  return (turn) => {
    for (const { input, skip } of skips) if (fails(fieldOf(turn, input), input)) return skip;
    return null;
  };
}

export function missingInput(inputs: string[]): Check {
  return firstFailing(inputs, (value) => value === undefined, lacking);
}

/** For inputs that mean nothing when blank: a judge would find no fault in one, and no answer could match one. */
export function missingText(inputs: string[]): Check {
  return firstFailing(
    inputs,
    (value, input) =>
      value === undefined ||
      (input === 'ground_truth' && referenceList(value)?.length === 0) ||
      (typeof value === 'string' && !/\S/.test(value)),
    (input) => skipped('missing_input', `The turn's ${input} is missing or empty.`),
  );
}

/** Other names of a turn's own fields. */
export const ALIASES: Record<string, string> = {
  Input: 'query',
  System: 'system',
  Output: 'response',
  output_text: 'response',
  output_items: 'response',
};

const WHOLE = ['messages', 'conversation'];
/** The other columns that a field can be read out of. */
const ALSO_IN: Record<string, string[]> = {
  query: WHOLE,
  response: WHOLE,
  system: ['query', ...WHOLE],
  context: ['conversation'],
  tool_calls: ['response', ...WHOLE],
  messages: ['query', 'response', 'conversation'],
};

/** Whether `field` can have a value in a dataset with these columns, or without columns, in a turn from traces. */
export function isAvailable(field: string, columns: readonly string[] | undefined): boolean {
  const root = field.split(/[.[]/)[0]!;
  if (!columns) return TURN_FIELD_NAMES.includes(root);
  const own = Object.hasOwn(ALIASES, root) ? ALIASES[root]! : root;
  const others = Object.hasOwn(ALSO_IN, own) ? ALSO_IN[own]! : [];
  return [field, root, own, ...others].some((name) => mayHaveColumn(columns, name));
}

export function availableFields(columns: readonly string[] | undefined): string[] {
  return [...new Set([...(columns ?? []), ...TURN_FIELD_NAMES.filter((name) => isAvailable(name, columns))])];
}
