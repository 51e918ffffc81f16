import { Assembler, type ClosedTurn, type Records } from '../../../../assemble/assembler.ts';
import type { HistorySource } from '../../../../config/sections/history-source.ts';
import { asText } from '../../../../evaluate/template.ts';
import { UserError } from '../../../../model/errors.ts';
import type { JsonObject } from '../../../../model/json.ts';
import { DAY_MS, HOUR_MS } from '../../../../model/time.ts';
import type { Turn } from '../../../../model/turn.ts';
import type { TimeWindow } from '../../run.ts';
import type { SourceContext } from '../context.ts';
import { chooseTurns } from '../traces.ts';
import { resourcesFrom } from './attributes.ts';
import { connectLogs, inPieces, type Query } from './logs-api.ts';
import { turnsFromOwnQuery } from './own-query.ts';
import { contentQuery, recordsQuery, type Selection } from './queries.ts';
import { idOf, mayHaveMovedContent, recordsOf, restoreContent } from './records.ts';
import { historyProblem, historySettings } from './settings.ts';

/** Ingestion accepts a timestamp from 48 hours back to 2 hours ahead. An hour more is for the rest of the trace. */
const REACH = {
  timestamp: { back: HOUR_MS, ahead: HOUR_MS },
  'ingestion_time()': { back: 49 * HOUR_MS, ahead: 3 * HOUR_MS },
};

export interface HistoryContext extends SourceContext {
  /** Told how many rows each query gave. */
  countRows?(count: number): void;
}

function ownWindow({ start_time, end_time, lookback_hours = 24 }: HistorySource, now: number): TimeWindow {
  const to = end_time ? Date.parse(end_time) : now;
  return { from: start_time ? Date.parse(start_time) : to - lookback_hours * HOUR_MS, to };
}

function* daysOf({ from, to }: TimeWindow): Generator<TimeWindow> {
  for (let end = to; end > from; end -= DAY_MS) yield { from: Math.max(from, end - DAY_MS), to: end };
}

/** A turn belongs to the window of its answering span. Of a span that was ingested twice, the first copy counts. */
function assembleTrace(
  rows: JsonObject[],
  records: Records,
  { window }: Selection,
  assembler: Assembler,
): ClosedTurn[] {
  assembler.add(records, { offset: 0, now: 0 });
  const placed = new Map<string, number>();
  for (const row of rows) {
    const id = idOf(row.id, 16);
    if (id) placed.set(id, Math.min(placed.get(id) ?? Infinity, Date.parse(asText(row.placed))));
  }
  return assembler.closeAll().filter(({ turn }) => {
    const time = placed.get(turn.answerSpanId) ?? turn.startTime;
    return time >= window.from && time < window.to;
  });
}

async function assembledTurns(query: Query, selection: Selection, context: HistoryContext): Promise<ClosedTurn[]> {
  const { back, ahead } = REACH[selection.clock];
  const timespan = { from: selection.window.from - back, to: selection.window.to + ahead };
  const found = await query(recordsQuery(selection), timespan, ['customMetrics', 'exceptions']);
  const { resources = [], rows = [] } = Object.groupBy(found.rows, ({ record }) =>
    record === 'resource' ? 'resources' : 'rows',
  );
  if (rows.some(mayHaveMovedContent)) {
    const content = await query(contentQuery(selection), timespan).catch((error: unknown) => {
      if (error instanceof UserError && (error.code === 'history_query' || error.code === 'history_access'))
        return undefined;
      throw error;
    });
    if (restoreContent(rows, content?.rows ?? []) > 0) {
      context.note(
        'Some content is in the genAIContent table and could not be read, so its turns are skipped. ' +
          'If the table is protected, give the identity the Privileged Monitoring Data Reader role.',
      );
    }
  }
  context.countRows?.(rows.length);
  const traces = Map.groupBy(rows, (row) => row.operation_Id);
  const resourceOf = resourcesFrom(resources);
  const assembler = new Assembler({ limits: context.config.assembly });
  return [...traces.values()].flatMap((trace) =>
    assembleTrace(trace, recordsOf(trace, resourceOf), selection, assembler),
  );
}

async function queriedTurns(query: Query, window: TimeWindow, context: HistoryContext): Promise<ClosedTurn[]> {
  const turns = await turnsFromOwnQuery(query, context.definition, window);
  context.countRows?.(turns.length);
  if (turns.some(({ traceId }) => !traceId)) {
    context.note('Some rows have an operation_Id that is not a W3C trace id, so their scores are not exported.');
  }
  return turns.map((turn) => ({
    turn,
    operations: () => [turn],
    spanIds: [],
    cause: 'complete',
    firstOffset: 0,
    receivedAt: 0,
  }));
}

/** The turns of an `app_insights` source: the rows of the user's query, or else whole traces, assembled as live ones are. */
export async function* historyTurns(given: HistoryContext): AsyncGenerator<Turn> {
  const { config, definition, signal } = given;
  const problem = historyProblem(config, definition);
  if (problem) throw new UserError('invalid_config', problem);
  const noted = new Set<string>();
  const context: HistoryContext = {
    ...given,
    note(text) {
      if (!noted.has(text)) given.note(text);
      noted.add(text);
    },
  };
  const source = definition.source as HistorySource;
  const query = connectLogs(historySettings(config), definition, signal);
  const whole = given.window ?? ownWindow(source, given.now);
  const { service_name, agent_name, filter, max_traces } = source;
  const mappedSpans = config.assembly.mappings.map(({ span }) => span);
  const clock = given.window ? 'ingestion_time()' : 'timestamp';

  // The user's query runs over the whole time at once, so that its `take` or `sample` keeps its meaning.
  const batches = source.query
    ? [inPieces(whole, (window) => queriedTurns(query, window, context))]
    : daysOf(whole).map((day) =>
        inPieces(day, (window) =>
          assembledTurns(query, { window, clock, serviceName: service_name, mappedSpans }, context),
        ),
      );
  const matching = { type: 'traces' as const, service_name, agent_name, filter, max_traces };
  yield* chooseTurns(batches, { ...context, definition: { ...definition, source: matching } });
}
