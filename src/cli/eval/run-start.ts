import { existsSync } from 'node:fs';
import type { Run } from '../../api/evals-shapes.ts';
import { isActive } from '../../api/task-status.ts';
import { UserError } from '../../model/errors.ts';
import { printNote } from '../output.ts';
import {
  chosenEval,
  compareFound,
  findCompared,
  findRun,
  storedRun,
  type FoundRun,
  type RunSession,
} from './find-run.ts';
import { announceGates, Gates, type GateOptions } from './gating.ts';
import { waitFor } from './progress.ts';
import { checkUsable, shown } from './project.ts';
import { sendEvaluators, sendRows, type RowOptions } from './run-input.ts';
import { formatComparison, formatEstimate, formatRun } from './text.ts';

interface StartOptions extends GateOptions, RowOptions {
  name?: string;
  maxSamples?: number;
  resume: boolean;
  dryRun?: boolean;
  judge?: string;
  judgeModel?: string;
  repeat?: number;
  rescore?: string;
}

interface Verdicts {
  gates: Gates;
  baseline: FoundRun | undefined;
}

async function prepareVerdicts(session: RunSession<GateOptions>, run?: Run): Promise<Verdicts> {
  const { options } = session;
  const gates = new Gates(options);
  if (options.wait === false && (gates.all.length > 0 || options.baseline !== undefined)) {
    const fix = 'Give them to `turnmark eval run show --wait` instead.';
    throw new UserError(
      'usage',
      '--fail-on and --baseline need a finished run, so they do not go with --no-wait.',
      fix,
    );
  }
  return {
    gates,
    baseline: options.baseline === undefined ? undefined : await findCompared(session, options.baseline, run),
  };
}

function unfinished(run: Run): UserError {
  const { id, status, error, progress } = run;
  if (error) return new UserError(error.code, `${id} failed: ${error.message}`, error.suggestion);
  if (isActive(run)) return new UserError('usage', `${id} has not finished, and a gate needs it to. Add --wait.`);
  const fix = `\`turnmark eval run resume ${id}\` scores the rest, without paying for those again.`;
  return new UserError(
    status,
    `${id} was ${status} with ${progress.done} of ${progress.total ?? 'its'} rows scored.`,
    fix,
  );
}

async function summarize(session: RunSession, found: Run, { gates, baseline }: Verdicts): Promise<void> {
  const { wait } = session.options;
  const run = wait ? await waitFor(session, found, () => session.service.getRun({ run: found.id })) : found;
  if (run.status !== 'completed' && (wait || gates.all.length > 0)) throw unfinished(run);
  const comparison = baseline && (await compareFound(session, baseline, storedRun(session, run)));
  const results = gates.decide(run, comparison);
  const report_url = session.linkTo(run.id);
  session.report({ ...run, report_url, comparison, gates: results }, () =>
    [formatRun(run, report_url), ...(comparison ? [formatComparison(comparison)] : [])].join('\n\n'),
  );
  announceGates(results);
}

async function follow(session: RunSession, run: Run, verdicts: Verdicts): Promise<void> {
  if (session.options.wait) return summarize(session, run, verdicts);
  const report_url = session.linkTo(run.id);
  session.report(
    { ...run, report_url },
    () => `Started ${run.id}. \`turnmark eval run show ${run.id} --wait\` follows it.\nDashboard: ${report_url}`,
  );
}

/** The eval to run. If the project declares none, it is the only registered one. */
async function evalToRun(session: RunSession<RowOptions>): Promise<string> {
  const chosen = chosenEval(session);
  if (chosen !== undefined) return chosen;
  const names = (await session.service.listEvals({})).items.map(({ name }) => name);
  if (names.length === 1) return names[0]!;
  if (names.length > 1) throw new UserError('usage', `Name the eval with --eval: ${names.join(', ')}.`);
  const { dataset, traces } = session.options;
  const fixes = [
    ...((dataset ?? traces) ? ['Add `--eval default` to score these rows with the default evaluators.'] : []),
    ...(existsSync('eval.yaml') ? ['Add `--path eval.yaml` to use that file.'] : []),
    '`turnmark eval init` writes an eval of your own.',
  ];
  throw new UserError('not_found', `No eval is declared in ${shown(session.project.file)}.`, fixes.join(' '));
}

async function runToRescore(session: RunSession, reference: string): Promise<FoundRun> {
  const found = await findCompared(session, reference);
  if (found.isStored) return found;
  throw new UserError('usage', "--rescore takes a run's id or `previous`, since an export lacks what the judge saw.");
}

/** What a trial of another judge is compared with, unless a baseline is named: the eval's last completed run. */
async function lastRunBeforeTrial(session: RunSession<StartOptions>, nameOrId: string): Promise<FoundRun | undefined> {
  if ((session.options.judge ?? session.options.judgeModel) === undefined) return undefined;
  const { items } = await session.service.listRuns({ eval: nameOrId });
  const last = items.find(({ status }) => status === 'completed');
  return last && storedRun(session, last);
}

export async function startRun(session: RunSession<StartOptions>): Promise<void> {
  const verdicts = await prepareVerdicts(session);
  const nameOrId = await evalToRun(session);
  const { service, options, project } = session;
  checkUsable(project, 'evals', nameOrId);
  // A remote sidecar has its own default eval, so the local one is not sent.
  const isTheirs =
    nameOrId === 'default' && options.projectEndpoint !== undefined && !project.candidates.includes(nameOrId);
  const definition = isTheirs ? undefined : project.evals.find(({ name, id }) => name === nameOrId || id === nameOrId);
  const rescored = options.rescore === undefined ? undefined : await runToRescore(session, options.rescore);
  verdicts.baseline ??= rescored ?? (await lastRunBeforeTrial(session, nameOrId));
  const rows = rescored ? { rescore: rescored.label } : await sendRows(session, definition);
  const evaluator_versions = await sendEvaluators(session, definition);
  const request = {
    eval: definition ? (await service.registerEval({ definition })).id : nameOrId,
    ...rows,
    evaluator_versions,
    name: options.name,
    max_samples: options.maxSamples,
    judge: options.judge,
    judge_model: options.judgeModel,
    repeat: options.repeat,
    required_results: verdicts.gates.all.flatMap(({ evaluator }) => evaluator ?? []),
    resume: options.resume,
  };
  if (options.dryRun) {
    const estimate = await service.previewRun(request);
    return session.report(estimate, () => formatEstimate(estimate));
  }
  const [earlier] = (await service.listRuns({ eval: nameOrId, limit: 1 })).items;
  const run = await service.startRun(request);
  if (earlier?.id === run.id)
    printNote(`Resuming ${run.id}, which was interrupted after ${earlier.progress.done} rows.`);
  await follow(session, run, verdicts);
}

export async function resumeRun(session: RunSession<GateOptions>, id: string | undefined): Promise<void> {
  const run = await findRun(session, id);
  const verdicts = await prepareVerdicts(session, run);
  await follow(session, await session.service.resumeRun({ run: run.id }), verdicts);
}

export async function showRun(session: RunSession<GateOptions>, id: string | undefined): Promise<void> {
  const run = await findRun(session, id);
  await summarize(session, run, await prepareVerdicts(session, run));
}
