import type { EvalDefinition } from '../../config/sections/eval.ts';
import { canonicalJson } from '../../model/json.ts';
import { HOUR_MS } from '../../model/time.ts';
import type { TimeWindow } from '../runs/run.ts';
import type { Timetable } from './timetable.ts';

/** One run that is owed. It stays in `Progress` until its results are stored, so a restart takes it up. */
export interface Firing {
  /** Finds the run again after a restart. */
  key: string;
  /** Absent for a run on request, which has the source's own. */
  window?: TimeWindow;
  /** The most turns that the judge may see. Absent where the source's own cap is the bound. */
  judgeLimit?: number;
}

/**
 * How far a schedule has come. Every window starts at `cursor` and moves it to its own end in the same write, which is
 * why windows have no gap or overlap whatever the clock does.
 */
export interface Progress {
  /** What `cursor` is a time of: the sidecar's log, or one Azure resource. */
  stream: string;
  trigger: string;
  /** When this trigger was set. */
  anchor: number;
  cursor: number;
  /** Turns that the judge budget has granted and no window has used. */
  credit: number;
  pending?: Firing | undefined;
  lastRunId?: string | undefined;
  /** Why the last attempt failed. */
  problem?: string | undefined;
}

/** An enabled eval that is scored in runs. Without a timetable it runs on request alone. */
export interface Planned {
  definition: EvalDefinition;
  timetable?: Timetable | undefined;
}

export const LOG_STREAM = 'log';

function streamOf({ definition: { source }, timetable }: Planned): string {
  if (!timetable) return 'request';
  return source?.type === 'app_insights' ? source.resource_id.toLowerCase() : LOG_STREAM;
}

/** An edited schedule keeps its place as long as it reads the same stream. Gives `known` itself where nothing changed. */
export function continueProgress(known: Progress | undefined, planned: Planned, now: number, credit: number): Progress {
  const [stream, trigger] = [streamOf(planned), canonicalJson(planned.definition.trigger ?? null)];
  if (known?.stream !== stream)
    return { stream, trigger, anchor: now, cursor: now, credit, lastRunId: known?.lastRunId };
  return known.trigger === trigger ? known : { ...known, trigger, anchor: now };
}

/**
 * Closes the window from the cursor to `to`. The judge's allowance grows with the window, and a quiet schedule saves
 * up to an hour's worth, so that short windows can absorb a burst.
 */
export function closeWindow(progress: Progress, to: number, turnsPerHour: number): Progress {
  const window = { from: progress.cursor, to };
  const hours = (to - window.from) / HOUR_MS;
  const credit = Math.min(progress.credit + turnsPerHour * hours, turnsPerHour * Math.max(1, hours));
  const pending = { key: `${window.from}-${to}`, window, judgeLimit: Math.floor(credit) };
  return { ...progress, cursor: to, credit, pending };
}
