import type protobuf from 'protobufjs';
import type { Attributes, AttributeValue } from '../model/attributes.ts';

// These readers trust their input, which `checkRequest` has passed. A tag is the field's number << 3 | wire type.

export type Reader = protobuf.Reader & { buf: Buffer };

/** Reads a length, and gives the position where that field ends. */
export function endOf(reader: Reader): number {
  return reader.uint32() + reader.pos;
}

const NAME_SLOTS = 4096;
const LONGEST_CACHED_NAME = 96;
const recentNames: string[] = Array.from({ length: NAME_SLOTS }, () => '');

/** Reads a string that recurs, such as a key. Reusing it saves the copy, and the lookup that makes it a property name. */
export function readName(reader: Reader): string {
  const { buf } = reader;
  const end = endOf(reader);
  const start = reader.pos;
  const length = end - start;
  reader.pos = end;
  if (length === 0 || length > LONGEST_CACHED_NAME) return buf.toString('utf8', start, end);
  let hash = length;
  for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + buf[at]!) | 0;
  const slot = hash & (NAME_SLOTS - 1);
  const cached = recentNames[slot]!;
  let same = 0;
  if (cached.length === length) while (same < length && cached.charCodeAt(same) === buf[start + same]) same++;
  if (same === length) return cached;
  const name = buf.toString('utf8', start, end);
  // Only in ASCII does a character's code equal its byte.
  if (name.length === length) recentNames[slot] = name;
  return name;
}

/** In hex. An id of all zeros is OTLP's way to say that there is none. */
export function readId(reader: Reader): string {
  const { buf } = reader;
  const end = endOf(reader);
  const start = reader.pos;
  reader.pos = end;
  for (let at = start; at < end; at++) if (buf[at] !== 0) return buf.toString('hex', start, end);
  return '';
}

/** A buffer's own `readBigUInt64LE` allocates four big integers for each one that it gives. */
const eightBytes = new DataView(new ArrayBuffer(8));

export function readTime(reader: Reader): bigint {
  eightBytes.setUint32(0, reader.fixed32(), true);
  eightBytes.setUint32(4, reader.fixed32(), true);
  return eightBytes.getBigUint64(0, true);
}

/** Values are decoded up to this length. A longer one makes its turn too large, and an envelope would cut it anyway. */
const LONGEST_VALUE = 16 * 2 ** 20;
const KEPT_OF_LONGER = 2 ** 20;

function readText(reader: Reader): string {
  const start = reader.pos;
  const end = endOf(reader);
  if (end - reader.pos <= LONGEST_VALUE) {
    reader.pos = start;
    return reader.string();
  }
  const head = reader.buf.toString('utf8', reader.pos, reader.pos + KEPT_OF_LONGER);
  reader.pos = end;
  return head;
}

function readInteger(reader: Reader): number | string {
  const { low, high } = reader.int64();
  const value = high * 2 ** 32 + (low >>> 0);
  return Number.isSafeInteger(value) ? value : ((BigInt(high) << 32n) + BigInt(low >>> 0)).toString();
}

function readArray(reader: Reader): AttributeValue[] {
  const values: AttributeValue[] = [];
  for (const end = endOf(reader); reader.pos < end;) {
    const tag = reader.uint32();
    if (tag === 10) values.push(readValue(reader));
    else reader.skipType(tag & 7);
  }
  return values;
}

/** Reads a message whose first field is a list of attributes: a `KeyValueList` or a `Resource`. */
export function readAttributeList(reader: Reader, into: Attributes = {}): Attributes {
  for (const end = endOf(reader); reader.pos < end;) {
    const tag = reader.uint32();
    if (tag === 10) readAttribute(reader, into);
    else reader.skipType(tag & 7);
  }
  return into;
}

export function readValue(reader: Reader): AttributeValue {
  let value: AttributeValue = null;
  for (const end = endOf(reader); reader.pos < end;) {
    const tag = reader.uint32();
    if (tag === 10) value = readText(reader);
    else if (tag === 16) value = reader.bool();
    else if (tag === 24) value = readInteger(reader);
    else if (tag === 33) value = reader.double();
    else if (tag === 42) value = readArray(reader);
    else if (tag === 50) value = readAttributeList(reader);
    // A copy, so that the value does not keep the whole request in memory.
    else if (tag === 58) value = new Uint8Array(reader.bytes().subarray(0, LONGEST_VALUE));
    else reader.skipType(tag & 7);
  }
  return value;
}

export function readAttribute(reader: Reader, into: Attributes): void {
  let key = '';
  let value: AttributeValue = null;
  for (const end = endOf(reader); reader.pos < end;) {
    const tag = reader.uint32();
    if (tag === 10) key = readName(reader);
    else if (tag === 18) value = readValue(reader);
    else reader.skipType(tag & 7);
  }
  if (key === '__proto__')
    Object.defineProperty(into, key, { value, enumerable: true, configurable: true, writable: true });
  else into[key] = value;
}
