import { existsSync } from 'node:fs';
import type { Published } from '../../api/evals-shapes.ts';
import { didYouMean } from '../../config/issues.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { configError } from '../../config/yaml-file.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { formatFields } from '../layout.ts';
import { formatTable } from '../table.ts';
import { builtinNamed } from './builtins.ts';
import { fetchPage, reportPage, type PagingOptions } from './paging.ts';
import { checkUsable, shown, type Project } from './project.ts';
import { hasDefinition, publishDataset, publishEvaluator } from './publish.ts';
import type { Session } from './session.ts';
import { formatTime } from './text.ts';

function evalsToCreate(
  { file, evals, candidates, datasets, evaluators }: Project,
  name: string | undefined,
): EvalDefinition[] {
  const chosen = evals.filter((entry) => (name === undefined ? candidates.includes(entry.name) : entry.name === name));
  if (chosen.length > 0 || (name === undefined && datasets.length + evaluators.length > 0)) return chosen;
  if (!existsSync(file))
    throw new UserError('not_found', `There is no ${shown(file)}.`, '`turnmark eval init` writes one.');
  const problem = name === undefined ? 'declares nothing.' : `has no eval "${name}".${didYouMean(name, candidates)}`;
  throw new UserError('not_found', `${shown(file)} ${problem}`);
}

async function checkReferences({ service, project }: Session, definition: EvalDefinition): Promise<void> {
  const at = (part: object, key: string) => (error: unknown) => {
    throw error instanceof UserError && error.code !== 'unreachable'
      ? configError(part, [key], messageOf(error))
      : error;
  };
  for (const reference of definition.evaluators)
    await builtinNamed(reference.evaluator).catch(at(reference, 'evaluator'));
  const { dataset: name } = definition;
  const declared = project.datasets.find((entry) => entry.name === name);
  if (name === undefined || declared?.file) return;
  await service.getAsset({ kind: 'datasets', name, version: declared?.version }).catch(at(definition, 'dataset'));
}

export async function create(session: Session<{ fromFile?: string }>, name: string | undefined): Promise<void> {
  session.options.path = session.options.fromFile ?? session.options.path;
  const { project } = session;
  if (name === undefined && project.refused[0]) throw project.refused[0].error;
  checkUsable(project, 'evals', name);
  const definitions = evalsToCreate(project, name);
  const { service } = session;
  for (const definition of definitions) await checkReferences(session, definition);
  const used = definitions.flatMap(({ dataset, evaluators }) => [
    dataset,
    ...evaluators.map(({ evaluator }) => evaluator),
  ]);
  const isWanted = (entry: { name: string }): boolean => name === undefined || used.includes(entry.name);

  const datasets: Published[] = [];
  const evaluators: Published[] = [];
  const evals: { name: string; id: string; changed: boolean }[] = [];
  for (const entry of project.datasets.filter(isWanted))
    if (entry.file) datasets.push(await publishDataset(service, entry));
  for (const entry of project.evaluators.filter(isWanted).filter(hasDefinition))
    evaluators.push(await publishEvaluator(service, entry));
  for (const definition of definitions) evals.push(await service.registerEval({ definition }));
  const state = (changed: boolean): string => (changed ? 'registered' : 'unchanged');
  session.report({ datasets, evaluators, evals }, () =>
    formatTable(
      ['KIND', 'NAME', 'VERSION OR ID', 'STATE'],
      [
        ...datasets.map((entry) => ['dataset', entry.name, entry.version, state(entry.changed)]),
        ...evaluators.map((entry) => ['evaluator', entry.name, entry.version, state(entry.changed)]),
        ...evals.map((entry) => ['eval', entry.name, entry.id, state(entry.changed)]),
      ],
    ),
  );
}

export async function listEvals(session: Session<PagingOptions>): Promise<void> {
  reportPage(session, await fetchPage(session.options, session.service.listEvals), 'evals are registered', {
    ID: ({ id }) => id,
    NAME: ({ name }) => name,
    CREATED: ({ created_at }) => formatTime(created_at),
    EVALUATORS: ({ testing_criteria }) => testing_criteria.map(({ name }) => name).join(', '),
  });
}

export async function showEval(session: Session, nameOrId: string): Promise<void> {
  const found = await session.service.getEval({ eval: nameOrId });
  session.report(found, () =>
    formatFields({
      Id: found.id,
      Name: found.name,
      Created: formatTime(found.created_at),
      Description: found.metadata.description,
      Evaluators: found.testing_criteria.map(({ evaluator_name }) => evaluator_name).join(', '),
    }),
  );
}

export async function deleteEval(session: Session, nameOrId: string): Promise<void> {
  const { id, name } = await session.service.getEval({ eval: nameOrId });
  const { total_count } = await session.service.listRuns({ eval: nameOrId, limit: 1 });
  const what = `the eval ${nameOrId} and its runs (${total_count})`;
  await session.confirmDeletion(what);
  session.report({ id, name, ...(await session.service.deleteEval({ eval: nameOrId })) }, () => `Deleted ${what}.`);
}
