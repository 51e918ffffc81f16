import { setTimeout } from 'node:timers/promises';
import type { Generation, Run } from '../../api/evals-shapes.ts';
import { isActive } from '../../api/task-status.ts';
import { UserError } from '../../model/errors.ts';
import { formatCount } from '../../model/format.ts';
import { printNote } from '../output.ts';
import type { Session } from './session.ts';

const BAR_WIDTH = 24;
const LOG_EVERY_MS = 30_000;
/** How long to keep polling an unreachable sidecar. A run survives a restart, so the wait for it should too. */
const UNREACHABLE_FOR_MS = 60_000;
const OUTAGES = ['unreachable', 'store_unreachable', 'store_busy'];
const CLEAR_LINE = '\r\x1b[2K';

function describe(job: Run | Generation, donePerSecond: number): string {
  const { done, total } = job.progress;
  if (total === null) return 'Collecting turns';
  const { failed = 0, errored = 0 } = 'result_counts' in job ? job.result_counts : {};
  const seconds = Math.ceil((total - done) / donePerSecond);
  return [
    `${formatCount(done)}/${formatCount(total)}${'kind' in job ? ` ${job.name}` : ' rows'}`,
    ...(failed ? [`${formatCount(failed)} failed`] : []),
    ...(errored ? [`${formatCount(errored)} errored`] : []),
    ...(Number.isFinite(seconds) ? [`${seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`} left`] : []),
  ].join(', ');
}

function barOf({ done, total }: Run['progress']): string {
  const filled = total ? Math.floor((BAR_WIDTH * done) / total) : 0;
  return '█'.repeat(filled) + '░'.repeat(BAR_WIDTH - filled);
}

/** Waits for a run or a job to end, with a bar on a terminal and a line now and then in a CI log. */
export async function waitFor<Job extends Run | Generation>(
  session: Session,
  started: Job,
  read: () => Promise<Job>,
): Promise<Job> {
  const hasBar = process.stderr.isTTY && !session.isJson;
  const work = session.working.get(started.id);
  const startedAt = Date.now();
  let job: Job = started;
  let [loggedAt, heardAt] = [startedAt, startedAt];
  try {
    while (isActive(job)) {
      const text = describe(job, (job.progress.done - started.progress.done) / ((Date.now() - startedAt) / 1000));
      if (hasBar) {
        process.stderr.write(
          CLEAR_LINE + `${barOf(job.progress)} ${text}`.slice(0, (process.stderr.columns || 80) - 1),
        );
      } else if (Date.now() - loggedAt > LOG_EVERY_MS) {
        printNote(text);
        loggedAt = Date.now();
      }
      const pause = setTimeout(work ? 100 : Math.min(1000, 100 + (Date.now() - startedAt) / 10), null, { ref: !work });
      await (work ? Promise.race([work, pause]) : pause);
      try {
        job = await read();
        heardAt = Date.now();
      } catch (error) {
        const isOutage = error instanceof UserError && OUTAGES.includes(error.code);
        if (!isOutage || Date.now() - heardAt > UNREACHABLE_FOR_MS) throw error;
      }
    }
  } finally {
    if (hasBar) process.stderr.write(CLEAR_LINE);
  }
  await work;
  return job;
}
