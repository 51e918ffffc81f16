import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import { evalRoutes } from '../api/evals.ts';
import type { Handlers } from '../api/route.ts';
import type { Config } from '../config/load.ts';
import { UserError } from '../model/errors.ts';

export interface Call {
  id: number;
  operation: keyof typeof evalRoutes;
  input: unknown;
}

export interface Answer {
  id: number;
  value?: unknown;
  /** `code` is set for a `UserError`, whose class does not survive the crossing. */
  error?: { message: string; code?: string; suggestion?: string | undefined };
}

const IDLE_MS = 60_000;

/**
 * The eval operations on a thread of their own, so that an import, a comparison or a wait for the database's lock
 * never delays the thread that acknowledges telemetry. The thread exists only while it is in use.
 */
export function threadedEvalHandlers(config: Config): Handlers<typeof evalRoutes> {
  const pending = new Map<number, PromiseWithResolvers<unknown>>();
  let worker: Worker | undefined;
  let lastId = 0;

  const idle = setTimeout(() => {
    if (pending.size > 0) return;
    void worker?.terminate();
    worker = undefined;
  }, IDLE_MS).unref();

  function settle({ id, value, error }: Answer): void {
    const call = pending.get(id)!;
    pending.delete(id);
    idle.refresh();
    if (!error) call.resolve(value);
    else
      call.reject(error.code ? new UserError(error.code, error.message, error.suggestion) : new Error(error.message));
  }

  function start(): Worker {
    const thread = new Worker(new URL(`service-worker${extname(import.meta.url)}`, import.meta.url), {
      workerData: config,
    });
    thread.on('message', settle).on('error', ({ message }: Error) => {
      worker = undefined;
      for (const id of pending.keys()) settle({ id, error: { message } });
    });
    thread.unref();
    return thread;
  }

  const handlers = Object.keys(evalRoutes).map((operation) => [
    operation,
    (input: unknown) => {
      const call = Promise.withResolvers();
      (worker ??= start()).postMessage({ id: ++lastId, operation, input });
      pending.set(lastId, call);
      return call.promise;
    },
  ]);
  return Object.fromEntries(handlers);
}
