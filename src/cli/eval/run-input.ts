import { resolve } from 'node:path';
import type { RunRequest } from '../../api/evals.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { UserError } from '../../model/errors.ts';
import { printNote } from '../output.ts';
import { checkUsable } from './project.ts';
import { hasDefinition, isPath, publishDataset, publishEvaluator, upload, uploadFile } from './publish.ts';
import type { Session } from './session.ts';

export interface RowOptions {
  dataset?: string;
  traces?: string[];
}

type Rows = Pick<RunRequest, 'dataset' | 'dataset_version' | 'upload_id'>;

async function uploadSavedTraces(
  { config, service }: Session,
  paths: string[],
  definition: EvalDefinition,
): Promise<number> {
  const { assembleSavedFiles } = await import('../../assemble/saved-files.ts');
  const { chooseTurns } = await import('../../jobs/runs/sources/traces.ts');
  const closed = await assembleSavedFiles(paths, { limits: config.assembly, onNote: printNote });
  return upload(service, 'turns', chooseTurns([closed], { config, definition, now: Date.now(), note: printNote }));
}

/** Uploads the local files that the run reads, and returns how the run should refer to their rows. */
export async function sendRows(session: Session<RowOptions>, definition: EvalDefinition | undefined): Promise<Rows> {
  const { service, options, project, config } = session;
  if (options.traces) {
    if (!definition)
      throw new UserError('usage', '--traces needs an eval that is declared here, to choose its turns by.');
    return { upload_id: await uploadSavedTraces(session, options.traces, definition) };
  }
  if (options.dataset !== undefined && isPath(options.dataset))
    return { upload_id: await uploadFile(service, options.dataset) };
  const dataset = options.dataset ?? definition?.dataset;
  if (dataset === undefined && definition?.source?.type === 'local') {
    return { upload_id: await uploadFile(service, resolve(config.directory, definition.source.file)) };
  }
  checkUsable(project, 'datasets', dataset);
  const declared = project.datasets.find(({ name }) => name === dataset);
  if (!declared?.file) return { dataset, dataset_version: declared?.version };
  return { dataset, dataset_version: (await publishDataset(service, declared)).version };
}

/** Registers the eval's own rubrics as they stand now, and gives the version of each. */
export async function sendEvaluators(
  { service, project }: Session,
  definition: EvalDefinition | undefined,
): Promise<Record<string, string>> {
  const versions: Record<string, string> = {};
  for (const declared of project.evaluators) {
    if (!definition?.evaluators.some(({ evaluator }) => evaluator === declared.name)) continue;
    const { version } = hasDefinition(declared) ? await publishEvaluator(service, declared) : declared;
    if (version !== undefined) versions[declared.name] = version;
  }
  return versions;
}
