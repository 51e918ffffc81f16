import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { mayRedirect } from '../../src/export/app-insights/destination.ts';
import { JsonWriter } from '../../src/export/app-insights/json-writer.ts';
import { MARKER, shorten } from '../../src/export/app-insights/shorten.ts';
import { envelopeFault } from '../support/envelope-rules.ts';
import { microsoftEnvelopes } from '../support/microsoft-mappers.ts';
import { encodeLogs, encodeSpans, newSpanId, newTraceId, readRecords, type Signal } from '../support/otlp.ts';
import { capturedRequests, envelopesOf, startRig } from './harness.ts';

const ids = () => ({ traceId: newTraceId(), spanId: newSpanId() });
const dataOf = (span: object) => envelopesOf('traces', encodeSpans([{ ...ids(), ...span }]))[0].data.baseData;

function milliseconds(duration: string) {
  const [, days = 0, hours, minutes, seconds] = /^(?:(\d+)\.)?(\d+):(\d+):([\d.]+)$/.exec(duration)!;
  return (((+days * 24 + +hours) * 60 + +minutes) * 60 + +seconds) * 1000;
}

/** Every field that Microsoft's mapper fills must be the same in ours, but for what docs/exporting.md lists. */
function expectAgreement(signal: Signal, bytes: Buffer) {
  const ours = envelopesOf(signal, bytes);
  const theirs = JSON.parse(JSON.stringify(microsoftEnvelopes(signal, bytes)));
  expect(ours).toHaveLength(theirs.length);
  theirs.forEach(({ time, tags, data, ...envelope }: any, index: number) => {
    const own = ours[index];
    expect(own).toMatchObject(envelope);
    expect(Math.abs(Date.parse(own.time) - Date.parse(time))).toBeLessThanOrEqual(1);
    const { 'ai.internal.sdkVersion': _sdk, 'ai.device.osVersion': _os, ...known } = tags;
    expect(own.tags).toEqual(known);

    const { duration, properties, measurements, exceptions, ...fields } = data.baseData;
    const { baseData } = own.data;
    expect(own.data).toMatchObject({ baseType: data.baseType, baseData: withoutBlanks(fields) });
    if (duration) expect(milliseconds(baseData.duration)).toBeCloseTo(milliseconds(duration), 3);
    expect(baseData.measurements ?? {}).toEqual(measurements ?? {});
    if (exceptions?.[0].stack !== 'undefined') expect(baseData.exceptions).toEqual(exceptions);
    for (const [key, value] of Object.entries<string>(properties)) {
      if (value !== 'null' && Buffer.byteLength(value) < 8190) expect(baseData.properties[key], key).toBe(value);
    }
  });
}

const withoutBlanks = (fields: object) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== ''));

describe("against Microsoft's mapping functions", () => {
  test('every capture agrees', () => {
    for (const { signal, bytes } of capturedRequests()) expectAgreement(signal, bytes);
  });

  test('spans of other conventions agree', () => {
    const attributeSets = [
      {},
      {
        'http.request.method': 'GET',
        'url.full': 'https://shop.test/a/../b%20c?q=1',
        'http.response.status_code': 404,
      },
      {
        'http.method': 'PUT',
        'http.url': 'https://shop.test:443/items/7',
        'http.status_code': 200,
        'net.peer.ip': '10.0.0.1',
      },
      {
        'http.request.method': 'GET',
        'http.route': '/items/:id',
        'url.scheme': 'https',
        'url.path': '/items/7',
        'server.address': 'shop.test',
        'client.address': '10.0.0.2',
        'user_agent.original': 'curl',
      },
      { 'http.method': 'GET', 'http.scheme': 'http', 'http.target': '/x', 'net.peer.name': 'box', 'net.peer.port': 81 },
      { 'db.system.name': 'postgresql', 'db.namespace': 'shop', 'db.query.text': 'SELECT 1', 'server.address': 'db' },
      { 'db.system': 'sqlite', 'db.operation': 'SELECT' },
      { 'rpc.system': 'grpc', 'rpc.grpc.status_code': 5, 'peer.service': 'stock' },
      { 'az.namespace': 'Microsoft.Storage', 'microsoft.sample_rate': 25, 'ai.operation.name': 'restock' },
      { 'enduser.id': 'u1', 'enduser.pseudo.id': 'p1', 'session.id': 's1', 'user_agent.synthetic.type': 'test' },
      { 'microsoft.custom_measurements': '{"items":3}', list: [1, 2], map: { a: [true] }, ratio: 0.5 },
    ];
    const spans = attributeSets.flatMap((attributes) =>
      [1, 2, 3, 4, 5].flatMap((kind) =>
        [0, 1, 2].map((code) => ({
          ...ids(),
          parentSpanId: code === 1 ? '' : newSpanId(),
          kind,
          attributes,
          status: { code },
          start: Date.now(),
          end: Date.now() + [1234.5678, 61_000, 90_000_000][code],
          links: [ids()],
          events: [{ name: 'retry', attributes: { attempt: 2 } }],
        })),
      ),
    );
    const resource = { 'service.name': 'unknown_service:node', 'k8s.job.name': 'nightly', 'k8s.pod.name': 'pod-1' };
    expectAgreement('traces', encodeSpans(spans, resource));
    expectAgreement('traces', encodeSpans(spans.slice(0, 1), { 'service.name': 'cart', 'service.namespace': 'shop' }));
  });

  test('logs agree', () => {
    const exception = { 'exception.type': 'TypeError', 'exception.message': 'no', 'exception.stacktrace': 'at f' };
    const logs = [0, 1, 8, 9, 13, 17, 24].flatMap((severityNumber) => [
      { severityNumber, body: 'plain', ...ids() },
      { severityNumber, body: { nested: ['x'] } },
      { severityNumber },
      { severityNumber, attributes: exception },
      { severityNumber, attributes: { 'microsoft.custom_event.name': 'clicked', 'session.id': 's' } },
    ]);
    expectAgreement('logs', encodeLogs(logs));
  });
});

