import type { Attributes } from '../model/attributes.ts';
import type { Payload } from '../model/log.ts';
import type { LogRecord, Scope, Span, SpanEvent, SpanLink } from './records.ts';
import {
  endOf,
  readAttribute,
  readAttributeList,
  readId,
  readName,
  readTime,
  readValue,
  type Reader,
} from './values.ts';
import { CHILDREN_TAG, eachField, findTraceId, FIRST_FIELD_TAG, readerOf, TRACE_ID_TAGS } from './walk.ts';
import { weigh } from './weight.ts';

/** Chooses a record by the 16 bytes of its trace id, which start at `position`. */
export type TraceChooser = (bytes: Buffer, position: number) => boolean;

/** What an event or a link takes in memory, however small it is on the wire. */
const PART_BYTES = 128;

function readScope(reader: Reader, scope: Scope): void {
  for (const end = endOf(reader); reader.pos < end;) {
    const tag = reader.uint32();
    if (tag === 10) scope.name = readName(reader);
    else if (tag === 18) scope.version = readName(reader);
    else if (tag === 26) readAttribute(reader, scope.attributes);
    else reader.skipType(tag & 7);
  }
}

function readEvent(reader: Reader): SpanEvent {
  const event: SpanEvent = { name: '', time: 0n, attributes: {} };
  for (const end = endOf(reader); reader.pos < end;) {
    const tag = reader.uint32();
    if (tag === 9) event.time = readTime(reader);
    else if (tag === 18) event.name = readName(reader);
    else if (tag === 26) readAttribute(reader, event.attributes);
    else reader.skipType(tag & 7);
  }
  return event;
}

function readLink(reader: Reader): SpanLink {
  const link: SpanLink = { traceId: '', spanId: '', attributes: {} };
  for (const end = endOf(reader); reader.pos < end;) {
    const tag = reader.uint32();
    if (tag === 10) link.traceId = readId(reader);
    else if (tag === 18) link.spanId = readId(reader);
    else if (tag === 34) readAttribute(reader, link.attributes);
    else reader.skipType(tag & 7);
  }
  return link;
}

function readStatus(reader: Reader, span: Span): void {
  for (const end = endOf(reader); reader.pos < end;) {
    const tag = reader.uint32();
    if (tag === 18) span.statusMessage = reader.string();
    else if (tag === 24) span.statusCode = reader.int32();
    else reader.skipType(tag & 7);
  }
}

function readSpan(reader: Reader, end: number, resource: Attributes, scope: Scope): Span {
  const span: Span = {
    resource,
    scope,
    traceId: '',
    spanId: '',
    parentSpanId: '',
    traceState: '',
    flags: 0,
    name: '',
    kind: 0,
    startTime: 0n,
    endTime: 0n,
    attributes: {},
    droppedAttributes: 0,
    events: [],
    droppedEvents: 0,
    links: [],
    statusCode: 0,
    statusMessage: '',
    size: end - reader.pos,
  };
  while (reader.pos < end) {
    const tag = reader.uint32();
    if (tag === 74) readAttribute(reader, span.attributes);
    else if (tag === 10) span.traceId = readId(reader);
    else if (tag === 18) span.spanId = readId(reader);
    else if (tag === 26) span.traceState = reader.string();
    else if (tag === 34) span.parentSpanId = readId(reader);
    else if (tag === 42) span.name = readName(reader);
    else if (tag === 48) span.kind = reader.int32();
    else if (tag === 57) span.startTime = readTime(reader);
    else if (tag === 65) span.endTime = readTime(reader);
    else if (tag === 80) span.droppedAttributes = reader.uint32();
    else if (tag === 90) span.events.push(readEvent(reader));
    else if (tag === 96) span.droppedEvents = reader.uint32();
    else if (tag === 106) span.links.push(readLink(reader));
    else if (tag === 122) readStatus(reader, span);
    else if (tag === 133) span.flags = reader.fixed32();
    else reader.skipType(tag & 7);
  }
  span.size += (span.events.length + span.links.length) * PART_BYTES;
  return span;
}

function readLog(reader: Reader, end: number, resource: Attributes, scope: Scope): LogRecord {
  const log: LogRecord = {
    resource,
    scope,
    traceId: '',
    spanId: '',
    time: 0n,
    severityNumber: 0,
    severityText: '',
    eventName: '',
    body: null,
    attributes: {},
    size: end - reader.pos,
  };
  let observedTime = 0n;
  while (reader.pos < end) {
    const tag = reader.uint32();
    if (tag === 50) readAttribute(reader, log.attributes);
    else if (tag === 9) log.time = readTime(reader);
    else if (tag === 16) log.severityNumber = reader.int32();
    else if (tag === 26) log.severityText = readName(reader);
    else if (tag === 42) log.body = readValue(reader);
    else if (tag === 74) log.traceId = readId(reader);
    else if (tag === 82) log.spanId = readId(reader);
    else if (tag === 89) observedTime = readTime(reader);
    else if (tag === 98) log.eventName = readName(reader);
    else reader.skipType(tag & 7);
  }
  log.time ||= observedTime;
  return log;
}

function decodeRecords<Item>(
  bytes: Buffer,
  traceIdTag: number,
  readRecord: (reader: Reader, end: number, resource: Attributes, scope: Scope) => Item,
  choose: TraceChooser | undefined,
): Item[] {
  const reader = readerOf(bytes);
  const records: Item[] = [];
  const isChosen = (end: number): boolean => {
    if (choose === undefined) return true;
    const position = findTraceId(reader, end, traceIdTag);
    return position >= 0 && choose(bytes, position);
  };
  // A resource or scope is filled in place, since its description may follow its records.
  const readScopeRecords = (resource: Attributes): void => {
    const scope: Scope = { name: '', version: '', attributes: {} };
    for (const end = endOf(reader); reader.pos < end;) {
      const tag = reader.uint32();
      if (tag === CHILDREN_TAG) {
        const recordEnd = endOf(reader);
        if (isChosen(recordEnd)) records.push(readRecord(reader, recordEnd, resource, scope));
        reader.pos = recordEnd;
      } else if (tag === FIRST_FIELD_TAG) readScope(reader, scope);
      else reader.skipType(tag & 7);
    }
  };
  eachField(reader, bytes.length, FIRST_FIELD_TAG, (end) => {
    const resource: Attributes = {};
    while (reader.pos < end) {
      const tag = reader.uint32();
      if (tag === CHILDREN_TAG) readScopeRecords(resource);
      else if (tag === FIRST_FIELD_TAG) readAttributeList(reader, resource);
      else reader.skipType(tag & 7);
    }
  });
  return records;
}

/** The spans of a checked request, in wire order. With `choose`, the others are stepped over without being read. */
export function decodeSpans(bytes: Buffer, choose?: TraceChooser): Span[] {
  return decodeRecords(bytes, TRACE_ID_TAGS.traces, readSpan, choose);
}

/** Like `decodeSpans`. With `choose`, records that belong to no trace are left out. */
export function decodeLogs(bytes: Buffer, choose?: TraceChooser): LogRecord[] {
  return decodeRecords(bytes, TRACE_ID_TAGS.logs, readLog, choose);
}

/** What the assembler takes from a payload: the app's spans and log records, and neither metrics nor results. */
export function appRecords(payload: Payload, choose?: TraceChooser): { spans?: Span[]; logs?: LogRecord[] } {
  if (payload.origin === 'result' || payload.signal === 'metrics') return {};
  return payload.signal === 'traces'
    ? { spans: weigh(decodeSpans(payload.plain(), choose)) }
    : { logs: weigh(decodeLogs(payload.plain(), choose)) };
}
