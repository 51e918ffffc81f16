import type { Config } from '../../config/load.ts';
import type { EvalDefinition, EvaluatorReference } from '../../config/sections/eval.ts';
import { configError } from '../../config/yaml-file.ts';
import { createEvaluators } from '../../evaluate/evaluators.ts';
import { columnsOfSource, UNKNOWN_COLUMNS } from '../../evaluate/unknown-columns.ts';
import { HOUR_MS } from '../../model/time.ts';
import { compileSelector } from '../../sample/selector.ts';
import { faultOf } from '../../store/database/database.ts';
import type { Store } from '../../store/store.ts';
import { compileForConversations } from '../runs/conversations/scorer.ts';
import { compileTimetable, type Timetable } from './timetable.ts';
import type { Planned } from './windows.ts';

/** Whether its turns come from traces, here or in Azure, which is what results can be exported to. */
export function readsTraces({ dataset, source }: EvalDefinition): boolean {
  return dataset === undefined && (!source || source.type === 'traces' || source.type === 'app_insights');
}

async function timetableOf(definition: EvalDefinition, config: Config): Promise<Timetable | undefined> {
  const { trigger, source } = definition;
  if (trigger === undefined) return undefined;
  const refuse = (problem: string): Error => configError(definition, ['trigger'], problem);
  if (!readsTraces(definition)) throw refuse('A trigger needs a source of type traces or app_insights.');
  if (trigger === 'continuous')
    throw refuse('History cannot be read continuously. Give a recurrence or a cron trigger.');
  const timetable = await compileTimetable(trigger, Date.now());
  // Allow an extra hour for the 25-hour day on which summer time ends.
  if (source?.type !== 'app_insights' && timetable.longestWindowMs > config.retention.max_age + HOUR_MS) {
    const hours = Math.ceil(timetable.longestWindowMs / HOUR_MS);
    throw refuse(
      `A window of this trigger lasts up to ${hours} hours, longer than retention.max_age keeps telemetry. ` +
        `Set retention.max_age to ${hours}h, choose a shorter interval, or read from Application Insights.`,
    );
  }
  return timetable;
}

/** Undefined while the store cannot say. A sidecar starts all the same, and a run checks its evaluators again. */
async function registeredIn(store: Store): Promise<string[] | undefined> {
  try {
    return await (await import('../runs/plan.ts')).registeredEvaluators(store);
  } catch (error) {
    if (faultOf(error)) return undefined;
    throw error;
  }
}

/** Leaves out the evaluators that a run takes from the store, which were checked when they were registered. */
async function declaredHere(
  { evaluators }: EvalDefinition,
  config: Config,
  store: Store,
): Promise<EvaluatorReference[]> {
  const custom = evaluators.filter(({ evaluator }) => !evaluator.startsWith('builtin.'));
  const hasBody = (name: string): boolean | undefined => {
    const declared = config.evaluators.find((entry) => entry.name === name);
    return declared && (declared.source ?? declared.definition ?? declared.module ?? declared.command) !== undefined;
  };
  const registered = custom.some(({ evaluator }) => hasBody(evaluator) === undefined) ? await registeredIn(store) : [];
  return evaluators.filter(
    ({ evaluator }) =>
      hasBody(evaluator) ?? (evaluator.startsWith('builtin.') || registered?.includes(evaluator) === false),
  );
}

/** The config with the registered evaluators that a continuous eval names, at their pinned or latest versions. */
export async function withRegistered(definition: EvalDefinition, config: Config, store: Store): Promise<Config> {
  const here = await declaredHere(definition, config, store);
  const evaluators = definition.evaluators.filter((reference) => !here.includes(reference));
  if (evaluators.length === 0) return config;
  const [{ declarationsWith, pinEvaluators }, { RunStore }] = await Promise.all([
    import('../runs/plan.ts'),
    import('../../store/runs/store.ts'),
  ]);
  const pinned = await pinEvaluators(new RunStore(store), config, { ...definition, evaluators }, {});
  return { ...config, evaluators: declarationsWith(pinned, config) };
}

/** Checks an eval that is not continuous, as far as that can be done without its rows. Nothing is called or spent. */
export async function planEval(definition: EvalDefinition, config: Config, store: Store): Promise<Planned> {
  const timetable = await timetableOf(definition, config);
  const { source } = definition;
  compileSelector(
    source?.type === 'app_insights' ? { ...definition, source: { type: 'traces', filter: source.filter } } : definition,
  );
  // An eval without a trigger may be meant only for CI, so a missing judge is reported when it runs, not at start-up.
  const judge = timetable
    ? config.judge
    : {
        ...config.judge,
        base_url: config.judge.base_url ?? 'http://judge.invalid',
        model: config.judge.model ?? 'none',
      };
  await using evaluators = createEvaluators({ ...config, judge });
  const columns = readsTraces(definition) ? columnsOfSource(definition) : UNKNOWN_COLUMNS;
  const own = { ...definition, evaluators: await declaredHere(definition, config, store) };
  const options = { declarations: config.evaluators, columns };
  // Its rows may turn out to be conversations, which an evaluator of either level can score.
  const hasRows = definition.dataset !== undefined || source?.type === 'local';
  if (hasRows && definition.evaluation_level !== 'operation') await compileForConversations(evaluators, own, options);
  else await evaluators.compile(own, options);
  return { definition, timetable };
}
