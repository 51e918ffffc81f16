import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { evaluateInput, type Evaluation } from '../api/evaluate.ts';
import { loadEvalsFile } from '../config/evals-file.ts';
import { explainIssues } from '../config/issues.ts';
import { loadCommandConfig, type Config } from '../config/load.ts';
import { judgeSchema } from '../config/sections/judge.ts';
import { evaluateRow } from '../jobs/runs/evaluate-row.ts';
import { UserError } from '../model/errors.ts';
import type { EvaluateOptions, EvaluatorChoice } from './evaluate.ts';

const requestSchema = z.strictObject(evaluateInput);

function checked<Value>(schema: z.ZodType<Value>, value: unknown): Value {
  const parsed = schema.safeParse(value, { reportInput: true });
  if (parsed.success) return parsed.data;
  throw new UserError('invalid_request', explainIssues(schema, parsed.error.issues)[0]!.message);
}

/** With the evaluators of the evals file that `turnmark eval` would find. */
function configFor(file: string | undefined, judge: EvaluateOptions['judge']): Config {
  const config = loadCommandConfig(file, { evalsFileMayBeMissing: true });
  const usual = join(config.directory, 'evals', 'azure.eval.yaml');
  const declared = !config.evals_file && existsSync(usual) ? loadEvalsFile(usual, process.env).evaluators : [];
  return {
    ...config,
    judge: typeof judge === 'object' ? checked(judgeSchema, judge) : config.judge,
    evaluators: [...declared, ...config.evaluators],
  };
}

export async function evaluateInProcess(
  row: object,
  evaluators: EvaluatorChoice[],
  { config, judge, signal, ...settings }: EvaluateOptions,
): Promise<Evaluation> {
  // Through JSON, so that an SDK's objects and undefined values read as they would from a file.
  const plain: unknown = JSON.parse(JSON.stringify(row) ?? 'null');
  const named = typeof judge === 'string' ? judge : undefined;
  const request = checked(requestSchema, { ...settings, row: plain, evaluators, judge: named });
  return evaluateRow(configFor(config, judge), request, { signal });
}
