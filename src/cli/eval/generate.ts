import type { Generation, GenerationKind } from '../../api/evals-shapes.ts';
import { catalogueName } from '../../config/evals-file.ts';
import { readTextFile } from '../../config/text-file.ts';
import { UserError } from '../../model/errors.ts';
import { declaredAgents } from './azure-yaml.ts';
import { collect, destinationOf, formatJob, waitForJob, type Collected, type JobSession } from './jobs.ts';
import { wholePage } from './paging.ts';
import { shown } from './project.ts';
import { asName } from './publish.ts';

type GenerateSession = JobSession<{
  target?: string;
  generationModel?: string;
  agentInstruction?: string;
  agentInstructionFile?: string;
  datasetName?: string;
  evaluatorName?: string;
  maxSamples?: number;
  from?: string[];
  traceDays?: number;
  evaluationLevel?: 'turn' | 'conversation';
  conversationMode?: 'static' | 'simulation';
}>;

const SOURCES = ['traces', 'agent', 'prompt', 'file'];

function targetOf({ options, project }: GenerateSession): string {
  const named = project.evals.flatMap(
    ({ target, source }) => target?.name ?? (source?.type === 'traces' ? (source.agent_name ?? []) : []),
  );
  const known = new Set(named.length > 0 ? named : declaredAgents().map(({ name }) => name));
  const target = options.target ?? (known.size === 1 ? [...known][0] : undefined);
  if (target) return target;
  throw new UserError('usage', `Name the agent with --target${known.size > 1 ? `: ${[...known].join(', ')}` : ''}.`);
}

function instructionOf({ options }: GenerateSession, target: string): string | undefined {
  const { from, agentInstruction, agentInstructionFile } = options;
  const unknown = from?.find((source) => !SOURCES.includes(source));
  if (unknown !== undefined) throw new UserError('usage', `--from takes ${SOURCES.join(', ')}, and not "${unknown}".`);
  const given = (agentInstructionFile === undefined ? agentInstruction : readTextFile(agentInstructionFile))?.trim();
  if (!given && from?.some((source) => source === 'prompt' || source === 'file')) {
    throw new UserError('usage', '--from prompt and --from file need --agent-instruction or --agent-instruction-file.');
  }
  const usesAgent = from ? from.includes('agent') : !given;
  const declared = usesAgent ? declaredAgents().find(({ name }) => name === target)?.instruction : undefined;
  return [given, declared].filter(Boolean).join('\n\n') || undefined;
}

/** Chooses the name before any tokens are spent. If the default name is taken, a number is added. */
function nameFor(session: GenerateSession, kind: GenerationKind, target: string): string {
  const { options } = session;
  const given = kind === 'dataset' ? options.datasetName : options.evaluatorName;
  const first = given ?? asName(`${target}-${kind}`);
  const invalid = catalogueName.safeParse(first).error;
  if (invalid) throw new UserError('usage', `--${kind}-name: ${invalid.issues[0]!.message}.`);
  for (let name = first, number = 2; ; name = `${first}-${number++}`) {
    if (options.force || !destinationOf(session, kind, name).isTaken) return name;
    if (given)
      throw new UserError('conflict', `There is already a ${kind} named "${name}". Add --force to overwrite it.`);
  }
}

/** The judge's model, as the config or else an eval names it. */
function modelOf({ options, config, project }: GenerateSession): string | undefined {
  const parameters = project.evals.flatMap(({ evaluators }) =>
    evaluators.map((entry) => entry.initialization_parameters),
  );
  const declared = parameters
    .map(({ model, deployment_name }) => model ?? deployment_name)
    .find((model) => typeof model === 'string');
  return options.generationModel ?? (config.judge.model ? undefined : declared);
}

function adviceOn({ project, options }: GenerateSession, jobs: Collected[]): string[] {
  const used = project.evals.flatMap(({ dataset, evaluators }) => [
    dataset,
    ...evaluators.map(({ evaluator }) => evaluator),
  ]);
  const isConversation = options.evaluationLevel === 'conversation' || options.conversationMode !== undefined;
  const simulation = isConversation && options.conversationMode !== 'static' ? '\n  simulation: {max_turns: 8}' : '';
  const lines = jobs
    .filter(({ name, written }) => written && !used.includes(name))
    .map(({ kind, name }) => (kind === 'dataset' ? `  dataset: ${name}${simulation}` : `  - evaluator: ${name}`));
  return lines.length === 0
    ? []
    : [`Read what was written. To use it, add to an eval in ${shown(project.file)}:\n${lines.join('\n')}`];
}

export async function generate(session: GenerateSession): Promise<void> {
  const { options } = session;
  if (options.conversationMode && options.evaluationLevel === 'turn') {
    throw new UserError('usage', '--conversation-mode needs --evaluation-level conversation.');
  }
  const target = targetOf(session);
  const common = {
    target,
    model: modelOf(session),
    instruction: instructionOf(session, target),
    from_traces: options.from?.includes('traces') ?? (options.traceDays ? true : undefined),
    trace_days: options.traceDays,
    max_samples: options.maxSamples,
    evaluation_level: options.evaluationLevel ?? (options.conversationMode && ('conversation' as const)),
    conversation_mode: options.conversationMode,
  };
  const kinds = (['dataset', 'evaluator'] as const).filter(
    (kind) => options[kind] ?? !(options.dataset ?? options.evaluator),
  );
  const requests = kinds.map((kind) => ({ ...common, kind, name: nameFor(session, kind, target) }));
  const started: Generation[] = [];
  for (const request of requests) started.push(await session.service.startJob(request));
  if (!options.wait) {
    const folder = options.outputDir === undefined ? '' : ` --output-dir ${options.outputDir}`;
    const flags = `--wait${folder}${options.force ? ' --force' : ''}`;
    const lines = started.map(
      ({ id, kind, name }) => `Started ${name}. To collect it: turnmark eval job show ${id} --${kind} ${flags}`,
    );
    return session.report(wholePage(started), () => lines.join('\n'));
  }
  const jobs: Collected[] = [];
  for (const job of started) jobs.push(await collect(session, await waitForJob(session, job)));
  session.report(wholePage(jobs), () => [...jobs.map(formatJob), ...adviceOn(session, jobs)].join('\n\n'));
  if (jobs.some(({ status }) => status !== 'completed')) process.exitCode = 1;
}
