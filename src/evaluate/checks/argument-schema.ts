import { createRequire } from 'node:module';
import type * as Interpreter from '@cfworker/json-schema';
import type { JsonObject } from '../../model/json.ts';

let interpreter: typeof Interpreter | undefined;

export function schemaViolation(schema: JsonObject, value: unknown): string | null {
  interpreter ??= createRequire(import.meta.url)('@cfworker/json-schema') as typeof Interpreter;
  const error = new interpreter.Validator(structuredClone(schema), '2020-12').validate(value).errors.at(-1);
  return error ? `break the rule ${error.keywordLocation}` : null;
}
