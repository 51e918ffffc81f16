import { hash } from 'node:crypto';
import { z } from 'zod';
import { didYouMean, explainIssues } from '../config/issues.ts';
import { flag, numeric } from '../config/scalars.ts';
import type { EvalDefinition, EvaluatorReference } from '../config/sections/eval.ts';
import type { EvaluatorDeclaration } from '../config/sections/evaluators.ts';
import { isJudgeEndpoint } from '../config/sections/foundry-spellings.ts';
import { judgeKeyOf } from '../config/sections/judge.ts';
import { configError } from '../config/yaml-file.ts';
import { canonicalJson } from '../model/json.ts';
import { allBuiltins, findBuiltin, UNSUPPORTED } from './catalogue.ts';
import type { Evaluator, PreparedEvaluator, Setup } from './evaluator.ts';
import { detectsHarm, outcomeOfBlank } from './evidence.ts';
import { isAvailable } from './inputs.ts';
import type { JudgeResources } from './judge-resources.ts';
import { compileMapping, unknownField } from './mapping.ts';
import type { Resources } from './resources.ts';
import type { Entry } from './scorer.ts';

const BUILTIN = 'builtin.';

/** The `initialization_parameters` that every evaluator accepts. */
const sharedParameters = z.object({
  threshold: z
    .preprocess((value) => (typeof value === 'boolean' ? Number(value) : value), numeric(z.number()))
    .optional(),
  model: z.string().min(1).optional(),
  deployment_name: z.string().min(1).optional(),
  /** What Foundry's `model_config` names. It is checked against the judge's endpoint, and never called. */
  judge_endpoint: z.string().optional(),
  evaluation_level: z.string().optional(),
  /** Accepted for Foundry's sake, and ignored. Turnmark detects a reasoning model from its replies. */
  is_reasoning_model: flag.optional(),
});

export interface CompileOptions {
  declarations: EvaluatorDeclaration[];
  /** A dataset's columns, to check mappings and required inputs against. Absent for turns from traces. */
  columns?: string[];
}

async function findEvaluator(
  reference: EvaluatorReference,
  declarations: EvaluatorDeclaration[],
  resources: Resources,
): Promise<Evaluator> {
  const { evaluator: name } = reference;
  const bare = name.startsWith(BUILTIN) ? name.slice(BUILTIN.length) : undefined;
  const declaration = declarations.find((entry) => entry.name === name);
  const found = bare === undefined ? declaration && (await resources.custom(declaration)) : await findBuiltin(bare);
  if (found) return found;
  const advice = UNSUPPORTED.get(bare ?? name);
  if (advice) throw configError(reference, ['evaluator'], `${name} is not supported. ${advice}`);
  const builtins = (await allBuiltins()).map((builtin) => builtin.name);
  const meant = builtins.includes(name)
    ? [BUILTIN + name]
    : [...builtins.map((builtin) => BUILTIN + builtin), ...declarations.map((entry) => entry.name)];
  throw configError(reference, ['evaluator'], `Unknown evaluator "${name}".${didYouMean(name, meant)}`);
}

function parseParameters<Value>(reference: EvaluatorReference, schema: z.ZodType<Value>, given: unknown): Value {
  const parsed = schema.safeParse(given, { reportInput: true });
  if (parsed.success) return parsed.data;
  const withShared = schema instanceof z.ZodObject ? z.object({ ...schema.shape, ...sharedParameters.shape }) : schema;
  const { path, message } = explainIssues(withShared, parsed.error.issues)[0]!;
  throw configError(reference, ['initialization_parameters', ...path], `${reference.evaluator}: ${message}`);
}

function checkInputs(
  reference: EvaluatorReference,
  evaluator: Evaluator,
  prepared: PreparedEvaluator,
  columns?: string[],
): void {
  const mapped = Object.keys(reference.data_mapping ?? {});
  const isMissing = (field: string): boolean => !isAvailable(field, mapped) && !isAvailable(field, columns);
  // A turn that lacks a declared input is only skipped. But a misspelt slot could never be filled, so it is refused
  // here.
  const needed = [...(columns ? evaluator.inputs.required : []), ...(prepared.reads ?? [])];
  const missing = needed.find(isMissing);
  if (missing === undefined) return;
  const problem = `${reference.evaluator} needs "${missing}". ${unknownField(missing, columns)}`;
  throw configError(reference, ['evaluator'], `${problem} Another field can be bound to it in data_mapping.`);
}

function judgeOf(definition: EvalDefinition, { judges }: Resources): JudgeResources {
  const key = judgeKeyOf(definition.judge);
  const judge = judges.get(key);
  if (!judge) throw configError(definition, ['judge'], `There is no ${key}.${didYouMean(key, [...judges.keys()])}`);
  if (definition.budget?.usd_per_day !== undefined && !judge.config.budget.prices) {
    throw configError(definition, ['budget', 'usd_per_day'], `A budget in dollars needs ${key}.budget.prices.`);
  }
  return judge;
}

