import type { GenerationRequest } from '../../api/evals.ts';
import type { Generation, RegisteredEval, Run, RunItem } from '../../api/evals-shapes.ts';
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
import type { PartOutcomes, StoredConversation } from './conversations/results.ts';
import { intervalOverRows, repeatsView } from './attempts.ts';
import { sourceRow, type RunJob } from './run.ts';
import type { Content, StoredRow } from '../../store/runs/contents.ts';
import type { StoredEval } from '../../store/runs/evals.ts';
import type { Item } from '../../store/runs/items.ts';
import type { Job } from '../../store/runs/jobs.ts';
import { rowStatus } from '../../store/runs/score-vector.ts';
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

function jobView(job: Job<{ name: string }>): Omit<Generation, 'kind' | 'target' | 'model'> {
  const { done, total, usage, dollars, notes } = job.progress;
  return {
    id: job.id,
    name: job.plan.name,
    status: job.status,
    created_at: iso(job.createdAt),
    finished_at: job.finishedAt === null ? undefined : iso(job.finishedAt),
    progress: { done, total },
    usage: {
      input_tokens: usage.inputTokens,
      cached_input_tokens: usage.cachedInputTokens,
      output_tokens: usage.outputTokens,
      usd: dollars,
    },
    notes,
    error: job.error,
  };
}

export function generationView(stored: Job): Generation {
  const job = stored as Job<GenerationRequest & { model: string }>;
  return { ...jobView(job), kind: job.plan.kind, target: job.plan.target, model: job.plan.model };
}

export function runView(run: RunJob): Run {
  const { plan, progress } = run;
  const criteria = plan.criteria.map(({ name, evaluator, version, fingerprint }) => {
    return { testing_criteria: name, evaluator, evaluator_version: version, fingerprint };
  });
  const window = plan.window && { from: iso(plan.window.from), to: iso(plan.window.to) };
  const job = jobView(run);
  const totals = totalsView(progress.totals, criteria);
  if (plan.repeat) {
    totals.interval = intervalOverRows({ ...totals.result_counts, pass_rate: totals.pass_rate }, plan.repeat);
    for (const each of totals.per_testing_criteria_results) each.interval = intervalOverRows(each, plan.repeat);
  }
  return {
    ...job,
    usage: plan.isUnpriced ? { ...job.usage, usd: undefined } : job.usage,
    judge: plan.definition.judge,
    judge_models: [...new Set(plan.criteria.flatMap(({ judgeModel }) => judgeModel ?? []))],
    rescores: plan.rescores,
    repeats: progress.attempts && repeatsView(progress.attempts),
    run_id: run.id,
    eval_id: run.evalId!,
    eval_name: plan.definition.name,
    dataset: plan.dataset?.name,
    dataset_version: plan.dataset?.version,
    data_source: { ...dataSourceOf(plan.definition), window },
    metadata: plan.metadata,
    ...totals,
  };
}

export function resultView({ name, evaluator, scale }: Criterion, outcome: Outcome): RunItem['results'][0] {
  const common = { name, metric: bareName(evaluator), status: statusOf(outcome), scale };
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

export function conversationView(
  criteria: readonly Criterion[],
  { turns, whole }: StoredConversation,
): RunItem['conversation'] {
  const resultsOf = (outcomes: PartOutcomes): RunItem['results'] =>
    outcomes.flatMap((outcome, index) => (outcome ? [resultView(criteria[index]!, outcome)] : []));
  return {
    turns: turns.map(({ row: { output_text, ...row }, outcomes, isBlank }) => {
      const own = outcomes.filter((outcome) => outcome !== null);
      const status = own.length > 0 || isBlank ? rowStatus({ outcomes: own, isBlank }) : null;
      return { status, row: { ...row, response: output_text }, results: resultsOf(outcomes) };
    }),
    results: resultsOf(whole),
  };
}

export function itemView(run: RunJob, holds: Content['holds'], item: Item & StoredRow): RunItem {
  const { conversation, answered: _answered, ...sample } = item.sample ?? {};
  return {
    id: String(item.position),
    run_id: run.id,
    status: rowStatus(item),
    blank_answer: item.isBlank || undefined,
    datasource_item: sourceRow(holds, item.json),
    sample: item.sample ? sample : undefined,
    results: item.outcomes.map((outcome, index) => resultView(run.plan.criteria[index]!, outcome)),
    conversation: conversation ? conversationView(run.plan.criteria, conversation as StoredConversation) : undefined,
  };
}
