import protobuf from 'protobufjs';
import { EVALUATION_EVENT } from '../model/attributes.ts';
import { messageOf } from '../model/errors.ts';
import { PayloadTooLargeError, type Payload, type Signal } from '../model/log.ts';
import { ID_LENGTHS, MalformedRequestError, MAX_DEPTH, REQUEST_TYPES, wireTypeOf } from './schema.ts';

interface FieldRule {
  name: string;
  wireType: number;
  /** Repeated numbers may also come packed into one length-delimited run. */
  packable: boolean;
  idLength: number;
  /** 1 for a span, a log record or a metric point. */
  items: number;
  /** 1 for an item, and for any other message that decodes to an object, such as a resource, a scope or an event. */
  records: number;
  fields: Rules | undefined;
}

/** By field number. */
type Rules = (FieldRule | undefined)[];

const ITEM_FIELDS = new Set(['spans', 'logRecords', 'dataPoints']);
const VALUE_TYPES = new Set(['KeyValue', 'AnyValue']);
const rulesByType = new Map<protobuf.Type, Rules>();

function rulesOf(type: protobuf.Type): Rules {
  const known = rulesByType.get(type);
  if (known) return known;
  const rules: Rules = Array.from({ length: 17 });
  rulesByType.set(type, rules);
  for (const field of type.fieldsArray) {
    const wireType = wireTypeOf(field);
    rules[field.id] = {
      name: `${type.name}.${field.name}`,
      wireType,
      packable: field.repeated && wireType !== 2,
      idLength: ID_LENGTHS[field.name] ?? 0,
      items: ITEM_FIELDS.has(field.name) ? 1 : 0,
      records: field.repeated && !VALUE_TYPES.has(field.resolvedType?.name ?? '') ? 1 : 0,
      fields: field.resolvedType instanceof protobuf.Type ? rulesOf(field.resolvedType) : undefined,
    };
  }
  return rules;
}

/** Two bytes on the wire can decode to hundreds, so a request's size alone does not bound its memory. */
export const REQUEST_LIMITS = { records: 100_000, messages: 3_000_000 };

/** What the request that is being walked may still hold. */
const left = { records: 0, messages: 0 };
/** Whether one of its texts so far is the name of the evaluation event. */
let namesEvaluation = false;
const EVALUATION_BYTES = Buffer.from(EVALUATION_EVENT);

function isEvaluationAt(bytes: Uint8Array, start: number): boolean {
  let same = 0;
  while (same < EVALUATION_BYTES.length && bytes[start + same] === EVALUATION_BYTES[same]) same++;
  return same === EVALUATION_BYTES.length;
}

function skipScalar(reader: protobuf.Reader, wireType: number): void {
  // A varint is read rather than skipped, so that one too long for the decoders is refused here.
  if (wireType === 0) reader.bool();
  else if (wireType === 1 || wireType === 5) reader.skipType(wireType);
  else throw new Error(`wire type ${wireType} is not used by OTLP`);
}

function walk(reader: protobuf.Reader, end: number, rules: Rules, depth: number): number {
  if (depth > MAX_DEPTH) throw new Error(`messages are nested more than ${MAX_DEPTH} deep`);
  let items = 0;
  while (reader.pos < end) {
    const tag = reader.tag();
    const wireType = tag & 7;
    const rule = rules[tag >>> 3];
    if (rule === undefined) {
      if (tag < 8) throw new Error('a field has the number 0');
    } else if (wireType !== rule.wireType && !(wireType === 2 && rule.packable)) {
      throw new Error(`${rule.name} has the wrong wire type`);
    }
    if (wireType !== 2) {
      skipScalar(reader, wireType);
      continue;
    }
    const length = reader.size();
    const fieldEnd = reader.pos + length;
    if (fieldEnd > end) throw new Error(`${rule?.name ?? 'a field'} runs past the end of its message`);
    if (rule?.fields) {
      if ((left.records -= rule.records) < 0 || --left.messages < 0) throw new PayloadTooLargeError();
      items += rule.items + walk(reader, fieldEnd, rule.fields, depth + 1);
    } else if (rule?.packable) {
      while (reader.pos < fieldEnd) skipScalar(reader, rule.wireType);
      if (reader.pos > fieldEnd) throw new Error(`${rule.name} ends in the middle of a number`);
    } else if (rule?.idLength && length !== rule.idLength && length !== 0) {
      throw new Error(`${rule.name} is ${length} bytes long, not ${rule.idLength}`);
    } else if (length === EVALUATION_BYTES.length) {
      namesEvaluation ||= isEvaluationAt(reader.buf, reader.pos);
    }
    reader.pos = fieldEnd;
  }
  if (reader.pos > end) throw new Error('a field runs past the end of its message');
  return items;
}

/**
 * Walks a protobuf request without building anything, and counts its spans, log records or metric points.
 * Every other reader relies on this: bytes that pass can be decoded without further checks.
 */
export function checkRequest(
  signal: Signal,
  bytes: Buffer,
  limits?: typeof REQUEST_LIMITS,
): Pick<Payload, 'items' | 'hasNoEvaluations'> {
  const reader = protobuf.Reader.create(bytes);
  left.records = limits?.records ?? bytes.length;
  left.messages = limits?.messages ?? bytes.length;
  namesEvaluation = false;
  try {
    const items = walk(reader, bytes.length, rulesOf(REQUEST_TYPES[signal]), 0);
    return { items, hasNoEvaluations: !namesEvaluation };
  } catch (error) {
    if (error instanceof PayloadTooLargeError) {
      const what = left.records < 0 ? `${limits!.records} records` : `${limits!.messages} attributes and values`;
      throw new PayloadTooLargeError(`The request holds over ${what}. Send smaller batches.`);
    }
    const cause = error instanceof RangeError ? 'it ends in the middle of a field' : messageOf(error);
    throw new MalformedRequestError(`Not an OTLP ${signal} request in protobuf: ${cause} (at byte ${reader.pos}).`);
  }
}
