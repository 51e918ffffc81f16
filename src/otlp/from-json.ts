import protobuf from 'protobufjs';
import { isObject } from '../model/json.ts';
import type { Signal } from '../model/log.ts';
import { ID_LENGTHS, MalformedRequestError, MAX_DEPTH, REQUEST_TYPES, wireTypeOf } from './schema.ts';

/** Writes a value after its tag, or returns false where the value is not of the field's kind. */
type WriteValue = (writer: protobuf.Writer, value: unknown, depth: number) => unknown;

interface FieldWriter {
  name: string;
  expected: string;
  tag: number;
  repeated: boolean;
  write: WriteValue;
}

/** Thrown for a 64-bit integer that `JSON.parse` has rounded. */
class RoundedNumber extends Error {}

// The specification asks for numbers, but several exporters write an enum's name, and the Collector reads those.
const ENUM_NAMES = new Map<unknown, number>([
  ...['UNSPECIFIED', 'INTERNAL', 'SERVER', 'CLIENT', 'PRODUCER', 'CONSUMER'].map((name, value) => [
    `SPAN_KIND_${name}`,
    value,
  ]),
  ...['UNSET', 'OK', 'ERROR'].map((name, value) => [`STATUS_CODE_${name}`, value]),
  ...['UNSPECIFIED', 'DELTA', 'CUMULATIVE'].map((name, value) => [`AGGREGATION_TEMPORALITY_${name}`, value]),
  ['SEVERITY_NUMBER_UNSPECIFIED', 0],
  ...['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR', 'FATAL'].flatMap((name, band) =>
    ['', '2', '3', '4'].map((step, index) => [`SEVERITY_NUMBER_${name}${step}`, band * 4 + index + 1]),
  ),
] as [string, number][]);

const INTEGER_TEXT = /^-?\d{1,20}$/;

function integer32(method: 'int32' | 'uint32' | 'sint32' | 'fixed32'): WriteValue {
  return (writer, value) => {
    const number =
      typeof value === 'string' && INTEGER_TEXT.test(value) ? Number(value) : (ENUM_NAMES.get(value) ?? value);
    return Number.isInteger(number) && Math.abs(number as number) < 2 ** 32 && writer[method](number as number);
  };
}

function integer64(method: 'int64' | 'uint64' | 'fixed64' | 'sfixed64'): WriteValue {
  return (writer, value) => {
    if (Number.isSafeInteger(value)) return writer[method](value as number);
    if (Number.isInteger(value)) throw new RoundedNumber();
    const whole = typeof value === 'string' && INTEGER_TEXT.test(value) ? BigInt(value) : value;
    if (typeof whole !== 'bigint' || whole >= 2n ** 64n || whole < -(2n ** 63n)) return false;
    return writer[method]({
      low: Number(whole & 0xffffffffn),
      high: Number((whole >> 32n) & 0xffffffffn),
      unsigned: true,
    });
  };
}

const SCALARS: Record<string, [expected: string, write: WriteValue]> = {
  string: ['a string', (writer, value) => typeof value === 'string' && writer.string(value)],
  bool: ['true or false', (writer, value) => typeof value === 'boolean' && writer.bool(value)],
  bytes: ['base64', (writer, value) => typeof value === 'string' && writer.bytes(Buffer.from(value, 'base64'))],
  double: [
    'a number',
    (writer, value) =>
      typeof value !== 'object' && (value === 'NaN' || !Number.isNaN(Number(value))) && writer.double(Number(value)),
  ],
  ...Object.fromEntries([
    ...(['int32', 'uint32', 'sint32', 'fixed32'] as const).map((type) => [type, ['an integer', integer32(type)]]),
    ...(['int64', 'uint64', 'fixed64', 'sfixed64'] as const).map((type) => [
      type,
      ['a 64-bit integer', integer64(type)],
    ]),
  ]),
};

