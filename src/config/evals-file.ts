import { dirname } from 'node:path';
import { z } from 'zod';
import { evalSchema, type EvalDefinition } from './sections/eval.ts';
import { evaluatorDeclarationSchema, type EvaluatorDeclaration } from './sections/evaluators.ts';
import { checkYaml, readYamlFile, type Environment } from './yaml-file.ts';

export interface EvalsFile {
  evaluators: EvaluatorDeclaration[];
  evals: EvalDefinition[];
}

const evalsFileSchema = z.strictObject({
  evaluators: z.array(evaluatorDeclarationSchema).default([]),
  evals: z.array(evalSchema).default([]),
});

export function loadEvalsFile(file: string, env: Environment): EvalsFile {
  const { evaluators, evals } = checkYaml(readYamlFile(file, env), evalsFileSchema);
  return { evals, evaluators: evaluators.map((entry) => Object.assign(entry, { directory: dirname(file) })) };
}
