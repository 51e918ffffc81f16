import { retry, retryAfterMs } from '../../../../net/retry.ts';
import { tokenSource } from '../../../../net/token.ts';
import type { EvalDefinition } from '../../../../config/sections/eval.ts';
import type { HistoryConfig, HistorySource } from '../../../../config/sections/history-source.ts';
import { messageOf, UserError } from '../../../../model/errors.ts';
import { isObject, tryParseJson, type JsonObject } from '../../../../model/json.ts';
import type { TimeWindow } from '../../run.ts';
import { checkPermissions } from './permissions.ts';

const MOST_ROWS = 500_000;
const ATTEMPTS = 8;
const LONGEST_WAIT_MS = 5 * 60_000;
/** Under the five minutes after which `fetch` stops waiting for an answer. */
const SERVER_TIMEOUT_S = 240;
const SHORTEST_SPLIT_MS = 1000;
const OVER_LIMIT =
  /E_QUERY_RESULT_SET_TOO_LARGE|E_RUNAWAY_QUERY|E_LOW_MEMORY|ResponseSizeError|LimitsExceeded|exceeded the/i;

export interface Table {
  columns: string[];
  rows: JsonObject[];
}

/**
 * Runs KQL over the rows whose `timestamp` lies in `timespan`. Never gives a part of the result, unless it is
 * `optionalTables` that the identity may not read.
 */
export type Query = (kql: string, timespan: TimeWindow, optionalTables?: string[]) => Promise<Table>;

/** The result is too large or too slow to come whole, which a shorter time may cure. */
class OverLimit extends Error {}

/** Another attempt is worth making, after `waitMs` if the server asked for that. */
class Unavailable extends UserError {
  readonly waitMs: number | undefined;

  constructor(reason: string, waitMs?: number) {
    super('history_unavailable', `Application Insights gave no whole answer (${reason}).`);
    this.waitMs = waitMs;
  }
}

/** The innermost message says the most, such as where a query's syntax is wrong. */
function describe(error: unknown): string {
  if (!isObject(error)) return 'no reason was given';
  const inner = error.innererror ?? (Array.isArray(error.details) ? error.details[0] : undefined);
  return isObject(inner) ? describe(inner) : `${String(error.code)}: ${String(error.message).slice(0, 300)}`;
}

function tableOf(body: unknown): Table | undefined {
  const table: unknown = isObject(body) && Array.isArray(body.tables) ? body.tables[0] : undefined;
  if (!isObject(table) || !Array.isArray(table.columns) || !Array.isArray(table.rows)) return undefined;
  if (table.rows.length >= MOST_ROWS) throw new OverLimit();
  const columns: { name: string; type: string }[] = table.columns;
  const cell = (value: unknown, type: string): unknown =>
    type === 'dynamic' && typeof value === 'string' && /^[[{]/.test(value) ? (tryParseJson(value) ?? value) : value;
  return {
    columns: columns.map(({ name }) => name),
    rows: table.rows.map((row: unknown[]) =>
      Object.fromEntries(columns.map(({ name, type }, at) => [name, cell(row[at], type)])),
    ),
  };
}

function refusal(status: number, reason: string): UserError {
  const problem = `Application Insights refused the query with ${status} (${reason}).`;
  if (status === 400) return new UserError('history_query', problem, "Try it on the resource's Logs page.");
  if (status === 404) return new UserError('history_resource', problem, 'Check source.resource_id.');
  const isAccess = status === 401 || status === 403;
  return new UserError(
    'history_access',
    problem,
    isAccess ? 'Give the identity the Monitoring Reader role on the resource.' : undefined,
  );
}

/** A client of the Azure Monitor Logs query API, for one resource. */
export function connectLogs(settings: HistoryConfig, definition: EvalDefinition, signal?: AbortSignal): Query {
  const { endpoint, auth, client_id } = settings;
  const path = (definition.source as HistorySource).resource_id.split('/').map(encodeURIComponent).join('/');
  const url = `${endpoint.replace(/\/+(v1\/*)?$/, '')}/v1${path}/query`;
  const identity = { auth, client_id: definition.properties?.AzureMSIClientId ?? client_id };
  const token = tokenSource(identity, `${new URL(endpoint).origin}/.default`);

  async function attempt(body: string, isFirst: boolean): Promise<Table & { permissions: unknown }> {
    const headers = {
      authorization: `Bearer ${await token()}`,
      'content-type': 'application/json',
      prefer: `wait=${SERVER_TIMEOUT_S}, include-permissions=true`,
    };
    let response: Response;
    let answer: unknown;
    try {
      response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
      answer = tryParseJson(await response.text());
    } catch (error) {
      throw new Unavailable(messageOf((error as Error).cause ?? error));
    }
    const { status } = response;
    // An error beside a 200 means that the rows are only a part of the result.
    const error = isObject(answer) ? answer.error : undefined;
    if (status === 504 || (status !== 429 && OVER_LIMIT.test(JSON.stringify(error ?? '')))) throw new OverLimit();
    const table = status === 200 && !error ? tableOf(answer) : undefined;
    if (table) return { ...table, permissions: (answer as JsonObject).permissions };
    if (status === 401 && isFirst) token.forget();
    else if (status !== 200 && status !== 429 && status < 500) throw refusal(status, describe(error));
    throw new Unavailable(`${status}, ${describe(error)}`, retryAfterMs(response.headers));
  }

  return async (query, { from, to }, optionalTables) => {
    const body = JSON.stringify({ query, timespan: `${new Date(from).toISOString()}/${new Date(to).toISOString()}` });
    const { permissions, ...table } = await retry((count) => attempt(body, count === 0), {
      signal,
      attempts: ATTEMPTS,
      isRetryable: (error) => error instanceof Unavailable && (error.waitMs ?? 0) <= LONGEST_WAIT_MS,
      delayOf: (error) => (error as Unavailable).waitMs,
    });
    checkPermissions(permissions, query, optionalTables);
    return table;
  };
}

/** Reads `window`, in halves wherever it is over a limit of the API, the newer half first. */
export async function* inPieces<Item>(
  window: TimeWindow,
  read: (piece: TimeWindow) => Promise<Item[]>,
): AsyncGenerator<Item> {
  const { from, to } = window;
  const items = await read(window).catch((error: unknown) => {
    if (!(error instanceof OverLimit)) throw error;
    if (to - from > SHORTEST_SPLIT_MS) return undefined;
    const problem = `Even the second at ${new Date(from).toISOString()} is over the query API's limits of size or time.`;
    throw new UserError('history_too_large', problem, 'Select less in source.query, or set source.service_name.');
  });
  if (items) return yield* items;
  const middle = Math.floor((from + to) / 2);
  yield* inPieces({ from: middle, to }, read);
  yield* inPieces({ from, to: middle }, read);
}
