import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { deflateSync, gzipSync } from 'node:zlib';
import protobuf from 'protobufjs';
import { expect, onTestFinished, test } from 'vitest';
import { chatSpans, newTraceId } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { GRPC_METHODS, grpcClient, grpcFrame } from './clients.ts';
import { checkInvariants } from './invariants.ts';
import { startRig, type Rig } from './rig.ts';
import { MIB } from './space.ts';
import { bulk, exchangeOf, requestOf } from './traffic.ts';

const HEAP_CAP = { NODE_OPTIONS: '--max-old-space-size=400' };
const GZIP = { 'content-encoding': 'gzip' };

const field = (number: number, ...parts: Buffer[]) =>
  Buffer.from(
    protobuf.Writer.create()
      .uint32((number << 3) | 2)
      .bytes(Buffer.concat(parts))
      .finish(),
  );
const repeated = (part: Buffer, count: number) => Buffer.alloc(part.length * count, part);
const ofSpans = (spans: Buffer) => field(1, field(2, spans));
const oneSpan = (fields: Buffer) =>
  ofSpans(field(2, field(1, Buffer.alloc(16, 1)), field(2, Buffer.alloc(8, 1)), fields));

function peakMemory({ sidecar }: Rig) {
  const file = `/proc/${sidecar.child.pid}/status`;
  if (!existsSync(file)) return sidecar.metric('turnmark_resident_memory_bytes');
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(file, 'utf8'))![1]) * 1024;
}

/** Opens a gRPC call that its caller feeds by hand. */
function rawCall(url: string, headers = {}) {
  const session = connectHttp2(url, { maxSessionMemory: 100 }).on('error', () => {});
  onTestFinished(() => session.destroy());
  const stream = session.request({
    ':method': 'POST',
    ':path': GRPC_METHODS.traces,
    'content-type': 'application/grpc',
    ...headers,
  });
  const status = new Promise<number>((resolve) => {
    const read = (found) => 'grpc-status' in found && resolve(Number(found['grpc-status']));
    stream
      .on('close', () => resolve(-1))
      .on('response', read)
      .on('trailers', read)
      .on('error', () => {})
      .resume();
  });
  return { session, stream, status };
}

function callWith(url: string, frame: Buffer, headers = {}) {
  const { stream, status } = rawCall(url, headers);
  stream.end(frame);
  return status;
}

test('what is small on the wire and huge once decoded is refused on both transports', async () => {
  const rig = await startRig({ env: HEAP_CAP });
  const finish = rig.load({ senders: 1 });
  const bodies = {
    zeros: Buffer.alloc(80 * MIB),
    spans: ofSpans(repeated(field(2), 5e6)),
    resources: repeated(field(1), 5e6),
    events: oneSpan(repeated(field(11), 5e6)),
    values: oneSpan(field(9, field(2, field(5, repeated(field(1, field(6)), 2.5e6))))),
  };
  for (const [name, body] of Object.entries(bodies)) {
    const gzipped = gzipSync(body, { level: 1 });
    const overHttp = rig.sidecar.post('traces', gzipped, GZIP);
    const overGrpc = callWith(rig.sidecar.urls.grpc, grpcFrame(gzipped, true), { 'grpc-encoding': 'gzip' });
    expect([name, (await overHttp).status, await overGrpc]).toEqual([name, 413, 8]);
  }
  const json = gzipSync(`{"resourceSpans":[${'{},'.repeat(15e6)}{}]}`, { level: 1 });
  expect((await rig.sidecar.post('traces', json, { ...GZIP, 'content-type': 'application/json' })).status).toBe(413);
  // Gzip's last four bytes state the length of its last member alone.
  const understated = Buffer.concat([repeated(gzipSync(Buffer.alloc(MIB)), 1000), gzipSync('')]);
  expect((await rig.sidecar.post('traces', understated, GZIP)).status).toBe(413);
  await finish();
  await checkInvariants(rig);
  expect(await peakMemory(rig)).toBeLessThan(450 * MIB);
});

test('many large requests at once, plain or inflating, are taken in turn within bounded memory', async () => {
  const rig = await startRig({ env: HEAP_CAP, config: { receivers: { max_request_size: '16MiB' } } });
  const finish = rig.load({ senders: 1 });
  // A field that OTLP does not know is stored and forwarded, and costs the stand-ins nothing.
  const padded = () => {
    const request = bulk(100);
    return { ...request, body: Buffer.concat([request.body, field(15, Buffer.alloc(15 * MIB))]) };
  };
  // Keeps the large bodies out of this process's memory.
  rig.otlp.misbehave = () => void rig.otlp.requests.pop();
  const request = padded();
  const gzipped = gzipSync(request.body, { level: 1 });
  const [frame, gzippedFrame] = [grpcFrame(request.body), grpcFrame(gzipped, true)];
  const { grpc } = rig.sidecar.urls;
  const answers = await Promise.all(
    Array.from({ length: 16 }).flatMap(() => [
      rig.sidecar.post('traces', request.body).then(({ status }) => status),
      rig.sidecar.post('traces', gzipped, GZIP).then(({ status }) => status),
      callWith(grpc, frame),
      callWith(grpc, gzippedFrame, { 'grpc-encoding': 'gzip' }),
    ]),
  );
  expect(answers.filter((answer) => ![200, 503, 0, 14].includes(answer))).toEqual([]);
  expect(answers.some((answer) => answer === 200 || answer === 0)).toBe(true);
  rig.acknowledged.add(request);
  await finish();
  await checkInvariants(rig);
  // A gigabyte was offered.
  expect(await peakMemory(rig)).toBeLessThan(450 * MIB);
});

