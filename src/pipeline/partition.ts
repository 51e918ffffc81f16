import { Assembler, type ClosedTurn } from '../assemble/assembler.ts';
import type { PastTurn } from '../assemble/trace.ts';
import type { AssemblyConfig } from '../config/sections/assembly.ts';
import type { Cursor, LogEntry } from '../model/log.ts';
import { Pacer } from '../model/pacer.ts';
import { appRecords } from '../otlp/decode.ts';
import type { LiveEvals } from './live-eval.ts';
import { passOver } from './scoring-faults.ts';
import { WallTime } from './wall-time.ts';

const READ_BYTES = 512 * 1024;
/** Closed and scored in one step, which takes a few milliseconds. */
const TURNS_PER_STEP = 64;
const TICK_MS = 10;
const COMMIT_EVERY_MS = 250;

export interface PartitionDependencies {
  limits: AssemblyConfig;
  evals: LiveEvals;
  /** The spans of this trace's turns that need no scoring any more. */
  closedSpans: (traceId: string) => ReadonlySet<string> | undefined;
  closedTurns: (traceId: string) => PastTurn[];
  take(closed: ClosedTurn): unknown;
  /** Resolves when more may be read. */
  room(): Promise<void> | undefined;
  /** How far the cursor may be committed, where every turn before `offset` has been taken. */
  safeOffset(offset: number): Promise<number>;
}

/**
 * Turns one partition of the log into scored turns.
 *
 * Open turns live in memory alone, so the cursor is committed only up to the oldest of them, and only once the turns
 * before it are safe. Time is the entries' uptime until the reader has caught up, so that a replay after a
 * crash groups records just as live reading would have.
 */
export class Partition {
  readonly assembler: Assembler;
  readonly #cursor: Cursor;
  readonly #use: PartitionDependencies;
  readonly #wallTime = new WallTime();
  #isAdding = false;
  #nextOffset: number | undefined;
  #tick: { at: number; timer: NodeJS.Timeout } | undefined;

  constructor(cursor: Cursor, dependencies: PartitionDependencies) {
    this.#cursor = cursor;
    this.#use = dependencies;
    this.assembler = new Assembler(dependencies);
  }

  isCaughtUp(): boolean {
    return !this.#isAdding && this.#cursor.isCaughtUp();
  }

  /** Whether no open turn is due at or before this wall time. */
  hasClosedUpTo(time: number): boolean {
    return (this.assembler.nextDeadline() ?? Infinity) - this.#cursor.now() > time - Date.now();
  }

  async run(): Promise<void> {
    const pacer = new Pacer(4);
    const commitTimer = setInterval(() => void this.#commit(), COMMIT_EVERY_MS).unref();
    while (!this.#cursor.signal.aborted) {
      const entries = await this.#cursor.next(READ_BYTES);
      this.#isAdding = true;
      // Each is let go at once, so that its bytes die young.
      while (entries.length > 0) {
        const now = entries[0]!.uptime;
        // Yielding lets requests be acknowledged while a backlog is worked through.
        while (this.#closeSome(now)) await Promise.all([this.#use.room(), pacer.pause()]);
        this.#add(entries.shift()!);
        await pacer.pause();
      }
      this.#isAdding = false;
      this.#scheduleTick();
      await this.#use.room();
    }
    clearInterval(commitTimer);
    clearTimeout(this.#tick?.timer);
    await this.#commit();
  }

  #add(entry: LogEntry): void {
    const { offset, uptime: now, payload } = entry;
    this.#wallTime.observe(entry);
    const choose = this.#use.evals.choosesTrace;
    this.#nextOffset = offset + 1;
    try {
      if (choose) this.assembler.add(appRecords(payload, choose), { offset, now });
    } catch (error) {
      passOver({ offset }, error);
    }
  }

  /** Says whether more may be due. */
  #closeSome(now: number): boolean {
    const turns = this.assembler.closeDue(now, TURNS_PER_STEP);
    for (const closed of turns) {
      closed.receivedAt = this.#wallTime.at(closed.receivedAt);
      this.#use.take(closed);
    }
    return turns.length >= TURNS_PER_STEP;
  }

  #scheduleTick(leastDelay: number = TICK_MS): void {
    const deadline = this.assembler.nextDeadline();
    if (deadline === undefined || (this.#tick && this.#tick.at <= deadline)) return;
    clearTimeout(this.#tick?.timer);
    const onTick = (): void => {
      this.#tick = undefined;
      // Unread entries may belong to a turn that looks due; reading them schedules the next tick.
      if (!this.isCaughtUp()) return;
      this.#scheduleTick(this.#closeSome(this.#cursor.now()) ? 0 : TICK_MS);
    };
    const delay = Math.max(deadline - this.#cursor.now(), leastDelay);
    this.#tick = { at: deadline, timer: setTimeout(onTick, Math.min(delay, 60_000)) };
  }

  async #commit(): Promise<void> {
    const offset = this.assembler.oldestOpenOffset() ?? this.#nextOffset;
    if (offset !== undefined) this.#cursor.commit(await this.#use.safeOffset(offset));
  }
}
