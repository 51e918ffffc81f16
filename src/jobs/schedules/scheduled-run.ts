import { describeCoverage, isAtLeast } from '../../api/run-coverage.ts';
import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { UserError } from '../../model/errors.ts';
import { canonicalJson } from '../../model/json.ts';
import type { Usage, Verdict } from '../../model/result.ts';
import { ENOUGH_COVERAGE } from '../../model/stats.ts';
import type { Turn } from '../../model/turn.ts';
import { RunStore } from '../../store/runs/store.ts';
import { ScheduleStore } from '../../store/schedules.ts';
import type { Store } from '../../store/store.ts';
import { executeJob, type JudgeGate } from '../job.ts';
import { queueRun } from '../runs/plan.ts';
import { oldestOf, turnOf, type RunJob } from '../runs/run.ts';
import { runView } from '../runs/views.ts';
import { scopedKey, type ScheduledRun, type ScheduledRunOutcome, type ScheduleProgress } from './windows.ts';

/** Small enough that storing a batch holds up no acknowledgement. */
const BATCH = { turns: 100, characters: 2 ** 20 };

export interface ScoredTurn {
  turn: Turn;
  /** With the chance that the turn had of getting each. */
  verdicts: (Verdict & { probability: number })[];
}

/** What a scheduled run needs from the sidecar. */
export interface ScheduledRunHost {
  /** Counts a paid call against the daily budget. */
  spend(definition: EvalDefinition, usage: Usage): void | Promise<void>;
  isBudgetSpent(definition: EvalDefinition): boolean | Promise<boolean>;
  /** Resolves when they are stored for export. Verdicts that are stored already are passed over. */
  record(definition: EvalDefinition, scored: ScoredTurn[]): Promise<void>;
}

interface Context {
  config: Config;
  definition: EvalDefinition;
  store: Store;
  signal: AbortSignal;
  host: ScheduledRunHost;
}

/** Takes up this window's earlier run, so that nothing is judged twice, unless that run could only fail again. */
async function runFor(runs: RunStore, { config, definition }: Context, scheduled: ScheduledRun): Promise<string> {
  const { key, window, follows, leavesOpen } = scheduled;
  const earlier = (await runs.jobs.ofWindow(definition.name, key)) as RunJob | undefined;
  const isOutdated =
    earlier?.error?.code === 'conflict' ||
    (earlier?.progress.done === 0 && canonicalJson(earlier.plan.definition) !== canonicalJson(definition));
  if (!earlier || isOutdated) {
    const before = follows === undefined ? undefined : ((await runs.jobs.find(follows)) as RunJob | undefined);
    return queueRun(runs, config, definition, {
      window: window && { ...window, leavesOpen, carried: before?.progress.leftOpen },
      windowKey: key,
      // Users' programs recognise a scheduled run by this key.
      metadata: { firing: key },
    });
  }
  if (earlier.status !== 'completed' && earlier.status !== 'canceled') await runs.jobs.setStatus(earlier.id, 'queued');
  return earlier.id;
}

/** Admits `limit` of the positions from 1 to `total`, evenly spread, and the same ones after a restart. */
function isAmongJudged(position: number, total: number, limit: number): boolean {
  return limit >= total || Math.floor((position * limit) / total) > Math.floor(((position - 1) * limit) / total);
}

async function budgetGate({ host, definition }: Context, judgeLimit: number): Promise<JudgeGate> {
  let isSpent = await host.isBudgetSpent(definition);
  async function spend(usage: Usage): Promise<void> {
    await host.spend(definition, usage);
    isSpent = await host.isBudgetSpent(definition);
  }
  return {
    admits: (position, total) => !isSpent && isAmongJudged(position, total, judgeLimit),
    // This call fails only if the sidecar has exited, which interrupts the run anyway.
    onUsage: (usage) => void spend(usage).catch(() => {}),
  };
}

async function deliver(runs: RunStore, run: RunJob, judgedShare: number, host: ScheduledRunHost): Promise<void> {
  const { definition, criteria } = run.plan;
  let [batch, characters]: [ScoredTurn[], number] = [[], 0];
  for await (const { json, outcomes } of runs.items.all(run)) {
    const turn = turnOf('turns', json);
    // A stored response has no trace for its results to join.
    if (turn.traceId === '') continue;
    const verdicts = outcomes.map((outcome, index) => {
      const criterion = criteria[index]!;
      return { criterion, outcome, probability: definition.sample_rate * (criterion.judgeModel ? judgedShare : 1) };
    });
    characters += json.length;
    if (batch.push({ turn, verdicts }) < BATCH.turns && characters < BATCH.characters) continue;
    await host.record(definition, batch);
    [batch, characters] = [[], 0];
  }
  if (batch.length > 0) await host.record(definition, batch);
}

async function deleteOldRuns(
  runs: RunStore,
  { definition: { name, trigger }, store }: Context,
  own: string,
): Promise<void> {
  const kept = typeof trigger === 'object' ? trigger.keep_runs : undefined;
  if (kept === undefined) return;
  // Other sidecars may still be exporting a run of theirs, or need the conversations that one left open.
  const scopes = (await new ScheduleStore(store).progress<ScheduleProgress>()).get(name) ?? [];
  const needed = [...scopes].flatMap(([scope, { pending, lastRunId, openSince }]) => {
    const key = pending && scopedKey(pending.key, scope);
    return key === own ? [key] : [key ?? [], openSince === undefined ? [] : lastRunId!].flat();
  });
  await runs.deleting((tx) => tx.jobs.deleteOldScheduled(name, kept, needed));
}

/** A run completes even if every call to the judge failed, and the schedule must not look healthy then. */
function problemOf(run: RunJob): string | undefined {
  const failing = runView(run).per_testing_criteria_results.filter(
    ({ passed, failed, errored }) =>
      errored > 0 && !isAtLeast((passed + failed) / (passed + failed + errored), ENOUGH_COVERAGE),
  );
  return failing.length > 0 ? `In ${run.id}, ${failing.map(describeCoverage).join(' ')}` : undefined;
}

/** Scores a schedule's window as a run, and hands its verdicts to the host. Safe to repeat after a crash at any point. */
export async function executeScheduledRun(context: Context, scheduled: ScheduledRun): Promise<ScheduledRunOutcome> {
  const { config, signal, host } = context;
  const { judgeLimit = Infinity } = scheduled;
  const runs = new RunStore(context.store);
  const runId = await runFor(runs, context, scheduled);
  await executeJob(config, runs, runId, signal, await budgetGate(context, judgeLimit));
  signal.throwIfAborted();

  const run = (await runs.jobs.find(runId)) as RunJob | undefined;
  // Deleting or canceling a run is how a user gives up the rest of its window.
  if (!run) return { runId, judged: 0 };
  if (run.status !== 'completed' && run.status !== 'canceled') {
    const { code = 'conflict', message = 'Another process took it over.', suggestion } = run.error ?? {};
    throw new UserError(code, `${runId}: ${message}`, suggestion);
  }
  const { total, leftOpen } = run.progress;
  const judged = Math.min(total ?? 0, judgeLimit);
  await deliver(runs, run, judged / total!, host);
  await deleteOldRuns(runs, context, scheduled.key);
  return {
    runId,
    judged: run.plan.criteria.some(({ judgeModel }) => judgeModel) ? judged : 0,
    openSince: leftOpen && oldestOf(leftOpen),
    problem: problemOf(run),
    isEmpty: total === 0,
  };
}