test('gRPC refuses what is not one whole call, and both transports take deflate', async () => {
  const rig = await startRig();
  const { grpc } = rig.sidecar.urls;
  const [first, second] = [bulk(100), bulk(100)];
  const frame = grpcFrame(bulk(100).body);
  expect(await callWith(grpc, frame.subarray(0, 60))).toBe(3);
  expect(await callWith(grpc, Buffer.concat([frame, frame]))).toBe(3);
  expect(await callWith(grpc, grpcFrame(frame, true), { 'grpc-encoding': 'zstd' })).toBe(12);
  expect(await callWith(grpc, frame, { ':path': '/other.Service/Export' })).toBe(12);
  const notGrpc = rawCall(grpc, { 'content-type': 'application/x-protobuf' });
  expect((await once(notGrpc.stream.end(frame), 'response'))[0][':status']).toBe(415);
  for (const leave of ['stream', 'session'] as const) {
    const call = rawCall(grpc);
    await new Promise((resolve) => call.stream.write(frame.subarray(0, 60), resolve));
    call[leave].destroy();
  }
  expect(await callWith(grpc, grpcFrame(deflateSync(first.body), true), { 'grpc-encoding': 'deflate' })).toBe(0);
  expect((await rig.sidecar.post('traces', deflateSync(second.body), { 'content-encoding': 'deflate' })).status).toBe(
    200,
  );
  rig.acknowledged.add(first).add(second);
  await checkInvariants(rig);
  expect(await rig.sidecar.metric('turnmark_received_items_total')).toBe(2);
});

test('nonsense gen_ai content is forwarded untouched, skipped with a reason, and survives a replay', async () => {
  const rig = await startRig({ env: HEAP_CAP });
  const deep = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
  const asking = (json: string) =>
    `[{"role":"assistant","parts":[{"type":"tool_call","name":"f","arguments":${json}}]}]`;
  const nonsense = [
    deep,
    asking(deep),
    '[{"role":7,"parts":{"length":1e9}}]',
    '{"__proto__":[',
    '\0\uFFFF',
    42,
    [[]],
    {},
  ];
  const spans = nonsense.flatMap((value) => {
    const keys = [
      'input.messages',
      'output.messages',
      'tool.definitions',
      'agent.name',
      'conversation.id',
      'request.model',
    ];
    const attributes = Object.fromEntries(keys.map((key) => [`gen_ai.${key}`, value]));
    return chatSpans({ traceId: newTraceId(), attributes: { ...attributes, 'error.type': 'odd' } });
  });
  const request = requestOf('traces', spans);
  await rig.send(request);
  await rig.stop('SIGKILL');
  await rig.start();
  const turns = await rig.sidecar.scoredTurns(nonsense.length);
  await until(() => rig.otlp.requests.some(({ body }) => body.includes(request.body)));
  const judged = turns.map(({ results }) => results.find(({ criterion }) => criterion.judgeModel)!.outcome);
  expect(judged).toEqual(
    nonsense.map(() => ({ status: 'skipped', reason: expect.any(String), detail: expect.any(String) })),
  );
  expect(rig.judge.calls).toEqual([]);
  expect(rig.sidecar.output.stderr).not.toContain('"level":"error"');
});

/** Resolves when the sidecar has closed a connection that says `opening` and then nothing. */
function stall(url: string, opening: string) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  socket.resume().write(opening);
  return new Promise((resolve) => socket.on('close', resolve));
}

const STARTED_POST =
  'POST /v1/traces HTTP/1.1\r\nhost: x\r\ncontent-type: application/x-protobuf\r\ncontent-length: 99\r\n\r\n1';

async function stalledSendersAreCutOff(rig: Rig) {
  const { http, grpc, admin } = rig.sidecar.urls;
  const call = rawCall(grpc);
  call.stream.write(grpcFrame(bulk(100).body).subarray(0, 60));
  const stalls = [
    stall(http, ''),
    stall(http, 'POST /v1/traces HT'),
    stall(http, STARTED_POST),
    stall(grpc, ''),
    stall(admin, ''),
  ];
  await rig.sendExchange(exchangeOf(6));
  await Promise.all(stalls);
  expect(await call.status).toBe(14);
  await checkInvariants(rig);
}

async function nothingHoldsUpAStop(rig: Rig) {
  rig.judgeFault = () => new Promise(() => {});
  rig.otlp.misbehave = () => 'hang';
  const idle = grpcClient(rig.sidecar.urls.grpc);
  await idle.call('traces', Buffer.alloc(0));
  await rig.sendExchange(exchangeOf(6));
  await until(() => rig.judge.calls.length === 6);
  const stopping = rig.stop('SIGTERM');
  expect(await stopping.finally(() => idle.close())).toBe(0);
  expect(rig.inherited).toBe(6);
  rig.judgeFault = rig.otlp.misbehave = undefined;
  await rig.start();
  await checkInvariants(rig);
}

// In one test, since both only wait.
test('stalled senders are cut off, and a hung judge and exporter cannot hold up a stop', async () => {
  const [first, second] = [await startRig(), await startRig()];
  await Promise.all([stalledSendersAreCutOff(first), nothingHoldsUpAStop(second)]);
});
