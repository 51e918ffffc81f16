import type { DatabaseSync } from 'node:sqlite';
import { mount, type Mounted } from '../admin/api.ts';
import { scheduleRoutes } from '../api/schedules.ts';
import type { Config } from '../config/load.ts';
import type { Evaluators } from '../evaluate/evaluators.ts';
import { messageOf } from '../model/errors.ts';
import { historyDelayMs } from '../runs/sources/history/settings.ts';
import { replayLeadMs } from '../runs/sources/replay.ts';
import type { FiringHost } from '../schedule/firing.ts';
import { Registry } from '../schedule/registry.ts';
import { reloadOnChange } from '../schedule/reload.ts';
import { Scheduler } from '../schedule/scheduler.ts';
import { ScheduleStore } from '../schedule/store.ts';
import { retainedSince } from '../store/log/retained.ts';
import type { SqliteLog } from '../store/log/sqlite-log.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';
import { compileLiveEval, resultSettings, type LiveEval } from './live-eval.ts';
import type { Pipeline } from './pipeline.ts';
import { recordRunResults } from './run-results.ts';

const TICK_MS = 250;
/** How much of `retention.max_size` an open window may hold. The rest is left to stored text. */
const HELD_SHARE = 0.75;

const firings = counter('firings', 'Attempts at a scheduled run, by whether they completed or failed.', [
  'eval',
  'outcome',
]);

export interface ScheduleParts {
  /** A reload changes its evals, evaluators, `results` and `history` in place. */
  config: Config;
  evaluators: Evaluators;
  pipeline: Pipeline;
  log: SqliteLog;
  database: DatabaseSync;
  /** Whether this process is the one that fires. */
  isLeader?: () => boolean;
}

export interface Schedules {
  service: Mounted;
  /** For `Retention.keepFrom`. */
  keepFrom: () => number;
  /** Interrupts running firings, which the next start resumes. */
  stop(): Promise<void>;
}

function firingHost({ config, pipeline, database }: ScheduleParts): FiringHost {
  return {
    spend: (usage) => pipeline.spend(usage),
    isBudgetSpent: () => pipeline.budget.exhaustedLimit(Date.now()) !== undefined,
    record: (definition, scored) =>
      recordRunResults(
        { recorder: pipeline.recorder, database },
        { evalName: definition.name, settings: resultSettings(definition, config), scored },
      ),
  };
}

function createScheduler(parts: ScheduleParts, store: ScheduleStore): Scheduler {
  const { config, log, isLeader = () => true } = parts;
  return new Scheduler({
    progress: store.shelf('progress'),
    now: Date.now,
    isLeader,
    turnsPerHour: () => config.judge.budget.turns_per_hour,
    historyDelayMs: () => historyDelayMs(config),
    log: {
      seal: (time) => void (log.notBefore = Math.max(log.notBefore, time)),
      isOverSize: (time) =>
        (log.pruner.oldestAt() ?? 0) >= time && log.pruner.deliveredBytes() > HELD_SHARE * config.retention.max_size,
      leadMs: replayLeadMs(config.assembly),
    },
    async fire(definition, firing, signal) {
      if (
        firing.window &&
        definition.source?.type !== 'app_insights' &&
        retainedSince(config.data_dir) >= firing.window.from
      ) {
        logger.warn(
          { schedule: definition.name },
          "Some of this window's telemetry was removed before it could be scored",
        );
      }
      const { fire } = await import('../schedule/firing.ts');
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
  const { config, evaluators, pipeline } = parts;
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
      scheduler.replace(
        planned,
        new Set(enabled.flatMap(({ problem, definition }) => (problem ? definition.name : []))),
      );
      if (planned.length > 0) timer ??= setInterval(tick, TICK_MS).unref();
    },
  });
  await registry.load(config);
  started.defer(reloadOnChange(config, registry));

  const service = mount(scheduleRoutes, async () =>
    (await import('../schedule/service.ts')).createScheduleHandlers({ config, registry, scheduler, stopping }),
  );
  const running = started.move();
  return { service, keepFrom: () => scheduler.keepFrom(), stop: () => running.disposeAsync() };
}