async function compileEntry(
  reference: EvaluatorReference,
  definition: EvalDefinition,
  { declarations, columns }: CompileOptions,
  resources: Resources,
): Promise<Entry> {
  const { evaluation_level: level, separate_calls: separateCalls } = definition;
  const evaluator = await findEvaluator(reference, declarations, resources);
  const error: Setup['error'] = (parameter, message) =>
    configError(reference, ['initialization_parameters', parameter], `${reference.evaluator}: ${message}`);
  if (!evaluator.levels.includes(level)) {
    const problem = `${reference.evaluator} cannot score at the ${level} level, only at: ${evaluator.levels.join(', ')}.`;
    throw configError(reference, ['evaluator'], problem);
  }

  const given = reference.initialization_parameters;
  const shared = parseParameters(reference, sharedParameters, given);
  const own = Object.fromEntries(Object.entries(given).filter(([key]) => !Object.hasOwn(sharedParameters.shape, key)));
  const parameters = parseParameters(reference, evaluator.parameters, own);
  if ((shared.evaluation_level ?? level) !== level) {
    throw error('evaluation_level', `evaluation_level differs from the eval's, which is ${level}. Set it on the eval.`);
  }
  if (shared.model && shared.deployment_name && shared.model !== shared.deployment_name) {
    throw error('deployment_name', '`model` and `deployment_name` mean the same; give one.');
  }

  const judge = judgeOf(definition, resources);
  const { config } = judge;
  const prepared = await evaluator.prepare(parameters, {
    level,
    threshold: shared.threshold,
    config,
    error,
    models: resources.models,
    contentSafety: () => judge.contentSafety(),
    async judge() {
      const model = shared.model ?? shared.deployment_name ?? config.model;
      const lacking = judge.missingSetting(model);
      if (lacking) throw configError(reference, ['evaluator'], `${reference.evaluator} needs a judge. ${lacking}`);
      if (shared.judge_endpoint !== undefined && !isJudgeEndpoint(shared.judge_endpoint, config.base_url)) {
        const problem = `model_config names another endpoint than ${judge.key}.base_url, the only one that is called.`;
        throw error('judge_endpoint', `${problem} Change either, or leave model_config out.`);
      }
      return { judge: await judge.judge(), model: model! };
    },
  });
  const { scale, judgeModel } = prepared;
  if (scale.threshold < scale.min || scale.threshold > scale.max) {
    throw error('threshold', `The threshold ${scale.threshold} is outside its scale of ${scale.min} to ${scale.max}.`);
  }
  const inputs = [...evaluator.inputs.required, ...evaluator.inputs.optional, ...(prepared.reads ?? [])];
  if (prepared.readsAnyField) inputs.push(...Object.keys(reference.data_mapping ?? {}));
  const map = compileMapping(reference, inputs, columns);
  checkInputs(reference, evaluator, prepared, columns);

  const { version } = evaluator;
  // Default settings stay out of the fingerprint, so that results stored by earlier versions remain comparable.
  const unusual = [separateCalls && !prepared.hasOwnCall && 'separate_calls', definition.judge && judge.key].filter(
    Boolean,
  );
  const judging = judgeModel && [
    judgeModel,
    config.content,
    config.max_input_tokens,
    config.reasoning_effort,
    ...unusual,
  ];
  const resolved = [
    reference.evaluator,
    version,
    own,
    scale,
    reference.data_mapping,
    level,
    judging,
    prepared.identity,
  ];
  const fingerprint = hash('sha256', canonicalJson(resolved)).slice(0, 16);
  const name = reference.name ?? evaluator.name;
  const isDetector = detectsHarm(reference.evaluator, scale);
  return {
    criterion: { name, evaluator: reference.evaluator, version, fingerprint, scale, judgeModel },
    prepared,
    map,
    // Twice the calls in flight, so that the next prompts are ready when a call ends.
    executor: judgeModel === null ? prepared.executor : { name: judge.key, concurrency: 2 * config.concurrency },
    isDetector,
    onBlank: outcomeOfBlank([...evaluator.inputs.required, ...(prepared.reads ?? [])], scale, isDetector),
  };
}

export async function compileEntries(
  definition: EvalDefinition,
  options: CompileOptions,
  resources: Resources,
): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const reference of definition.evaluators) {
    const entry = await compileEntry(reference, definition, options, resources);
    const { name } = entry.criterion;
    if (entries.some(({ criterion }) => criterion.name === name)) {
      throw configError(reference, ['name'], `Two results of this eval are named "${name}". Give one a \`name\`.`);
    }
    entries.push(entry);
  }
  return entries;
}
