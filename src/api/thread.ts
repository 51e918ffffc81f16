import { parentPort, Worker, workerData as ownData } from 'node:worker_threads';
import { messageOf, UserError } from '../model/errors.ts';
import { isObject, type JsonObject } from '../model/json.ts';
import type { Handlers, Routes } from './route.ts';

interface Call {
  id: number;
  operation: string;
  input: unknown;
  /** The entries of `workerData` that have changed since the last call. */
  changed?: object | undefined;
}

interface Answer {
  id: number;
  value?: unknown;
  /** `code` marks a `UserError`, because an error loses its class when it is sent between threads. */
  error?: { message: string; code?: string; suggestion?: string | undefined };
}

const IDLE_MS = 60_000;

/**
 * Handlers that run in `script`, which calls `answerCalls`, so that no query or wait for a lock delays the thread that
 * acknowledges telemetry. The thread starts at the first call and ends when it has been idle for a minute.
 * Where `workerData` is an object, such as a config that is reloaded in place, the thread's copy follows its entries.
 */
export function threadedHandlers<Set extends Routes>(routes: Set, script: URL, workerData: unknown): Handlers<Set> {
  return threadedCalls(Object.keys(routes), script, workerData);
}

/** Like `threadedHandlers`, for any functions that take and return plain data. */
export function threadedCalls<Calls>(names: (keyof Calls & string)[], script: URL, workerData: unknown): Calls {
  const pending = new Map<number, PromiseWithResolvers<unknown>>();
  let worker: Worker | undefined;
  let lastId = 0;
  let sent: JsonObject = {};

  function changes(): object | undefined {
    if (!isObject(workerData)) return undefined;
    const changed = Object.entries(workerData).filter(([key, value]) => sent[key] !== value);
    sent = { ...workerData };
    return Object.fromEntries(changed);
  }

  const idle = setTimeout(() => {
    if (pending.size > 0) return;
    void worker?.terminate();
    worker = undefined;
  }, IDLE_MS).unref();

  function settle({ id, value, error }: Answer): void {
    const call = pending.get(id);
    pending.delete(id);
    idle.refresh();
    if (!error) call?.resolve(value);
    else if (error.code) call?.reject(new UserError(error.code, error.message, error.suggestion));
    else call?.reject(new Error(error.message));
  }

  function start(): Worker {
    // By default a busy thread grows its young generation to some 100 MB, and keeps it.
    const thread = new Worker(script, { workerData, resourceLimits: { maxYoungGenerationSizeMb: 8 } });
    thread.on('message', settle).on('error', ({ message }: Error) => {
      worker = undefined;
      for (const id of pending.keys()) settle({ id, error: { message } });
    });
    thread.unref();
    return thread;
  }

  const handlers = names.map((operation) => [
    operation,
    (input: unknown) => {
      const call = Promise.withResolvers();
      (worker ??= start()).postMessage({ id: ++lastId, operation, input, changed: changes() } satisfies Call);
      pending.set(lastId, call);
      return call.promise;
    },
  ]);
  return Object.fromEntries(handlers);
}

/** The worker's side. A `create` that fails is tried again at the next call. */
export function answerCalls(create: () => Record<string, (input: never) => unknown>): void {
  let handlers: ReturnType<typeof create> | undefined;

  async function answer({ id, operation, input, changed }: Call): Promise<Answer> {
    if (changed) Object.assign(ownData, changed);
    try {
      handlers ??= create();
      return { id, value: await handlers[operation]!(input as never) };
    } catch (error) {
      const known = error instanceof UserError ? { code: error.code, suggestion: error.suggestion } : {};
      return { id, error: { message: messageOf(error), ...known } };
    }
  }

  parentPort!.on('message', (call: Call) => void answer(call).then((reply) => parentPort!.postMessage(reply)));
}
