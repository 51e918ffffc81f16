import protobuf from 'protobufjs';
import type { Signal } from '../model/log.ts';
import { endOf, type Reader } from './values.ts';
import { CHILDREN_TAG, findTraceId, FIRST_FIELD_TAG, readerOf, TRACE_ID_TAGS } from './walk.ts';

/** Names the part that a record goes to, or none to leave it out. `traceId` is empty for a record without one. */
export type PartChooser<Key> = (traceId: string, index: number) => Key | undefined;

function framed(tag: number, chunks: Uint8Array[]): Uint8Array[] {
  const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  return [protobuf.Writer.create().uint32(tag).uint32(length).finish(), ...chunks];
}

/** Divides the children of the message that ends at `end`, and gives each part a copy of its other fields. */
function divide<Key>(
  reader: Reader,
  end: number,
  childTag: number,
  divideChild: (childEnd: number) => Iterable<[Key, Uint8Array[]]>,
): Map<Key, Uint8Array[]> {
  const common: Uint8Array[] = [];
  const parts = new Map<Key, Uint8Array[]>();
  while (reader.pos < end) {
    const start = reader.pos;
    const tag = reader.uint32();
    if (tag !== childTag) {
      common.push(reader.buf.subarray(start, reader.skipType(tag & 7).pos));
      continue;
    }
    const childEnd = endOf(reader);
    for (const [key, chunks] of divideChild(childEnd)) {
      const part = parts.get(key) ?? parts.set(key, []).get(key)!;
      for (const chunk of framed(childTag, chunks)) part.push(chunk);
    }
    reader.pos = childEnd;
  }
  for (const [key, chunks] of parts) parts.set(key, common.concat(chunks));
  return parts;
}

/**
 * Divides a checked request's spans, log records or metrics among smaller requests. Each record keeps its bytes,
 * its resource and its scope.
 */
export function splitRequest<Key>(signal: Signal, bytes: Buffer, choose: PartChooser<Key>): Map<Key, Buffer> {
  const reader = readerOf(bytes);
  let index = 0;
  const record = (end: number): [Key, Uint8Array[]][] => {
    const position = findTraceId(reader, end, TRACE_ID_TAGS[signal]);
    const key = choose(position < 0 ? '' : bytes.toString('hex', position, position + 16), index++);
    return key === undefined ? [] : [[key, [bytes.subarray(reader.pos, end)]]];
  };
  const parts = divide(reader, bytes.length, FIRST_FIELD_TAG, (resourceEnd) =>
    divide(reader, resourceEnd, CHILDREN_TAG, (scopeEnd) => divide(reader, scopeEnd, CHILDREN_TAG, record)),
  );
  return new Map(parts.entries().map(([key, chunks]) => [key, Buffer.concat(chunks)]));
}
