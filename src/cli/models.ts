import { loadCommandConfig } from '../config/load.ts';
import { installedModel, TASKS, type InstalledModel, type Task } from '../local-models/installed.ts';
import { DEFAULT_MODELS, pull, remove, type Progress } from '../local-models/pull.ts';
import { folderSource, hubSource, type Source } from '../local-models/sources.ts';
import { UserError } from '../model/errors.ts';
import { print, printJson, printNote, type GlobalOptions } from './output.ts';
import { formatTable } from './table.ts';

export interface PullOptions extends GlobalOptions {
  repo?: string;
  revision?: string;
  from?: string;
}

const USES: Record<Task, string> = { entailment: 'claims_supported', embedding: "text_similarity's cosine, topics" };
const RESTART = 'A sidecar that is running takes this up when it is restarted.';

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

/** A line for each file, and for each further tenth of a large one, which suits a terminal and a CI log alike. */
function progressLines(): Progress {
  let last = '';
  return (step, done = 0, total = 0) => {
    const tenths = total > 1e7 ? Math.floor((10 * done) / total) : 0;
    const line = tenths > 0 ? `  ${step}: ${10 * tenths}% of ${megabytes(total)}` : `  ${step}`;
    if (line !== last) printNote((last = line));
  };
}

function sourceOf(task: Task, { from, repo, revision }: PullOptions): Source | Promise<Source> {
  if (from !== undefined) return folderSource(from);
  const hub = { url: process.env.HF_ENDPOINT || 'https://huggingface.co', token: process.env.HF_TOKEN };
  const pinned = DEFAULT_MODELS[task];
  return hubSource(hub, repo ?? pinned.repository, revision ?? (repo === undefined ? pinned.revision : 'main'));
}

export async function pullModels(named: Task | undefined, options: PullOptions): Promise<void> {
  if (!named && (options.from ?? options.repo ?? options.revision) !== undefined)
    throw new UserError('usage', `Say what that model is for: ${TASKS.join(' or ')}.`);
  const { models } = loadCommandConfig(options.config);
  const items: InstalledModel[] = [];
  const failures: { task: Task; error: UserError }[] = [];
  for (const task of named ? [named] : TASKS.toSorted()) {
    try {
      const source = await sourceOf(task, options);
      printNote(`Pulling ${source.name}${source.revision ? ` at ${source.revision.slice(0, 12)}` : ''}`);
      items.push(await pull(models, task, source, progressLines()));
      if (options.output !== 'json') print(`Installed the ${task} model in ${models.dir}, for ${USES[task]}.`);
    } catch (error) {
      // When both models are pulled, a failure of one does not stop the other.
      if (named || !(error instanceof UserError)) throw error;
      failures.push({ task, error });
    }
  }
  if (failures.length > 0) {
    const sentences = [
      ...failures.map(({ task, error }) => `The ${task} model was not pulled: ${error.message.replace(/\.?$/, '.')}`),
      ...items.map(({ task }) => `The ${task} model is installed.`),
    ];
    const { code, suggestion } = failures[0]!.error;
    throw new UserError(code, sentences.join(' '), suggestion);
  }
  if (options.output === 'json') printJson({ items });
  else print(RESTART);
}

export function listModels(options: GlobalOptions): void {
  const { dir } = loadCommandConfig(options.config).models;
  const models = TASKS.map((task) => installedModel(dir, task));
  if (options.output === 'json') return printJson({ dir, items: models.filter(Boolean) });
  const rows = TASKS.map((task, index) => {
    const model = models[index];
    return [
      task,
      model?.source ?? 'not installed',
      model?.revision?.slice(0, 12) ?? '-',
      model ? megabytes(model.bytes) : '-',
      USES[task],
    ];
  });
  print(formatTable(['TASK', 'MODEL', 'REVISION', 'SIZE', 'USED BY'], rows));
}

export async function removeModel(task: Task, options: GlobalOptions): Promise<void> {
  await remove(loadCommandConfig(options.config).models.dir, task);
  if (options.output === 'json') printJson({ removed: task });
  else print(`Removed the ${task} model. ${RESTART}`);
}