function idWriter(length: number): [string, WriteValue] {
  const write: WriteValue = (writer, value) => {
    if (typeof value !== 'string' || (value.length !== length * 2 && value !== '')) return false;
    const bytes = Buffer.from(value, 'hex');
    return bytes.length * 2 === value.length && writer.bytes(bytes);
  };
  return [`${length * 2} hex digits`, write];
}

function messageWriter(fields: Map<string, FieldWriter>): [string, WriteValue] {
  const write: WriteValue = (writer, value, depth) => {
    if (!isObject(value)) return false;
    writeFields(writer.fork(), value, fields, depth + 1);
    return writer.ldelim();
  };
  return ['an object', write];
}

const writersByType = new Map<protobuf.Type, Map<string, FieldWriter>>();

function writersOf(type: protobuf.Type): Map<string, FieldWriter> {
  const known = writersByType.get(type);
  if (known) return known;
  const writers = new Map<string, FieldWriter>();
  writersByType.set(type, writers);
  for (const field of type.fieldsArray) {
    const { name, id, repeated, resolvedType } = field;
    const idLength = ID_LENGTHS[name];
    const [expected, write] =
      resolvedType instanceof protobuf.Type
        ? messageWriter(writersOf(resolvedType))
        : idLength
          ? idWriter(idLength)
          : SCALARS[field.type]!;
    const writer = { name: `${type.name}.${name}`, expected, tag: (id << 3) | wireTypeOf(field), repeated, write };
    writers.set(name, writer).set(name.replaceAll(/[A-Z]/g, '_$&').toLowerCase(), writer);
  }
  return writers;
}

function writeField(writer: protobuf.Writer, field: FieldWriter, value: unknown, depth: number): void {
  if (field.write(writer.uint32(field.tag), value, depth) === false) {
    throw new MalformedRequestError(`Not OTLP/JSON: ${field.name} must be ${field.expected}.`);
  }
}

function writeFields(
  writer: protobuf.Writer,
  message: Record<string, unknown>,
  fields: Map<string, FieldWriter>,
  depth: number,
): void {
  if (depth > MAX_DEPTH)
    throw new MalformedRequestError(`Not OTLP/JSON: messages are nested more than ${MAX_DEPTH} deep.`);
  for (const key in message) {
    const field = fields.get(key);
    const value = message[key];
    if (field === undefined || value === null) continue;
    if (!field.repeated) writeField(writer, field, value, depth);
    else if (Array.isArray(value)) for (const item of value) writeField(writer, field, item ?? {}, depth);
    else throw new MalformedRequestError(`Not OTLP/JSON: ${field.name} must be an array.`);
  }
}

function keepDigits(_key: string, value: unknown, context?: { source: string }): unknown {
  if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
  return BigInt(INTEGER_TEXT.test(context!.source) ? context!.source : (value as number));
}

function transcode(signal: Signal, text: string, reviver?: typeof keepDigits): Buffer {
  let request: unknown;
  try {
    request = JSON.parse(text, reviver);
  } catch (error) {
    // Report only the position, because the parser's own message quotes the body.
    const position = /at position \d+/.exec(String(error))?.[0];
    throw new MalformedRequestError(`Not OTLP/JSON: the body is not valid JSON${position ? ` (${position})` : ''}.`);
  }
  if (!isObject(request)) throw new MalformedRequestError('Not OTLP/JSON: the body must be an object.');
  const writer = protobuf.Writer.create();
  writeFields(writer, request, writersOf(REQUEST_TYPES[signal]), 0);
  return writer.finish() as Buffer;
}

/** Converts OTLP/JSON to protobuf on arrival, so that all later stages read one encoding. */
export function jsonToProtobuf(signal: Signal, text: string): Buffer {
  try {
    return transcode(signal, text);
  } catch (error) {
    if (!(error instanceof RoundedNumber)) throw error;
    // Parse again with a reviver only now. It is several times slower, and few senders write nanoseconds as numbers.
    return transcode(signal, text, keepDigits);
  }
}
