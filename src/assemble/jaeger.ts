import type { JsonObject } from '../model/json.ts';
import { listIn, objectIn } from './messages/values.ts';

const objectsIn = (value: unknown): JsonObject[] => listIn(value).map(objectIn);

function toAttributes(tags: JsonObject[]): JsonObject[] {
  return tags.map(({ key, value }) => ({
    key,
    value:
      typeof value === 'number'
        ? { doubleValue: value }
        : typeof value === 'boolean'
          ? { boolValue: value }
          : { stringValue: typeof value === 'string' ? value : JSON.stringify(value) },
  }));
}

const nanoseconds = (microseconds: unknown): string => `${Math.round(Number(microseconds ?? 0))}000`;

function toScopeSpans(span: JsonObject): JsonObject {
  const tags = objectsIn(span.tags);
  const tag = (key: string): unknown => tags.find((each) => each.key === key)?.value;
  const kind = tag('span.kind');
  const hasFailed = tag('otel.status_code') === 'ERROR' || String(tag('error')) === 'true';
  const parent = objectsIn(span.references).find(({ refType }) => refType === 'CHILD_OF');
  const events = objectsIn(span.logs).map(({ timestamp, fields }) => {
    const { true: names = [], false: others = [] } = Object.groupBy(
      objectsIn(fields),
      ({ key }) => `${key === 'event'}`,
    );
    return { timeUnixNano: nanoseconds(timestamp), name: names[0]?.value, attributes: toAttributes(others) };
  });
  const converted = {
    traceId: span.traceID,
    spanId: span.spanID,
    parentSpanId: parent?.spanID ?? span.parentSpanID,
    name: span.operationName,
    kind: typeof kind === 'string' ? `SPAN_KIND_${kind.toUpperCase()}` : 0,
    startTimeUnixNano: nanoseconds(span.startTime),
    endTimeUnixNano: nanoseconds(Number(span.startTime) + Number(span.duration ?? 0)),
    attributes: toAttributes(tags),
    events,
    status: { code: hasFailed ? 2 : tag('otel.status_code') === 'OK' ? 1 : 0 },
  };
  return { scope: { name: tag('otel.scope.name') ?? tag('otel.library.name') }, spans: [converted] };
}

/** The `resourceSpans` of a trace as Jaeger's UI and its query API export it. */
export function fromJaeger(trace: JsonObject): JsonObject[] {
  const byProcess = Map.groupBy(
    objectsIn(trace.spans),
    (span) => span.process ?? objectIn(trace.processes)[span.processID as string],
  );
  return [...byProcess].map(([process, spans]) => {
    const { serviceName = '', tags } = objectIn(process);
    const attributes = toAttributes([{ key: 'service.name', value: serviceName }, ...objectsIn(tags)]);
    return { resource: { attributes }, scopeSpans: spans.map(toScopeSpans) };
  });
}
