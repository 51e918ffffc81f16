import { Assembler, type ClosedTurn, type Records } from '../assemble/assembler.ts';
import { pastTurnOf } from '../assemble/past.ts';
import type { AssemblyConfig } from '../config/sections/assembly.ts';
import type { Feedback } from '../model/feedback.ts';
import type { Cursor, LogEntry } from '../model/log.ts';
import { Pacer } from '../model/pacer.ts';
import { BackgroundTask } from '../net/background.ts';
import { appRecords } from '../otlp/decode.ts';
import type { ClosedTurns } from '../store/results/closed-turns.ts';
import { feedbackIn } from './feedback-events.ts';
import type { LiveEvals } from './live-eval.ts';
import { passOver } from './scoring-faults.ts';
import { WallTime } from './wall-time.ts';

const READ_BYTES = 4 * 2 ** 20;
/** The size of the records that share one query of the store. */
const DECODED_BYTES = 512 * 1024;
/** Closed and scored in one step, which takes a few milliseconds. */
const TURNS_PER_STEP = 64;
const TICK_MS = 10;
const COMMIT_EVERY_MS = 250;
/** A log saves a committed offset a little later. */
const SAVED_WITHIN_MS = 2000;

export interface PartitionDependencies {
  limits: AssemblyConfig;
  evals: LiveEvals;
  /** What the store has of these traces, which needs no scoring any more. Rejects if the sidecar stops first. */
  closedTurnsOf(traceIds: string[]): Promise<Map<string, ClosedTurns>>;
  take(closed: ClosedTurn): void;
  /** Resolves once it is stored. */
  takeFeedback(feedback: Feedback[]): Promise<unknown>;
  /** If the recorder is behind, returns a promise that resolves when more may be read. */
  room(): Promise<unknown> | undefined;
  /** Resolves to true once every turn that was taken is in the store. */
  settled(): Promise<boolean>;
}

type Decoded = Omit<LogEntry, 'payload'> & { records: Records };

/**
 * Turns one partition of the log into scored turns. Open turns live only in memory, so the cursor commits only up to
 * the oldest of them, and only after the earlier turns are stored. While the reader is behind, the entries' own uptime
 * is the clock, so that a replay after a crash groups records as live reading would have.
 */
export class Partition {
  readonly assembler: Assembler;
  readonly #cursor: Cursor;
  readonly #use: PartitionDependencies;
  readonly #wallTime = new WallTime();
  #stored = new Map<string, ClosedTurns>();
  #isAdding = false;
  #lastReceivedAt = 0;
  /** How far it had read at each earlier commit, for those offsets that are not committed yet. */
  readonly #progress: { offset: number; until: number }[] = [];
  #committedUntil = 0;
  #nextOffset: number | undefined;
  #tick: { at: number; timer: NodeJS.Timeout } | undefined;

  constructor(cursor: Cursor, dependencies: PartitionDependencies) {
    this.#cursor = cursor;
    this.#use = dependencies;
    this.assembler = new Assembler({
      limits: dependencies.limits,
      closedSpans: (traceId) => this.#stored.get(traceId)?.spanIds,
      closedTurns: (traceId) => this.#stored.get(traceId)!.latest.map((turn) => pastTurnOf(turn)),
    });
  }

  isCaughtUp(): boolean {
    return !this.#isAdding && this.#cursor.isCaughtUp();
  }

  /** Whether no open turn is due at or before this wall time. */
  hasClosedUpTo(time: number): boolean {
    return (this.assembler.nextDeadline() ?? Infinity) - this.#cursor.now() > time - Date.now();
  }

  /** The wall time before which every entry has been read. */
  readUntil(): number {
    return this.isCaughtUp() ? Date.now() : this.#lastReceivedAt;
  }

  /** After a crash, entries from this wall time on may be read again. */
  replaysFrom(): number {
    return this.#committedUntil - SAVED_WITHIN_MS;
  }

