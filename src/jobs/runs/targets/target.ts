import { didYouMean } from '../../../config/issues.ts';
import type { Config } from '../../../config/load.ts';
import type { EvalDefinition, EvaluatorReference } from '../../../config/sections/eval.ts';
import { targetsSchema, type TargetConfig } from '../../../config/sections/targets.ts';
import { UserError } from '../../../model/errors.ts';
import { bodyFields } from './http.ts';
import { ANSWER_COLUMNS } from './reply.ts';

export type ResolvedTarget = TargetConfig & NonNullable<EvalDefinition['target']>;

/** The columns that a target's answer replaces. The row's own stay within reach, under `stored_<column>`. */
export function replacedColumns({ telemetry }: TargetConfig): string[] {
  return telemetry ? ANSWER_COLUMNS : ['response', 'tool_calls'];
}

export function resolveTarget(
  { targets, judge }: Config,
  target: NonNullable<EvalDefinition['target']>,
): ResolvedTarget {
  const { name, type } = target;
  if (Object.hasOwn(targets, name)) return { ...targets[name]!, ...target };
  if (type === 'model' && judge.base_url) {
    const { base_url, api_key, auth, client_id } = judge;
    const { model } = targetsSchema.parse({ model: { api: 'chat', base_url, model: name, api_key, auth, client_id } });
    return { ...model!, ...target };
  }
  throw new UserError(
    'invalid_config',
    `The config does not say how to reach the ${type} "${name}".${didYouMean(name, Object.keys(targets))}`,
    `Add it to turnmark.yaml, as in\n  targets:\n    ${name}: {api: chat, base_url: "http://localhost:8000/v1"}\n` +
      'or remove `target` from the eval to score the answers that the dataset holds.',
  );
}

/** The columns that evaluators can count on once the target has answered. Refuses rows that it could not be sent. */
export function columnsWithAnswer(columns: string[], target: ResolvedTarget): string[] {
  const hasRequest = ['query', 'messages', 'conversation'].some((column) => columns.includes(column));
  const needed = 'api' in target ? ['query'] : 'url' in target ? bodyFields(target) : [];
  const missing = needed.find((field) =>
    ['query', 'messages', 'history'].includes(field)
      ? !hasRequest
      : !columns.some((column) => field.startsWith(column)),
  );
  if (!hasRequest && columns.includes('test_case_description') && (missing !== undefined || 'command' in target)) {
    const fix = 'Add `simulation: {max_turns: 8}` to the eval, so that a model plays the user.';
    throw new UserError(
      'invalid_dataset',
      'The rows are scenarios for a simulated user, and have no message to send.',
      fix,
    );
  }
  if (missing !== undefined) {
    const problem = `The target "${target.name}" needs the column "${missing}", which the dataset lacks.`;
    throw new UserError('invalid_dataset', `${problem} It has: ${columns.join(', ')}.`);
  }
  const replaced = replacedColumns(target);
  const stored = replaced.filter((column) => columns.includes(column)).map((column) => `stored_${column}`);
  return [...new Set([...columns, ...stored, ...('api' in target ? replaced : ANSWER_COLUMNS)])];
}

/**
 * Points `{{item.response}}` at the row's stored answer, often a reference. Otherwise the new answer would match
 * itself.
 */
export function keepStoredAnswers(
  references: EvaluatorReference[],
  columns: string[],
  target: TargetConfig,
): EvaluatorReference[] {
  const redirect = (slot: string, column: string): string =>
    replacedColumns(target).includes(column) && columns.includes(column) ? `{{item.stored_${column}` : slot;
  return JSON.parse(JSON.stringify(references).replaceAll(/\{\{ *item\.(\w+)/g, redirect));
}
