import protobuf from 'protobufjs';
import type { Signal } from '../model/log.ts';
import { endOf, type Reader } from './values.ts';

// Every request has the same frame: resources (field 1), each with scopes (field 2), each with records (field 2).
// In a resource and in a scope, field 1 describes it.
export const FIRST_FIELD_TAG = 10;
export const CHILDREN_TAG = 18;

export const TRACE_ID_TAGS: Record<Signal, number> = { traces: 10, logs: 74, metrics: -1 };

export function readerOf(bytes: Buffer): Reader {
  return protobuf.Reader.create(bytes) as Reader;
}

/** Visits each length-delimited field with `tag` up to `end`. The reader stands at the start of the field's content. */
export function eachField(reader: Reader, end: number, tag: number, visit: (fieldEnd: number) => void): void {
  while (reader.pos < end) {
    const found = reader.uint32();
    if (found === tag) {
      const fieldEnd = endOf(reader);
      visit(fieldEnd);
      reader.pos = fieldEnd;
    } else {
      reader.skipType(found & 7);
    }
  }
}

/** Where the 16 bytes of the trace id start in the record that the reader stands at, or -1. The reader stays put. */
export function findTraceId(reader: Reader, end: number, traceIdTag: number): number {
  const start = reader.pos;
  let position = -1;
  while (reader.pos < end) {
    const tag = reader.uint32();
    if (tag === traceIdTag) {
      if (reader.uint32() === 16) position = reader.pos;
      break;
    }
    reader.skipType(tag & 7);
  }
  reader.pos = start;
  return position;
}
