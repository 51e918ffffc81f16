import type { EvalDefinition } from '../../config/sections/eval.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import type { Shelf } from './store.ts';
import { closeWindow, continueProgress, LOG_STREAM, type Firing, type Planned, type Progress } from './windows.ts';

const MOST_AT_ONCE = 4;
const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 15 * 60_000;

export interface FiringOutcome {
  runId: string;
  /** How much of its `judgeLimit` it used. */
  judged: number;
}

export interface SchedulerOptions {
  progress: Shelf<Progress>;
  now(): number;
  isLeader(): boolean;
  turnsPerHour(): number;
  /** How long after its end a window of history is read. */
  historyDelayMs(): number;
  log: {
    /** Nothing may be stamped earlier than `time` from now on. */
    seal(time: number): void;
    /** Whether keeping all that arrived since `time` leaves retention nothing to remove as it nears its size limit. */
    isOverSize(time: number): boolean;
    /** How far before its start a window is replayed, for the turns that were open then. */
    leadMs: number;
  };
  /** Resolves once the results are stored. It may be called again for the same firing, and then repeats nothing. */
  fire(definition: EvalDefinition, firing: Firing, signal: AbortSignal): Promise<FiringOutcome>;
  onFailure(name: string, problem: string): void;
}

interface Entry extends Planned {
  /** The next end of a window, which a cron expression is slow to give. */
  boundary?: { cursor: number; at: number };
  failures: number;
  retryAt: number;
}

/** Decides when each schedule fires, and for which window. It has no timer: its owner calls `tick`. */
export class Scheduler {
  readonly #use: SchedulerOptions;
  readonly #running = new Map<string, { stop: AbortController; done: Promise<void> }>();
  #entries = new Map<string, Entry>();

  constructor(options: SchedulerOptions) {
    this.#use = options;
  }

