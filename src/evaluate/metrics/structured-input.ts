import type { z } from 'zod';
import { errored, type Outcome } from '../../model/result.ts';
import { unpacked } from '../../model/row-values.ts';
import { lacking } from '../outcomes.ts';

/** Reads a column that holds a list, which a CSV cell has as text. A refusal names the place, never the value. */
export function readInput<Value>(name: string, raw: unknown, schema: z.ZodType<Value>): { value: Value } | Outcome {
  if (raw === undefined || raw === '') return lacking(name);
  const parsed = schema.safeParse(unpacked(raw));
  if (parsed.success) return { value: parsed.data };
  const { path, message } = parsed.error.issues[0]!;
  return errored('invalid_input', `${[name, ...path.map(String)].join('.')}: ${message}.`);
}
