import type { AssemblyConfig } from '../config/sections/assembly.ts';
import type { Skip } from '../model/result.ts';
import type { Turn } from '../model/turn.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';
import { pastTurnOf } from './past.ts';
import type { Content } from './content.ts';
import type { Past, Trace } from './trace.ts';
import { buildTurn } from './turns/build.ts';
import { isAllSide } from './turns/grouping.ts';
import { operationsOf } from './turns/operations.ts';
import { survey, type OpenTurn, type Wait } from './turns/readiness.ts';

export interface ClosedTurn {
  turn: Turn;
  /** Each of its model calls at level `operation`, built on demand. */
  operations(): Turn[];
  /** The gen_ai spans that this turn used up, and any parent that it was still waiting for. */
  spanIds: string[];
  cause: 'complete' | 'timeout' | 'limit' | 'end_of_input';
  /** The log offset of the turn's oldest record. */
  firstOffset: number;
  /** The time at which the turn's last record was added. */
  receivedAt: number;
}

/** Why every turn of a trace must close at once: the input has ended, or the named limit was reached. */
export type Force = 'end_of_input' | 'max_open_traces' | 'max_open_size' | 'max_spans_per_trace';

interface Occasion {
  now: number;
  limits: AssemblyConfig;
  force?: Force;
}

interface Examined {
  /** The records that are no longer needed. */
  used: Content[];
  nextDue: number;
}

const faults = counter('assembly_faults', 'Traces given up because of a fault in the assembler.');
export const lateRecords = counter('late_records', 'Spans and log records that came after their turn had closed.');
const closedTurns = counter('turns_closed', 'Turns closed, by cause.', ['cause']);

const REMEMBERED_TURNS = 32;

export function waitTime(wait: Wait, limits: AssemblyConfig): number {
  return wait === 'quiet' ? limits.quiet : wait === 'tool' || wait === 'answer' ? limits.tool_wait : limits.late_wait;
}

function close(trace: Trace, past: Past, open: OpenTurn, force: Force | undefined): ClosedTurn {
  const { group, resolution, contents, receivedAt, wait } = open;
  const turn = buildTurn(trace.id, open);
  trace.context.applyTo(turn, resolution.thread.last.content.node, contents);
  const cause =
    wait === 'quiet' ? 'complete' : force === undefined ? 'timeout' : force === 'end_of_input' ? force : 'limit';
  let skip: Skip | undefined;
  if (cause === 'limit') {
    const held = `${(trace.bytes / 2 ** 20).toFixed(1)} MiB in ${trace.nodes.size} spans`;
    const detail = `The turn was still open when assembly.${force} was reached. Its trace held ${held}.`;
    skip = { reason: 'too_large', detail };
    warnOccasionally(
      `assembly-${force}`,
      { traceId: trace.id, service: turn.serviceName, bytes: trace.bytes },
      `A turn was given up unscored, because assembly.${force} was reached. Its trace held ${held}. Raise the limit if this goes on.`,
    );
  } else if (contents.some(({ isCut }) => isCut)) {
    skip = {
      reason: 'too_large',
      detail: 'A span or log record of the turn, or its request, is too large to be scored.',
    };
  } else if (wait === 'answer' && turn.response && cause === 'timeout') {
    skip = {
      reason: 'unfinished',
      detail: 'Only what looks like a side call arrived: no answer and no root span followed.',
    };
  }
  turn.skip = skip ?? turn.skip;

  const { scope } = resolution.thread.last.place;
  const spanIds = contents.map(({ node }) => node.id);
  if (!scope.hasArrived && !scope.content) spanIds.push(scope.id);
  past.turns = past.turns.slice(1 - REMEMBERED_TURNS).concat([pastTurnOf(turn, isAllSide(group.threads))]);
  closedTurns.inc({ cause });
  return {
    turn,
    operations: operationsOf(turn, group),
    spanIds,
    cause,
    firstOffset: contents.reduce((oldest, { offset }) => Math.min(oldest, offset), Infinity),
    receivedAt,
  };
}

/** Compacts a trace, and ignores faults. The same fault recurs when the trace is examined, and is handled there. */
export function compact(trace: Trace): void {
  try {
    trace.compact();
  } catch {
    // The trace stays as it came.
  }
}

/** Closes the turns of a trace that are due, and adds them to `closed`. */
export function closeTurns(trace: Trace, occasion: Occasion, closed: ClosedTurn[]): Examined {
  try {
    return closeDueTurns(trace, occasion, closed);
  } catch (error) {
    // The records are in the log, so a fault that escaped here would come back after every restart.
    faults.inc();
    logger.error(
      { traceId: trace.id, error: (error as Error).name },
      'A trace could not be assembled, and is not scored.',
    );
    return { used: trace.open, nextDue: Infinity };
  }
}

function closeDueTurns(trace: Trace, { now, limits, force }: Occasion, closed: ClosedTurn[]): Examined {
  const { turns, loose, placements } = survey(trace);
  const used: Content[] = [];
  let nextDue = Infinity;
  const isDue = (at: number): boolean => {
    if (force !== undefined || at <= now) return true;
    nextDue = Math.min(nextDue, at);
    return false;
  };

  for (const open of turns) {
    if (!isDue(open.receivedAt + waitTime(open.isLate ? 'quiet' : open.wait, limits))) continue;
    const past = (trace.past ??= { spanIds: new Set(), rootedIds: [], turns: [] });
    if (open.isLate) lateRecords.inc(open.contents.length);
    else {
      closed.push(close(trace, past, open, force));
      for (const id of closed.at(-1)!.spanIds) past.spanIds.add(id);
    }
    for (const content of open.contents) {
      used.push(content);
      past.spanIds.add(content.node.id);
    }
  }
  if (used.length > 0) trace.past!.rootedIds = placements.rootedIds();
  for (const content of loose) {
    // Keep documents and tool spans for longer, because they can end long before a slow answer is complete.
    const mayBeNeeded = content.kind !== 'detail' && !placements.of(content.node).scope.isLocalRoot;
    if (isDue(content.receivedAt + (mayBeNeeded ? limits.tool_wait : limits.late_wait))) used.push(content);
  }
  return { used, nextDue };
}
