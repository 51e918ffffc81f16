import { existsSync } from 'node:fs';
import { join, parse, resolve } from 'node:path';
import { catalogueName, refusalOf } from '../../config/evals-file.ts';
import { azdSpelling, respeltEval } from '../../config/key-spellings.ts';
import { readDataset } from '../../jobs/runs/datasets/read.ts';
import { turnFromRow } from '../../model/row.ts';
import { scriptOf } from '../../model/script.ts';
import { UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import { AZURE_YAML, addCreateHook, declaredAgents } from './azure-yaml.ts';
import { builtinNamed } from './builtins.ts';
import { editYaml, putEntry } from './edit-yaml.ts';
import {
  asksForSimulation,
  conversationsIn,
  refuseSimulationConflicts,
  type SimulationFlags,
} from './init-conversations.ts';
import { declareFile, rememberLocation, shown } from './project.ts';
import { asName, isPath } from './publish.ts';
import type { Session } from './session.ts';

export interface InitChoices {
  /** Absent where the rows have their answers, and no agent is named. */
  target?: string | undefined;
  source?: 'traces' | 'dataset';
  dataset?: string | undefined;
  evaluator?: string[];
  judgeModel?: string | undefined;
  evaluationLevel?: 'turn' | 'conversation';
}

interface InitOptions extends InitChoices, SimulationFlags {
  name?: string;
  maxTraces?: number;
}

function refuseConflicts(options: InitOptions): void {
  const { source, dataset, maxTraces } = options;
  refuseSimulationConflicts(options);
  if (source === 'traces' && dataset !== undefined) throw new UserError('usage', '--dataset needs --source dataset.');
  if (maxTraces !== undefined && (source === 'dataset' || dataset !== undefined)) {
    throw new UserError('usage', '--max-traces needs --source traces.');
  }
}

/** Whether --dataset names rows that hold their answers, which can be scored without any agent. */
async function hasAnswers({ options, project, service }: Session<InitOptions>): Promise<boolean> {
  const { dataset: name } = options;
  if (name === undefined || asksForSimulation(options)) return false;
  const file = isPath(name) ? name : project.datasets.find((entry) => entry.name === name)?.file;
  const isAnswered = (row: JsonObject): boolean => (scriptOf(row) ?? [row]).every((turn) => turnFromRow(turn).response);
  if (!file) return (await service.listDatasetRows({ name })).items.some(isAnswered);
  for await (const { row } of readDataset(file)) if (isAnswered(row)) return true;
  return false;
}

async function choose(session: Session<InitOptions>): Promise<InitChoices> {
  const { options, config } = session;
  const agents = options.target ? [options.target] : declaredAgents().map(({ name }) => name);
  if (agents.length === 0 && !(await hasAnswers(session))) {
    const fix = 'Name the agent with --target, or give a --dataset whose rows have a `response`.';
    throw new UserError('usage', `This project declares no agent service to evaluate. ${fix}`);
  }
  const evaluationLevel =
    options.evaluationLevel ?? (options.conversationMode || asksForSimulation(options) ? 'conversation' : 'turn');
  const implied =
    options.dataset === undefined && !asksForSimulation(options)
      ? options.maxTraces
        ? 'traces'
        : undefined
      : 'dataset';
  const given: InitChoices = { ...options, source: options.source ?? implied, evaluationLevel };
  const hasTraces = process.env.APPLICATIONINSIGHTS_CONNECTION_STRING || existsSync(join(config.data_dir, 'log.db'));
  const defaults: InitChoices = {
    source: hasTraces ? 'traces' : 'dataset',
    evaluator: [evaluationLevel === 'turn' ? 'builtin.task_adherence' : 'builtin.task_completion'],
    judgeModel: config.judge.model ?? process.env.AZURE_AI_MODEL_DEPLOYMENT_NAME,
  };
  if (session.canPrompt) return (await import('./init-prompts.ts')).askForChoices(agents, given, defaults);
  if (agents.length > 1)
    throw new UserError('usage', `${AZURE_YAML} declares several agents. Give --target: ${agents.join(', ')}.`);
  return { ...defaults, ...given, source: given.source ?? defaults.source, target: agents[0] };
}

async function referenceTo(
  name: string,
  { judgeModel: model, evaluationLevel }: InitChoices,
  isSimulated: boolean,
): Promise<JsonObject> {
  const builtin = await builtinNamed(name);
  // In a simulated conversation, an evaluator that cannot score the whole scores each turn.
  if (builtin && !builtin.levels.some((level) => level === evaluationLevel || (isSimulated && level === 'turn'))) {
    throw new UserError('usage', `${name} cannot score at the ${evaluationLevel} level.`);
  }
  if (!builtin && !catalogueName.safeParse(name).success)
    throw new UserError('usage', `"${name}" is not an evaluator's name.`);
  const isJudged = !builtin || builtin.kind === 'judge';
  return { evaluator: name, ...(isJudged && model && { initialization_parameters: { model } }) };
}

/** With no dataset given, the eval names the one that `generate` will write. */
function datasetOf({ project }: Session, { target, dataset }: InitChoices): { name: string; file?: string } {
  if (dataset === undefined) {
    const name = asName(`${target}-dataset`);
    const declared = project.datasets.find((entry) => entry.name === name);
    return declared ?? { name, file: resolve(project.file, '..', 'datasets', `${name}.jsonl`) };
  }
  if (!isPath(dataset)) return project.datasets.find(({ name }) => name === dataset) ?? { name: dataset };
  const file = resolve(dataset);
  if (!existsSync(file)) throw new UserError('usage', `There is no file ${dataset}.`);
  const name = asName(parse(file).name);
  const taken = project.datasets.find((entry) => entry.file === file || entry.name === name);
  if (!taken || taken.file === file) return taken ?? { name, file };
  throw new UserError('conflict', `${shown(project.file)} has another dataset named "${name}". Rename one of them.`);
}

function nextSteps(
  { config }: Session,
  name: string,
  target: string | undefined,
  generateFlags: string | undefined,
  model?: string,
): string[] {
  return [
    ...(config.judge.base_url
      ? []
      : ['Set judge.base_url and judge.api_key in turnmark.yaml, for evaluators that use a model']),
    ...(model ? [] : ['Set judge.model in turnmark.yaml']),
    ...(target === undefined || Object.hasOwn(config.targets, target)
      ? []
      : [`Say in turnmark.yaml how to reach the agent: targets: {${target}: {api: chat, base_url: URL}}`]),
    ...(generateFlags === undefined
      ? []
      : [`turnmark eval generate${generateFlags} --agent-instruction "What the agent does, and what to test"`]),
    `turnmark eval run start --eval ${name}`,
  ];
}

export async function init(session: Session<InitOptions>): Promise<void> {
  const { options, project } = session;
  refuseConflicts(options);
  const choices = await choose(session);
  const { target, evaluationLevel } = choices;
  const dataset = choices.source === 'dataset' ? datasetOf(session, choices) : undefined;
  const subject = target ?? dataset!.name;
  const name = options.name ?? `${subject}${dataset ? '' : '-trace'}-eval`;
  if (
    !options.force &&
    (project.evals.some((declared) => declared.name === name) || refusalOf(project, 'evals', name))
  ) {
    throw new UserError(
      'conflict',
      `There is already an eval named "${name}".`,
      'Give another --name, or --force to replace it.',
    );
  }
  const conversations =
    dataset && evaluationLevel === 'conversation'
      ? await conversationsIn(dataset, options, choices.dataset === undefined)
      : undefined;
  const callsAgent = dataset && target !== undefined && (conversations?.needsAgent ?? true);
  const entry = {
    name,
    description: `Basic quality evaluation for ${subject}`,
    ...(dataset
      ? { dataset: dataset.name }
      : { source: { type: 'traces', max_traces: options.maxTraces ?? 20, agent_name: target } }),
    evaluation_level: evaluationLevel,
    evaluators: await Promise.all(
      [...new Set(choices.evaluator)].map((evaluator) => referenceTo(evaluator, choices, !!conversations?.simulation)),
    ),
    ...(callsAgent && { target: { type: 'agent', name: target } }),
    ...(conversations?.simulation && { simulation: conversations.simulation }),
  };
  editYaml(project.file, (document) => {
    if (dataset && !project.datasets.some((declared) => declared.name === dataset.name)) {
      if (dataset.file) declareFile(document, project, 'datasets', dataset.name, dataset.file);
      else putEntry(document, [...project.root, 'datasets'], dataset);
    }
    // Keep snake_case in a file from an earlier azd, because that version cannot read camelCase.
    const isSnakeCase = /^[\s-]*(evaluation_level|initialization_parameters|max_traces):/m.test(String(document));
    putEntry(document, [...project.root, 'evals'], isSnakeCase ? entry : { ...respeltEval(entry, azdSpelling), name });
  });
  if (options.path !== undefined) rememberLocation(session.config, project.file);
  const hasNewHook = addCreateHook(options.path === undefined ? undefined : shown(project.file));
  const isUnwritten = dataset?.file !== undefined && !existsSync(dataset.file);
  const next = nextSteps(
    session,
    name,
    callsAgent ? target : undefined,
    isUnwritten ? (conversations?.generateFlags ?? '') : undefined,
    choices.judgeModel,
  );
  session.report({ name, file: shown(project.file), eval: entry, hook_added: hasNewHook, next_steps: next }, () =>
    [
      `Wrote the eval ${name} to ${shown(project.file)}.`,
      ...(hasNewHook ? [`Added a hook to ${AZURE_YAML}, so that \`azd up\` registers it.`] : []),
      '\nNext:',
      ...next.map((step) => `  ${step}`),
    ].join('\n'),
  );
}
