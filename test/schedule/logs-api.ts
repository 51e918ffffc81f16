import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { checkKusto } from '../support/kusto.ts';
import { startServer } from '../support/server.ts';

export const RESOURCE_ID =
  '/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/support/providers/Microsoft.Insights/components/support-insights';
const WORKSPACE_ID = RESOURCE_ID.replace(/Microsoft.*/, 'Microsoft.OperationalInsights/workspaces/support-logs');
const WORKSPACE_TABLES = { client: 'AppDependencies', internal: 'AppDependencies', resource: 'AppMetrics' };

const CONTENT = {
  'gen_ai.input.messages': 'inputMessages',
  'gen_ai.output.messages': 'outputMessages',
  'gen_ai.system_instructions': 'systemInstructions',
  'gen_ai.tool.definitions': 'toolDefinitions',
  'gen_ai.tool.call.arguments': 'toolCallArguments',
  'gen_ai.tool.call.result': 'toolCallResult',
};
const CONTENT_TABLE = {
  genAIContent: [
    'timestamp:datetime',
    ...['operation_Id', 'id', 'spanId', ...Object.values(CONTENT)].map((name) => `${name}:string`),
  ].join(),
};
const RECORDS = {
  RequestData: 'request',
  RemoteDependencyData: 'client',
  MessageData: 'event',
  EventData: 'event',
  ExceptionData: 'exception',
};

function millisecondsOf(duration: string) {
  const [hours, minutes, seconds] = duration.split(':').map(Number);
  return ((hours * 60 + minutes) * 60 + seconds) * 1000;
}

/** An envelope as the resource's tables show it. A root's parent is its trace. */
function rowOf({ time, tags, sampleRate = 100, data: { baseType, baseData } }: any, ingestedAt?: number) {
  const isResource = baseData.metrics?.[0].name === '_OTELRESOURCE_';
  return {
    record: baseData.type?.startsWith('InProc') ? 'internal' : isResource ? 'resource' : RECORDS[baseType],
    timestamp: time,
    ingestedAt: ingestedAt ?? Date.parse(time),
    operation_Id: tags['ai.operation.id'] ?? '',
    operation_ParentId: tags['ai.operation.parentId'] ?? tags['ai.operation.id'] ?? '',
    cloud_RoleName: tags['ai.cloud.role'] ?? '',
    cloud_RoleInstance: tags['ai.cloud.roleInstance'],
    itemCount: Math.round(100 / sampleRate),
    session_Id: tags['ai.session.id'],
    user_AuthenticatedId: tags['ai.user.authUserId'],
    application_Version: tags['ai.application.ver'],
    properties: { ...baseData.properties },
    text: baseData.message ?? baseData.name ?? baseData.exceptions?.[0].typeName,
    severityLevel: baseData.severityLevel,
    id: baseData.id ?? '',
    duration: baseData.duration ? millisecondsOf(baseData.duration) : null,
    success: baseData.success === undefined ? '' : baseData.success ? 'True' : 'False',
    content: undefined as any,
  };
}

