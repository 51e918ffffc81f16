import type { GenerationRequest } from '../../api/evals.ts';
import type { Job, RegisteredEval, Run, RunItem } from '../../api/evals-shapes.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { bareName, resultName } from '../../model/evaluator-name.ts';
import type { JsonObject } from '../../model/json.ts';
import { codeOf, statusOf } from '../../model/outcome.ts';
import {
  errored,
  skipped,
  type Criterion,
  type ErrorCause,
  type Outcome,
  type SkipReason,
} from '../../model/result.ts';
import { sourceRow, type RunTask } from './run.ts';
import type { Content, StoredRow } from './store/contents.ts';
import type { StoredEval } from './store/evals.ts';
import type { Item } from './store/items.ts';
import type { Task } from './store/tasks.ts';
import { totalsView } from './totals.ts';

const iso = (time: number): string => new Date(time).toISOString();

function dataSourceOf({ dataset, source, target, evaluation_level }: EvalDefinition): JsonObject {
  const rows = dataset === undefined ? (source ?? { type: 'traces' }) : { type: 'dataset', name: dataset };
  return { ...rows, evaluation_level, ...(target && { target }) };
}

export function evalView({ id, createdAt, definition }: StoredEval): RegisteredEval {
  return {
    id,
    name: definition.name,
    created_at: iso(createdAt),
    metadata: definition.description === undefined ? {} : { description: definition.description },
    data_source_config: dataSourceOf(definition),
    testing_criteria: definition.evaluators.map(({ evaluator, name, version, ...settings }) => ({
      type: 'azure_ai_evaluator',
      name: resultName({ name, evaluator }),
      evaluator_name: evaluator,
      evaluator_version: version,
      ...settings,
    })),
  };
}

function taskView(task: Task<{ name: string }>): Omit<Job, 'kind' | 'target' | 'model'> {
  const { done, total, usage, notes } = task.progress;
  return {
    id: task.id,
    name: task.plan.name,
    status: task.status,
    created_at: iso(task.createdAt),
    finished_at: task.finishedAt === null ? undefined : iso(task.finishedAt),
    progress: { done, total },
    usage: {
      input_tokens: usage.inputTokens,
      cached_input_tokens: usage.cachedInputTokens,
      output_tokens: usage.outputTokens,
    },
    notes,
    error: task.error,
  };
}

export function jobView(task: Task): Job {
  const job = task as Task<GenerationRequest & { model: string }>;
  return { ...taskView(job), kind: job.plan.kind, target: job.plan.target, model: job.plan.model };
}

export function runView(run: RunTask): Run {
  const { plan, progress } = run;
  const criteria = plan.criteria.map(({ name, evaluator, version, fingerprint }) => {
    return { testing_criteria: name, evaluator, evaluator_version: version, fingerprint };
  });
  const window = plan.window && { from: iso(plan.window.from), to: iso(plan.window.to) };
  return {
    ...taskView(run),
    run_id: run.id,
    eval_id: run.evalId!,
    eval_name: plan.definition.name,
    dataset: plan.dataset?.name,
    dataset_version: plan.dataset?.version,
    data_source: { ...dataSourceOf(plan.definition), window },
    metadata: plan.metadata,
    ...totalsView(progress.totals, criteria),
  };
}

function resultView({ name, evaluator, scale }: Criterion, outcome: Outcome): RunItem['results'][0] {
  const common = { name, metric: bareName(evaluator), status: statusOf(outcome) };
  const { threshold } = scale;
  if (outcome.status === 'scored') {
    const { score, passed, explanation: reason, details: properties } = outcome;
    return { ...common, score, label: passed ? 'pass' : 'fail', passed, threshold, reason, properties };
  }
  const code = codeOf(outcome);
  return { ...common, score: null, label: null, passed: null, threshold, reason: outcome.detail, code };
}

/** Reads back a result that `itemView` wrote. A file from another tool gives no reason for a skip or an error. */
export function outcomeOfView({ status, score, code, reason }: RunItem['results'][0]): Outcome {
  if (status === 'errored') return errored((code ?? 'evaluator_failed') as ErrorCause, reason);
  if (status === 'skipped') return skipped((code ?? 'missing_input') as SkipReason, reason);
  return { status: 'scored', score: score ?? 0, passed: status === 'passed', explanation: reason };
}

export function itemView(run: RunTask, holds: Content['holds'], item: Item & StoredRow): RunItem {
  return {
    id: String(item.position),
    run_id: run.id,
    status: item.status,
    blank_answer: item.isBlank || undefined,
    datasource_item: sourceRow(holds, item.json),
    sample: item.sample ?? undefined,
    results: item.outcomes.map((outcome, index) => resultView(run.plan.criteria[index]!, outcome)),
  };
}
