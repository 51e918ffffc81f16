import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { envelopeFault } from './envelope-rules.ts';
import { readRecords, type Signal } from './otlp.ts';
import { startServer } from './server.ts';

export interface SeenRequest {
  path: string;
  headers: IncomingMessage['headers'];
  /** Without gzip. */
  body: Buffer;
  /** Spans, log records or metrics for the OTLP sink; envelopes for Application Insights. */
  records: any[];
  at: number;
}

/** What a sink does with one request instead of accepting it. Nothing, or `delayMs` alone, accepts it. */
export type Misbehaviour =
  | { status?: number; headers?: Record<string, string>; body?: string | Uint8Array; delayMs?: number }
  | 'hang'
  | 'reset'
  | undefined;

type Misbehave = (request: SeenRequest) => Misbehaviour;

/** Whether the request was dealt with. */
async function act(misbehaviour: Misbehaviour, response: ServerResponse) {
  if (misbehaviour === 'reset') response.destroy();
  if (typeof misbehaviour !== 'object') return misbehaviour !== undefined;
  if (misbehaviour.delayMs) await setTimeout(misbehaviour.delayMs);
  if (misbehaviour.status) response.writeHead(misbehaviour.status, misbehaviour.headers).end(misbehaviour.body);
  return misbehaviour.status !== undefined;
}

/** An OTLP/HTTP protobuf server. Set `misbehave` at any time. `violations` lists requests that break the protocol. */
export async function startOtlpSink({ port = 0 } = {}) {
  const sink = {
    spans: [] as any[],
    logs: [] as any[],
    metrics: [] as any[],
    requests: [] as SeenRequest[],
    violations: [] as string[],
    misbehave: undefined as Misbehave | undefined,
  };
  const server = await startServer(async (request, body, response) => {
    const signal = /\/v1\/(traces|logs|metrics)(\?|$)/.exec(request.url!)?.[1] as Signal | undefined;
    const refuse = (status: number, violation: string) => {
      sink.violations.push(violation);
      response.writeHead(status).end();
    };
    if (request.method !== 'POST' || !signal) return refuse(404, `${request.method} ${request.url}`);
    if (request.headers['content-type'] !== 'application/x-protobuf') return refuse(415, 'content type');
    const seen = { path: request.url!, headers: request.headers, body, records: [] as any[], at: Date.now() };
    try {
      seen.records = readRecords(signal, body);
    } catch (error) {
      return refuse(400, String(error));
    }
    sink.requests.push(seen);
    if (await act(sink.misbehave?.(seen), response)) return;
    for (const record of seen.records) sink[signal === 'traces' ? 'spans' : signal].push(record);
    response.writeHead(200, { 'content-type': 'application/x-protobuf' }).end();
  }, port);
  return Object.assign(sink, server);
}

export const INSTRUMENTATION_KEY = '00000000-1111-2222-3333-444444444444';

const TABLES = {
  RequestData: 'requests',
  RemoteDependencyData: 'dependencies',
  MessageData: 'traces',
  ExceptionData: 'exceptions',
  EventData: 'customEvents',
  MetricData: 'customMetrics',
} as const;

export type Table = (typeof TABLES)[keyof typeof TABLES];

/**
 * The Application Insights ingestion service, as documented. An envelope that breaks a rule is refused and listed in
 * `violations`. `maxAgeMs: Infinity` lets saved captures in. `rejectItem` gives single items an error of its choice.
 */
export async function startAppInsights({ port = 0, maxAgeMs = 48 * 3_600_000 } = {}) {
  const sink = {
    envelopes: [] as any[],
    requests: [] as SeenRequest[],
    violations: [] as string[],
    misbehave: undefined as Misbehave | undefined,
    rejectItem: undefined as ((envelope: any) => { statusCode: number; message: string } | undefined) | undefined,
    /** A table's rows: each envelope's `baseData`, with its `tags` and `time`. */
    rows: (table: Table): any[] =>
      sink.envelopes
        .filter(({ data }) => TABLES[data.baseType as keyof typeof TABLES] === table)
        .map(({ data, tags, time }) => ({ ...data.baseData, tags, time })),
  };
  const server = await startServer(async (request, body, response) => {
    const reply = (status: number, itemsReceived: number, errors: object[]) =>
      response
        .writeHead(status, { 'content-type': 'application/json' })
        .end(JSON.stringify({ itemsReceived, itemsAccepted: itemsReceived - errors.length, errors }));
    if (request.method !== 'POST' || !request.url!.endsWith('/v2.1/track')) {
      sink.violations.push(`${request.method} ${request.url}`);
      return response.writeHead(404).end();
    }
    const seen = { path: request.url!, headers: request.headers, body, records: [] as any[], at: Date.now() };
    try {
      const text = new TextDecoder('utf-8', { fatal: true }).decode(body);
      const isStream = request.headers['content-type'] === 'application/x-json-stream';
      seen.records = isStream
        ? text
            .split('\n')
            .filter(Boolean)
            .map((line) => JSON.parse(line))
        : JSON.parse(text);
      if (seen.records.length > 64_000) throw new Error('more than 64,000 items');
    } catch (error) {
      sink.violations.push(String(error));
      return reply(200, 0, []);
    }
    sink.requests.push(seen);
    if (await act(sink.misbehave?.(seen), response)) return;
    const errors = seen.records.flatMap((envelope, index) => {
      const fault =
        envelope.iKey === INSTRUMENTATION_KEY ? envelopeFault(envelope, maxAgeMs) : 'Invalid instrumentation key';
      if (fault) sink.violations.push(fault);
      const error = fault ? { statusCode: 400, message: fault } : sink.rejectItem?.(envelope);
      if (!error) sink.envelopes.push(envelope);
      return error ? [{ index, ...error }] : [];
    });
    const isAllInvalid = errors.length === seen.records.length && errors.every((error) => error.statusCode === 400);
    return reply(errors.length === 0 ? 200 : isAllInvalid ? 400 : 206, seen.records.length, errors);
  }, port);
  const connectionString = `InstrumentationKey=${INSTRUMENTATION_KEY};IngestionEndpoint=${server.url}/`;
  return Object.assign(sink, server, { connectionString });
}
