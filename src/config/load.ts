import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { z } from 'zod';
import { UserError } from '../model/errors.ts';
import { isObject, type JsonObject } from '../model/json.ts';
import { defaultEvalBeside } from './default-eval.ts';
import { loadEvalsFile } from './evals-file.ts';
import { isLoopback } from './scalars.ts';
import { configSchema } from './schema.ts';
import type { AssemblyConfig } from './sections/assembly.ts';
import type { EvalDefinition } from './sections/eval.ts';
import type { EvaluatorDeclaration } from './sections/evaluators.ts';
import type { ModelsConfig } from './sections/models.ts';
import { checkYaml, configError, readYamlFile, type Environment, type MayBeUnset, type YamlFile } from './yaml-file.ts';

/** The checked config, with absolute paths, and with the evals and evaluators of `evals_file` merged in. */
export interface Config extends Omit<z.output<typeof configSchema>, 'evals' | 'evaluators' | 'models'> {
  /** The config file, where there is one. */
  file: string | undefined;
  /** The folder that relative paths start from. */
  directory: string;
  assembly: AssemblyConfig;
  models: ModelsConfig;
  evals: EvalDefinition[];
  /** The one of `evals` that nobody declared. */
  defaultEval: EvalDefinition | undefined;
  evaluators: EvaluatorDeclaration[];
}

interface LoadOptions {
  evalsFileMayBeMissing?: boolean;
  /** Leaves out an exporter, `alerts` or `self_tracing` whose variables are not set, instead of refusing the file. */
  sendsNothing?: boolean;
}

const DEFAULT_FILE = 'turnmark.yaml';
const MISNAMED_FILES = ['turnmark.yml', 'turnmark.yaml.txt'];

/** Refuses a near miss, since the defaults would silently replace its settings, those for privacy among them. */
function findDefaultFile(): string | undefined {
  if (existsSync(DEFAULT_FILE)) return DEFAULT_FILE;
  const misnamed = MISNAMED_FILES.find((name) => existsSync(name));
  if (misnamed === undefined) return undefined;
  throw new UserError(
    'invalid_config',
    `There is a ${misnamed} here, but the config file is named ${DEFAULT_FILE}.`,
    `Rename it, or give --config ${misnamed}.`,
  );
}

/** A section whose keys are all commented out reads as null, and means the same as one left out. */
function dropEmptySections(settings: unknown, depth: number): void {
  if (!isObject(settings) || depth === 0) return;
  for (const [key, value] of Object.entries(settings)) {
    if (value === null) delete settings[key];
    else dropEmptySections(value, depth - 1);
  }
}

function fill(target: unknown, [key, ...below]: string[], value: string | undefined): void {
  if (!value || !isObject(target)) return;
  if (below.length === 0) target[key!] ??= value;
  else fill((target[key!] ??= {}), below, value);
}

function fillFromEnvironment(settings: unknown, env: Environment): void {
  fill(settings, ['exporters', 'app_insights', 'connection_string'], env.APPLICATIONINSIGHTS_CONNECTION_STRING);
  fill(settings, ['models', 'dir'], env.TURNMARK_MODELS_DIR && resolve(env.TURNMARK_MODELS_DIR));
  fill(settings, ['judge', 'base_url'], env.TURNMARK_JUDGE_BASE_URL);
  fill(settings, ['judge', 'model'], env.TURNMARK_JUDGE_MODEL);
  // The API key in the environment belongs to the endpoint there. Never send it to another endpoint that the file
  // names.
  const judgeUrl = ((settings as JsonObject).judge as JsonObject | undefined)?.base_url;
  if ((env.TURNMARK_JUDGE_BASE_URL || judgeUrl) === judgeUrl) {
    fill(settings, ['judge', 'api_key'], env.TURNMARK_JUDGE_API_KEY);
  }
}

function lacksConnectionString(settings: unknown): boolean {
  const exporter = isObject(settings) && isObject(settings.exporters) && settings.exporters.app_insights;
  // A misspelt key is left to the schema, which names it.
  return isObject(exporter) && !Object.keys(exporter).some((key) => /^conn/i.test(key));
}

/** The guides leave this key to the environment, so the schema's own complaint would point to the wrong place. */
function requireConnectionString(source: YamlFile): void {
  if (!lacksConnectionString(source.value)) return;
  throw new UserError(
    'invalid_config',
    `${source.locate(['exporters', 'app_insights'])}: exporters.app_insights.connection_string is required.`,
    'Set APPLICATIONINSIGHTS_CONNECTION_STRING, or remove this exporter to keep the scores here.',
  );
}

