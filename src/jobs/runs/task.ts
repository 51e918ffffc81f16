import { spawn, type ChildProcess } from 'node:child_process';
import { extname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { serialize } from 'node:v8';
import type { Config } from '../../config/load.ts';
import { addUsage } from '../../evaluate/usage.ts';
import { reportOf } from '../../model/error-report.ts';
import { RunStore } from './store/store.ts';
import type { Task } from './store/tasks.ts';
import type { JudgeGate, Work } from './work.ts';

const HEARTBEAT_MS = 1000;

async function perform(work: Work): Promise<void> {
  if (work.task.kind === 'run') await (await import('./engine.ts')).executeRun(work);
  else await (await import('./generate/job.ts')).executeJob(work);
}

/** Carries out a queued run or job in this process, and records how it ended. `interruption` leaves it resumable. */
export async function executeTask(
  config: Config,
  id: string,
  interruption: AbortSignal,
  gate?: JudgeGate,
): Promise<void> {
  using store = new RunStore(config.data_dir);
  const owner = store.tasks.claim(id);
  if (owner === undefined) return;
  const task = store.tasks.get(id);
  const stop = new AbortController();
  const save: Work['save'] = (write) => {
    try {
      // A wait for the disk after each row would hold up every call in flight.
      store.atomicallyUnsynced(() => {
        write?.();
        if (!store.tasks.save(task, owner)) throw new Error('The task is no longer ours.');
      });
    } catch (error) {
      stop.abort(error);
    }
  };
  const { createEvaluators } = await import('../../evaluate/evaluators.ts');
  await using evaluators = createEvaluators({
    judge: config.judge,
    onUsage(usage) {
      task.progress.usage = addUsage(task.progress.usage, usage);
      gate?.onUsage(usage);
    },
  });
  const signal = AbortSignal.any([interruption, stop.signal]);
  const heartbeat = setInterval(() => stop.signal.aborted || save(), HEARTBEAT_MS);
  let failure: Task['error'];
  try {
    await perform({ config, store, task, evaluators, signal, save, gate });
    stop.signal.throwIfAborted();
  } catch (error) {
    failure = reportOf(stop.signal.reason ?? error);
  }
  clearInterval(heartbeat);
  // After a failed write, the counts in memory are ahead of the stored rows.
  if (!stop.signal.aborted) save();
  store.atomically(() => {
    if (!store.tasks.isOwner(id, owner)) return;
    if (failure && interruption.aborted) store.tasks.setStatus(id, 'interrupted');
    else store.tasks.setStatus(id, failure ? 'failed' : 'completed', failure);
  });
}

/** Carries out a queued run or job in a process of its own, which outlives this one. SIGTERM interrupts it. */
export async function launchTask(config: Config, id: string): Promise<ChildProcess> {
  const entry = fileURLToPath(new URL(`task-process${extname(import.meta.url)}`, import.meta.url));
  const child = spawn(process.execPath, [entry], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    windowsHide: true,
  });
  child.on('error', (error) => child.stdin?.destroy(error)).unref();
  // The config holds keys, so it travels by a pipe and not by an argument or a file.
  await pipeline([serialize({ config, id })], child.stdin);
  return child;
}
