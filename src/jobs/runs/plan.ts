import type { RunRequest } from '../../api/evals.ts';
import { isActive } from '../../api/task-status.ts';
import { didYouMean } from '../../config/issues.ts';
import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { createEvaluators, type Evaluators } from '../../evaluate/evaluators.ts';
import { columnsOfSource } from '../../evaluate/unknown-columns.ts';
import { UserError } from '../../model/errors.ts';
import { canonicalJson } from '../../model/json.ts';
import { compileSelector } from '../../sample/selector.ts';
import { checkConversations, mayHoldConversations } from './conversations/rows.ts';
import { compileForConversations, type RunScorer } from './conversations/scorer.ts';
import { repeatedRows } from './repeat.ts';
import { emptyRunProgress, getRun, hasErrors, type RunPlan, type RunJob, type RunWindow } from './run.ts';
import { isUnpriced, withJudge } from './other-judge.ts';
import { Assets } from '../../store/runs/assets.ts';
import { RUNS } from '../../store/runs/schema.ts';
import type { Store } from '../../store/store.ts';
import type { Content } from '../../store/runs/contents.ts';
import type { RunStore, RunTables } from '../../store/runs/store.ts';
import { columnsWithAnswer, keepStoredAnswers, resolveTarget } from './targets/target.ts';

export interface RunOptions extends Partial<Omit<RunRequest, 'eval'>> {
  window?: RunWindow | undefined;
  windowKey?: string;
}

/**
 * Resolves each evaluator: to its pinned version in the store, else the config's declaration, else its latest version.
 */
export async function pinEvaluators(
  store: RunStore,
  config: Config,
  definition: EvalDefinition,
  options: RunOptions,
): Promise<RunPlan['evaluators']> {
  const pinned = new Map<string, RunPlan['evaluators'][0]>();
  for (const { evaluator: name, version: own } of definition.evaluators) {
    if (name.startsWith('builtin.')) continue;
    const declared = config.evaluators.find((entry) => entry.name === name);
    if (declared?.module ?? declared?.command) continue;
    const hasBody = (declared?.source ?? declared?.definition) !== undefined;
    const version = own ?? options.evaluator_versions?.[name] ?? (hasBody ? undefined : declared?.version);
    if (hasBody && (version === undefined || (own !== undefined && own === declared!.version))) continue;
    const { asset } = await store.assets.get('evaluators', name, version);
    if ((pinned.get(name)?.version ?? asset.version) !== asset.version) {
      throw new UserError('invalid_config', `One eval cannot use two versions of "${name}". Compare two runs instead.`);
    }
    pinned.set(name, { name, version: asset.version, definition: asset.definition! });
  }
  return [...pinned.values()];
}

/** The config's evaluators, where a pinned one replaces a declaration of the same name. */
export function declarationsWith(
  pinned: RunPlan['evaluators'],
  { evaluators, directory }: Config,
): Config['evaluators'] {
  return [
    ...pinned.map((registered) => ({ ...registered, directory })),
    ...evaluators.filter(({ name }) => !pinned.some((entry) => entry.name === name)),
  ];
}

/** The names that `evaluator list` shows. */
export async function registeredEvaluators(store: Store): Promise<string[]> {
  return store.has(RUNS)
    ? (await new Assets(store.database(RUNS)).latestOfEach('evaluators')).map(({ name }) => name)
    : [];
}

/** Whether each row is first sent to the eval's target. On any other source, a target only names the agent. */
export function callsTarget({ definition }: Pick<RunPlan, 'definition'>, content: Content | undefined): boolean {
  return definition.target !== undefined && content?.holds === 'rows';
}

export async function compilePlan(
  evaluators: Evaluators,
  config: Config,
  plan: Pick<RunPlan, 'definition' | 'evaluators'>,
  content: Content | undefined,
): Promise<RunScorer> {
  const declarations = declarationsWith(plan.evaluators, config);
  let references = plan.definition.evaluators;
  let columns = content?.holds === 'rows' ? content.columns : columnsOfSource(plan.definition);
  if (columns && callsTarget(plan, content)) {
    const target = resolveTarget(config, plan.definition.target!);
    references = keepStoredAnswers(references, columns, target);
    columns = columnsWithAnswer(plan.definition.simulation ? [...columns, 'query'] : columns, target);
  }
  const definition = { ...plan.definition, evaluators: references };
  const options = { declarations, columns };
  if (mayHoldConversations(definition, content)) return compileForConversations(evaluators, definition, options);
  const turn = await evaluators.compile(definition, options);
  return { criteria: turn.criteria, turn };
}

/** The scorer of a run that has been planned, provided that it still scores as it did then. */
export async function recompile(
  evaluators: Evaluators,
  config: Config,
  plan: RunPlan,
  content: Content | undefined,
): Promise<RunScorer> {
  const scorer = await compilePlan(evaluators, config, plan, content);
  if (canonicalJson(scorer.criteria) === canonicalJson(plan.criteria)) return scorer;
  const problem = 'The evaluators or the judge model have changed since this run began, so its scores would be mixed.';
  throw new UserError('conflict', problem, 'Start a new run.');
}

