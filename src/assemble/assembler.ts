import { LRUCache } from 'lru-cache';
import type { AssemblyConfig } from '../config/sections/assembly.ts';
import type { LogRecord, Span } from '../otlp/records.ts';
import { closeTurns, compact, lateRecords, waitTime, type ClosedTurn, type Force } from './closing.ts';
import { DimensionLimit } from './context/dimension-limit.ts';
import { DroppedTraces, turnsOfDroppedTraces } from './context/dropped-traces.ts';
import { contentEventName } from './dialects/gen-ai-events.ts';
import { isEvaluation } from './dialects/index.ts';
import { compileMappings, type Mapping } from './dialects/mapped.ts';
import { DueQueue, RecencyList, type Listed } from './queues.ts';
import { Trace, type Arrival, type Past, type PastTurn } from './trace.ts';
import { survey, type Wait } from './turns/readiness.ts';

export type { ClosedTurn } from './closing.ts';

export interface Records {
  spans?: Span[];
  logs?: LogRecord[];
}

export interface AssemblerOptions {
  limits: AssemblyConfig;
  /** Called once when a trace is first seen. Returns the `spanIds` of turns that an earlier process closed. */
  closedSpans?(traceId: string): ReadonlySet<string> | undefined;
  /** Called if `closedSpans` returned any. Returns those turns, so that their late records do not start a new turn. */
  closedTurns?(traceId: string): PastTurn[];
}

class HeldTrace extends Trace implements Listed<HeldTrace> {
  list: Listed<HeldTrace>['list'] = undefined;
  older: HeldTrace | undefined = undefined;
  newer: HeldTrace | undefined = undefined;
  /** When to examine the trace next. A queue entry for any other time is stale. */
  due = Infinity;
  /** When the oldest record that has not been examined arrived. */
  unseenSince = Infinity;
  /** The bytes that the assembler's total counts for this trace. */
  countedBytes = 0;
  countedRecords = 0;
}

/** How many traces' closed turns are remembered. Fewer are needed when the store can be asked through `closedSpans`. */
const REMEMBERED_TRACES = { alone: 20_000, besideStore: 3000 };
const REMEMBERED_SPANS = 200_000;
/** Forgetting a trace with no gen_ai record costs at most a wait for its root, so few are kept. */
const MAX_PLAIN_TRACES = 10_000;
/** A trace that is never quiet is examined after this many quiet periods, so that its finished turns can close. */
const MAX_QUIET_PERIODS = 10;
/**
 * A trace with more open records than this is examined again only when an eighth of it is new, or it has gone quiet.
 */
const LARGE_TRACE = 128;
const LARGE_BYTES = 32 * 1024;

const AWAITED: Record<Wait, string> = {
  quiet: 'is complete, and closes once the trace is quiet',
  root: 'is waiting for its root span or a parent span',
  content: 'is waiting for messages that have not arrived',
  tool: 'is waiting for the answer that follows a tool call',
  answer: 'is waiting for a final answer',
};

/** Joins spans and log records into turns. It has no timers and no clock, so a replay gives the same turns. */
export class Assembler {
  readonly #options: AssemblerOptions;
  readonly #limits: AssemblyConfig;
  readonly #mappings: Mapping[];
  readonly #traces = new Map<string, HeldTrace>();
  /** Traces with no gen_ai record, which are kept only in case one follows. */
  readonly #plain = new RecencyList<HeldTrace>();
  readonly #open = new RecencyList<HeldTrace>();
  /** The open traces of `LARGE_BYTES` or more. The limit on size keeps them few enough to search. */
  readonly #large = new Set<HeldTrace>();
  readonly #dropped = new DroppedTraces();
  readonly #due = new DueQueue<HeldTrace>();
  readonly #dimensionLimit = new DimensionLimit();
  readonly #past: LRUCache<string, Past>;
  /** The number of open records from each log offset. Offsets rise, so the first key is the oldest. */
  readonly #openByOffset = new Map<number, number>();
  /** Turns that a limit closed, until `closeDue` hands them over. */
  #closed: ClosedTurn[] = [];
  #bytes = 0;
  #requests = 0;
  #now = 0;

