import { fork } from 'node:child_process';
import { on } from 'node:events';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Estimate } from '../../api/schedules.ts';
import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { errorFrom, type ErrorReport } from '../../model/error-report.ts';
import { UserError } from '../../model/errors.ts';
import type { Usage, Verdict } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { TimeWindow } from '../runs/run.ts';
import type { FiringOutcome } from './scheduler.ts';
import type { Firing } from './windows.ts';

const STOP_GRACE_MS = 3000;

export interface ScoredTurn {
  turn: Turn;
  /** With the chance that the turn had of getting each. */
  verdicts: (Verdict & { probability: number })[];
}

export type Job = { config: Config; definition: EvalDefinition } & (
  | { firing: Firing; isBudgetSpent: boolean }
  | { estimate: TimeWindow | null }
);

/** From the process. It waits for an `Order` after each batch of `scored`. */
export type Report =
  | { usage: Usage }
  | { scored: ScoredTurn[] }
  | { value: FiringOutcome | Estimate }
  | { error: ErrorReport };

export type Order = 'more' | 'budget_spent';

/** What a firing needs from the sidecar. */
export interface FiringHost {
  /** Counts a paid call against the daily budget. */
  spend(usage: Usage): void;
  isBudgetSpent(): boolean;
  /** Resolves when they are stored and in the log. Verdicts that are stored already are passed over. */
  record(definition: EvalDefinition, scored: ScoredTurn[]): Promise<void>;
}

/** Replay and scoring happen in a process of their own, so that they never delay an acknowledgement. */
async function perform(job: Job, signal: AbortSignal, host?: FiringHost): Promise<FiringOutcome | Estimate> {
  signal.throwIfAborted();
  const entry = fileURLToPath(new URL(`firing-process${extname(import.meta.url)}`, import.meta.url));
  const child = fork(entry, { serialization: 'advanced', stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  const closed = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
  // A send fails only when the process has gone, which ends the loop below.
  const send = (message: Job | Order): void => void child.send(message, () => {});
  const stop = (): void => {
    child.kill('SIGTERM');
    const force = setTimeout(() => child.kill('SIGKILL'), STOP_GRACE_MS);
    void closed.then(() => clearTimeout(force));
  };
  signal.addEventListener('abort', stop);
  // The config holds keys, so it travels by the channel and not by an argument or a file.
  send(job);
  try {
    for await (const [report] of on(child, 'message', { close: ['disconnect'] }) as AsyncIterable<[Report]>) {
      if ('value' in report) return report.value;
      if ('error' in report) throw errorFrom(report.error);
      if ('usage' in report) {
        host!.spend(report.usage);
        if (host!.isBudgetSpent()) send('budget_spent');
      } else {
        await host!.record(job.definition, report.scored);
        send('more');
      }
    }
    throw new UserError('internal', "The run's process ended early.");
  } finally {
    signal.removeEventListener('abort', stop);
    stop();
    await closed;
  }
}

export function fire(
  job: { config: Config; definition: EvalDefinition; firing: Firing },
  host: FiringHost,
  signal: AbortSignal,
): Promise<FiringOutcome> {
  return perform({ ...job, isBudgetSpent: host.isBudgetSpent() }, signal, host) as Promise<FiringOutcome>;
}

export function estimate(
  job: { config: Config; definition: EvalDefinition; estimate: TimeWindow | null },
  signal: AbortSignal,
): Promise<Estimate> {
  return perform(job, signal) as Promise<Estimate>;
}
