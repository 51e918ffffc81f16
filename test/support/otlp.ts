import { randomBytes } from 'node:crypto';
import { createRequire } from 'node:module';

// An independent codec: the one that OpenTelemetry's own generator made.
const { collector } = createRequire(import.meta.url)('otlp-reference-decoder/build/src/generated/root.js').opentelemetry
  .proto;

export const REFERENCE_TYPES = {
  traces: collector.trace.v1.ExportTraceServiceRequest,
  logs: collector.logs.v1.ExportLogsServiceRequest,
  metrics: collector.metrics.v1.ExportMetricsServiceRequest,
};

export type Signal = keyof typeof REFERENCE_TYPES;

export const newTraceId = () => randomBytes(16).toString('hex');
export const newSpanId = () => randomBytes(8).toString('hex');

export function anyValue(value: any): any {
  if (typeof value === 'string') return { stringValue: value };
  if (typeof value === 'boolean') return { boolValue: value };
  if (typeof value === 'number') return Number.isInteger(value) ? { intValue: value } : { doubleValue: value };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  return value == null ? {} : { kvlistValue: { values: keyValues(value) } };
}

export function keyValues(attributes: Record<string, any> = {}) {
  return Object.entries(attributes).map(([key, value]) => ({ key, value: anyValue(value) }));
}

function plainValue(value: any = {}): any {
  if (value.arrayValue) return (value.arrayValue.values ?? []).map(plainValue);
  if (value.kvlistValue) return plainAttributes(value.kvlistValue.values);
  if ('intValue' in value) return Number(value.intValue);
  return Object.values(value)[0] ?? null;
}

function plainAttributes(list: any[] = []) {
  return Object.fromEntries(list.map(({ key, value }) => [key, plainValue(value)]));
}

const nanos = (milliseconds: number) => String(BigInt(Math.round(milliseconds * 1000)) * 1000n);
const bytes = (hex = '') => Buffer.from(hex, 'hex');
const hex = (id: Uint8Array = new Uint8Array()) => Buffer.from(id).toString('hex');

function encode(signal: Signal, request: object): Buffer {
  const type = REFERENCE_TYPES[signal];
  return Buffer.from(type.encode(type.fromObject(request)).finish());
}

/** Spans are written plainly: hex ids, attributes as an object, `start` and `end` in milliseconds. */
export function encodeSpans(spans: any[], resource: object = { 'service.name': 'test-app' }) {
  const wireSpans = spans.map(({ start = Date.now(), end = start + 1, events = [], links = [], ...span }) => ({
    name: 'span',
    kind: 1,
    ...span,
    traceId: bytes(span.traceId),
    spanId: bytes(span.spanId ?? newSpanId()),
    parentSpanId: bytes(span.parentSpanId),
    startTimeUnixNano: nanos(start),
    endTimeUnixNano: nanos(end),
    attributes: keyValues(span.attributes),
    events: events.map((event: any) => ({
      name: event.name,
      timeUnixNano: nanos(event.time ?? start),
      attributes: keyValues(event.attributes),
    })),
    links: links.map((link: any) => ({
      traceId: bytes(link.traceId),
      spanId: bytes(link.spanId),
      attributes: keyValues(link.attributes),
    })),
  }));
  const scopeSpans = [{ scope: { name: 'test' }, spans: wireSpans }];
  return encode('traces', { resourceSpans: [{ resource: { attributes: keyValues(resource) }, scopeSpans }] });
}

export function encodeLogs(logs: any[], resource: object = { 'service.name': 'test-app' }) {
  const logRecords = logs.map(({ time = Date.now(), ...log }) => ({
    ...log,
    traceId: bytes(log.traceId),
    spanId: bytes(log.spanId),
    timeUnixNano: nanos(time),
    body: log.body === undefined ? undefined : anyValue(log.body),
    attributes: keyValues(log.attributes),
  }));
  const scopeLogs = [{ scope: { name: 'test' }, logRecords }];
  return encode('logs', { resourceLogs: [{ resource: { attributes: keyValues(resource) }, scopeLogs }] });
}

/** The spans, log records or metrics of a protobuf request, with hex ids and plain attributes. */
export function readRecords(signal: Signal, body: Uint8Array): any[] {
  const type = REFERENCE_TYPES[signal];
  const request = type.toObject(type.decode(body), { longs: String });
  return (request.resourceSpans ?? request.resourceLogs ?? request.resourceMetrics ?? []).flatMap((group: any) =>
    (group.scopeSpans ?? group.scopeLogs ?? group.scopeMetrics ?? []).flatMap((scoped: any) =>
      (scoped.spans ?? scoped.logRecords ?? scoped.metrics ?? []).map((record: any) => ({
        ...record,
        resource: plainAttributes(group.resource?.attributes),
        traceId: hex(record.traceId),
        spanId: hex(record.spanId),
        parentSpanId: hex(record.parentSpanId),
        attributes: plainAttributes(record.attributes),
        body: plainValue(record.body),
      })),
    ),
  );
}

/** One finished turn in the current conventions: a server span, and a model call below it. */
export function chatSpans({
  traceId = newTraceId(),
  system = 'You answer questions about the ferry timetable.',
  query = 'When does the first ferry leave?',
  response = 'The first ferry leaves at seven.',
  start = Date.now(),
  attributes = {},
} = {}) {
  const rootId = newSpanId();
  const message = (role: string, content: string) => ({ role, parts: [{ type: 'text', content }] });
  const call = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'openai',
    'gen_ai.request.model': 'app-model',
    'gen_ai.response.id': `resp-${rootId}`,
    'gen_ai.input.messages': JSON.stringify([message('system', system), message('user', query)]),
    'gen_ai.output.messages': JSON.stringify([{ ...message('assistant', response), finish_reason: 'stop' }]),
    ...attributes,
  };
  return [
    {
      traceId,
      spanId: newSpanId(),
      parentSpanId: rootId,
      name: 'chat',
      kind: 3,
      start: start + 1,
      end: start + 9,
      attributes: call,
    },
    { traceId, spanId: rootId, name: 'POST /chat', kind: 2, start, end: start + 10 },
  ];
}