  /** Sets the schedules in force. One that is left out loses its place, unless it is among the `paused`. */
  replace(planned: Planned[], paused: ReadonlySet<string> = new Set()): void {
    const { progress: shelf, log } = this.#use;
    const entries = new Map<string, Entry>();
    for (const each of planned) {
      const { name } = each.definition;
      const [old, known] = [this.#entries.get(name), shelf.all.get(name)];
      entries.set(name, old?.definition === each.definition ? old : { ...each, failures: 0, retryAt: 0 });
      const progress = continueProgress(known, each, this.#use.now(), this.#use.turnsPerHour());
      if (progress !== known && (known || each.timetable)) shelf.set(name, progress);
      if (progress.stream === LOG_STREAM) log.seal(progress.cursor);
      if (!progress.pending) this.#running.get(name)?.stop.abort();
    }
    this.#entries = entries;
    for (const name of shelf.all.keys()) {
      if (entries.has(name)) continue;
      this.#running.get(name)?.stop.abort();
      if (!paused.has(name)) shelf.delete(name);
    }
  }

  tick(): void {
    if (!this.#use.isLeader()) return this.#running.forEach(({ stop }) => stop.abort());
    const now = this.#use.now();
    // Longest waiting first, so that frequent schedules cannot crowd out the others.
    const waiting = [...this.#entries]
      .filter(([name, { retryAt }]) => !this.#running.has(name) && retryAt <= now && this.progress(name))
      .toSorted(([a], [b]) => this.progress(a)!.cursor - this.progress(b)!.cursor);
    for (const [name, entry] of waiting) {
      if (this.#running.size >= MOST_AT_ONCE) return;
      const end = this.progress(name)!.pending ? undefined : this.#dueEnd(entry, now);
      if (end !== undefined) this.#close(name, end);
      if (this.progress(name)!.pending) this.#start(name, entry);
    }
  }

  /** Ends a recurring schedule's window now, or runs one without a trigger over its source's own time. */
  request(name: string): void {
    const entry = this.#entries.get(name)!;
    const now = this.#use.now();
    const progress = continueProgress(this.progress(name), entry, now, 0);
    if (this.#running.has(name)) throw new UserError('conflict', `"${name}" is running now.`);
    entry.retryAt = 0;
    if (!progress.pending && !entry.timetable) {
      this.#use.progress.set(name, { ...progress, pending: { key: `request-${now}` }, problem: undefined });
    } else if (!progress.pending) {
      const end = now - this.#delay(progress);
      if (end <= progress.cursor)
        throw new UserError('conflict', `No part of the window of "${name}" can be read yet.`);
      this.#close(name, end);
    }
    this.tick();
  }

  progress(name: string): Progress | undefined {
    return this.#use.progress.all.get(name);
  }

  isRunning(name: string): boolean {
    return this.#running.has(name);
  }

  nextRunAt(name: string): number | undefined {
    const [entry, progress] = [this.#entries.get(name), this.progress(name)];
    if (!entry?.timetable || !progress) return undefined;
    if (progress.pending && !this.#running.has(name)) return Math.max(entry.retryAt, this.#use.now());
    return this.#boundary(entry, progress) + this.#delay(progress);
  }

  /** The oldest arrival time that a window still needs. */
  keepFrom(): number {
    const starts = [...this.#entries.keys()]
      .flatMap((name) => this.progress(name) ?? [])
      .filter(({ stream }) => stream === LOG_STREAM)
      .map(({ pending, cursor }) => pending?.window?.from ?? cursor);
    return Math.min(...starts) - this.#use.log.leadMs;
  }

  /** Interrupts what is running. It is still owed, so the next start resumes it. */
  async stop(): Promise<void> {
    this.#entries = new Map();
    const running = [...this.#running.values()];
    for (const { stop } of running) stop.abort();
    await Promise.all(running.map(({ done }) => done));
  }

  #delay({ stream }: Progress): number {
    return stream === LOG_STREAM ? 0 : this.#use.historyDelayMs();
  }

  #boundary(entry: Entry, { cursor, anchor }: Progress): number {
    if (entry.boundary?.cursor !== cursor) entry.boundary = { cursor, at: entry.timetable!.next(cursor, anchor) };
    return entry.boundary.at;
  }

  /** Where the open window ends, if it is due. */
  #dueEnd(entry: Entry, now: number): number | undefined {
    if (!entry.timetable) return undefined;
    const progress = this.progress(entry.definition.name)!;
    const [readable, end] = [now - this.#delay(progress), this.#boundary(entry, progress)];
    // Several missed windows are one run.
    if (end <= readable) return entry.timetable.next(end, progress.anchor) <= readable ? readable : end;
    // A window that outgrows the size limit ends early, which lets retention go on without losing any of it.
    const { log } = this.#use;
    const isLong = progress.stream === LOG_STREAM && now - progress.cursor > log.leadMs;
    return isLong && log.isOverSize(progress.cursor - log.leadMs) ? now : undefined;
  }

  #close(name: string, end: number): void {
    const progress = this.progress(name)!;
    if (progress.stream === LOG_STREAM) this.#use.log.seal(end);
    this.#use.progress.set(name, closeWindow(progress, end, this.#use.turnsPerHour()));
  }

  #start(name: string, entry: Entry): void {
    const stop = new AbortController();
    const done = this.#fire(name, entry, stop.signal)
      .catch((error) => this.#use.onFailure(name, messageOf(error)))
      .finally(() => this.#running.delete(name));
    this.#running.set(name, { stop, done });
  }

  async #fire(name: string, entry: Entry, signal: AbortSignal): Promise<void> {
    const firing = this.progress(name)!.pending!;
    const update = (change: (progress: Progress) => Partial<Progress>): void => {
      const progress = this.progress(name);
      if (progress?.pending?.key === firing.key) this.#use.progress.set(name, { ...progress, ...change(progress) });
    };
    try {
      const { runId: lastRunId, judged } = await this.#use.fire(entry.definition, firing, signal);
      update(({ credit }) => ({ credit: credit - judged, pending: undefined, lastRunId, problem: undefined }));
      entry.failures = 0;
    } catch (error) {
      if (signal.aborted) return;
      const problem = [messageOf(error), error instanceof UserError && error.suggestion].filter(Boolean).join(' ');
      // A window is owed until it is scored. A request is answered by its failure.
      if (firing.window)
        entry.retryAt = this.#use.now() + Math.min(FIRST_RETRY_MS * 2 ** entry.failures++, LONGEST_RETRY_MS);
      update(() => ({ problem, pending: firing.window && firing }));
      this.#use.onFailure(name, problem);
    }
  }
}
