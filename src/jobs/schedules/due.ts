import type { EvalDefinition } from '../../config/sections/eval.ts';
import { MINUTE_MS } from '../../model/time.ts';
import type { ProgressByScope } from '../../store/schedules.ts';
import { closeWindow, LOG_STREAM, type Planned, type ScheduleProgress } from './windows.ts';

/** How often a sidecar with progress of its own shows that it is still there. */
export const SEEN_EVERY_MS = MINUTE_MS;

export type Scopes = ProgressByScope<ScheduleProgress>;

export interface ScopedSchedule extends Planned {
  /** Which of the schedule's progress is this sidecar's. */
  scope: string;
  /** Caches the next end of a window, because a cron expression is slow to evaluate. */
  boundary?: { cursor: number; anchor: number; at: number };
}

export interface DueOptions {
  now(): number;
  turnsPerHour(definition: EvalDefinition): number;
  /** How long after its end a window of history is read. */
  historyDelayMs(): number;
  log: {
    /** Makes the log stamp all later entries at or after `time`, so that a closed window cannot gain any. */
    seal(time: number): void;
    /** Whether keeping all that arrived since `time` leaves retention nothing to remove as it nears its size limit. */
    isOverSize(time: number): boolean;
    /** How far before its start a window is replayed, for the turns that were open then. */
    leadMs: number;
  };
}

/** Works out when a schedule's open window ends, and how much of it may be judged. It stores nothing. */
export class DueWindows {
  readonly #use: DueOptions;

  constructor(options: DueOptions) {
    this.#use = options;
  }

  /** Leaves out the sidecars that have gone, or that read another source. */
  current({ scope: own }: ScopedSchedule, scopes: Scopes): Scopes {
    const since = this.#use.now() - 3 * SEEN_EVERY_MS;
    return new Map(
      scopes.entries().filter(([scope, { seenAt = 0 }]) => scope === own || (own !== '' && seenAt > since)),
    );
  }

  /** `progress` with the run that is due, or itself if none is. */
  advanced(entry: ScopedSchedule, progress: ScheduleProgress, scopes: Scopes): ScheduleProgress {
    const { pending, isRequested = false } = progress;
    const now = this.#use.now();
    if (pending) return progress;
    if (!entry.timetable) {
      return isRequested
        ? { ...progress, pending: { key: `request-${now}` }, problem: undefined, isRequested: undefined }
        : progress;
    }
    const end = isRequested ? now - this.delay(progress) : this.#dueEnd(entry, progress, now);
    if (end === undefined || end <= progress.cursor) return progress;
    if (progress.stream === LOG_STREAM) this.#use.log.seal(end);
    // The budget is for all the sidecars together.
    const share = this.#use.turnsPerHour(entry.definition) / Math.max(1, this.current(entry, scopes).size);
    return closeWindow(progress, end, share, isRequested);
  }

  delay({ stream }: ScheduleProgress): number {
    return stream === LOG_STREAM ? 0 : this.#use.historyDelayMs();
  }

  boundary(entry: ScopedSchedule, { cursor, anchor }: ScheduleProgress): number {
    if (entry.boundary?.cursor !== cursor || entry.boundary.anchor !== anchor) {
      entry.boundary = { cursor, anchor, at: entry.timetable!.next(cursor, anchor) };
    }
    return entry.boundary.at;
  }

  /** Where the open window ends, if it is due. */
  #dueEnd(entry: ScopedSchedule, progress: ScheduleProgress, now: number): number | undefined {
    const [readable, end] = [now - this.delay(progress), this.boundary(entry, progress)];
    // Several missed windows are one run.
    if (end <= readable) return entry.timetable!.next(end, progress.anchor) <= readable ? readable : end;
    // A window that outgrows the size limit ends early, which lets retention go on without losing any of it.
    const { log } = this.#use;
    const isLong = progress.stream === LOG_STREAM && now - progress.cursor > log.leadMs;
    return isLong && log.isOverSize(progress.cursor - log.leadMs) ? now : undefined;
  }
}
