// Writes OTLP's protobuf. Each result leaves in three records that are mostly the same from turn to turn. The SDK's
// serializer encodes all of each one twice, and this writer can copy in the pieces that were encoded before.
import type { Attributes, AttributeValue } from '../model/attributes.ts';
import { CHILDREN_TAG, FIRST_FIELD_TAG } from './walk.ts';

/** A tag and a length, or a tag and a number. */
const HEAD_BYTES = 16;

const nibble = (code: number): number => (code & 15) + (code > 64 ? 9 : 0);

/** A tag is the field's number << 3 | wire type. */
export class Writer {
  #buffer: Buffer;
  #end = 0;

  constructor(capacity: number = 512) {
    this.#buffer = Buffer.allocUnsafe(capacity);
  }

  finish(): Buffer {
    return this.#buffer.subarray(0, this.#end);
  }

  /** Fields that another writer has encoded. */
  copy(fields: Uint8Array): this {
    this.#reserve(fields.length);
    this.#buffer.set(fields, this.#end);
    this.#end += fields.length;
    return this;
  }

  /** Starts a length-delimited field, and gives what `close` needs to end it. */
  open(tag: number): number {
    this.#reserve(HEAD_BYTES);
    this.#varint(tag);
    return ++this.#end;
  }

  close(start: number): this {
    const length = this.#end - start;
    const extra = Math.floor((31 - Math.clz32(length | 1)) / 7);
    if (extra > 0) {
      this.#reserve(extra);
      this.#buffer.copyWithin(start + extra, start, this.#end);
    }
    this.#end = start - 1;
    this.#varint(length);
    this.#end += length;
    return this;
  }

  number(tag: number, value: number): this {
    this.#reserve(HEAD_BYTES);
    this.#varint(tag);
    if (value >= 0) return this.#varint(value);
    // A negative number takes ten bytes, in two's complement.
    for (let rest = BigInt.asUintN(64, BigInt(value)); rest > 1n; rest >>= 7n)
      this.#buffer[this.#end++] = Number(rest & 127n) | 128;
    return this.#varint(1);
  }

  fixed32(tag: number, value: number): this {
    this.#reserve(HEAD_BYTES);
    this.#end = this.#varint(tag).#buffer.writeUInt32LE(value, this.#end);
    return this;
  }

  /** From whole milliseconds since the epoch. */
  time(tag: number, milliseconds: number): this {
    // Nanoseconds do not fit a double, but those of each 32-bit half do.
    const low = (Math.floor(milliseconds) % 2 ** 32) * 1e6;
    const high = Math.floor(milliseconds / 2 ** 32) * 1e6 + Math.floor(low / 2 ** 32);
    this.#end = this.fixed32(tag, low % 2 ** 32).#buffer.writeUInt32LE(high, this.#end);
    return this;
  }

  /** The first `bytes` of an id in hex. */
  id(tag: number, hex: string, bytes: number = hex.length / 2): this {
    this.#reserve(HEAD_BYTES + bytes);
    this.#varint(tag).#varint(bytes);
    for (let at = 0; at < 2 * bytes; at += 2)
      this.#buffer[this.#end++] = (nibble(hex.charCodeAt(at)) << 4) | nibble(hex.charCodeAt(at + 1));
    return this;
  }

  text(tag: number, text: string): this {
    const start = this.open(tag);
    this.#reserve(3 * text.length);
    this.#end += this.#buffer.write(text, start);
    return this.close(start);
  }

  /** As an `AnyValue`. */
  value(tag: number, value: AttributeValue): this {
    const start = this.open(tag);
    if (typeof value === 'string') this.text(10, value);
    else if (typeof value === 'boolean') this.number(16, Number(value));
    else if (Number.isSafeInteger(value)) this.number(24, value as number);
    else if (typeof value === 'number') this.#double(33, value);
    else if (value instanceof Uint8Array) this.number(58, value.length).copy(value);
    else if (Array.isArray(value)) {
      const list = this.open(42);
      for (const item of value) this.value(FIRST_FIELD_TAG, item);
      this.close(list);
    } else if (value !== null) this.attributeList(50, value);
    return this.close(start);
  }

  attribute(tag: number, key: string, value: AttributeValue): this {
    const start = this.open(tag);
    return this.text(10, key).value(18, value).close(start);
  }

  attributes(tag: number, attributes: Attributes): this {
    for (const key in attributes) this.attribute(tag, key, attributes[key]!);
    return this;
  }

  /** A message whose first field is a list of attributes: a `KeyValueList` or a `Resource`. */
  attributeList(tag: number, attributes: Attributes): this {
    const start = this.open(tag);
    return this.attributes(FIRST_FIELD_TAG, attributes).close(start);
  }

  /** One resource of a request, with one scope. `writeRecords` writes under `CHILDREN_TAG`; with none, all is left out. */
  resource(resource: Attributes, scopeName: string, writeRecords: () => void): this {
    const before = this.#end;
    const start = this.open(FIRST_FIELD_TAG);
    const records = this.attributeList(FIRST_FIELD_TAG, resource).open(CHILDREN_TAG);
    const scope = this.open(FIRST_FIELD_TAG);
    this.text(10, scopeName).close(scope);
    const head = this.#end;
    writeRecords();
    if (this.#end > head) return this.close(records).close(start);
    this.#end = before;
    return this;
  }

  #double(tag: number, value: number): void {
    this.#reserve(HEAD_BYTES);
    this.#end = this.#varint(tag).#buffer.writeDoubleLE(value, this.#end);
  }

  #varint(value: number): this {
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) this.#buffer[this.#end++] = (rest % 128) | 128;
    this.#buffer[this.#end++] = rest;
    return this;
  }

  #reserve(bytes: number): void {
    if (this.#end + bytes <= this.#buffer.length) return;
    const larger = Buffer.allocUnsafe(2 * (this.#end + bytes));
    this.#buffer.copy(larger, 0, 0, this.#end);
    this.#buffer = larger;
  }
}
