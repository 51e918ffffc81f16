import { Assembler, type AssemblerOptions, type ClosedTurn } from '../assemble/assembler.ts';
import type { AssemblyConfig } from '../config/sections/assembly.ts';
import type { LogEntry } from '../model/log.ts';
import { appRecords, type TraceChooser } from '../otlp/decode.ts';
import { WallTime } from './wall-time.ts';

/** Far enough back to see the start of a turn that waited for a tool, and for any cut-off trace to have timed out. */
export function replayLeadMs(limits: AssemblyConfig): number {
  return 2 * limits.tool_wait + limits.late_wait;
}

/** Assembles stored entries again. It runs on their uptime, as live scoring did, and so gives the same turns. */
export class Replay {
  readonly assembler: Assembler;
  readonly #choose: TraceChooser | undefined;
  readonly #wallTime = new WallTime();
  #last: Pick<LogEntry, 'receivedAt' | 'uptime'> | undefined;

  constructor(options: AssemblerOptions, choose?: TraceChooser) {
    this.assembler = new Assembler(options);
    this.#choose = choose;
  }

  /** Gives the turns that had closed when the entry arrived. */
  add(entry: LogEntry): ClosedTurn[] {
    const { offset, receivedAt, uptime, payload } = entry;
    const closed = this.closeAt(uptime);
    this.#wallTime.observe(entry);
    this.#last = { receivedAt, uptime };
    this.assembler.add(appRecords(payload, this.#choose), { offset, now: uptime });
    return closed;
  }

  /** Gives the turns that closed before this wall time. `next` is the first entry from then on, if there is one. */
  closeBefore(time: number, next?: LogEntry): ClosedTurn[] {
    if (!this.#last) return [];
    return this.closeAt(Math.min(this.#last.uptime + time - this.#last.receivedAt, next?.uptime ?? Infinity) - 1);
  }

  closeAt(uptime: number): ClosedTurn[] {
    const closed = this.assembler.closeDue(uptime);
    for (const turn of closed) turn.receivedAt = this.#wallTime.at(turn.receivedAt);
    return closed;
  }
}

/**
 * The turns of one partition that closed from `from` up to but not including `to`, in wall time. A turn closes at one
 * moment, so consecutive windows give each turn once. `entries` begin `replayLeadMs` before `from`, and go on past `to`.
 */
export async function* replayWindow(
  entries: AsyncIterable<LogEntry>,
  options: AssemblerOptions,
  { from, to }: { from: number; to: number },
  choose?: TraceChooser,
): AsyncGenerator<ClosedTurn> {
  const replay = new Replay(options, choose);
  const nextReplayFrom = to - replayLeadMs(options.limits);
  let lastUnseenOffset = -1;
  let isWithin = false;
  let next: LogEntry | undefined;
  for await (const entry of entries) {
    if (!isWithin && entry.receivedAt >= from) {
      replay.closeBefore(from, entry);
      isWithin = true;
    }
    if (entry.receivedAt >= to) {
      next = entry;
      break;
    }
    if (entry.receivedAt < nextReplayFrom) lastUnseenOffset = entry.offset;
    const closed = replay.add(entry);
    if (isWithin) yield* closed;
  }
  if (!isWithin) replay.closeBefore(from);
  yield* replay.closeBefore(to, next);
  // After a long outage, an open turn may have begun before the next window's replay will. Close it in this window.
  if (next && (replay.assembler.oldestOpenOffset() ?? Infinity) <= lastUnseenOffset) {
    const timedOut = replay.closeAt(next.uptime + replayLeadMs(options.limits));
    yield* timedOut.filter(({ firstOffset }) => firstOffset <= lastUnseenOffset);
  }
}
