import type { ClosedTurn } from '../../../assemble/assembler.ts';
import type { TraceSource } from '../../../config/sections/eval.ts';
import { HOUR_MS } from '../../../model/time.ts';
import type { Turn } from '../../../model/turn.ts';
import type { TraceChooser } from '../../../otlp/decode.ts';
import { compileSelector, REJECTION_TEXT } from '../../../sample/selector.ts';
import type { ReceivedTurn } from '../../../store/results/batch.ts';
import { oldestOf, type TimeWindow } from '../run.ts';
import type { SourceContext } from './context.ts';
import { conversationOf, joinConversations } from './conversations.ts';
import { replayTurns } from './replay.ts';

type Batch = Iterable<ClosedTurn> | AsyncIterable<ClosedTurn>;

const DEFAULT_MAX_TRACES = 1000;

function sourceOf({ definition: { source } }: SourceContext): TraceSource {
  return source?.type === 'traces' ? source : { type: 'traces' };
}

/** When the wanted turns began, by the app's clock. */
function ownWindow(context: SourceContext): TimeWindow {
  const { start_time, end_time, lookback_hours } = context.window ? ({} as TraceSource) : sourceOf(context);
  const to = end_time ? Date.parse(end_time) : Infinity;
  if (start_time) return { from: Date.parse(start_time), to };
  return { from: lookback_hours ? (end_time ? to : context.now) - lookback_hours * HOUR_MS : -Infinity, to };
}

function keepNewest(groups: Map<string, ReceivedTurn[]>, limit: number): void {
  const byAge = [...groups].toSorted(([, a], [, b]) => b.at(-1)!.turn.startTime - a.at(-1)!.turn.startTime);
  for (const [key] of byAge.slice(limit)) groups.delete(key);
}

function explainNoTurns(rejections: Map<string, number>, seen: Set<string>): string {
  if (seen.size === 0) return 'The telemetry holds no finished turns in the time that this run covers.';
  const reasons = [...rejections].map(([reason, count]) => `${count} because ${reason}`).join('; ');
  return `No turn matched. Left out: ${reasons}. Seen: ${[...seen].join(', ')}.`;
}

/**
 * The turns that an eval wants, at its level. `batches` go back in time, and are read only until there are enough
 * traces, or at conversation level, conversations.
 */
export async function* chooseTurns(batches: Iterable<Batch>, context: SourceContext): AsyncGenerator<Turn> {
  const { evaluation_level: level } = context.definition;
  const selector = compileSelector(context.definition, context.tests);
  const { from, to } = ownWindow(context);
  const { max_traces } = sourceOf(context);
  const limit = max_traces || (context.window ? Infinity : DEFAULT_MAX_TRACES);
  const groups = new Map<string, ReceivedTurn[]>();
  const rejections = new Map<string, number>();
  const seen = new Set<string>();
  let matched = 0;

  function isWanted(turn: Turn): boolean {
    const rejection = selector.rejection(turn);
    if (rejection === null && turn.startTime >= from && turn.startTime < to) return true;
    const reason = rejection ? REJECTION_TEXT[rejection] : 'it began outside the time window';
    rejections.set(reason, (rejections.get(reason) ?? 0) + 1);
    if (seen.size < 10) seen.add(`agent "${turn.agentName ?? turn.serviceName}" of service "${turn.serviceName}"`);
    return false;
  }

  for (const batch of batches) {
    for await (const closed of batch) {
      for (const turn of (level === 'operation' ? closed.operations() : [closed.turn]).filter(isWanted)) {
        matched++;
        if (limit === Infinity && level !== 'conversation') {
          yield turn;
          continue;
        }
        // As in live scoring, a turn without a conversation id is a conversation of its own.
        const alone = level === 'conversation' ? `${turn.traceId} ${turn.answerSpanId}` : turn.traceId;
        const key = level === 'conversation' && turn.conversationId !== null ? conversationOf(turn) : alone;
        const received = { turn, receivedAt: closed.receivedAt };
        if (!groups.get(key)?.push(received)) groups.set(key, [received]);
        if (groups.size > 2 * limit + 100) keepNewest(groups, limit);
      }
    }
    if (groups.size >= limit) break;
  }
  if (matched === 0) context.note(explainNoTurns(rejections, seen));
  if (!max_traces && groups.size >= limit)
    context.note('Took the newest 1,000 traces; source.max_traces sets another limit.');
  keepNewest(groups, limit);
  const turns =
    level === 'conversation'
      ? joinConversations(groups.values(), context)
      : [...groups.values()].flatMap((group) => group.map(({ turn }) => turn));
  // Newest first, so that a cap on rows keeps the newest too.
  yield* turns.toSorted((a, b) => b.startTime - a.startTime);
}

/** Ever longer spans of time, back from `to`, so that a run over the last few traces need not replay a whole day. */
function* widening({ from, to }: TimeWindow): Generator<TimeWindow> {
  for (let end = to, length = HOUR_MS; end > from; end -= length, length *= 8) {
    yield { from: Math.max(from, end - length), to: end };
  }
}

/** The earlier turns of the conversations that the window before left open. */
async function* carriedTurns(
  { config, window, signal }: SourceContext,
  choose: TraceChooser | undefined,
): AsyncGenerator<ClosedTurn> {
  if (!window?.carried) return;
  const { carried } = window;
  for await (const closed of replayTurns(config, { from: oldestOf(carried), to: window.from }, { choose, signal })) {
    if (closed.receivedAt >= (carried[conversationOf(closed.turn)] ?? Infinity)) yield closed;
  }
}

async function* chain<Item>(...lists: AsyncIterable<Item>[]): AsyncGenerator<Item> {
  for (const list of lists) yield* list;
}

export async function* retainedTurns(context: SourceContext): AsyncGenerator<Turn> {
  const { config, definition, signal } = context;
  const { choosesTrace: choose } = compileSelector(definition, context.tests);
  // The hour allows for an app whose clock runs ahead of the sidecar's.
  const arrival = context.window ?? { from: Math.max(0, ownWindow(context).from - HOUR_MS), to: Date.now() };
  if (config.store && !config.kafka && !context.window) {
    context.note(
      "This run covers the telemetry that one sidecar received. Other sidecars' logs cannot be read from here.",
    );
  }
  const isWhole = context.window !== undefined || definition.evaluation_level === 'conversation';
  const windows = isWhole ? [arrival].values() : widening(arrival);
  yield* chooseTurns(
    windows.map((window) => chain(carriedTurns(context, choose), replayTurns(config, window, { choose, signal }))),
    context,
  );
}
