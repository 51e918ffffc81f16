import PQueue from 'p-queue';
import { didYouMean } from '../../../config/issues.ts';
import type { Config } from '../../../config/load.ts';
import type { EvalDefinition, EvaluatorReference } from '../../../config/sections/eval.ts';
import { targetsSchema, type TargetConfig } from '../../../config/sections/targets.ts';
import { UserError } from '../../../model/errors.ts';
import type { JsonObject } from '../../../model/json.ts';
import { rowFromTurn, withColumns } from '../../../model/row.ts';
import type { Turn } from '../../../model/turn.ts';
import { askCommand } from './command.ts';
import { askHttp, bodyFields } from './http.ts';
import { askChat, askResponses } from './openai.ts';
import { ANSWER_COLUMNS, TargetError, type Ask } from './reply.ts';

export interface Target {
  concurrency: number;
  /** Rejects only when `signal` aborts. `sample` is stored with the row's results. */
  answer(
    asked: Turn,
    row: JsonObject,
    signal: AbortSignal,
  ): Promise<{ turn: Turn; sample: JsonObject } | { problem: string; sample: JsonObject }>;
}

export type ResolvedTarget = TargetConfig & NonNullable<EvalDefinition['target']>;

/** The columns that a target's answer replaces. The row's own stay within reach, under `stored_<column>`. */
const REPLACED = ['response', 'tool_calls'];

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
    ['query', 'messages'].includes(field) ? !hasRequest : !columns.some((column) => field.startsWith(column)),
  );
  if (missing !== undefined) {
    const problem = `The target "${target.name}" needs the column "${missing}", which the dataset lacks.`;
    throw new UserError('invalid_dataset', `${problem} It has: ${columns.join(', ')}.`);
  }
  const stored = REPLACED.filter((column) => columns.includes(column)).map((column) => `stored_${column}`);
  return [...new Set([...columns, ...stored, ...('api' in target ? REPLACED : ANSWER_COLUMNS)])];
}

/** `{{item.response}}` is the row's own, often a reference answer. Read as the new answer, it would match itself. */
export function keepStoredAnswers(references: EvaluatorReference[], columns: string[]): EvaluatorReference[] {
  const redirect = (slot: string, column: string): string =>
    REPLACED.includes(column) && columns.includes(column) ? `{{item.stored_${column}` : slot;
  return JSON.parse(JSON.stringify(references).replaceAll(/\{\{ *item\.(\w+)/g, redirect));
}

function askerOf(target: ResolvedTarget, directory: string): Ask {
  if ('command' in target) return askCommand(target, directory);
  if ('url' in target) return askHttp(target);
  return (target.api === 'chat' ? askChat : askResponses)(target, { isModel: target.type === 'model' });
}

export function connectTarget(target: ResolvedTarget, directory: string): Target {
  const ask = askerOf(target, directory);
  const queue = new PQueue({ concurrency: target.concurrency });
  const instructions = 'api' in target ? target.instructions : undefined;
  return {
    concurrency: target.concurrency,
    async answer(asked, row, signal) {
      const stored = Object.fromEntries(REPLACED.map((column) => [`stored_${column}`, row[column]]));
      const fields = { ...asked.fields, ...stored };
      const system = instructions ?? asked.system;
      const request: Turn = { ...asked, system, fields, steps: [], response: null, toolCalls: [] };
      try {
        const { columns, finishReason = null } = await queue.add(() => ask(request, row, signal));
        const turn = { ...withColumns(request, columns), finishReason };
        // Such as an empty list of messages. The target was asked and did reply, so this is not a gap in the data.
        if (turn.toolCalls.length === 0) turn.response ??= '';
        const { tool_calls } = rowFromTurn(turn);
        return { turn, sample: { output_text: turn.response, tool_calls, context: columns.context } };
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof UserError)) throw error;
        const sample = error instanceof TargetError && error.output ? { error: error.output } : {};
        return { problem: `${target.name}: ${error.message}`, sample };
      }
    },
  };
}
