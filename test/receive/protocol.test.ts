import { once } from 'node:events';
import { request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { Client, compressionAlgorithms, credentials, Metadata, status } from '@grpc/grpc-js';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { messageType } from '../../src/otlp/schema.ts';
import { readRetained } from '../../src/log/sqlite/retained.ts';
import { chatSpans, encodeSpans } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';

const TOKEN = 'receiver-token-for-this-test';
const AUTH = { authorization: `Bearer ${TOKEN}` };
const JSON_TYPE = { 'content-type': 'application/json' };
const GZIP = { 'content-encoding': 'gzip' };
const valid = encodeSpans(chatSpans());
const huge = encodeSpans(chatSpans({ response: 'x'.repeat(200_000) }));

let sidecar: Awaited<ReturnType<typeof startSidecar>>;
beforeAll(async () => {
  const listener = { listen: '127.0.0.1:0', token: TOKEN };
  sidecar = await startSidecar({
    config: { receivers: { http: listener, grpc: listener, max_request_size: '100kB' } },
  });
});
afterAll(async () => {
  expect(await sidecar.stop()).toBe(0);
  expect(sidecar.output.stderr + sidecar.output.stdout).not.toContain(TOKEN);
});

const logged = () => [...readRetained(sidecar.dataDir)].map(({ payload }) => payload.bytes);

test('a request is in the log, as it arrived, by the time it is acknowledged', async () => {
  for (const [body, headers] of [
    [valid, {}],
    [gzipSync(valid), GZIP],
  ] as const) {
    const response = await sidecar.post('traces', body, { ...AUTH, ...headers });
    expect([response.status, response.headers.get('content-type'), await response.text()]).toEqual([
      200,
      'application/x-protobuf',
      '',
    ]);
    expect(logged().at(-1)).toEqual(body);
  }
});

test.each([
  ['protobuf', '', {}, ''],
  ['JSON', '{}', { 'content-type': 'application/json; charset=utf-8' }, '{}'],
  ['JSON with a byte-order mark', '\ufeff{"resourceSpans": []}', JSON_TYPE, '{}'],
])('an empty request in %s is accepted', async (_name, body, headers, reply) => {
  const response = await sidecar.post('traces', body, { ...AUTH, ...headers });
  expect([response.status, await response.text()]).toEqual([200, reply]);
});

const badId = '{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "private text"}]}]}]}';

test.each([
  ['cut protobuf', valid.subarray(0, 50), {}, 400, 'runs past the end'],
  ['a short trace id', encodeSpans([{ traceId: 'abcd' }]), {}, 400, 'Span.traceId is 2 bytes long'],
  ['broken JSON', '{"private text', JSON_TYPE, 400, 'not valid JSON'],
  ['JSON with a bad id', badId, JSON_TYPE, 400, 'Span.traceId must be 32 hex digits'],
  ['broken gzip', gzipSync(valid).subarray(0, 40), GZIP, 400, 'not valid gzip'],
  ['a large body', huge, {}, 413, 'max_request_size'],
  ['a body that inflates', gzipSync(huge), GZIP, 413, 'max_request_size'],
  ['another type', 'text', { 'content-type': 'text/plain' }, 415, 'Content-Type'],
  ['another encoding', valid, { 'content-encoding': 'br' }, 415, 'Content-Encoding'],
  ['a wrong token', valid, { authorization: 'Bearer wrong' }, 401, 'token'],
])('%s is refused with a Status, and never logged', async (_name, body, headers: any, code, message) => {
  const before = logged().length;
  const response = await sidecar.post('traces', body, { ...AUTH, ...headers });
  const bytes = Buffer.from(await response.arrayBuffer());
  const reply: any = headers['content-type'] ? JSON.parse(bytes.toString()) : messageType('RpcStatus').decode(bytes);
  expect(response.status).toBe(code);
  expect(reply.message).toContain(message);
  expect(reply.message).not.toContain('private text');
  expect(logged().length).toBe(before);
});

test('other paths and methods are refused', async () => {
  expect((await fetch(`${sidecar.urls.http}/v1/traces`)).status).toBe(405);
  expect((await fetch(`${sidecar.urls.http}/v1/profiles`, { method: 'POST' })).status).toBe(404);
});

test.each([
  [valid, 200],
  [huge, 413],
])('a chunked body is read up to the limit (%#)', async (body, code) => {
  const headers = { ...AUTH, 'content-type': 'application/x-protobuf' };
  const chunked = request(`${sidecar.urls.http}/v1/traces`, { method: 'POST', headers });
  for (let at = 0; at < body.length; at += 300) chunked.write(body.subarray(at, at + 300));
  const [response] = await once(chunked.end(), 'response');
  expect(response.resume().statusCode).toBe(code);
});

function callGrpc(body: Buffer, { token = TOKEN, gzip = false } = {}) {
  const options = gzip ? { 'grpc.default_compression_algorithm': compressionAlgorithms.gzip } : {};
  const client = new Client(new URL(sidecar.urls.grpc).host, credentials.createInsecure(), options);
  const metadata = new Metadata();
  metadata.set('authorization', `Bearer ${token}`);
  const path = '/opentelemetry.proto.collector.trace.v1.TraceService/Export';
  return new Promise((resolve) => {
    client.makeUnaryRequest(
      path,
      (bytes: Buffer) => bytes,
      (bytes) => bytes,
      body,
      metadata,
      (error) => resolve(error?.code ?? status.OK),
    );
  }).finally(() => client.close());
}

test.each([
  ['a valid request', valid, {}, status.OK],
  ['a gzipped one', valid, { gzip: true }, status.OK],
  ['cut protobuf', valid.subarray(0, 50), {}, status.INVALID_ARGUMENT],
  ['a large one', huge, {}, status.RESOURCE_EXHAUSTED],
  ['one that inflates', huge, { gzip: true }, status.RESOURCE_EXHAUSTED],
  ['a wrong token', valid, { token: 'wrong' }, status.UNAUTHENTICATED],
])('gRPC answers %s', async (_name, body, options, code) => {
  const before = logged().length;
  expect(await callGrpc(body, options)).toBe(code);
  expect(logged().length).toBe(before + Number(code === status.OK));
});
