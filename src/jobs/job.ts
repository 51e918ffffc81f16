import PQueue from 'p-queue';
import type { Config } from '../config/load.ts';
import { judgesByKey, type Judges } from '../config/sections/judge.ts';
import type { Evaluators } from '../evaluate/evaluators.ts';
import { addUsage, NO_USAGE } from '../evaluate/usage.ts';
import { dollarsOf } from '../model/cost.ts';
import { reportOf, type ErrorReport } from '../model/error-report.ts';
import type { Usage } from '../model/result.ts';
import { retry } from '../net/retry.ts';
import { RunSpending } from '../pipeline/run-spending.ts';
import { faultOf } from '../store/database/database.ts';
import { SILENT_FOR_MS, type Job, type JobProgress } from '../store/runs/jobs.ts';
import type { RunStore, RunTables } from '../store/runs/store.ts';
import type { RunPlan } from './runs/run.ts';

const HEARTBEAT_MS = 1000;

/** Limits what an unattended run, such as a schedule's, spends on the judge. */
export interface JudgeGate {
  admits(position: number, total: number): boolean;
  onUsage(usage: Usage): void;
}

/** What a run or a generation works with. It changes `job.progress` and `job.content` in place. */
export interface JobContext {
  config: Config;
  store: RunStore;
  job: Job;
  evaluators: Evaluators;
  signal: AbortSignal;
  /**
   * Stores the job as it is now, together with whatever `write` stores. `write` may be repeated. A failure aborts
   * `signal` instead of rejecting.
   */
  save: (write?: (tx: RunTables) => Promise<void>) => Promise<void>;
  gate?: JudgeGate | undefined;
}

export function emptyProgress(total: number | null): JobProgress {
  return { done: 0, total, usage: NO_USAGE, notes: [] };
}

/** Whether the run tests an agent through its telemetry. Such a run must not use up the live evals' budget. */
function readsTargetTelemetry({ targets }: Config, { kind, plan, content }: Job): boolean {
  const target = kind === 'run' && content !== null ? (plan as RunPlan).definition.target : undefined;
  return target !== undefined && targets[target.name]?.telemetry !== undefined;
}

function withoutReuse({ judge, judges }: Config): Judges {
  const named = Object.entries(judges).map(([name, settings]) => [name, { ...settings, reuse_replies: false }]);
  return { judge: { ...judge, reuse_replies: false }, judges: Object.fromEntries(named) };
}

async function perform(context: JobContext): Promise<void> {
  if (context.job.kind === 'run') await (await import('./runs/execute.ts')).executeRun(context);
  else await (await import('./generate/job.ts')).executeGeneration(context);
}

/** Retries a query through a failover or a lock, for as long as other processes still consider the job alive. */
export function retryStoreFaults<Value>(query: () => Promise<Value>, interruption: AbortSignal): Promise<Value> {
  const deadline = performance.now() + SILENT_FOR_MS;
  const isPassing = (error: unknown): boolean => faultOf(error) === 'unreachable' || faultOf(error) === 'busy';
  return retry(query, {
    longestMs: 2000,
    isRetryable: (error) => isPassing(error) && !interruption.aborted && performance.now() < deadline,
  });
}

/** Carries out a queued job in this process, and records how it ended. `interruption` leaves it resumable. */
export async function executeJob(
  config: Config,
  store: RunStore,
  id: string,
  interruption: AbortSignal,
  gate?: JudgeGate,
): Promise<void> {
  const owner = await store.jobs.claim(id);
  if (owner === undefined) return;
  const job = await store.jobs.get(id);
  const stop = new AbortController();
  const saves = new PQueue({ concurrency: 1 });
  const save: JobContext['save'] = (write) => {
    // Copied now, so that the stored counts are never ahead of the stored rows.
    const saved = { id, content: job.content, progress: structuredClone(job.progress) };
    const commit = async (tx: RunTables): Promise<void> => {
      if (!(await tx.jobs.save(saved, owner))) throw new Error('The job is no longer ours.');
      await write?.(tx);
    };
    return saves.add(async () => {
      if (stop.signal.aborted) return;
      // Do not sync each save to disk, because that wait would hold up every call in flight.
      await retryStoreFaults(() => store.transaction(commit, { isUnsynced: true }), interruption).catch((error) =>
        stop.abort(error),
      );
    });
  };
  const { createEvaluators } = await import('../evaluate/evaluators.ts');
  const isTestTraffic = readsTargetTelemetry(config, job);
  await using spending = new RunSpending(store.whole, config);
  // A repeat that reused the first attempt's verdict would hide a judge that changes its mind.
  const judges = (job.plan as { repeat?: number }).repeat ? withoutReuse(config) : config;
  await using evaluators = createEvaluators({
    ...config,
    ...judges,
    onUsage(usage, judgeKey) {
      job.progress.usage = addUsage(job.progress.usage, usage);
      job.progress.dollars = dollarsOf(job.progress.usage, judgesByKey(config).get(judgeKey)!.budget.prices);
      if (gate) gate.onUsage(usage);
      else if (!isTestTraffic) spending.add(usage, judgeKey);
    },
  });
  const signal = AbortSignal.any([interruption, stop.signal]);
  const heartbeat = setInterval(() => saves.pending === 0 && void save(), HEARTBEAT_MS);
  let error: ErrorReport | undefined;
  await perform({ config, store, job, evaluators, signal, save, gate }).catch((thrown) => (error = reportOf(thrown)));
  clearInterval(heartbeat);
  await save();
  if (stop.signal.aborted) error = reportOf(stop.signal.reason);
  const finish = (): Promise<void> =>
    error && interruption.aborted
      ? store.jobs.setStatus(id, 'interrupted', { owner })
      : store.jobs.setStatus(id, error ? 'failed' : 'completed', { error, owner });
  await retryStoreFaults(finish, interruption);
}
