import type { z } from 'zod';
import type { evalSchema } from '../config/sections/eval.ts';
import type { dashboardRoutes } from './dashboard.ts';
import type { eraseRoutes } from './erase.ts';
import type { evalRoutes } from './evals.ts';
import type { feedbackRoutes } from './feedback.ts';
import type { insightRoutes } from './insights.ts';
import { remoteService, type Connection } from './remote.ts';
import type { Routes, Service } from './route.ts';
import type { Estimate, Schedule, scheduleRoutes } from './schedules.ts';
import type { statusRoutes } from './status.ts';

type Written = z.input<typeof evalSchema.out>;

/** An evaluator as Foundry's online evaluation spells it. */
export interface FoundryEvaluator {
  id: string;
  init_params?: Record<string, unknown>;
  data_mapping?: Record<string, string>;
}

/** An `evals[]` entry, in Turnmark's spellings or Foundry's. */
export type ScheduleInput = Omit<Written, 'evaluators'> & {
  evaluators: Written['evaluators'] | Record<string, FoundryEvaluator>;
  /** Foundry's spelling of an `app_insights` source. */
  data?: { resource_id: string; query?: string; service_name?: string };
  is_enabled?: boolean;
};

type Calls = Omit<
  Service<
    typeof scheduleRoutes &
      typeof evalRoutes &
      typeof statusRoutes &
      typeof dashboardRoutes &
      typeof eraseRoutes &
      typeof insightRoutes &
      typeof feedbackRoutes
  >,
  'putSchedule' | 'estimateSchedule'
> & {
  putSchedule(schedule: ScheduleInput): Promise<Schedule>;
  estimateSchedule(schedule: ScheduleInput): Promise<Estimate>;
};

/** A method for each operation of the admin API, named as in `openapi.json`. */
export type Client = {
  [Name in keyof Calls]: Record<string, never> extends Parameters<Calls[Name]>[0]
    ? (input?: Parameters<Calls[Name]>[0]) => ReturnType<Calls[Name]>
    : Calls[Name];
};

async function connect(connection: Connection): Promise<Service<Routes>> {
  const sets = await Promise.all([
    import('./schedules.ts').then((module) => module.scheduleRoutes),
    import('./evals.ts').then((module) => module.evalRoutes),
    import('./status.ts').then((module) => module.statusRoutes),
    import('./dashboard.ts').then((module) => module.dashboardRoutes),
    import('./erase.ts').then((module) => module.eraseRoutes),
    import('./insights.ts').then((module) => module.insightRoutes),
    import('./feedback.ts').then((module) => module.feedbackRoutes),
  ]);
  return remoteService<Routes>(Object.assign({}, ...sets), connection);
}

/**
 * A client of a running sidecar's admin API. A refusal is thrown as a `TurnmarkError` with the API's `code`.
 * The routes load at the first call, so that an evaluator module pays nothing for importing this package.
 */
export function createClient({ endpoint = 'http://127.0.0.1:4380', token }: Partial<Connection> = {}): Client {
  let service: Promise<Service<Routes>> | undefined;
  const method =
    (name: string) =>
    async (input = {}) => {
      const calls = await (service ??= connect({ endpoint, token }));
      if (!Object.hasOwn(calls, name)) throw new TypeError(`The client has no method ${name}.`);
      return calls[name]!(input);
    };
  // Operations are named like `getRun`, which keeps `then` and `toJSON` from looking like one.
  const isOperation = (name: string | symbol): name is string =>
    typeof name === 'string' && /^(?!to)[a-z]+[A-Z]/.test(name);
  return new Proxy({} as Client, {
    get: (target, name) => (isOperation(name) && !(name in target) ? method(name) : Reflect.get(target, name)),
  });
}