  constructor(options: AssemblerOptions) {
    this.#options = options;
    this.#limits = options.limits;
    this.#mappings = compileMappings(options.limits.mappings);
    this.#past = new LRUCache({
      max: options.closedSpans ? REMEMBERED_TRACES.besideStore : REMEMBERED_TRACES.alone,
      maxSize: REMEMBERED_SPANS,
      sizeCalculation: ({ spanIds, rootedIds }) => 1 + spanIds.size + rootedIds.length,
    });
  }

  /**
   * Adds the records of one request. The caller must not use them afterwards, because their long texts may be emptied.
   */
  add({ spans = [], logs = [] }: Records, arrival: Arrival): void {
    const request = ++this.#requests;
    const touched = new Set<HeldTrace>();
    let trace: HeldTrace | undefined;
    let late = 0;
    const traceOf = (id: string): HeldTrace => {
      if (trace?.id !== id) touched.add((trace = this.#traces.get(id) ?? this.#start(id)));
      return trace;
    };
    for (const span of spans) {
      if (
        span.traceId !== '' &&
        span.spanId !== '' &&
        traceOf(span.traceId).addSpan(span, arrival, this.#mappings) === 'late'
      )
        late++;
    }
    for (const log of logs) {
      const name = contentEventName(log);
      if (name === undefined || log.traceId === '' || log.spanId === '' || isEvaluation(log)) continue;
      const event = { name, time: log.time, attributes: log.attributes, body: log.body, request };
      if (traceOf(log.traceId).addLog(log, event, arrival) === 'late') late++;
    }
    if (late > 0) lateRecords.inc(late);

    this.#now = arrival.now;
    for (const each of touched) this.#noteArrival(each, arrival);
    this.#keepWithinLimits();
  }

  /** Whether `add` would have to ask `closedSpans` about this trace. */
  isUnknown(traceId: string): boolean {
    return !this.#traces.has(traceId) && !this.#past.has(traceId);
  }

  /** Stops once it has `enough` turns, so that a caller can let other work in before it asks for the rest. */
  closeDue(now: number, enough: number = Infinity): ClosedTurn[] {
    for (let next = this.#nextDue(); next && next.due <= now && this.#closed.length < enough; next = this.#nextDue()) {
      this.#due.pop();
      next.due = Infinity;
      const notBefore = this.#notBefore(next);
      if (notBefore > now) this.#schedule(next, notBefore);
      else this.#examine(next, now);
    }
    const expired = now - this.#limits.late_wait;
    while (this.#plain.oldest && this.#plain.oldest.lastArrival <= expired) this.#forget(this.#plain.oldest);
    return this.#handOver();
  }

  closeAll(): ClosedTurn[] {
    while (this.#open.oldest) this.#examine(this.#open.oldest, this.#now, 'end_of_input');
    return this.#handOver();
  }

  /** When `closeDue` may next have a turn to give. */
  nextDeadline(): number | undefined {
    return this.#closed.length > 0 ? this.#now : this.#nextDue()?.due;
  }

  /** Replaying from here rebuilds every open turn. */
  oldestOpenOffset(): number | undefined {
    const open = this.#openByOffset.keys().next().value;
    return this.#closed.reduce((oldest, { firstOffset }) => Math.min(oldest ?? Infinity, firstOffset), open);
  }

  /** Says what an open trace is waiting for, as a sentence for `explain`. */
  waitingFor(traceId: string): string | undefined {
    const trace = this.#traces.get(traceId);
    if (!trace?.open.length) return undefined;
    const turn = survey(trace).turns.find(({ isLate }) => !isLate);
    if (!turn) return 'The trace has gen_ai spans, but no model call so far.';
    const seconds = waitTime(turn.wait, this.#limits) / 1000;
    return `The turn ${AWAITED[turn.wait]} (at most ${seconds} s after its last record).`;
  }

  #start(id: string): HeldTrace {
    let past = this.#past.get(id);
    const spanIds = past ? undefined : this.#options.closedSpans?.(id);
    if (spanIds?.size)
      past = { spanIds: new Set(spanIds), rootedIds: [], turns: this.#options.closedTurns?.(id) ?? [] };
    const trace = new HeldTrace(id, past, this.#limits.dimensions);
    this.#traces.set(id, trace);
    return trace;
  }

  #noteArrival(trace: HeldTrace, { offset, now }: Arrival): void {
    this.#dropped.note(trace, now);
    const added = trace.open.length - trace.countedRecords;
    if (added > 0) this.#openByOffset.set(offset, (this.#openByOffset.get(offset) ?? 0) + added);
    trace.lastArrival = now;
    compact(trace);
    this.#recount(trace);
    (trace.open.length > 0 ? this.#open : this.#plain).touch(trace);

    const { max_spans_per_trace: maxSpans, quiet, late_wait: lateWait } = this.#limits;
    if (trace.nodes.size > maxSpans) {
      trace.prune();
      this.#recount(trace);
      // If pruning freed little, close the trace. Pruning again after every few spans would take quadratic time.
      if (trace.nodes.size > 0.9 * maxSpans) return this.#examine(trace, now, 'max_spans_per_trace');
    }
    if (trace.open.length === 0) return;
    trace.unseenSince = Math.min(trace.unseenSince, now);
    this.#schedule(trace, now + (trace.hasLocalRoot ? quiet : lateWait));
  }

  #recount(trace: HeldTrace): void {
    this.#bytes += trace.bytes - trace.countedBytes;
    trace.countedBytes = trace.bytes;
    trace.countedRecords = trace.open.length;
    if (trace.countedBytes >= LARGE_BYTES && trace.open.length > 0) this.#large.add(trace);
    else this.#large.delete(trace);
  }

  #keepWithinLimits(): void {
    const { max_open_traces: maxTraces, max_open_size: maxBytes } = this.#limits;
    while (this.#plain.size > MAX_PLAIN_TRACES) this.#forget(this.#plain.oldest!);
    while (this.#traces.size > maxTraces || this.#bytes > maxBytes) {
      const limit = this.#traces.size > maxTraces ? 'max_open_traces' : 'max_open_size';
      if (this.#plain.oldest) this.#forget(this.#plain.oldest);
      else this.#examine(limit === 'max_open_size' ? this.#largest() : this.#open.oldest!, this.#now, limit);
    }
  }

  /**
   * Picks the trace to close at the size limit. The largest frees the most memory; among small ones, the longest idle.
   */
  #largest(): HeldTrace {
    let largest = this.#open.oldest!;
    for (const trace of this.#large) if (trace.countedBytes > largest.countedBytes) largest = trace;
    return largest;
  }

  #schedule(trace: HeldTrace, at: number): void {
    if (at >= trace.due) return;
    trace.due = at;
    this.#due.push(at, trace);
  }

  #nextDue(): HeldTrace | undefined {
    for (let entry = this.#due.peek(); entry; entry = this.#due.peek()) {
      if (entry.item.due === entry.at) return entry.item;
      this.#due.pop();
    }
    return undefined;
  }

  #notBefore(trace: HeldTrace): number {
    const { quiet, late_wait: lateWait } = this.#limits;
    const size = trace.open.length;
    if (size > LARGE_TRACE && trace.news < size / 8) return trace.lastArrival + lateWait;
    return Math.min(trace.lastArrival + quiet, trace.unseenSince + MAX_QUIET_PERIODS * quiet);
  }

  #examine(trace: HeldTrace, now: number, force?: Force): void {
    const before = this.#closed.length;
    const { used, nextDue } = closeTurns(trace, { now, limits: this.#limits, force }, this.#closed);
    if (this.#dropped.includes(trace, now)) turnsOfDroppedTraces.inc(this.#closed.splice(before).length);
    for (const { offset } of used) {
      const left = this.#openByOffset.get(offset)! - 1;
      if (left > 0) this.#openByOffset.set(offset, left);
      else this.#openByOffset.delete(offset);
    }
    trace.release(used);
    trace.news = 0;
    trace.unseenSince = Infinity;
    this.#recount(trace);
    const size = trace.open.length;
    if (size === 0) this.#forget(trace);
    // Wait at least a millisecond for each record, so that a large trace is not examined at every one of its deadlines.
    else this.#schedule(trace, size > LARGE_TRACE ? Math.max(nextDue, now + size) : nextDue);
  }

  #forget(trace: HeldTrace): void {
    this.#traces.delete(trace.id);
    this.#bytes -= trace.countedBytes;
    trace.list?.remove(trace);
    this.#large.delete(trace);
    trace.due = Infinity;
    // Free the spans now, because a stale queue entry may keep the trace object alive for a while.
    trace.nodes.clear();
    if (trace.past) this.#past.set(trace.id, trace.past);
  }

  #handOver(): ClosedTurn[] {
    const closed = this.#closed;
    this.#closed = [];
    for (const { turn, receivedAt } of closed) this.#dimensionLimit.apply(turn, receivedAt);
    return closed;
  }
}