async function fixedRows(
  store: RunStore,
  definition: EvalDefinition,
  options: RunOptions,
): Promise<[Content?, RunPlan['dataset']?]> {
  if (options.upload_id !== undefined) return [await store.contents.sealed(options.upload_id)];
  const name = options.dataset ?? definition.dataset;
  if (name !== undefined) {
    const { asset, content } = await store.assets.get('datasets', name, options.dataset_version);
    return [await store.contents.get(content!), { name, version: asset.version }];
  }
  if (definition.source?.type !== 'local') return [];
  throw new UserError(
    'invalid_request',
    `The eval "${definition.name}" scores a local file, whose rows must be sent with each run.`,
    'Run `turnmark eval run start` where the evals file is.',
  );
}

/**
 * Finds an interrupted run to resume automatically. That is safe only for stored answers, because an agent may have
 * been redeployed and new traces may have arrived.
 */
async function interruptedTwin(
  store: RunTables,
  evalId: string,
  plan: RunPlan,
  content: Content | undefined,
): Promise<string | undefined> {
  if (!content || callsTarget(plan, content)) return undefined;
  const [last] = (await store.jobs.list({ kind: 'run', eval: evalId }, 1)) as RunJob[];
  if (last?.status !== 'interrupted' || last.content === null) return undefined;
  const hasSameRows = (await store.contents.get(last.content)).fingerprint === content.fingerprint;
  return hasSameRows && canonicalJson(last.plan) === canonicalJson(plan) ? last.id : undefined;
}

async function runToRescore(store: RunStore, options: RunOptions): Promise<RunJob | undefined> {
  const { rescore: id, dataset, upload_id, max_samples, repeat } = options;
  if (id === undefined) return undefined;
  if ((dataset ?? upload_id ?? max_samples ?? repeat) !== undefined) {
    throw new UserError(
      'invalid_request',
      'Rescoring uses the rows of the earlier run, so it takes no dataset, row limit or repeat.',
    );
  }
  const run = await getRun(store, id);
  if (run.status !== 'completed') throw new UserError('conflict', `${id} has not completed, so it lacks some answers.`);
  return run;
}

/** Checks all that can be checked without spending. `content` is absent where turns are yet to be collected. */
export async function planRun(
  store: RunStore,
  config: Config,
  declared: EvalDefinition,
  options: RunOptions,
): Promise<{ plan: RunPlan; content: Content | undefined }> {
  const earlier = await runToRescore(store, options);
  const [content, dataset] = earlier
    ? [await store.contents.get(earlier.content!), earlier.plan.dataset]
    : await fixedRows(store, declared, options);
  const { target, simulation } = earlier?.plan.definition ?? declared;
  const own = { ...declared, target, simulation, ...(dataset && { dataset: dataset.name, source: undefined }) };
  if (!content) compileSelector(own);
  await checkConversations(store, config, own, content);
  const definition = withJudge(own, options, config);
  const pinned = { definition, evaluators: await pinEvaluators(store, config, definition, options) };
  await using evaluators = createEvaluators(config);
  const { criteria } = await compilePlan(evaluators, config, pinned, content);
  const names = criteria.map(({ name }) => name);
  const unknown = options.required_results?.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const problem = `The eval "${definition.name}" has no evaluator named "${unknown}".`;
    throw new UserError('invalid_request', problem + didYouMean(unknown, names));
  }
  const repeat = earlier ? (earlier.plan.repeat ?? 1) : (simulation?.num_conversations ?? 1) * (options.repeat ?? 1);
  const plan: RunPlan = {
    ...pinned,
    name: options.name ?? definition.name,
    criteria: [...criteria],
    dataset,
    rescores: earlier?.id,
    declared: definition.judge === own.judge ? undefined : { judge: own.judge },
    isUnpriced: isUnpriced(config, definition, options) || undefined,
    maxSamples: earlier?.plan.maxSamples ?? options.max_samples ?? definition.max_samples ?? 0,
    repeat: repeat > 1 ? repeat : undefined,
    window: options.window,
    metadata: options.metadata ?? {},
  };
  return { plan, content };
}

/** Registers the eval and queues a run of it. Gives the run's id. */
export async function queueRun(
  store: RunStore,
  config: Config,
  declared: EvalDefinition,
  options: RunOptions = {},
): Promise<string> {
  const { plan, content: given } = await planRun(store, config, declared, options);
  const content = given && (plan.rescores ? given : await repeatedRows(store, given, plan));
  return store.transaction(async (tx) => {
    const { id: evalId } = await tx.evals.register(declared);
    const twin = options.resume ? await interruptedTwin(tx, evalId, plan, content) : undefined;
    if (twin) await tx.jobs.setStatus(twin, 'queued');
    const progress = emptyRunProgress(
      plan,
      content ? Math.min(content.size, plan.maxSamples * (plan.repeat ?? 1) || Infinity) : null,
    );
    return (
      twin ??
      tx.jobs.create({ kind: 'run', evalId, content: content?.id, plan, progress, windowKey: options.windowKey })
    );
  });
}

/** Queues a run again. A refusal leaves it as it was. */
export async function requeueRun(store: RunStore, config: Config, id: string): Promise<void> {
  const { plan, content } = await getRun(store, id);
  await using evaluators = createEvaluators(config);
  await recompile(evaluators, config, plan, content === null ? undefined : await store.contents.get(content));
  await store.transaction(async (tx) => {
    const run = await getRun(tx, id);
    if (isActive(run)) throw new UserError('conflict', `${id} is still running.`);
    if (run.status === 'completed' && !hasErrors(run)) throw new UserError('conflict', `${id} has already completed.`);
    await tx.jobs.setStatus(id, 'queued');
  });
}
