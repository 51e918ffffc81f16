// The one way that work is done in the background: runs, generations, scheduled runs and estimates each get a process
// of low priority (`worker.ts`), so that they never delay an acknowledgement.
import { fork, type ChildProcess } from 'node:child_process';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createBirpc, type BirpcReturn } from 'birpc';
import type { Config } from '../config/load.ts';
import { errorFrom } from '../model/error-report.ts';
import { UserError } from '../model/errors.ts';
import type { ScheduledRunHost } from './schedules/scheduled-run.ts';
import type { Reply, WorkerCalls } from './worker.ts';

type Remote = BirpcReturn<WorkerCalls, Partial<ScheduledRunHost>>;

const STOP_GRACE_MS = 3000;

function startWorker(host: Partial<ScheduledRunHost>, isDetached: boolean): { child: ChildProcess; remote: Remote } {
  const child = fork(fileURLToPath(new URL(`worker${extname(import.meta.url)}`, import.meta.url)), {
    // Streaming rows makes short-lived garbage fast. A larger young generation would double its memory for little speed.
    execArgv: ['--max-semi-space-size=8'],
    serialization: 'advanced',
    detached: isDetached,
    stdio: ['ignore', 'ignore', isDetached ? 'ignore' : 'inherit', 'ipc'],
  });
  // The config holds keys, so it travels by this channel and not by an argument or a file.
  const remote = createBirpc<WorkerCalls, Partial<ScheduledRunHost>>(host, {
    // A send fails only when the process has gone, which rejects every call below.
    post: (message) => child.send(message, () => {}),
    on: (listener) => child.on('message', listener),
    timeout: -1,
  });
  const end = (): void => remote.$close(new UserError('internal', "The run's process ended early."));
  child.once('disconnect', end).on('error', end);
  return { child, remote };
}

function valueOf<Value>(reply: Reply<Value>): Value {
  if ('error' in reply) throw errorFrom(reply.error);
  return reply.value;
}

/** Starts a queued job in a process that outlives this one. SIGTERM interrupts it. */
export async function launchJob(config: Config, id: string): Promise<void> {
  const { child, remote } = startWorker({}, true);
  await remote.startJob(config, id);
  if (child.connected) child.disconnect();
  child.unref();
}

/** Makes one call in a process that ends with it, with `signal`, or with this process. */
export async function inWorker<Value>(
  call: (remote: Remote) => Promise<Reply<Value>>,
  signal: AbortSignal,
  host: Partial<ScheduledRunHost> = {},
): Promise<Value> {
  signal.throwIfAborted();
  const { child, remote } = startWorker(host, false);
  const ended = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
  const stop = (): void => {
    if (child.connected) child.disconnect();
    const force = setTimeout(() => child.kill('SIGKILL'), STOP_GRACE_MS);
    void ended.then(() => clearTimeout(force));
  };
  signal.addEventListener('abort', stop);
  try {
    return valueOf(await call(remote));
  } finally {
    signal.removeEventListener('abort', stop);
    stop();
    await ended;
  }
}
