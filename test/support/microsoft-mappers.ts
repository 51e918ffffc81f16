import { readRecords, type Signal } from './otlp.ts';
import { INSTRUMENTATION_KEY } from './sinks.ts';

// Only the mapping functions are loaded. Constructing Microsoft's exporter would contact Microsoft.
const entry = new URL('../../node_modules/@azure/monitor-opentelemetry-exporter/dist/esm/', import.meta.url);
const load = (path: string) => import(new URL(path, entry).href);
const { readableSpanToEnvelope, spanEventsToEnvelopes } = await load('utils/spanUtils.js');
const { logToEnvelope } = await load('utils/logUtils.js');
const { telemetryItemSerializer } = await load('generated/models/models.js');

const hrTime = (nanos: bigint) => [Number(nanos / 1_000_000_000n), Number(nanos % 1_000_000_000n)];
const hex = (id: Uint8Array) => Buffer.from(id).toString('hex');

const scalar = (value: any = {}) => ('intValue' in value ? Number(value.intValue) : Object.values(value)[0]);
const readAttributes = (list: any[] = []) => Object.fromEntries(list.map(({ key, value }) => [key, scalar(value)]));

function spanEnvelopes(span: any) {
  const [start, end] = [BigInt(span.startTimeUnixNano), BigInt(span.endTimeUnixNano)];
  const readable = {
    name: span.name,
    kind: Math.max((span.kind ?? 1) - 1, 0),
    spanContext: () => span,
    parentSpanContext: span.parentSpanId ? { spanId: span.parentSpanId } : undefined,
    startTime: hrTime(start),
    duration: hrTime(end - start),
    status: { code: span.status?.code ?? 0 },
    attributes: span.attributes,
    resource: { attributes: span.resource },
    links: (span.links ?? []).map((link: any) => ({
      context: { traceId: hex(link.traceId), spanId: hex(link.spanId) },
    })),
    events: (span.events ?? []).map((event: any) => ({
      name: event.name,
      time: hrTime(BigInt(event.timeUnixNano)),
      attributes: readAttributes(event.attributes),
    })),
  };
  return [
    readableSpanToEnvelope(readable, INSTRUMENTATION_KEY),
    ...spanEventsToEnvelopes(readable, INSTRUMENTATION_KEY),
  ];
}

function logEnvelope(log: any) {
  const time = BigInt(log.timeUnixNano ?? 0) || BigInt(log.observedTimeUnixNano);
  const readable = { ...log, hrTime: hrTime(time), spanContext: log, resource: { attributes: log.resource } };
  return logToEnvelope(readable, INSTRUMENTATION_KEY);
}

/** What Microsoft's JavaScript exporter would send for an OTLP request, ready for JSON.stringify. */
export function microsoftEnvelopes(signal: Signal, body: Uint8Array): any[] {
  return readRecords(signal, body)
    .flatMap(signal === 'traces' ? spanEnvelopes : logEnvelope)
    .map(telemetryItemSerializer);
}
