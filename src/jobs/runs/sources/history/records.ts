import { asText } from '../../../../evaluate/template.ts';
import { SCOPE_NAME, type Attributes } from '../../../../model/attributes.ts';
import type { JsonObject } from '../../../../model/json.ts';
import { SpanKind, StatusCode, type LogRecord, type Scope, type Span } from '../../../../otlp/records.ts';
import { attributesOf, propertiesOf } from './attributes.ts';
import { restoreEventNames } from './event-names.ts';
import { CONTENT_COLUMNS } from './queries.ts';

const CONTENT_ID = '_MS.GenAIContentId';
const LONGEST_POINTER = 300;
const MODEL_KEYS = ['gen_ai.system', 'gen_ai.provider.name', 'gen_ai.request.model'];
const SCOPE = { name: '', version: '', attributes: {} };

/** Empty where the cell is not a W3C id. A root's parent is given as its trace id. */
export function idOf(cell: unknown, digits: 16 | 32): string {
  const id = asText(cell).replaceAll('-', '').toLowerCase();
  return id.length === digits && /^[\da-f]+$/.test(id) ? id : '';
}

/** Digits below the millisecond are kept, since they order a call's messages. */
function nanosecondsOf(cell: unknown): bigint {
  const fraction = /\.(\d+)/.exec(asText(cell))?.[1] ?? '';
  const seconds = Math.floor(Date.parse(asText(cell)) / 1000) || 0;
  return BigInt(seconds) * 1_000_000_000n + BigInt(fraction.padEnd(9, '0').slice(0, 9));
}

export function mayHaveMovedContent(row: JsonObject): boolean {
  const attributes = propertiesOf(row);
  return CONTENT_ID in attributes || Object.keys(CONTENT_COLUMNS).some((key) => key in attributes);
}

/**
 * Whether a value is a pointer into `genAIContent`. Microsoft documents only that those are short. Real messages are
 * JSON.
 */
