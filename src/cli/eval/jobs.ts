import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Generation, GenerationKind } from '../../api/evals-shapes.ts';
import { UserError } from '../../model/errors.ts';
import { formatCost } from '../../model/format.ts';
import { isCsv } from '../../jobs/runs/datasets/read.ts';
import { formatFields } from '../layout.ts';
import { editYaml } from './edit-yaml.ts';
import { jsonLines } from './formats/json.ts';
import { fetchPage, reportPage, type PagingOptions } from './paging.ts';
import { waitFor } from './progress.ts';
import { declareFile, shown, type Project } from './project.ts';
import { asName } from './publish.ts';
import type { Session } from './session.ts';
import { formatTime } from './text.ts';
import { writeFile } from './write-output.ts';

export type JobSession<Options = object> = Session<
  { dataset?: boolean; evaluator?: boolean; outputDir?: string } & Options
>;

/** A job, with what became of its artifact. */
export type Collected = Generation & { file?: string; written?: boolean };

function declaredFile(project: Project, kind: GenerationKind, name: string): { file: string | undefined } | undefined {
  if (kind === 'dataset') return project.datasets.find((entry) => entry.name === name);
  const entry = project.evaluators.find((declared) => declared.name === name);
  return entry && { file: entry.source && resolve(entry.directory, entry.source) };
}

/** Where an artifact goes, and whether that would replace something of the user's. */
export function destinationOf(
  { project, options }: JobSession,
  kind: GenerationKind,
  name: string,
): { file: string; isTaken: boolean } {
  const declared = declaredFile(project, kind, name);
  const folder = options.outputDir ?? join(dirname(project.file), `${kind}s`);
  const usual = resolve(folder, `${asName(name)}.${kind === 'dataset' ? 'jsonl' : 'json'}`);
  const file = options.outputDir === undefined && declared?.file && !isCsv(declared.file) ? declared.file : usual;
  const isDeclaredElsewhere = declared !== undefined && (declared.file === undefined || existsSync(declared.file));
  return { file, isTaken: existsSync(file) || isDeclaredElsewhere };
}

/**
 * Writes a finished job's file and declares it. An existing file is left alone, because the user may have edited it.
 */
export async function collect(session: JobSession, job: Generation): Promise<Collected> {
  if (job.status !== 'completed') return job;
  const { project, options, service } = session;
  const { file, isTaken } = destinationOf(session, job.kind, job.name);
  if (isTaken && !options.force) return { ...job, file: shown(file), written: false };
  const { rows, definition } = (await service.getJob({ job: job.id, with_artifact: true })).artifact!;
  await writeFile(file, rows ? jsonLines(rows) : [`${JSON.stringify(definition, null, 2)}\n`], true);
  if (declaredFile(project, job.kind, job.name)?.file !== file) {
    editYaml(project.file, (document) => declareFile(document, project, `${job.kind}s`, job.name, file));
  }
  return { ...job, file: shown(file), written: true };
}

export function formatJob(job: Collected): string {
  return formatFields({
    Job: `${job.id}: ${job.status}`,
    [job.kind === 'dataset' ? 'Dataset' : 'Evaluator']: job.name,
    Rows: job.kind === 'dataset' ? `${job.progress.done} of ${job.progress.total}` : undefined,
    Tokens: `${job.usage.input_tokens} input and ${job.usage.output_tokens} output${formatCost(job.usage.usd)}, on ${job.model}`,
    File: job.file && `${job.file}${job.written ? '' : ' (already there; --force overwrites it)'}`,
    Note: job.notes.join('\n'),
    Error: job.error && [job.error.message, job.error.suggestion].join('\n').trim(),
  });
}

export function waitForJob(session: Session, job: Generation): Promise<Generation> {
  return waitFor(session, job, () => session.service.getJob({ job: job.id }));
}

function kindOf({ options }: JobSession): GenerationKind {
  if (!options.dataset && !options.evaluator)
    throw new UserError('usage', 'Say which jobs, with --dataset or --evaluator.');
  return options.dataset ? 'dataset' : 'evaluator';
}

async function findJob(session: JobSession, id: string): Promise<Generation> {
  const kind = kindOf(session);
  const job = await session.service.getJob({ job: id });
  if (job.kind !== kind) throw new UserError('not_found', `${id} is not among the ${kind} jobs. Give --${job.kind}.`);
  return job;
}

export async function listJobs(session: JobSession<PagingOptions>): Promise<void> {
  const kind = kindOf(session);
  reportPage(
    session,
    await fetchPage(session.options, (paging) => session.service.listJobs({ kind, ...paging })),
    'jobs',
    {
      JOB: ({ id }) => id,
      NAME: ({ name }) => name,
      STATUS: ({ status }) => status,
      DONE: ({ progress }) => `${progress.done}/${progress.total}`,
      CREATED: ({ created_at }) => formatTime(created_at),
    },
  );
}

export async function showJob(session: JobSession, id: string): Promise<void> {
  const found = await findJob(session, id);
  const job = await collect(session, session.options.wait ? await waitForJob(session, found) : found);
  session.report(job, () => formatJob(job));
  if (session.options.wait && job.status !== 'completed') process.exitCode = 1;
}

export async function cancelJob(session: JobSession, id: string): Promise<void> {
  await findJob(session, id);
  session.report(await session.service.cancelJob({ job: id }), () => `Canceled ${id}.`);
}

export async function deleteJob(session: JobSession, id: string): Promise<void> {
  await findJob(session, id);
  await session.confirmDeletion(id);
  session.report({ id, ...(await session.service.deleteJob({ job: id })) }, () => `Deleted ${id}.`);
}