function readSettings(path: string | undefined, env: Environment, sendsNothing: boolean): YamlFile {
  const unsetExporters: string[] = [];
  const unsetSections: string[] = [];
  const mayBeUnset: MayBeUnset = ([section, name]) => {
    if (section === 'exporters' && name !== undefined) unsetExporters.push(name);
    else if (section === 'alerts' || section === 'self_tracing') unsetSections.push(section);
    else return false;
    return sendsNothing;
  };
  const source: YamlFile = path ? readYamlFile(path, env, mayBeUnset) : { value: {}, locate: () => 'environment' };
  const settings = source.value;
  dropEmptySections(settings, 2);
  fillFromEnvironment(settings, env);
  if (sendsNothing && isObject(settings)) {
    if (lacksConnectionString(settings)) unsetExporters.push('app_insights');
    for (const name of unsetExporters) delete (settings.exporters as JsonObject)[name];
    for (const section of unsetSections) delete settings[section];
  }
  requireConnectionString(source);
  return source;
}

function refuseRepeatedNames(entries: { name: string }[], kind: string): void {
  const repeated = entries.find((entry, index) => entries.findIndex(({ name }) => name === entry.name) < index);
  if (repeated) throw configError(repeated, ['name'], `There is already an ${kind} named "${repeated.name}".`);
}

/**
 * Refuses an exporter that points at this sidecar. Each request would come back as a new one, until the disk was full.
 */
function refuseExportToSelf({ exporters, receivers }: z.output<typeof configSchema>): void {
  if (!receivers.http) return;
  const { host, port } = receivers.http.listen;
  const isOurHost = (name: string): boolean =>
    name === host ||
    (['0.0.0.0', '::'].includes(host) ? isLoopback(name) : name === 'localhost' && ['127.0.0.1', '::1'].includes(host));
  for (const exporter of exporters) {
    if (exporter.kind !== 'otlp') continue;
    const urls = [exporter.endpoint, exporter.traces_endpoint, exporter.logs_endpoint, exporter.metrics_endpoint];
    if (urls.some((url) => url && Number(new URL(url).port) === port && isOurHost(new URL(url).hostname))) {
      throw configError(
        exporters,
        [exporter.name],
        `exporters.${exporter.name} points at this sidecar's own receiver.`,
      );
    }
  }
}

/** Loads `file`, else `./turnmark.yaml` if it is there, else the defaults. */
export function loadConfig(
  file?: string,
  env: Environment = process.env,
  { evalsFileMayBeMissing = false, sendsNothing = false }: LoadOptions = {},
): Config {
  const path = file ?? findDefaultFile();
  const source = readSettings(path, env, sendsNothing);
  const settings = checkYaml(source, configSchema);
  refuseExportToSelf(settings);
  const directory = resolve(dirname(path ?? '.'));

  for (const listener of [settings.receivers.http, settings.receivers.grpc, settings.admin]) {
    const files: Record<string, string | undefined> = (listener && listener.tls) || {};
    for (const [key, name] of Object.entries(files)) files[key] = name && resolve(directory, name);
  }
  const evalsFile = settings.evals_file && resolve(directory, settings.evals_file);
  const isIncluded = evalsFile && (!evalsFileMayBeMissing || existsSync(evalsFile));
  const included = isIncluded ? loadEvalsFile(evalsFile, env) : undefined;
  // Refuse to start if a broken eval might be one that the sidecar should run by itself.
  const unusable = included?.refused.find(({ list, isOnDemand }) => list === 'evals' && !isOnDemand);
  if (unusable && !evalsFileMayBeMissing) throw unusable.error;
  const declared = settings.evals || included ? [...(settings.evals ?? []), ...(included?.evals ?? [])] : undefined;
  const defaultEval = defaultEvalBeside(declared, {
    isWanted: settings.default_eval ?? (settings.evals?.length === 0 ? false : undefined),
    hasJudge: settings.judge.model !== undefined,
  });
  const evals = [...(declared ?? []), ...(defaultEval ? [defaultEval] : [])];
  const evaluators = [
    ...settings.evaluators.map((entry) => Object.assign(entry, { directory })),
    ...(included?.evaluators ?? []),
  ];
  refuseRepeatedNames(evals, 'eval');
  refuseRepeatedNames(evaluators, 'evaluator');
  return {
    ...settings,
    file: path && resolve(path),
    directory,
    data_dir: resolve(directory, settings.data_dir),
    assembly: { ...settings.assembly, dimensions: settings.dimensions },
    models: { ...settings.models, dir: resolve(directory, settings.models.dir ?? `${settings.data_dir}/models`) },
    evals_file: evalsFile,
    evals,
    defaultEval,
    evaluators,
  };
}

/** For everything but the sidecar and `doctor`. A second terminal or a CI job has none of the secrets for sending. */
export function loadCommandConfig(file?: string, options: Pick<LoadOptions, 'evalsFileMayBeMissing'> = {}): Config {
  return loadConfig(file, process.env, { ...options, sendsNothing: true });
}