describe('nothing is lost', () => {
  test('every capture passes the strict stand-in with all its attributes', async () => {
    const rig = await startRig('app_insights', {}, { maxAgeMs: Infinity });
    const requests = capturedRequests();
    await Promise.all(requests.map(({ signal, bytes }) => rig.send(signal, bytes, { gzip: true })));
    await rig.drained();
    expect(rig.sink.violations).toEqual([]);
    const rows = new Map(
      [...rig.sink.rows('requests'), ...rig.sink.rows('dependencies')].map((row) => [
        row.tags['ai.operation.id'] + row.id,
        row,
      ]),
    );
    const described = new Set(rig.sink.rows('customMetrics').flatMap((row: any) => Object.keys(row.properties)));
    for (const span of requests.flatMap(({ signal, bytes }) =>
      signal === 'traces' ? readRecords(signal, bytes) : [],
    )) {
      const { properties } = rows.get(span.traceId + span.spanId);
      expect(Object.keys(span.attributes).filter((key) => !(key in properties))).toEqual([]);
      expect(Object.keys(span.resource).filter((key) => !described.has(key))).toEqual([]);
    }
  });

  test('fields without a column become properties', () => {
    const link = { ...ids(), attributes: { why: 'retry' } };
    const { properties } = dataOf({
      status: { code: 2, message: 'It broke' },
      links: [link],
      attributes: { 'error.type': 'E' },
    });
    expect(properties).toMatchObject({
      'error.type': 'E',
      'otel.status_description': 'It broke',
      'otel.link.attributes': '[{"why":"retry"}]',
    });
    const log = { eventName: 'crash', body: 'while saving', attributes: { 'exception.type': 'IOError' } };
    expect(envelopesOf('logs', encodeLogs([log]))[0].data.baseData).toMatchObject({
      exceptions: [{ typeName: 'IOError', message: 'while saving', hasFullStack: false }],
      properties: { 'event.name': 'crash' },
    });
  });

  test('any span gives an envelope that the service takes', async () => {
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.string().map((part) => part.repeat(900)),
    );
    const key = fc.oneof(
      text,
      fc.constantFrom(
        'http.method',
        'url.full',
        'db.system',
        'session.id',
        'exception.type',
        'microsoft.sample_rate',
        'microsoft.custom_measurements',
      ),
    );
    const attributes = fc.dictionary(key, fc.oneof(text, fc.jsonValue({ maxDepth: 2 }), fc.double()), { maxKeys: 5 });
    const span = fc.record({
      name: text,
      kind: fc.nat(7),
      attributes,
      events: fc.array(fc.record({ name: text, attributes }), { maxLength: 1 }),
      end: fc.nat(4e9).map((seconds) => seconds * 1000),
    });
    await fc.assert(
      fc.property(span, attributes, (fields, resource) => {
        const envelopes = envelopesOf('traces', encodeSpans([{ ...ids(), ...fields }], resource));
        expect(envelopes.map((envelope) => envelopeFault(envelope, Infinity)).filter(Boolean)).toEqual([]);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test('any text is written as the JSON string that spells it', async () => {
    const text = fc.string({
      unit: fc.constantFrom(...'ab "\\\n\0\x1f\x7f!#[]é漢'.split(''), '🚢'),
      maxLength: 200,
      size: 'max',
    });
    await fc.assert(
      fc.property(text, (value) => new JsonWriter(1).string(value).finish().toString() === `${JSON.stringify(value)},`),
      { seed: 1, numRuns: 2000 },
    );
  });
});

describe('limits', () => {
  const messages = (count: number, length: number) =>
    Array.from({ length: count }, (_, index) => ({
      role: 'user',
      parts: [{ type: 'text', content: `${index} ${'漢"'.repeat(length)}` }],
    }));

  test('a long prompt is shortened to valid JSON with a marker, and its short messages stay whole', () => {
    const history = [...messages(1, 200_000), ...messages(1, 20)];
    const value = dataOf({ attributes: { 'gen_ai.input.messages': JSON.stringify(history) } }).properties[
      'gen_ai.input.messages'
    ];
    expect(Buffer.byteLength(value)).toBeGreaterThan(150_000);
    expect(Buffer.byteLength(value)).toBeLessThanOrEqual(262_144);
    expect(JSON.parse(value)[0].parts[0].content.endsWith(MARKER)).toBe(true);
    expect(JSON.parse(value)[1]).toEqual(history[1]);
  });

  test('a history of many messages keeps its first and its last', () => {
    const kept = JSON.parse(shorten(JSON.stringify(messages(5000, 5)), 8192));
    expect([kept[0], kept.at(-1)]).toEqual([messages(5000, 5)[0], messages(5000, 5).at(-1)]);
    expect(kept.length).toBeGreaterThan(70);
    expect(kept).toContainEqual({ truncated: expect.any(String) });
  });

  test('shortened JSON always fits and parses', async () => {
    await fc.assert(
      fc.property(
        fc.array(fc.jsonValue(), { minLength: 20, maxLength: 40 }),
        fc.integer({ min: 64, max: 600 }),
        (value, limit) => {
          const text = shorten(JSON.stringify(value), limit);
          return Buffer.byteLength(text) <= limit && Array.isArray(JSON.parse(text));
        },
      ),
      { seed: 1 },
    );
    expect(() => JSON.parse(shorten('['.repeat(50_000) + ']'.repeat(50_000), 8192))).not.toThrow();
  });

  test('content gives way before ids and usage do', () => {
    const content = [
      'input.messages',
      'output.messages',
      'system_instructions',
      'tool.definitions',
      'tool.call.result',
    ];
    const attributes = Object.fromEntries(content.map((key) => [`gen_ai.${key}`, JSON.stringify(messages(3, 90_000))]));
    const data = dataOf({
      attributes: { ...attributes, 'gen_ai.usage.input_tokens': 812, 'gen_ai.response.id': 'r-1' },
    });
    expect(Buffer.byteLength(JSON.stringify(data))).toBeLessThan(1_000_000);
    expect(Object.entries(data.properties).slice(0, 2)).toEqual([
      ['gen_ai.usage.input_tokens', '812'],
      ['gen_ai.response.id', 'r-1'],
    ]);
    for (const key of content) expect(JSON.parse(data.properties[`gen_ai.${key}`])).toHaveLength(3);
  });

  test('long keys with one beginning stay apart', () => {
    const start = 'k'.repeat(200);
    expect(Object.values(dataOf({ attributes: { [`${start}a`]: 1, [`${start}b`]: 2 } }).properties)).toEqual([
      '1',
      '2',
      'test',
    ]);
  });

  test('a large entry leaves in several requests', async () => {
    const rig = await startRig('app_insights');
    const spans = Array.from({ length: 40 }, () => ({
      ...ids(),
      attributes: { 'gen_ai.input.messages': 'x'.repeat(200_000) },
    }));
    await rig.send('traces', encodeSpans(spans)).then(rig.drained);
    expect(rig.sink.rows('dependencies')).toHaveLength(40);
    expect(Math.max(...rig.sink.requests.map(({ body }: any) => body.length))).toBeLessThan(4 * 2 ** 20);
  });
});

test.each([
  ['https://dc.services.visualstudio.com/', 'https://westeurope-5.in.applicationinsights.azure.com/', true],
  ['https://a.monitor.azure.com/', 'https://a.monitor.azure.us/', false],
  ['https://a.monitor.azure.com/', 'http://b.monitor.azure.com/', false],
  ['https://a.monitor.azure.com/', 'https://b.monitor.azure.com:8443/', false],
  ['https://a.monitor.azure.com/', 'https://b.monitor.azure.com.example.test/', false],
])('a redirect from %s to %s is trusted: %s', (from, to, isTrusted) => {
  expect(mayRedirect(new URL(from), new URL(to))).toBe(isTrusted);
});
