import PQueue from 'p-queue';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { DAY_MS, MINUTE_MS } from '../../model/time.ts';
import { backoffMs } from '../../net/retry.ts';
import type { Leases } from '../../store/leases.ts';
import type { ScheduleStore } from '../../store/schedules.ts';
import { DueWindows, SEEN_EVERY_MS, type DueOptions, type ScopedSchedule, type Scopes } from './due.ts';
import {
  continueProgress,
  LOG_STREAM,
  scopedKey,
  type Planned,
  type ScheduledRun,
  type ScheduledRunOutcome,
  type ScheduleProgress,
} from './windows.ts';

const MOST_AT_ONCE = 4;
const BACKOFF = { firstMs: 5000, longestMs: 15 * MINUTE_MS, jitter: 0 };
const LEASE_MS = 15_000;
const FORGOTTEN_AFTER_MS = 30 * DAY_MS;

export interface SchedulerOptions extends DueOptions {
  store: Pick<ScheduleStore, 'progress' | 'changeProgress'>;
  /** Given where other sidecars share the store. */
  leases?: Pick<Leases, 'acquire' | 'release'> | undefined;
  /** The id of this sidecar's log. Given if the sidecars that share the store each have their own log. */
  logId?: string | undefined;
  /** False in a process that only receives, and while workers of 0.1.0 still run the schedules. */
  startsRuns: () => boolean;
  /** Resolves once the results are stored. It may be called again for the same run, and then repeats nothing. */
  execute(definition: EvalDefinition, run: ScheduledRun, signal: AbortSignal): Promise<ScheduledRunOutcome>;
  onFailure(name: string, problem: string): void;
}

interface Entry extends ScopedSchedule {
  /** True until its stored progress has been adapted to this definition. */
  isNew: boolean;
}

interface Running {
  key: string;
  stop: AbortController;
  done: Promise<void>;
  /** Renews the lease, and says whether it is still held. */
  renew: () => Promise<boolean>;
}

/**
 * Decides when each schedule runs, and for which window. It has no timer: its owner calls `tick`.
 *
 * A window is closed in a transaction, so any sidecar may do that. Scoring it takes a lease, so only one does, and
 * another takes over if that one dies.
 */
export class Scheduler {
  readonly #use: SchedulerOptions;
  readonly #due: DueWindows;
  readonly #running = new Map<string, Running>();
  readonly #steps = new PQueue({ concurrency: 1 });
  #entries = new Map<string, Entry>();
  #paused: ReadonlySet<string> = new Set();
  /** Schedules that were taken out of force here, and whose progress is yet to be deleted. */
  readonly #removed = new Map<string, string>();
  /** The store's progress by name, as last seen. Undefined until it has been read. */
  #known: Map<string, Scopes> | undefined;

  constructor(options: SchedulerOptions) {
    this.#use = options;
    this.#due = new DueWindows(options);
  }

