import type { Handlers } from '../../api/route.ts';
import type { Schedule, scheduleRoutes } from '../../api/schedules.ts';
import type { Config } from '../../config/load.ts';
import { isContinuous, type EvalDefinition } from '../../config/sections/eval.ts';
import { UserError } from '../../model/errors.ts';
import type { Store } from '../../store/store.ts';
import { inWorker } from '../runner.ts';
import { planEval, readsTraces } from './check.ts';
import { problemOf } from './problems.ts';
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
  store: Store;
  registry: Registry<unknown>;
  scheduler: Scheduler;
  stopping: AbortSignal;
}): Handlers<typeof scheduleRoutes> {
  const { config, store, registry, scheduler, stopping } = parts;

  function show(name: string): Schedule {
    const registered = registry.get(name);
    const { definition, origin } = registered;
    const all = scheduler.allProgress(name);
    const starts = all.map(({ pending, cursor }) => pending?.window?.from ?? cursor);
    const isRecurring = typeof definition.trigger === 'object';
    return {
      ...definition,
      is_enabled: registry.isEnabled(name),
      state: {
        origin,
        mode: isContinuous(definition) ? 'continuous' : isRecurring ? 'recurring' : 'on_request',
        is_running: scheduler.isRunning(name),
        scored_until: iso(isRecurring && starts.length > 0 ? Math.min(...starts) : undefined),
        next_run_at: iso(scheduler.nextRunAt(name)),
        last_run_id: all.find(({ lastRunId }) => lastRunId)?.lastRunId ?? null,
        problem: problemOf(registered, config, scheduler) ?? null,
      },
    };
  }

  /** Another sidecar may have made a change a moment ago, so every answer starts from the store. */
  async function current<Value>(answer: () => Value, change?: () => Promise<void>): Promise<Value> {
    await registry.refresh();
    await change?.();
    await scheduler.tick();
    return answer();
  }

  const setEnabled = (name: string, isEnabled: boolean): Promise<Schedule> =>
    current(
      () => show(name),
      () => registry.setEnabled(name, isEnabled),
    );

  return {
    putSchedule({ is_enabled, ...definition }) {
      requireTraces(definition);
      return current(
        () => show(definition.name),
        () => registry.put(definition, is_enabled),
      );
    },
    getSchedule: ({ name }) => current(() => show(name)),
    listSchedules: () => current(() => ({ items: registry.all().map(({ definition }) => show(definition.name)) })),
    disableSchedule: ({ name }) => setEnabled(name, false),
    enableSchedule: ({ name }) => setEnabled(name, true),
    deleteSchedule: ({ name }) =>
      current(
        () => ({ deleted: 1 }),
        () => registry.delete(name),
      ),

    async runSchedule({ name }) {
      await registry.refresh();
      const { definition, live, problem } = registry.get(name);
      requireTraces(definition);
      if (live) throw new UserError('conflict', `"${name}" scores turns as they arrive, so it has nothing to run.`);
      if (!registry.isEnabled(name)) {
        throw new UserError('conflict', `"${name}" is disabled.`, `Enable it: turnmark schedule enable ${name}`);
      }
      if (problem) throw new UserError('conflict', problem);
      await scheduler.request(name);
      return show(name);
    },

    async estimateSchedule(definition) {
      requireTraces(definition);
      const timetable = isContinuous(definition) ? undefined : (await planEval(definition, config, store)).timetable;
      const now = Date.now();
      const window = timetable ? { from: now - timetable.longestWindowMs, to: now } : undefined;
      return inWorker((worker) => worker.estimate(config, definition, window), stopping);
    },
  };
}
