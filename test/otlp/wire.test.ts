import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkRequest } from '../../src/otlp/check.ts';
import { decodeLogs, decodeSpans } from '../../src/otlp/decode.ts';
import { jsonToProtobuf } from '../../src/otlp/from-json.ts';
import { MalformedRequestError, REQUEST_TYPES } from '../../src/otlp/schema.ts';
import { splitRequest } from '../../src/otlp/split.ts';
import { loadCaptures } from '../support/captures.ts';
import { encodeSpans, newTraceId, readRecords } from '../support/otlp.ts';

const bodies = loadCaptures().flatMap((capture) => capture.bodies);
const requests = bodies.map(({ signal, isJson, bytes }) => ({
  signal,
  bytes: isJson ? jsonToProtobuf(signal, bytes.toString()) : bytes,
}));
const decode = (signal, bytes) => (signal === 'traces' ? decodeSpans(bytes) : decodeLogs(bytes));
const essentials = ({ traceId, spanId, attributes, resource, body = null }) => ({
  traceId,
  spanId,
  attributes,
  resource,
  body,
});

test('reads every captured body as the reference decoder does', () => {
  for (const { signal, bytes } of requests) {
    const reference = readRecords(signal, bytes);
    expect(checkRequest(signal, bytes).items).toBe(reference.length);
    expect(decode(signal, bytes).map(essentials)).toEqual(reference.map(essentials));
  }
});

test('any JSON value survives as an attribute', () => {
  const values = fc.dictionary(fc.string({ unit: 'grapheme' }), fc.jsonValue({ maxDepth: 3 }));
  fc.assert(
    fc.property(values, (attributes) => {
      fc.pre(!/\d{16}|e\+/.test(JSON.stringify(attributes)));
      const [span] = decodeSpans(encodeSpans([{ traceId: newTraceId(), attributes }]));
      expect(JSON.stringify(span.attributes)).toBe(JSON.stringify(attributes));
    }),
    { seed: 1 },
  );
});

test('damaged protobuf is either refused or readable by every decoder', () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(fc.constantFrom(...requests), edits, ({ signal, bytes }, changes) => {
      const damaged = Buffer.from(bytes);
      for (const [position, byte] of changes) damaged[position % damaged.length] = byte;
      let items;
      try {
        items = checkRequest(signal, damaged).items;
      } catch (error) {
        return error instanceof MalformedRequestError;
      }
      splitRequest(signal, damaged, (traceId) => traceId);
      return decode(signal, damaged).length === items;
    }),
    { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 5000) },
  );
});

test('JSON with any value in any place is either refused or becomes a valid request', () => {
  const samples = bodies.filter((body) => body.isJson);
  fc.assert(
    fc.property(fc.constantFrom(...samples), fc.nat(150), fc.jsonValue(), ({ signal, bytes }, place, value) => {
      let seen = 0;
      const text = JSON.stringify(JSON.parse(bytes.toString()), (_key, item) => (seen++ === place ? value : item));
      let transcoded;
      try {
        transcoded = jsonToProtobuf(signal, text);
      } catch (error) {
        return error instanceof MalformedRequestError;
      }
      return checkRequest(signal, transcoded).items === readRecords(signal, transcoded).length;
    }),
    { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 1000) },
  );
});

test('JSON keeps 64-bit numbers exact, and takes enum names, snake_case and upper-case ids', () => {
  const span = `{"trace_id": "${'AB'.repeat(16)}", "kind": "SPAN_KIND_CLIENT", "startTimeUnixNano": 1798761600123456789,
    "future": 1, "attributes": [{"key": "n", "value": {"intValue": "-9007199254740993"}}]}`;
  const [decoded] = decodeSpans(
    jsonToProtobuf('traces', `{"resourceSpans": [{"scopeSpans": [{"spans": [${span}]}]}]}`),
  );
  expect(decoded).toMatchObject({
    traceId: 'ab'.repeat(16),
    kind: 3,
    startTime: 1798761600123456789n,
    attributes: { n: '-9007199254740993' },
  });
});

test('values nest as deep as the limit for every decoder, and no deeper', () => {
  const nested = (depth) => {
    const value = '{"kvlistValue": {"values": [{"key": "k", "value": '.repeat(depth) + '{}' + '}]}}'.repeat(depth);
    return jsonToProtobuf('logs', `{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": ${value}}]}]}]}`);
  };
  expect(checkRequest('logs', nested(84)).items).toBe(1);
  expect(REQUEST_TYPES.logs.encode(REQUEST_TYPES.logs.decode(nested(84))).finish()).toEqual(nested(84));
  expect(() => nested(85)).toThrow('nested more than 256 deep');
});

test('splitting keeps each record with its resource', () => {
  for (const { signal, bytes } of requests) {
    const whole = readRecords(signal, bytes);
    for (const [key, part] of splitRequest(signal, bytes, (_traceId, index) => index % 3)) {
      expect(readRecords(signal, part)).toEqual(whole.filter((_record, index) => index % 3 === key));
    }
  }
});
