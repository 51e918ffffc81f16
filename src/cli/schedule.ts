import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { createClient, type Client, type ScheduleInput } from '../api/client.ts';
import type { Estimate, Schedule } from '../api/schedules.ts';
import { loadCommandConfig } from '../config/load.ts';
import { evalSchema } from '../config/sections/eval.ts';
import { fromFoundrySpellings } from '../config/sections/foundry-spellings.ts';
import { checkYaml, readYamlFile } from '../config/yaml-file.ts';
import { refuseUnderOtherVersion } from '../data-folder/lock.ts';
import { UserError } from '../model/errors.ts';
import { resultName } from '../model/evaluator-name.ts';
import { isObject, type JsonObject } from '../model/json.ts';
import { connectionTo, ownAdminUrls } from './connection.ts';
import { formatEstimate } from './eval/text.ts';
import { print, printJson, printNote, type GlobalOptions } from './output.ts';
import { formatTable } from './table.ts';

const POLL_MS = 250;

type Flags =
  | 'file'
  | 'serviceName'
  | 'sampleRate'
  | 'frequency'
  | 'interval'
  | 'cron'
  | 'timeZone'
  | 'resourceId'
  | 'description';

interface Options extends GlobalOptions, Partial<Record<Flags | 'endpoint', string>> {
  evaluator?: string[];
  dryRun?: boolean;
  wait?: boolean;
}

function connect({ config, endpoint }: Options): Client {
  const settings = loadCommandConfig(config);
  if (endpoint === undefined) refuseUnderOtherVersion(settings.data_dir);
  return createClient(connectionTo(endpoint ?? ownAdminUrls(settings)[0]!, '--endpoint', settings));
}

function given(values: JsonObject): JsonObject | undefined {
  const entries = Object.entries(values).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** A bare name is a built-in evaluator's, unless the config declares one of that name or the sidecar has one registered. */
async function evaluatorsOf(options: Options): Promise<JsonObject[] | undefined> {
  const names = options.evaluator?.flatMap((list) => list.split(','));
  const declared = loadCommandConfig(options.config).evaluators.map(({ name }) => name);
  const isWhole = (name: string): boolean => declared.includes(name) || /[.:]/.test(name);
  if (!names || names.every(isWhole)) return names?.map((evaluator) => ({ evaluator }));
  const { items: registered } = await connect(options).listAssets({ kind: 'evaluators' });
  return names.map((name) => {
    if (isWhole(name)) return { evaluator: name };
    const found = registered.find((entry) => entry.name === name);
    // Pin the version, so that a restart does not silently switch to a newer one.
    return found ? { evaluator: name, version: found.version } : { evaluator: `builtin.${name}` };
  });
}

/** Checked here too, so that a mistake in the file is reported with its line. */
async function definitionOf(name: string | undefined, options: Options): Promise<ScheduleInput> {
  const { file, serviceName, resourceId, frequency, interval, cron, timeZone } = options;
  if (frequency && cron) throw new UserError('usage', 'Give --frequency or --cron, not both.');
  if (!file && !(name && options.evaluator)) throw new UserError('usage', 'Give a name and --evaluator, or --file.');
  const read = file ? readYamlFile(file, process.env) : { value: {}, locate: () => 'options' };
  if (!isObject(read.value)) throw new UserError('invalid_config', `${file} must hold one eval, as a map.`);
  const { state: _, is_enabled, ...written } = fromFoundrySpellings(read.value) as JsonObject;
  const source = given({ service_name: serviceName, resource_id: resourceId, type: resourceId && 'app_insights' });
  const overrides = given({
    name,
    description: options.description,
    sample_rate: options.sampleRate,
    evaluators: await evaluatorsOf(options),
    trigger: given({ frequency, interval, cron, time_zone: timeZone }),
    source: source && { type: 'traces', ...(written.source as JsonObject), ...source },
  });
  return { ...checkYaml({ ...read, value: { ...written, ...overrides } }, evalSchema), is_enabled } as ScheduleInput;
}

function describeTrigger({ trigger, state }: Schedule): string {
  if (typeof trigger !== 'object') return state.mode.replace('_', ' ');
  if ('cron' in trigger) return `${trigger.cron} (${trigger.time_zone})`;
  return trigger.interval === 1 ? `every ${trigger.frequency}` : `every ${trigger.interval} ${trigger.frequency}s`;
}

function printSchedules(schedules: Schedule[]): void {
  const rows = schedules.map((schedule) => [
    schedule.name,
    schedule.is_enabled ? 'yes' : 'no',
    schedule.state.origin,
    describeTrigger(schedule),
    schedule.state.is_running ? 'running' : (schedule.state.next_run_at?.replace(/\.\d+/, '') ?? '-'),
    schedule.evaluators.map(resultName).join(', '),
  ]);
  print(formatTable(['NAME', 'ENABLED', 'FROM', 'TRIGGER', 'NEXT RUN', 'EVALUATORS'], rows));
  for (const { name, state } of schedules) if (state.problem) printNote(`WARNING: ${name}: ${state.problem}`);
}

function printSchedule(schedule: Schedule, { output }: Options): void {
  if (output === 'json') printJson(schedule);
  else printSchedules([schedule]);
}

function printEstimate(estimate: Estimate, { output }: Options): void {
  if (output === 'json') printJson(estimate);
  else print(formatEstimate(estimate));
}

export async function create(name: string | undefined, options: Options): Promise<void> {
  const definition = await definitionOf(name, options);
  if (options.dryRun) printEstimate(await connect(options).estimateSchedule(definition), options);
  else printSchedule(await connect(options).putSchedule(definition), options);
}

export async function show(name: string, options: Options): Promise<void> {
  const schedule = await connect(options).getSchedule({ name });
  if (options.output === 'json') printJson(schedule);
  else print(stringify(schedule).trimEnd());
}

export async function list(_name: string, options: Options): Promise<void> {
  const page = await connect(options).listSchedules();
  if (options.output === 'json') printJson(page);
  else printSchedules(page.items);
}

export async function enable(name: string, options: Options): Promise<void> {
  printSchedule(await connect(options).enableSchedule({ name }), options);
}

export async function disable(name: string, options: Options): Promise<void> {
  printSchedule(await connect(options).disableSchedule({ name }), options);
}

export async function remove(name: string, options: Options): Promise<void> {
  const result = await connect(options).deleteSchedule({ name });
  if (options.output === 'json') printJson(result);
  else print(`Deleted ${name}.`);
}

export async function run(name: string, options: Options): Promise<void> {
  const client = connect(options);
  if (options.dryRun) return printEstimate(await client.estimateSchedule(await client.getSchedule({ name })), options);
  let schedule = await client.runSchedule({ name });
  if (!options.wait) return printSchedule(schedule, options);
  while (schedule.state.is_running) schedule = await sleep(POLL_MS).then(() => client.getSchedule({ name }));
  const { problem, last_run_id: id } = schedule.state;
  if (problem || !id || !schedule.is_enabled) throw new UserError('run_failed', problem ?? `"${name}" was stopped.`);
  const finished = await client.getRun({ run: id });
  if (options.output === 'json') return printJson(finished);
  const { total, passed, failed, errored, skipped } = finished.result_counts;
  print(`${id}: ${total} turns; ${passed} passed, ${failed} failed, ${errored} errored, ${skipped} skipped.`);
  for (const note of finished.notes) printNote(note);
}
