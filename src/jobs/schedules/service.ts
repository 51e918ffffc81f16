import type { Handlers } from '../../api/route.ts';
import type { Schedule, scheduleRoutes } from '../../api/schedules.ts';
import type { Config } from '../../config/load.ts';
import { isContinuous, type EvalDefinition } from '../../config/sections/eval.ts';
import { UserError } from '../../model/errors.ts';
import { historyProblem } from '../runs/sources/history/settings.ts';
import { planEval, readsTraces } from './check.ts';
import { estimate } from './firing.ts';
import type { Registry } from './registry.ts';
import type { Scheduler } from './scheduler.ts';

const iso = (time: number | undefined): string | null => (time === undefined ? null : new Date(time).toISOString());

function requireTraces(definition: EvalDefinition): void {
  if (readsTraces(definition)) return;
  throw new UserError(
    'invalid_request',
    'A schedule takes its turns from a source of type traces or app_insights.',
    'Score datasets, files and stored responses with `turnmark eval run start`.',
  );
}

export function createScheduleHandlers(parts: {
  config: Config;
  registry: Registry<unknown>;
  scheduler: Scheduler;
  stopping: AbortSignal;
}): Handlers<typeof scheduleRoutes> {
  const { config, registry, scheduler, stopping } = parts;

  function show(name: string): Schedule {
    const { definition, origin, problem } = registry.get(name);
    const progress = scheduler.progress(name);
    const isRecurring = typeof definition.trigger === 'object';
    return {
      ...definition,
      is_enabled: registry.isEnabled(name),
      state: {
        origin,
        mode: isContinuous(definition) ? 'continuous' : isRecurring ? 'recurring' : 'on_request',
        is_running: scheduler.isRunning(name) || (progress?.pending !== undefined && progress.problem === undefined),
        scored_until: iso(isRecurring ? (progress?.pending?.window?.from ?? progress?.cursor) : undefined),
        next_run_at: iso(scheduler.nextRunAt(name)),
        last_run_id: progress?.lastRunId ?? null,
        problem: problem ?? historyProblem(config, definition) ?? progress?.problem ?? null,
      },
    };
  }

  function setEnabled(name: string, isEnabled: boolean): Schedule {
    registry.setEnabled(name, isEnabled);
    return show(name);
  }

  return {
    async putSchedule({ is_enabled, ...definition }) {
      requireTraces(definition);
      await registry.put(definition, is_enabled);
      return show(definition.name);
    },
    getSchedule: ({ name }) => show(name),
    listSchedules: () => ({ items: registry.all().map(({ definition }) => show(definition.name)) }),
    disableSchedule: ({ name }) => setEnabled(name, false),
    enableSchedule: ({ name }) => setEnabled(name, true),
    async deleteSchedule({ name }) {
      await registry.delete(name);
      return { deleted: 1 };
    },

    runSchedule({ name }) {
      const { definition, live, problem } = registry.get(name);
      requireTraces(definition);
      if (live) throw new UserError('conflict', `"${name}" scores turns as they arrive, so it has nothing to run.`);
      if (!registry.isEnabled(name)) {
        throw new UserError('conflict', `"${name}" is disabled.`, `Enable it: turnmark schedule enable ${name}`);
      }
      if (problem) throw new UserError('conflict', problem);
      scheduler.request(name);
      return show(name);
    },

    async estimateSchedule(definition) {
      requireTraces(definition);
      const timetable = isContinuous(definition) ? undefined : (await planEval(definition, config)).timetable;
      const now = Date.now();
      const window = timetable ? { from: now - timetable.longestWindowMs, to: now } : null;
      return estimate({ config, definition, estimate: window }, stopping);
    },
  };
}
