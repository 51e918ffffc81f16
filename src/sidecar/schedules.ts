import { mount, type Mounted } from '../server/api.ts';
import type { Handlers } from '../api/route.ts';
import type { scheduleRoutes } from '../api/schedules.ts';
import type { Config } from '../config/load.ts';
import type { EvalDefinition } from '../config/sections/eval.ts';
import type { Evaluators } from '../evaluate/evaluators.ts';
import { messageOf } from '../model/errors.ts';
import { historyDelayMs } from '../jobs/runs/sources/history/settings.ts';
import { replayLeadMs } from '../jobs/runs/sources/replay.ts';
import type { FiringHost } from '../jobs/schedules/firing.ts';
import { Registry } from '../jobs/schedules/registry.ts';
import { reloadOnChange } from '../jobs/schedules/reload.ts';
import { Scheduler, type SchedulerOptions } from '../jobs/schedules/scheduler.ts';
import { ScheduleStore, type Shelf } from '../jobs/schedules/store.ts';
import type { Firing, Progress } from '../jobs/schedules/windows.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';
import { compileLiveEval, type LiveEval } from '../pipeline/live-eval.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';

const TICK_MS = 250;

const firings = counter('firings', 'Attempts at a scheduled run, by whether they completed or failed.', [
  'eval',
  'outcome',
]);

/** Where schedules keep their progress and results, and whether this process is the one that fires them. */
export interface ScheduleHome extends Pick<SchedulerOptions, 'now' | 'isLeader'>, Pick<FiringHost, 'record'> {
  log: Omit<SchedulerOptions['log'], 'leadMs'>;
  progress(store: ScheduleStore): Shelf<Progress>;
  beforeFiring(definition: EvalDefinition, firing: Firing): Promise<void>;
  /** Calls `replan` whenever it has taken over another process's progress. */
  onLeading?(replan: () => void): void;
  /** Narrows the API to what is right here. */
  restrict?(handlers: Handlers<typeof scheduleRoutes>): Handlers<typeof scheduleRoutes>;
}

export interface ScheduleParts {
  /** A reload changes its evals, evaluators, `results` and `history` in place. */
  config: Config;
  evaluators: Evaluators;
  pipeline: Pipeline;
  home: ScheduleHome;
}

export interface Schedules {
  service: Mounted;
  /** For `Retention.keepFrom`. */
  keepFrom: () => number;
  /** Interrupts running firings, which the next start resumes. */
  stop(): Promise<void>;
}

function firingHost({ pipeline, home }: ScheduleParts): FiringHost {
  return {
    spend: (usage) => pipeline.spend(usage),
    isBudgetSpent: () => pipeline.budget.exhaustedLimit(Date.now()) !== undefined,
    record: (definition, scored) => home.record(definition, scored),
  };
}

function createScheduler(parts: ScheduleParts, store: ScheduleStore): Scheduler {
  const { config, home } = parts;
  return new Scheduler({
    progress: home.progress(store),
    now: () => home.now(),
    isLeader: () => home.isLeader(),
    turnsPerHour: () => config.judge.budget.turns_per_hour,
    historyDelayMs: () => historyDelayMs(config),
    log: { ...home.log, leadMs: replayLeadMs(config.assembly) },
    async fire(definition, firing, signal) {
      await home.beforeFiring(definition, firing);
      const { fire } = await import('../jobs/schedules/firing.ts');
      const outcome = await fire({ config, definition, firing }, firingHost(parts), signal);
      firings.inc({ eval: definition.name, outcome: 'completed' });
      logger.debug({ schedule: definition.name, run: outcome.runId }, 'A scheduled run has ended');
      return outcome;
    },
    onFailure(name, problem) {
      firings.inc({ eval: name, outcome: 'failed' });
      logger.error({ schedule: name, problem }, 'A scheduled run failed');
    },
  });
}

/** Owns which evals are in force: sets `pipeline.evals`, fires recurring evals, and follows the API and the config file. */
export async function startSchedules(parts: ScheduleParts): Promise<Schedules> {
  const { config, evaluators, pipeline, home } = parts;
  await using started = new AsyncDisposableStack();
  const store = started.use(new ScheduleStore(config.data_dir));
  const scheduler = createScheduler(parts, store);
  started.defer(() => scheduler.stop());

  const tick = (): void => {
    try {
      scheduler.tick();
    } catch (error) {
      warnOccasionally('schedules', { error: messageOf(error) }, 'Cannot start a scheduled run');
    }
  };
  const stopping = started.adopt(new AbortController(), (controller) => controller.abort()).signal;
  let timer: NodeJS.Timeout | undefined;
  started.defer(() => clearInterval(timer));

  const registry = new Registry<LiveEval>({
    store,
    compileLive: (definition, current) => compileLiveEval(definition, current, evaluators),
    onChange(enabled) {
      if (stopping.aborted) return;
      pipeline.evals.replace(enabled.flatMap(({ live }) => live ?? []));
      const planned = enabled.flatMap((entry) => entry.planned ?? []);
      const paused = new Set(enabled.flatMap(({ problem, definition }) => (problem ? definition.name : [])));
      const replan = (): void => {
        if (!stopping.aborted) scheduler.replace(planned, paused);
      };
      replan();
      home.onLeading?.(replan);
      if (planned.length > 0) timer ??= setInterval(tick, TICK_MS).unref();
    },
  });
  await registry.load(config);
  started.defer(reloadOnChange(config, registry));

  const routes = async (): Promise<typeof scheduleRoutes> => (await import('../api/schedules.ts')).scheduleRoutes;
  const service = mount(routes, async () => {
    const { createScheduleHandlers } = await import('../jobs/schedules/service.ts');
    const handlers = createScheduleHandlers({ config, registry, scheduler, stopping });
    return home.restrict?.(handlers) ?? handlers;
  });
  const running = started.move();
  return { service, keepFrom: () => scheduler.keepFrom(), stop: () => running.disposeAsync() };
}
