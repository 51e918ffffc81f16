import { setTimeout as sleep } from 'node:timers/promises';
import type { scheduleRoutes } from '../api/schedules.ts';
import type { Config } from '../config/load.ts';
import type { EvalDefinition } from '../config/sections/eval.ts';
import { folderId } from '../data-folder/id.ts';
import type { Evaluators } from '../evaluate/evaluators.ts';
import { judgeOf } from '../config/sections/judge.ts';
import { historyDelayMs } from '../jobs/runs/sources/history/settings.ts';
import { problemOf } from '../jobs/schedules/problems.ts';
import { Registry } from '../jobs/schedules/registry.ts';
import { reloadOnChange } from '../jobs/schedules/reload.ts';
import type { ScheduledRunHost } from '../jobs/schedules/scheduled-run.ts';
import { Scheduler, type SchedulerOptions } from '../jobs/schedules/scheduler.ts';
import type { ScheduledRun } from '../jobs/schedules/windows.ts';
import { messageOf } from '../model/errors.ts';
import type { Problem } from '../model/problem.ts';
import { withRegistered } from '../jobs/schedules/check.ts';
import { compileLiveEval, type LiveEval } from '../pipeline/live-eval.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { replayLeadMs } from '../pipeline/replay.ts';
import { mount, type Mounted } from '../server/api.ts';
import { ScheduleStore } from '../store/schedules.ts';
import type { Store } from '../store/store.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';

/** How often windows are looked at. A shared store is asked each time, for what other sidecars have changed. */
const TICK_MS = { own: 250, shared: 1000 };
/** A sidecar opens its ports after this long even if the store has not answered. */
const START_WAIT_MS = 2000;

const attempts = counter('firings', 'Attempts at a scheduled run, by whether they completed or failed.', [
  'eval',
  'outcome',
]);

/** What schedules need of the log that they read, and where their results go. */
export interface ScheduleHome extends Pick<SchedulerOptions, 'now' | 'startsRuns'>, Pick<ScheduledRunHost, 'record'> {
  log: Omit<SchedulerOptions['log'], 'leadMs'>;
  beforeRun?(definition: EvalDefinition, run: ScheduledRun): void;
}

export interface ScheduleParts {
  /** A reload changes its evals, evaluators, `results` and `history` in place. */
  config: Config;
  store: Store;
  evaluators: Evaluators;
  pipeline: Pipeline;
  home: ScheduleHome;
}

export interface Schedules {
  service: Mounted;
  /** Resolves once the evals in force are known, which takes the store. Nothing may be scored before. */
  ready: Promise<void>;
  /** For `Retention.keepFrom`. */
  keepFrom: () => number;
  problems(): Problem[];
  /** Interrupts scheduled runs, which the next start resumes. */
  stop(): Promise<void>;
}

function createScheduler({ config, store, pipeline, home }: ScheduleParts): Scheduler {
  const host: ScheduledRunHost = {
    spend: (definition, usage) => pipeline.budget.spendOnSchedule(definition, usage),
    isBudgetSpent: (definition) => pipeline.budget.hasSpentItsShare(definition),
    record: (definition, scored) => home.record(definition, scored),
  };
  return new Scheduler({
    store: new ScheduleStore(store),
    leases: pipeline.leases,
    logId: store.isShared && !config.kafka ? folderId(config.data_dir) : undefined,
    startsRuns: home.startsRuns,
    now: () => home.now(),
    turnsPerHour: (definition) =>
      definition.budget?.turns_per_hour ?? judgeOf(config, definition).budget.turns_per_hour,
    historyDelayMs: () => historyDelayMs(config),
    log: { ...home.log, leadMs: replayLeadMs(config.assembly) },
    async execute(definition, run, signal) {
      home.beforeRun?.(definition, run);
      const { inWorker } = await import('../jobs/runner.ts');
      const outcome = await inWorker((worker) => worker.runScheduled(config, definition, run), signal, host);
      attempts.inc({ eval: definition.name, outcome: 'completed' });
      logger.debug({ schedule: definition.name, run: outcome.runId }, 'A scheduled run has ended');
      return outcome;
    },
    onFailure(name, problem) {
      attempts.inc({ eval: name, outcome: 'failed' });
      logger.error({ schedule: name, problem }, 'A scheduled run failed');
    },
  });
}

/** Owns which evals are in force: sets `pipeline.evals`, runs recurring evals, and follows the API and the config file. */
export async function startSchedules(parts: ScheduleParts): Promise<Schedules> {
  const { config, store, evaluators, pipeline } = parts;
  await using started = new AsyncDisposableStack();
  const scheduler = createScheduler(parts);
  started.defer(() => scheduler.stop());
  const stopping = started.adopt(new AbortController(), (controller) => controller.abort()).signal;
  const ready = Promise.withResolvers<void>();
  let isReady = false;

  const registry = new Registry<LiveEval>({
    store,
    compileLive: async (definition, current) =>
      compileLiveEval(definition, await withRegistered(definition, current, store), evaluators),
    onChange(enabled) {
      if (stopping.aborted) return;
      pipeline.evals.replace(enabled.flatMap(({ live }) => live ?? []));
      const paused = new Set(enabled.flatMap(({ problem, definition }) => (problem ? definition.name : [])));
      scheduler.replace(
        enabled.flatMap((entry) => entry.planned ?? []),
        paused,
      );
      isReady = true;
      ready.resolve();
    },
  });
  await registry.load(config);
  started.defer(reloadOnChange(config, registry));

  async function tick(): Promise<void> {
    try {
      if (!isReady || store.isShared) await registry.refresh();
      await scheduler.tick();
    } catch (error) {
      if (!stopping.aborted)
        warnOccasionally('schedules', { error: messageOf(error) }, 'Cannot read or save schedules');
    }
    if (!stopping.aborted)
      setTimeout(() => stopping.aborted || void tick(), store.isShared ? TICK_MS.shared : TICK_MS.own).unref();
  }
  await Promise.race([tick(), sleep(START_WAIT_MS, undefined, { ref: false })]);

  const routes = async (): Promise<typeof scheduleRoutes> => (await import('../api/schedules.ts')).scheduleRoutes;
  const service = mount(routes, async () => {
    const { createScheduleHandlers } = await import('../jobs/schedules/service.ts');
    return createScheduleHandlers({ config, store, registry, scheduler, stopping });
  });
  let failingSince = new Map<string, number>();
  function problems(): Problem[] {
    const found = registry.all().flatMap((entry): Problem | [] => {
      const { name } = entry.definition;
      const problem = registry.isEnabled(name) && problemOf(entry, config, scheduler);
      if (!problem) return [];
      // Remove what the user's code threw, because it may quote a conversation and alerts repeat this message.
      const message = problem.replace(/( as (?:evaluator|target)_failed):.*/s, '$1. The run has the error.');
      const subject = `evals.${name}`;
      return {
        kind: 'schedule',
        subject,
        cause: 'run_failed',
        message,
        since: failingSince.get(subject) ?? Date.now(),
      };
    });
    failingSince = new Map(found.map(({ subject, since }) => [subject, since]));
    return found;
  }
  const running = started.move();
  return {
    service,
    ready: ready.promise,
    problems,
    keepFrom: () => scheduler.keepFrom(),
    stop: () => running.disposeAsync(),
  };
}
