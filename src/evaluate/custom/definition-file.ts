import { resolve } from 'node:path';
import type { z } from 'zod';
import { explainIssues } from '../../config/issues.ts';
import type { EvaluatorDeclaration } from '../../config/sections/evaluators.ts';
import { configError, readYamlFile } from '../../config/yaml-file.ts';
import { UserError } from '../../model/errors.ts';
import { isObject } from '../../model/json.ts';
import type { Evaluator } from '../evaluator.ts';
import { assertion, assertionSchema } from './assertion.ts';
import { promptEvaluator, promptSchema } from './prompt.ts';
import { weightedRubric, weightedRubricSchema } from './weighted-rubric.ts';

/** Python's SDKs write a key that was never set as null. */
function withoutNulls(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? {}, (_key, item: unknown) => item ?? undefined));
}

/** A weighted rubric, a prompt or an assertion, from a declaration's `definition` or the file that its `source` names. */
export function definedEvaluator(declaration: EvaluatorDeclaration): Evaluator {
  const { name, source, directory } = declaration;
  const file = source === undefined ? undefined : readYamlFile(resolve(directory, source));
  const written = file ? file.value : declaration.definition;
  if (written === undefined) {
    const problem = `The evaluator "${name}" needs a \`source\`, a \`definition\`, a \`module\` or a \`command\`.`;
    throw configError(declaration, ['name'], problem);
  }
  const isWrapped = isObject(written) && 'definition' in written;
  const inner = isWrapped ? written.definition : written;
  const definition = Array.isArray(inner) ? { dimensions: inner } : inner;

  const refuse = (path: PropertyKey[], problem: string): UserError => {
    const place = [...(isWrapped ? ['definition'] : []), ...path.slice(Number(Array.isArray(inner)))];
    const message = `The evaluator "${name}": ${problem}`;
    if (file) return new UserError('invalid_config', `${file.locate(place)}: ${message}`);
    return configError(declaration, ['definition', ...place], message);
  };
  const parse = <Value>(schema: z.ZodType<Value>): Value => {
    const parsed = schema.safeParse(withoutNulls(definition), { reportInput: true });
    if (parsed.success) return parsed.data;
    const { path, message } = explainIssues(schema, parsed.error.issues)[0]!;
    throw refuse(path, message);
  };

  if (isObject(definition) && definition.type === 'code') {
    throw refuse(
      ['type'],
      'Inline Python is not run. Declare the program with `command`, and it runs as a subprocess.',
    );
  }
  const version = declaration.version ?? '1';
  if (isObject(definition) && (definition.type === 'assert' || 'expression' in definition)) {
    return assertion(name, version, parse(assertionSchema), (problem) => refuse(['expression'], problem));
  }
  const isPrompt = isObject(definition) && (definition.type === 'prompt' || 'prompt_text' in definition);
  return isPrompt
    ? promptEvaluator(name, version, parse(promptSchema))
    : weightedRubric(name, version, parse(weightedRubricSchema));
}