function isPointer(attributes: Attributes, key: string): boolean {
  const value = attributes[key];
  if (typeof value !== 'string' || value.length > LONGEST_POINTER) return false;
  const contentId = asText(attributes[CONTENT_ID]);
  if (/GenAIContent/i.test(value)) return true;
  return contentId !== '' && (value.includes(contentId) || (key.endsWith('.messages') && !/^\s*[[{]/.test(value)));
}

/** Puts the rows of `genAIContent` back in the records that they left. Gives how many records still lack theirs. */
export function restoreContent(rows: JsonObject[], content: JsonObject[]): number {
  const byId = Map.groupBy(content, (row) => row.id);
  const bySpan = Map.groupBy(
    content,
    (row) => `${asText(row.operation_Id ?? row.traceId)} ${asText(row.spanId ?? row.id)}`,
  );
  let lacking = 0;
  for (const row of rows) {
    const attributes = propertiesOf(row);
    const spanId = asText(row.record === 'event' ? row.operation_ParentId : row.id);
    const own = CONTENT_ID in attributes ? byId.get(attributes[CONTENT_ID]) : undefined;
    const moved = own ?? bySpan.get(`${asText(row.operation_Id)} ${spanId}`);
    let hasPointer = false;
    const restored = new Set<string>();
    for (const [key, column] of Object.entries(CONTENT_COLUMNS)) {
      const value = key in attributes || own ? moved?.find((each) => each[column])?.[column] : undefined;
      if (value) {
        attributes[key] = asText(value);
        restored.add(key);
      } else hasPointer ||= isPointer(attributes, key);
    }
    if (!hasPointer) continue;
    // A pointer must never be judged as if it were the answer.
    for (const key of Object.keys(CONTENT_COLUMNS)) if (!restored.has(key)) delete attributes[key];
    lacking++;
  }
  return lacking;
}

/**
 * For rows that Turnmark did not write. Only the Collector keeps the instrumentation's name, so it is mostly inferred.
 * Otherwise the span's name stands in, which still tells two reports of one call from two calls.
 */
function scopeOf(name: string, attributes: Attributes, resource: Attributes, isPydanticTrace: boolean): Scope {
  if (attributes['telemetry.sdk.name'] === 'openlit') {
    return { ...SCOPE, name: resource['telemetry.sdk.language'] === 'nodejs' ? '@openlit' : 'openlit' };
  }
  const inferred =
    name === 'call_llm'
      ? 'gcp.vertex.agent'
      : isPydanticTrace && 'logfire.json_schema' in attributes
        ? 'pydantic-ai'
        : name;
  return { ...SCOPE, name: asText(attributes['instrumentationlibrary.name']) || inferred };
}

function spanOf(row: JsonObject, resource: Attributes, isPydanticTrace: boolean): Span {
  const { [SCOPE_NAME]: scopeName, ...attributes } = attributesOf(row);
  const startTime = nanosecondsOf(row.timestamp);
  return {
    resource,
    scope: scopeName
      ? { ...SCOPE, name: asText(scopeName) }
      : scopeOf(asText(row.text), attributes, resource, isPydanticTrace),
    traceId: idOf(row.operation_Id, 32),
    spanId: idOf(row.id, 16),
    parentSpanId: idOf(row.operation_ParentId, 16),
    traceState: '',
    flags: 0,
    name: asText(row.text),
    kind: row.record === 'request' ? SpanKind.SERVER : row.record === 'client' ? SpanKind.CLIENT : SpanKind.INTERNAL,
    startTime,
    endTime: startTime + BigInt(Math.round((Number(row.duration) || 0) * 1e6)),
    attributes,
    droppedAttributes: 0,
    events: [],
    droppedEvents: 0,
    links: [],
    statusCode: asText(row.success).toLowerCase() === 'false' ? StatusCode.ERROR : StatusCode.UNSET,
    statusMessage: asText(attributes['otel.status_description']),
    size: 0,
  };
}

/** A span event's row has its name as the message. A log record's has its body there, and at best its name in `event.name`. */
function logOf(row: JsonObject, resource: Attributes): LogRecord {
  const attributes = attributesOf(row);
  const text = asText(row.text);
  const eventName = asText(attributes['event.name']) || (/^gen_ai\.[\w.]+$/.test(text) ? text : '');
  return {
    resource,
    scope: SCOPE,
    traceId: idOf(row.operation_Id, 32),
    spanId: idOf(row.operation_ParentId, 16),
    time: nanosecondsOf(row.timestamp),
    severityNumber: 0,
    severityText: '',
    eventName,
    body: attributes['otel.log.body'] ?? (text === eventName || text === 'n/a' ? null : text),
    attributes,
    size: 0,
  };
}

/** Removes resent events. Equal events that were ingested together were really said twice, and are kept. */
function withoutResent(events: JsonObject[]): JsonObject[] {
  const ingestedAt = new Map<string, unknown>();
  return events.filter(({ placed, operation_ParentId, timestamp, text, customDimensions }) => {
    const identity = JSON.stringify([operation_ParentId, timestamp, text, customDimensions]);
    if (!ingestedAt.has(identity)) ingestedAt.set(identity, placed);
    return ingestedAt.get(identity) === placed;
  });
}

/**
 * Restores `error.type` from the span's recorded exception. Microsoft's exporters drop that attribute, and some
 * libraries set nothing else on a failed call. Rows that Turnmark exported still have it.
 */
function restoreErrorTypes(rows: JsonObject[], exceptions: JsonObject[], spans: Map<string, Span>): void {
  const types = new Map(exceptions.map((row) => [idOf(row.operation_ParentId, 16), asText(row.text)]));
  for (const row of rows.filter((each) => !(SCOPE_NAME in propertiesOf(each)))) {
    const { spanId, attributes, statusCode } = spans.get(idOf(row.id, 16))!;
    const isGenAi = 'gen_ai.operation.name' in attributes || namesModel(attributes);
    if (statusCode === StatusCode.ERROR || (isGenAi && types.has(spanId)))
      attributes['error.type'] ??= types.get(spanId) || '_OTHER';
  }
}

const namesModel = (attributes: Attributes): boolean => MODEL_KEYS.some((key) => key in attributes);

/** One trace's rows of `recordsQuery`, as the records that they were exported from. */
export function recordsOf(
  rows: JsonObject[],
  resourceOf: (row: JsonObject) => Attributes,
): { spans: Span[]; logs: LogRecord[] } {
  const {
    event: events = [],
    exception: exceptions = [],
    others = [],
  } = Object.groupBy(rows, ({ record }) => (record === 'event' || record === 'exception' ? record : 'others'));
  const isPydanticTrace = others
    .map(propertiesOf)
    .some((keys) => 'pydantic_ai.all_messages' in keys || 'all_messages_events' in keys);
  const spans = others
    .map((row) => spanOf(row, resourceOf(row), isPydanticTrace))
    .toSorted((a, b) => Number(a.endTime - b.endTime));
  const byId = new Map(spans.toReversed().map((span) => [span.spanId, span]));
  restoreErrorTypes(others, exceptions, byId);
  const logs: LogRecord[] = [];
  for (const log of withoutResent(events)
    .map((row) => logOf(row, resourceOf(row)))
    .toSorted((a, b) => Number(a.time - b.time))) {
    const { eventName: name, time, attributes, body, spanId } = log;
    const span = name !== '' && body === null && !('event.name' in attributes) ? byId.get(spanId) : undefined;
    if (span) span.events.push({ name, time, attributes });
    else logs.push(log);
  }
  for (const [spanId, ofSpan] of Map.groupBy(logs, (log) => log.spanId)) {
    // The app's own logs may be JSON too, so a name is guessed only where a model call is known to be.
    const isOfCall = [byId.get(spanId), ...ofSpan].some((record) => record && namesModel(record.attributes));
    if (isOfCall) restoreEventNames(ofSpan);
  }
  return { spans, logs };
}
