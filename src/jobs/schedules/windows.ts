import type { EvalDefinition } from '../../config/sections/eval.ts';
import { canonicalJson } from '../../model/json.ts';
import { DAY_MS, HOUR_MS } from '../../model/time.ts';
import type { TimeWindow } from '../runs/run.ts';
import type { Timetable } from './timetable.ts';

/** A run that is due. It stays in `ScheduleProgress` until its results are stored, so that a restart resumes it. */
export interface ScheduledRun {
  /** Finds the run again after a restart. */
  key: string;
  /** Absent for a run on request, which uses the source's own time range. */
  window?: TimeWindow;
  /** The most turns that the judge may see. Absent where the source's own cap is the bound. */
  judgeLimit?: number;
  /** The run of the window before, where that left conversations open. */
  follows?: string | undefined;
  /** Whether conversations that are still going on wait for the next window. A run on request scores them as they are. */
  leavesOpen?: boolean;
}

export interface ScheduledRunOutcome {
  runId: string;
  /** How much of its `judgeLimit` it used. */
  judged: number;
  /** When the oldest conversation that it left open began. */
  openSince?: number | undefined;
  /** Set where it ended with too many errors for its scores to stand for the window. */
  problem?: string | undefined;
  /** Its window held no turn. */
  isEmpty?: boolean;
}

/**
 * How far a schedule has come. Every window starts at `cursor` and moves it to its own end in the same write, which is
 * why windows have no gap or overlap whatever the clock does.
 */
export interface ScheduleProgress {
  /** The source whose time `cursor` refers to: the sidecar's log, or one Azure resource. */
  stream: string;
  trigger: string;
  /** When this trigger was set. */
  anchor: number;
  cursor: number;
  /** Turns that the judge budget has granted and no window has used. */
  credit: number;
  pending?: ScheduledRun | undefined;
  lastRunId?: string | undefined;
  openSince?: number | undefined;
  /** Why the last attempt failed, or what went wrong in the last run. */
  problem?: string | undefined;
  /** Failed attempts at `pending`, and when it is tried again. */
  retry?: { failures: number; at: number } | undefined;
  /** Where each sidecar has its own progress: when this one was last running. */
  seenAt?: number | undefined;
  /** Set by another sidecar, which cannot end this one's window itself. */
  isRequested?: boolean | undefined;
}

/** An enabled eval that is scored in runs. Without a timetable it runs on request alone. */
export interface Planned {
  definition: EvalDefinition;
  timetable?: Timetable | undefined;
}

export const LOG_STREAM = 'log';

/** Two sidecars' logs can have windows with the same bounds. */
export function scopedKey(key: string, scope: string): string {
  return scope === '' ? key : `${key}@${scope}`;
}

function streamOf({ definition: { source }, timetable }: Planned): string {
  if (!timetable) return 'request';
  return source?.type === 'app_insights' ? source.resource_id.toLowerCase() : LOG_STREAM;
}

/**
 * Keeps an edited schedule's progress as long as it reads the same source. Returns `known` itself if nothing changed.
 */
export function continueProgress(
  known: ScheduleProgress | undefined,
  planned: Planned,
  now: number,
  credit: number,
): ScheduleProgress {
  const [stream, trigger] = [streamOf(planned), canonicalJson(planned.definition.trigger ?? null)];
  if (known?.stream !== stream)
    return { stream, trigger, anchor: now, cursor: now, credit, lastRunId: known?.lastRunId };
  // The clock was far ahead and has been corrected, so start again from now. After a smaller step, the log's `seal`
  // keeps windows exact.
  if (known.cursor > now + DAY_MS) return { ...known, trigger, anchor: now, cursor: now };
  return known.trigger === trigger ? known : { ...known, trigger, anchor: now };
}

/**
 * Closes the window from the cursor to `to`. The judge's allowance grows with the window, and a quiet schedule saves
 * up to an hour's worth, so that short windows can absorb a burst.
 */
export function closeWindow(
  progress: ScheduleProgress,
  to: number,
  turnsPerHour: number,
  isRequested: boolean,
): ScheduleProgress {
  const window = { from: progress.cursor, to };
  const hours = (to - window.from) / HOUR_MS;
  const credit = Math.min(progress.credit + turnsPerHour * hours, turnsPerHour * Math.max(1, hours));
  const pending = {
    key: `${window.from}-${to}`,
    window,
    judgeLimit: Math.floor(credit),
    follows: progress.openSince === undefined ? undefined : progress.lastRunId,
    leavesOpen: progress.stream === LOG_STREAM && !isRequested,
  };
  return { ...progress, cursor: to, credit, pending, isRequested: undefined };
}