  async run(): Promise<void> {
    const pacer = new Pacer(4);
    const commits = new BackgroundTask({ everyMs: COMMIT_EVERY_MS }, () => this.#commit());
    try {
      while (!this.#cursor.signal.aborted) {
        const entries = await this.#cursor.next(READ_BYTES);
        this.#isAdding = true;
        while (entries.length > 0) {
          const decoded = await this.#decodeSome(entries, pacer);
          await this.#lookUp(decoded);
          // Release each entry as soon as it is added, so that its records can be collected cheaply.
          while (decoded.length > 0) {
            // Yielding lets requests be acknowledged while a backlog is worked through.
            while (this.#closeSome(decoded[0]!.uptime)) await Promise.all([this.#use.room(), pacer.pause()]);
            this.#add(decoded.shift()!);
            await pacer.pause();
          }
        }
        this.#isAdding = false;
        this.#scheduleTick();
        await this.#use.room();
      }
    } finally {
      clearTimeout(this.#tick?.timer);
      await commits.stop();
    }
    await this.#commit();
  }

  /**
   * Decodes entries from the front: enough to share one query of the store, but not so many that they take much memory.
   */
  async #decodeSome(entries: LogEntry[], pacer: Pacer): Promise<Decoded[]> {
    const decoded: Decoded[] = [];
    const feedback: Feedback[][] = [];
    for (let bytes = 0; entries.length > 0 && bytes < DECODED_BYTES; await pacer.pause()) {
      const { payload, offset, receivedAt, uptime } = entries.shift()!;
      const choose = this.#use.evals.choosesTrace;
      let records: Records = {};
      try {
        if (choose) records = appRecords(payload, choose);
        feedback.push(feedbackIn(payload, receivedAt, records.spans ?? records.logs));
      } catch (error) {
        passOver({ offset }, error);
      }
      payload.release();
      for (const { size } of records.spans ?? records.logs ?? []) bytes += size;
      decoded.push({ offset, receivedAt, uptime, records });
    }
    if (feedback.some(({ length }) => length > 0)) await this.#use.takeFeedback(feedback.flat());
    return decoded;
  }

  /** The assembler cannot wait for the store, so what it may ask about these traces is read first. */
  async #lookUp(decoded: Decoded[]): Promise<void> {
    const traceIds = new Set<string>();
    for (const { spans = [], logs = [] } of decoded.map(({ records }) => records)) {
      for (const { traceId } of spans) traceIds.add(traceId);
      for (const { traceId } of logs) traceIds.add(traceId);
    }
    const unknown = [...traceIds].filter((id) => id !== '' && this.assembler.isUnknown(id));
    this.#stored = unknown.length === 0 ? new Map() : await this.#use.closedTurnsOf(unknown);
  }

  #add(entry: Decoded): void {
    const { offset, uptime: now, receivedAt, records } = entry;
    this.#wallTime.observe(entry);
    this.#nextOffset = offset + 1;
    this.#lastReceivedAt = receivedAt;
    try {
      this.assembler.add(records, { offset, now });
    } catch (error) {
      passOver({ offset }, error);
    }
  }

  /** Says whether more may be due. */
  #closeSome(now: number): boolean {
    const turns = this.assembler.closeDue(now, TURNS_PER_STEP);
    // Ids are given in this order, and the dashboard lists turns by id.
    for (const closed of turns.sort((a, b) => a.turn.endTime - b.turn.endTime)) {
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
    const read = { offset: this.#nextOffset ?? 0, until: this.readUntil() };
    if (this.#progress.at(-1)?.offset === read.offset) this.#progress.pop();
    this.#progress.push(read);
    if (await this.#use.settled()) {
      if (offset !== undefined) this.#cursor.commit(offset);
      while (this.#progress[0] && this.#progress[0].offset <= (offset ?? 0)) {
        this.#committedUntil = this.#progress.shift()!.until;
      }
    }
  }
}
