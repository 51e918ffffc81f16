import { rowChange, type RowChange } from '../../api/evals-shapes.ts';
import { remoteService } from '../../api/remote.ts';
import { scheduleRoutes } from '../../api/schedules.ts';
import { UserError } from '../../model/errors.ts';
import { formatPercent } from '../../model/format.ts';
import { connectionTo, runningSidecar } from '../connection.ts';
import { compareFound, findCompared, findRun, storedRun, type RunSession } from './find-run.ts';
import { announceGates, Gates, type GateOptions } from './gating.ts';
import { fetchPage, reportPage, type PagingOptions } from './paging.ts';
import { formatComparison, formatTime } from './text.ts';

/** A schedule that was made through the API is known only to its sidecar until its first run. */
async function isSchedule({ options, config }: RunSession, name: string): Promise<boolean> {
  const endpoint = options.projectEndpoint;
  const sidecar =
    endpoint === undefined ? runningSidecar(config) : connectionTo(endpoint, '--project-endpoint', config);
  if (!sidecar) return false;
  const { items } = await remoteService(scheduleRoutes, sidecar).listSchedules({});
  return items.some((schedule) => schedule.name === name);
}

export async function listRuns(session: RunSession<PagingOptions>): Promise<void> {
  const { service, options, project } = session;
  const page = await fetchPage(options, (paging) => service.listRuns({ eval: options.eval, ...paging }));
  // An empty list could hide a misspelt name, so check that the eval exists.
  if (page.count === 0 && options.eval !== undefined && !project.evals.some(({ name }) => name === options.eval)) {
    if (!(await isSchedule(session, options.eval))) await service.getEval({ eval: options.eval });
  }
  reportPage(session, page, 'runs', {
    RUN: ({ id }) => id,
    EVAL: ({ name, eval_name }) => (name === eval_name ? name : `${eval_name} (${name})`),
    STATUS: ({ status }) => status,
    CREATED: ({ created_at }) => formatTime(created_at),
    ROWS: ({ result_counts }) => result_counts.total,
    'PASS RATE': ({ pass_rate }) => formatPercent(pass_rate),
    COVERAGE: ({ coverage }) => formatPercent(coverage),
    ERRORED: ({ result_counts }) => result_counts.errored,
  });
}

function kindsOf(words: string[] | undefined): RowChange[] | undefined {
  if (words?.includes('all')) return rowChange.options;
  const parsed = rowChange
    .array()
    .optional()
    .safeParse(words?.map((word) => word.replaceAll('-', '_')));
  if (parsed.success) return parsed.data;
  throw new UserError('usage', `--rows takes all, or any of ${rowChange.options.join(', ')}.`);
}

export async function compare(
  session: RunSession<GateOptions & { rows?: string[]; all?: boolean }>,
  baseline: string,
  candidate: string | undefined,
): Promise<void> {
  const gates = new Gates({ ...session.options, baseline });
  const changes = kindsOf(session.options.rows);
  const listsAll = session.options.all === true || changes !== undefined;
  const after =
    candidate === undefined
      ? storedRun(session, await findRun(session, undefined))
      : await findCompared(session, candidate);
  if (gates.all.length > 0 && after.run && after.run.status !== 'completed') {
    throw new UserError('conflict', `${after.label} is ${after.run.status}, and a gate needs a completed run.`);
  }
  const comparison = await compareFound(session, await findCompared(session, baseline, after.run), after, {
    changes,
    limit: listsAll ? Number.MAX_SAFE_INTEGER : undefined,
  });
  const results = gates.decide(after.run, comparison);
  session.report({ ...comparison, gates: results }, () => formatComparison(comparison, listsAll));
  announceGates(results);
}

export async function cancelRun(session: RunSession, id: string | undefined): Promise<void> {
  const run = await session.service.cancelRun({ run: (await findRun(session, id)).id });
  session.report(run, () => `Canceled ${run.id}. Its ${run.progress.done} finished rows are kept.`);
}

export async function deleteRun(session: RunSession, id: string): Promise<void> {
  await findRun(session, id);
  await session.confirmDeletion(id);
  session.report({ id, ...(await session.service.deleteRun({ run: id })) }, () => `Deleted ${id}.`);
}
