import type { Listing } from '../../api/evals.ts';
import type { Comparison, Run, RunItem } from '../../api/evals-shapes.ts';
import { UserError } from '../../model/errors.ts';
import { compareRuns, type ComparedRun } from '../../jobs/runs/compare.ts';
import { exportedRun } from './exported-run.ts';
import { everyItem } from './paging.ts';
import { isPath } from './publish.ts';
import type { Session } from './session.ts';

export type RunSession<Options = object> = Session<{ eval?: string } & Options>;

/** The eval that was named, or the only one that is declared. Undefined where none is declared. */
export function chosenEval({ options, project }: RunSession): string | undefined {
  if (options.eval !== undefined || project.candidates.length < 2) return options.eval ?? project.candidates[0];
  throw new UserError('usage', `Several evals are declared. Name one with --eval: ${project.candidates.join(', ')}.`);
}

/** The run of this id, or else the chosen eval's latest. */
export async function findRun(session: RunSession, id: string | undefined): Promise<Run> {
  if (id !== undefined) return session.service.getRun({ run: id });
  const name = chosenEval(session);
  const [latest] = (await session.service.listRuns({ eval: name, limit: 1 })).items;
  if (latest) return latest;
  throw new UserError(
    'not_found',
    `There are no runs${name ? ` of "${name}"` : ''}.`,
    '`turnmark eval run start` starts one.',
  );
}

export function itemsOf({ service }: Session, { id }: Run, status?: string): AsyncIterable<RunItem> {
  return everyItem((paging) => service.listRunItems({ run: id, status, ...paging }));
}

export type FoundRun = ComparedRun & { isStored?: true };

export function storedRun(session: Session, run: Run): FoundRun {
  return { label: run.id, run, items: itemsOf(session, run), isStored: true };
}

/** The service compares two stored runs itself. Rows are fetched only to compare a run with a file. */
export function compareFound(
  { service }: Session,
  baseline: FoundRun,
  candidate: FoundRun,
  listing: Listing = {},
): Promise<Comparison> {
  return baseline.isStored && candidate.isStored
    ? service.compareRuns({
        baseline: baseline.label,
        run: candidate.label,
        ...listing,
        changes: listing.changes?.join(),
      })
    : compareRuns(baseline, candidate, listing);
}

/** A run's id or an exported file. `previous` is the eval's last completed run, before `candidate` if there is one. */
export async function findCompared(session: RunSession, reference: string, candidate?: Run): Promise<FoundRun> {
  if (isPath(reference)) return exportedRun(reference);
  if (reference !== 'previous') return storedRun(session, await findRun(session, reference));
  const name = candidate?.eval_name ?? chosenEval(session);
  for await (const run of everyItem((paging) => session.service.listRuns({ eval: name, ...paging }))) {
    const isEarlier = !candidate || run.created_at < candidate.created_at;
    if (isEarlier && run.status === 'completed') return storedRun(session, run);
  }
  throw new UserError('not_found', 'There is no earlier completed run to compare with.');
}
