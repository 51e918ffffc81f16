import { hash } from 'node:crypto';
import { didYouMean } from '../../../../config/issues.ts';
import type { EvalDefinition } from '../../../../config/sections/eval.ts';
import type { HistorySource } from '../../../../config/sections/history-source.ts';
import { isAvailable } from '../../../../evaluate/inputs.ts';
import { asText, parseTemplate } from '../../../../evaluate/template.ts';
import { UserError } from '../../../../model/errors.ts';
import type { JsonObject } from '../../../../model/json.ts';
import { withColumns } from '../../../../model/row.ts';
import { createTurn, type Turn } from '../../../../model/turn.ts';
import type { TimeWindow } from '../../run.ts';
import { probabilityOf, resourceOf } from './attributes.ts';
import type { Query } from './logs-api.ts';
import { idOf } from './records.ts';

const REQUIRED = ['operation_Id', 'operation_ParentId', 'gen_ai_response_id'];
const TURN_FIELDS = { Input: 'query', System: 'system', Output: 'response' };
/** How long after its start a model call's answer may be logged. */
const LONGEST_CALL_MS = 5 * 60_000;

function checkColumns({ source, evaluators }: EvalDefinition, columns: string[]): void {
  const mapped = evaluators.flatMap(({ data_mapping = {} }) => Object.values(data_mapping));
  const needed = [...REQUIRED, ...((source as HistorySource).service_name === undefined ? [] : ['cloud_RoleName'])];
  const available = [
    ...columns,
    ...Object.entries(TURN_FIELDS).flatMap(([name, field]) => (columns.includes(name) ? field : [])),
  ];
  const missing =
    needed.find((name) => !columns.includes(name)) ??
    mapped.flatMap((text) => parseTemplate(text).fields).find((field) => !isAvailable(field, available));
  if (missing === undefined) return;
  throw new UserError('history_query', `source.query gives no column "${missing}".${didYouMean(missing, columns)}`);
}

/** Stands for the answering span, whose id the query need not give. */
function keyOf(row: JsonObject): string {
  const identity = row.gen_ai_response_id ? REQUIRED.map((column) => row[column]) : row;
  return idOf(row.id, 16) || hash('sha256', JSON.stringify(identity)).slice(0, 16);
}

/** The mapping of `response` says which column is the answer, so that the turn is whole in runs and the dashboard too. */
function columnsAsFields({ evaluators }: EvalDefinition): [column: string, field: string][] {
  const slots = evaluators.flatMap(({ data_mapping = {} }) => Object.entries(data_mapping));
  const mapped = slots.flatMap(([input, text]): [string, string][] =>
    Object.values(TURN_FIELDS).includes(input) ? [[parseTemplate(text).fields[0] ?? '', input]] : [],
  );
  return [...Object.entries(TURN_FIELDS), ...mapped];
}

function turnOf(row: JsonObject, definition: EvalDefinition, fields: [string, string][], fallbackTime: number): Turn {
  const values = { ...row };
  for (const [column, field] of fields) values[field] ??= row[column];
  for (const column of Object.keys(TURN_FIELDS)) delete values[column];
  const serviceName = asText(row.cloud_RoleName) || (definition.source as HistorySource).resource_id.split('/').at(-1)!;
  const time = Date.parse(asText(row.timestamp)) || fallbackTime;
  const base = createTurn({
    level: definition.evaluation_level,
    traceId: idOf(row.operation_Id, 32),
    spanId: idOf(row.id, 16) || idOf(row.operation_ParentId, 16),
    answerSpanId: keyOf(row),
    startTime: time,
    endTime: time,
    serviceName,
    resource: resourceOf({ ...row, cloud_RoleName: serviceName }),
    responseId: asText(row.gen_ai_response_id) || null,
    conversationId: asText(row.session_Id) || null,
    upstreamProbability: probabilityOf(row),
  });
  const turn = withColumns(base, values);
  // KQL has no null text, so an answer that was not captured looks like an empty one.
  if (turn.response === '') turn.skip = { reason: 'content_missing', detail: "The query's row has an empty answer." };
  return turn;
}

/**
 * Makes one turn from each row of the user's query that began in `window`. The API's time range applies to every table,
 * which could separate a call from an answer logged after the window. So the query reads past the end, and rows that
 * begin in that extra time are left for the next window.
 */
export async function turnsFromOwnQuery(query: Query, definition: EvalDefinition, window: TimeWindow): Promise<Turn[]> {
  const kql = (definition.source as HistorySource).query!;
  const end = window.to + LONGEST_CALL_MS;
  const { columns, rows } = await query(kql, { from: window.from, to: end });
  checkColumns(definition, columns);
  const later = rows.length > 0 && window.to < Date.now() ? (await query(kql, { from: window.to, to: end })).rows : [];
  const ofNextWindow = new Set(later.map(keyOf));
  const own = new Map(rows.map((row) => [keyOf(row), row]));
  const fields = columnsAsFields(definition);
  return [...own].flatMap(([key, row]) => (ofNextWindow.has(key) ? [] : turnOf(row, definition, fields, window.from)));
}