type Row = ReturnType<typeof rowOf>;
const isSpan = ({ record }: Row) => ['request', 'client', 'internal'].includes(record);
const isWantedEvent = ({ record, severityLevel, text = '', properties }: Row) =>
  record === 'exception'
    ? severityLevel === undefined
    : /^(gen_ai\.|\{)/.test(text) || JSON.stringify(properties).includes('gen_ai.');

/** What Turnmark's own two queries select, with the window, clock and terms read from their text. */
function wantedRows(query: string, rows: Row[]) {
  const [from, to] = [...query.matchAll(/datetime\((.*?)\)/g)].map(([, time]) => Date.parse(time));
  const placed = (row: Row) =>
    !isSpan(row) || query.includes('"request", placed = ingestion_time()') ? row.ingestedAt : Date.parse(row.timestamp);
  const terms: string[] = JSON.parse(`[${/has_any \((.*?)\)/.exec(query)![1]}]`);
  const names = [...query.matchAll(/or name contains @"(.*)"/g)].map(([, name]) => name);
  const service = /cloud_RoleName == @"(.*)"/.exec(query)?.[1].replaceAll('""', '"');
  const own = rows.filter(({ properties }) => !properties['turnmark.result.id']);
  const wanted = own
    .filter(
      (row) =>
        isSpan(row) &&
        placed(row) >= from &&
        placed(row) < to &&
        (service ?? row.cloud_RoleName) === row.cloud_RoleName,
    )
    .filter(
      ({ properties, text }) =>
        terms.some((term) => JSON.stringify(properties).includes(term)) || names.some((name) => text.includes(name)),
    );
  const traces = new Set(wanted.map((row) => row.operation_Id));
  const roles = new Set(wanted.map((row) => row.cloud_RoleName));
  return own
    .filter((row) =>
      row.record === 'resource'
        ? roles.has(row.cloud_RoleName)
        : traces.has(row.operation_Id) && (isSpan(row) || isWantedEvent(row)),
    )
    .map((row) => ({
      ...row,
      placed: new Date(placed(row)).toISOString(),
      customDimensions: JSON.stringify(row.properties),
    }));
}

/** What a query in the style of Foundry's gives: each model call, joined to its message events. */
function joinedRows(rows: Row[]) {
  return rows.filter(isSpan).flatMap((span) => {
    const events = rows.filter((row) => !isSpan(row) && row.operation_ParentId === span.id);
    const content = (name: string) =>
      JSON.parse(events.find(({ text }) => text === name)?.properties['gen_ai.event.content'] ?? '{}');
    if (!span.properties['gen_ai.system'] || events.length === 0) return [];
    return {
      ...span,
      gen_ai_response_id: span.properties['gen_ai.response.id'] ?? '',
      Input: content('gen_ai.user.message').content ?? '',
      System: content('gen_ai.system.message').content ?? '',
      Output: content('gen_ai.choice').message?.content ?? '',
      Context: span.properties['app.context'] ?? '',
    };
  });
}

type Misbehaviour = { status: number; headers?: Record<string, string>; body?: object } | undefined;

/**
 * The Azure Monitor Logs query API for one resource, and a managed identity endpoint as App Service has it.
 * Each query is type-checked and gives the columns that it really would. Nothing here can run KQL, so the rows are
 * those that the query is meant to select. Over `maxRows`, the answer is a part of them beside a PartialError.
 */
export async function startLogsApi() {
  const checked = new Map<string, ReturnType<typeof checkKusto>>();
  const api = {
    rows: [] as Row[],
    queries: [] as { query: string; from: number; to: number; at: number }[],
    identities: [] as (string | null)[],
    maxRows: 500_000,
    contentTable: 'readable' as 'readable' | 'protected' | 'absent',
    /** What the identity may not read. As in Azure, the answer is then a 200 without those rows. */
    denied: undefined as 'workspace' | 'AppDependencies' | 'AppMetrics' | undefined,
    misbehave: undefined as (() => Misbehaviour) | undefined,
    /** With `routesContent`, content goes to `genAIContent` and leaves a pointer. */
    ingest(envelopes: any[], { at, routesContent }: { at?: number; routesContent?: boolean } = {}) {
      for (const row of envelopes.map((envelope) => rowOf(envelope, at)).filter(({ record }) => record)) {
        for (const [key, column] of routesContent ? Object.entries(CONTENT) : []) {
          if (!(key in row.properties)) continue;
          row.content = { ...row.content, [column]: row.properties[key] };
          Object.assign(row.properties, { [key]: 'Stored separately.', '_MS.GenAIContentId': randomUUID() });
        }
        api.rows.push(row);
      }
    },
  };
  const server = await startServer((request, bytes, response) => {
    const send = (status: number, body: unknown, headers = {}) =>
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
    const refuse = (status: number, code: string, message: string) => send(status, { error: { code, message } });
    const url = new URL(request.url!, server.url);
    if (url.pathname.startsWith('/identity')) {
      if (request.headers['x-identity-header'] !== 'header') return refuse(401, 'Unauthorized', 'No header');
      api.identities.push(url.searchParams.get('client_id'));
      return send(200, {
        access_token: `token-for-${url.searchParams.get('resource')}`,
        expires_on: Math.floor(Date.now() / 1000) + 3600,
      });
    }
    if (request.headers.authorization !== `Bearer token-for-${server.url}`)
      return refuse(401, 'InvalidTokenError', 'Bad token');
    if (request.method !== 'POST' || url.pathname !== `/v1${RESOURCE_ID}/query`) {
      return refuse(404, 'ResourceNotFoundError', 'The resource was not found');
    }
    const { query, timespan, ...unknown } = JSON.parse(bytes.toString());
    const [from, to] = timespan.split('/').map(Date.parse);
    if (!(from < to) || Object.keys(unknown).length > 0) return refuse(400, 'BadArgumentError', 'Bad body');
    api.queries.push({ query, from, to, at: Date.now() });
    const misbehaviour = api.misbehave?.();
    if (misbehaviour) return send(misbehaviour.status, misbehaviour.body ?? {}, misbehaviour.headers);

    const shape = query.replaceAll(/datetime\(.*?\)/g, '') + api.contentTable;
    if (!checked.has(shape)) checked.set(shape, checkKusto(query, api.contentTable === 'absent' ? {} : CONTENT_TABLE));
    const { errors, columns } = checked.get(shape)!;
    if (errors.length > 0) {
      const innererror = { code: 'SemanticError', message: errors[0] };
      return send(400, {
        error: { code: 'BadArgumentError', message: 'The request had some invalid properties', innererror },
      });
    }
    const isDenied = ({ record }: Row) => api.denied === 'workspace' || api.denied === WORKSPACE_TABLES[record];
    const visible = api.denied ? api.rows.filter((row) => !isDenied(row)) : api.rows;
    const inTime = visible.filter(({ timestamp }) => Date.parse(timestamp) >= from && Date.parse(timestamp) < to);
    let rows: any[] = query.includes('let wanted') ? wantedRows(query, inTime) : joinedRows(inTime);
    if (columns.includes('inputMessages')) {
      const readable = api.contentTable === 'readable' ? rows.filter(({ content }) => content) : [];
      rows = readable.map((row) => ({
        operation_Id: row.operation_Id,
        id: row.properties['_MS.GenAIContentId'],
        spanId: row.id || row.operation_ParentId,
        ...row.content,
      }));
    }
    const table = {
      name: 'PrimaryResult',
      columns: columns.map((name) => ({ name, type: name === 'customDimensions' ? 'dynamic' : 'string' })),
      rows: rows.slice(0, api.maxRows).map((row) => columns.map((name) => row[name] ?? '')),
    };
    const details = [{ code: 'EngineError', message: 'The result is too large (E_QUERY_RESULT_SET_TOO_LARGE)' }];
    const error =
      rows.length > api.maxRows ? { code: 'PartialError', message: 'There were some errors', details } : undefined;
    const denyTables = [api.denied, api.contentTable === 'protected' && 'AppGenAIContent'].filter(Boolean);
    const permissions = {
      resources: [{ resourceId: RESOURCE_ID, dataSources: [WORKSPACE_ID], denyTables }],
      dataSources: api.denied === 'workspace' ? [] : [{ resourceId: WORKSPACE_ID.toLowerCase() }],
    };
    const isAsked = /(^|, *)include-permissions=true($|,)/.test(String(request.headers.prefer));
    return send(200, { tables: [table], error, ...(isAsked && { permissions }) });
  });
  onTestFinished(() => server.close());
  return Object.assign(api, {
    url: server.url,
    /** With these, the credential asks this server, and never the cloud's metadata address. */
    env: { IDENTITY_ENDPOINT: `${server.url}/identity`, IDENTITY_HEADER: 'header' },
  });
}
