import { z } from 'zod';
import { isObject, type JsonObject } from '../../model/json.ts';
import { ownSpelling, respelt, respeltEval } from '../key-spellings.ts';

const REGISTRY_ID = /^azureml:\/\/registries\/[\w-]+\/models\/([\w-]+?)-Evaluator\/(?:versions|labels)\/[\w.-]+$/i;
const BUILTIN_ID = /^azureai:\/\/built-in\/evaluators\/(\w+)$/i;
/** Evaluators whose name in Foundry's registry differs from Turnmark's by more than case. */
const RENAMED = new Map([
  ['f1score', 'f1_score'],
  ['violent_content', 'violence'],
  ['sexual_content', 'sexual'],
  ['self_harm_related_content', 'self_harm'],
  ['hate_and_unfairness', 'hate_unfairness'],
]);
/** One Azure resource can be reached under any of these domains. */
const AZURE_HOST = /\.(openai\.azure\.com|cognitiveservices\.azure\.com|services\.ai\.azure\.com)$/;

/** Converts a Foundry evaluator id to a name. The id's version is that of Foundry's prompt, so it is ignored. */
function evaluatorName(id: unknown): unknown {
  const found = typeof id === 'string' ? (REGISTRY_ID.exec(id) ?? BUILTIN_ID.exec(id)) : null;
  const name = found?.[1]!.toLowerCase().replaceAll('-', '_');
  return name === undefined ? id : `builtin.${RENAMED.get(name) ?? name}`;
}

/** Leaves both keys where both are given, so that the schema refuses the one that it does not know. */
function renamed(entry: JsonObject, from: string, to: string): JsonObject {
  const { [from]: value, ...rest } = entry;
  return value === undefined || to in entry ? entry : { ...rest, [to]: value };
}

/** Only the model and the endpoint are kept: a key in `model_config` is never stored, shown or used. */
function withoutModelConfig(parameters: unknown): unknown {
  if (!isObject(parameters) || !isObject(parameters.model_config)) return parameters;
  const { model_config: settings, ...rest } = parameters;
  const model = settings.azure_deployment ?? settings.model;
  const endpoint = settings.azure_endpoint ?? settings.base_url;
  const origin = typeof endpoint === 'string' ? (URL.parse(endpoint)?.origin ?? '') : endpoint;
  return { ...(model != null && { model }), ...(origin != null && { judge_endpoint: origin }), ...rest };
}

export function toReference(entry: unknown): unknown {
  if (!isObject(entry)) return entry;
  const reference = respelt(
    renamed(renamed(entry, 'id', 'evaluator'), 'init_params', 'initialization_parameters'),
    ownSpelling,
  ) as JsonObject;
  reference.evaluator &&= evaluatorName(reference.evaluator);
  reference.initialization_parameters &&= withoutModelConfig(reference.initialization_parameters);
  return reference;
}

function toTrigger(trigger: JsonObject): JsonObject {
  const { type, ...rest } = renamed(trigger, 'expression', 'cron');
  if (typeof rest.frequency === 'string') rest.frequency = rest.frequency.toLowerCase();
  return type === undefined || type === 'Recurrence' || type === 'Cron' ? rest : { type, ...rest };
}

/** Rewrites an eval that is spelt in azd's camelCase, or as a Foundry online evaluation schedule. Any other comes back as it was. */
export function fromFoundrySpellings(written: unknown): unknown {
  if (!isObject(written)) return written;
  const entry = respeltEval(renamed(written, 'data', 'source'), ownSpelling);
  const { source, evaluators, trigger } = entry;
  if (isObject(source) && 'resource_id' in source) entry.source = { type: 'app_insights', ...source };
  if (isObject(trigger)) entry.trigger = toTrigger(trigger);
  const list = isObject(evaluators)
    ? Object.entries(evaluators).map(([name, value]) => (isObject(value) ? { name, ...value } : value))
    : evaluators;
  if (Array.isArray(list)) entry.evaluators = list.map(toReference);
  return entry;
}

export const propertiesSchema = z
  .record(z.string(), z.string())
  .describe('Free labels. `AzureMSIClientId` picks the managed identity that reads history.');

/** Whether an evaluator's `judge_endpoint` is the server that `judge.base_url` names. */
export function isJudgeEndpoint(endpoint: string, baseUrl: string | undefined): boolean {
  const hostOf = (url: string): string | undefined => URL.parse(url)?.host.replace(AZURE_HOST, '.openai.azure.com');
  return baseUrl !== undefined && hostOf(endpoint) === hostOf(baseUrl);
}