  /** Sets the schedules in force, from the next `tick`. One that is left out loses its progress, unless it is `paused`. */
  replace(planned: Planned[], paused: ReadonlySet<string> = new Set()): void {
    const entries = new Map<string, Entry>();
    for (const each of planned) {
      const { name, source } = each.definition;
      const old = this.#entries.get(name);
      const scope = source?.type === 'app_insights' ? '' : (this.#use.logId ?? '');
      entries.set(name, old?.definition === each.definition ? old : { ...each, scope, isNew: true });
    }
    for (const [name, { scope }] of this.#entries) {
      if (entries.get(name)?.scope === scope) continue;
      this.#running.get(name)?.stop.abort();
      if (!paused.has(name)) this.#removed.set(name, scope);
    }
    [this.#entries, this.#paused] = [entries, paused];
  }

  /** Brings the store in line with the schedules in force, closes the windows that are due, and starts their runs. */
  tick(): Promise<void> {
    return this.#steps.add(async () => {
      await this.#read();
      for (const [name, scope] of this.#removed) {
        await this.#change(name, (scopes) => scopes.delete(scope));
        this.#removed.delete(name);
      }
      if (!this.#use.startsRuns()) return;
      for (const entry of this.#entries.values()) await this.#fit(entry);
      for (const [name, { key, stop, renew }] of this.#running) {
        if (this.progress(name)?.pending?.key !== key || !(await renew())) stop.abort();
      }
      const now = this.#use.now();
      // Longest waiting first, so that frequent schedules cannot crowd out the others.
      const waiting = [...this.#entries]
        .filter(
          ([name]) => !this.#running.has(name) && this.progress(name) && (this.progress(name)!.retry?.at ?? 0) <= now,
        )
        .toSorted(([a], [b]) => this.progress(a)!.cursor - this.progress(b)!.cursor);
      for (const [name, entry] of waiting) {
        if (this.#running.size >= MOST_AT_ONCE) return;
        const advance = (progress: ScheduleProgress, scopes: Scopes): ScheduleProgress =>
          this.#due.advanced(entry, progress, scopes);
        const before = this.progress(name);
        if (before && advance(before, this.#known!.get(name)!) !== before) await this.#changeOwn(entry, advance);
        if (this.progress(name)?.pending) await this.#start(entry);
      }
    });
  }

  /** Ends a recurring schedule's window now, or runs one without a trigger over its source's own time. */
  async request(name: string): Promise<void> {
    const entry = this.#entries.get(name)!;
    await this.#steps.add(() =>
      this.#change(name, (scopes) => {
        const now = this.#use.now();
        const own = continueProgress(scopes.get(entry.scope), entry, now, 0);
        if (this.#running.has(name) || (own.pending && !own.retry))
          throw new UserError('conflict', `"${name}" is running now.`);
        if (entry.timetable && !own.pending && now - this.#due.delay(own) <= own.cursor) {
          throw new UserError('conflict', `No part of the window of "${name}" can be read yet.`);
        }
        for (const [scope, other] of this.#due.current(entry, scopes))
          scopes.set(scope, { ...other, isRequested: true });
        const retried = { ...own, retry: undefined, problem: undefined };
        scopes.set(entry.scope, this.#due.advanced(entry, { ...retried, isRequested: !own.pending }, scopes));
      }),
    );
    await this.tick();
  }

  /** The schedule's progress. If each sidecar has its own, this is this sidecar's. */
  progress(name: string): ScheduleProgress | undefined {
    return this.#known?.get(name)?.get(this.#entries.get(name)?.scope ?? this.#use.logId ?? '');
  }

  /** The progress of every sidecar that runs the schedule, starting with this one. */
  allProgress(name: string): ScheduleProgress[] {
    const [entry, own] = [this.#entries.get(name), this.progress(name)];
    const all = entry ? this.#due.current(entry, this.#known?.get(name) ?? new Map()).values() : [];
    return [...new Set([...(own ? [own] : []), ...all])];
  }

  isRunning(name: string): boolean {
    return (
      this.#running.has(name) ||
      this.allProgress(name).some(({ pending, retry, isRequested }) => (pending ? !retry : isRequested))
    );
  }

  nextRunAt(name: string): number | undefined {
    const [entry, progress] = [this.#entries.get(name), this.progress(name)];
    if (!entry?.timetable || !progress) return undefined;
    if (progress.retry && !this.#running.has(name)) return Math.max(progress.retry.at, this.#use.now());
    return this.#due.boundary(entry, progress) + this.#due.delay(progress);
  }

  /** The oldest arrival time that a window still needs. While the store has not answered, that may be any. */
  keepFrom(): number {
    if (!this.#known) return 0;
    const starts = [...this.#entries.keys()]
      .flatMap((name) => this.progress(name) ?? [])
      .filter(({ stream }) => stream === LOG_STREAM)
      .map(({ pending, cursor, openSince }) => openSince ?? pending?.window?.from ?? cursor);
    return Math.min(...starts) - this.#use.log.leadMs;
  }

  /** Interrupts the runs in progress. They stay pending, so the next start or another sidecar resumes them. */
  async stop(): Promise<void> {
    this.#entries = new Map();
    const running = [...this.#running.values()];
    for (const { stop } of running) stop.abort();
    await Promise.all(running.map(({ done }) => done));
  }

  /** Reads the stored progress. If no other sidecar can change it, it is read only once. */
  async #read(): Promise<void> {
    const { store, leases, logId } = this.#use;
    if (this.#known && !leases) return;
    const isFirst = !this.#known;
    this.#known = await store.progress();
    // Progress that all sidecars share is left alone: another may have a config that this one does not have yet.
    if (!isFirst || (leases && logId === undefined)) return;
    for (const [name, scopes] of this.#known) {
      if (scopes.has(logId ?? '') && !this.#entries.has(name) && !this.#paused.has(name))
        this.#removed.set(name, logId ?? '');
    }
  }

  async #change(name: string, change: (scopes: Scopes) => unknown): Promise<void> {
    const scopes = await this.#use.store.changeProgress<ScheduleProgress>(name, change);
    this.#known?.set(name, scopes);
  }

  #changeOwn(entry: Entry, change: (progress: ScheduleProgress, scopes: Scopes) => ScheduleProgress): Promise<void> {
    return this.#change(entry.definition.name, (scopes) => {
      const progress = scopes.get(entry.scope);
      if (progress) scopes.set(entry.scope, change(progress, scopes));
    });
  }

  /** Stores the progress of a schedule that is new, edited or enabled again. */
  async #fit(entry: Entry): Promise<void> {
    const { name } = entry.definition;
    const fitted = (known: ScheduleProgress | undefined): ScheduleProgress => {
      const progress = continueProgress(known, entry, this.#use.now(), this.#use.turnsPerHour(entry.definition));
      // The edit or the restart may be the fix, so a failed run is tried again at once.
      return entry.isNew && progress.retry ? { ...progress, retry: { failures: 0, at: 0 } } : progress;
    };
    const known = this.progress(name);
    // Change the stored trigger only after an edit on this sidecar. Otherwise two sidecars would keep undoing each
    // other's change during a rollout.
    const mayChange = entry.isNew || !known || known.cursor > this.#use.now();
    // One without a trigger needs progress only where another sidecar may ask it to run.
    const isNeeded = known ?? entry.timetable ?? entry.scope;
    if (mayChange && isNeeded && fitted(known) !== known) {
      await this.#change(name, (scopes) => scopes.set(entry.scope, fitted(scopes.get(entry.scope))));
    }
    const progress = this.progress(name);
    if (entry.isNew && progress?.stream === LOG_STREAM) this.#use.log.seal(progress.cursor);
    entry.isNew = false;
    if (progress && entry.scope !== '' && (progress.seenAt ?? 0) < this.#use.now() - SEEN_EVERY_MS) {
      await this.#changeOwn(entry, (own, scopes) => {
        for (const [scope, { seenAt = Infinity }] of scopes) {
          if (scope !== entry.scope && seenAt < this.#use.now() - FORGOTTEN_AFTER_MS) scopes.delete(scope);
        }
        return { ...own, seenAt: this.#use.now() };
      });
    }
  }

  async #start(entry: Entry): Promise<void> {
    const { name } = entry.definition;
    // A schedule over this sidecar's own log needs no lease, because no other sidecar can run it.
    const leases = entry.scope === '' ? this.#use.leases : undefined;
    const lease = `schedule/${name}`;
    const renew = async (): Promise<boolean> => leases?.acquire(lease, LEASE_MS) ?? true;
    if (!(await renew())) return;
    // The last holder may have finished it since it was read.
    if (leases) await this.#change(name, () => {});
    const { pending, retry } = this.progress(name) ?? {};
    if (!pending || (retry?.at ?? 0) > this.#use.now() || this.#entries.get(name) !== entry)
      return leases?.release(lease);
    const stop = new AbortController();
    const done = this.#execute(entry, pending, stop.signal)
      .then(() => leases?.release(lease))
      .catch((error) => this.#use.onFailure(name, messageOf(error)))
      .finally(() => this.#running.delete(name));
    this.#running.set(name, { key: pending.key, stop, done, renew });
  }

  async #execute(entry: Entry, run: ScheduledRun, signal: AbortSignal): Promise<void> {
    const update = (change: (progress: ScheduleProgress) => Partial<ScheduleProgress>): Promise<void> =>
      this.#steps.add(() =>
        this.#changeOwn(entry, (progress) =>
          progress.pending?.key === run.key ? { ...progress, ...change(progress) } : progress,
        ),
      );
    const scoped = { ...run, key: scopedKey(run.key, entry.scope) };
    try {
      const {
        runId: lastRunId,
        judged,
        openSince,
        problem,
        isEmpty,
      } = await this.#use.execute(entry.definition, scoped, signal);
      await update(({ credit, retry, problem: earlier }) => ({
        credit: credit - judged,
        pending: undefined,
        retry: undefined,
        lastRunId,
        openSince,
        // An empty window keeps the earlier problem, because it does not show that the evaluator has recovered.
        problem: isEmpty && !retry ? earlier : problem,
      }));
    } catch (error) {
      if (signal.aborted) return;
      const problem = [messageOf(error), error instanceof UserError && error.suggestion].filter(Boolean).join(' ');
      // A failed window is retried until it is scored. A failed run on request is not retried.
      await update(({ retry: { failures } = { failures: 0 } }) => {
        const at = this.#use.now() + backoffMs(failures, BACKOFF);
        return run.window ? { problem, retry: { failures: failures + 1, at } } : { problem, pending: undefined };
      });
      this.#use.onFailure(entry.definition.name, problem);
    }
  }
}
