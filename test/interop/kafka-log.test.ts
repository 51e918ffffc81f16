import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Admin, Producer } from '@platformatic/kafka';
import { describe, expect, onTestFinished, test } from 'vitest';
import { collectorBinary } from '../../scripts/collector/build.ts';
import { createPayload } from '../../src/otlp/payload.ts';
import { follow, logContract } from '../store/log-contract.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { chatSpans, encodeLogs, encodeSpans, newTraceId, REFERENCE_TYPES, keyValues } from '../support/otlp.ts';
import { eventually, newStore, openLog, startGateway, useBroker } from './kafka-support.ts';

const ACCOUNT = { username: 'turnmark', password: 'open-sesame-7' };
const certificates = tempDir();

const { broker, settings } = useBroker(() => {
  const subject = ['-subj', '/CN=kafka', '-addext', 'subjectAltName=IP:127.0.0.1'];
  const files = ['-keyout', 'key.pem', '-out', 'cert.pem'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, ...files], {
    cwd: certificates,
    stdio: 'ignore',
  });
  const keystore = join(certificates, 'keystore.pem');
  writeFileSync(
    keystore,
    ['key.pem', 'cert.pem'].map((name) => readFileSync(join(certificates, name), 'utf8')).join(''),
  );
  return { keystore, ...ACCOUNT };
});

function client<Client extends Admin | Producer>(Type: new (options: any) => Client) {
  const made = new Type({ clientId: 'test', bootstrapBrokers: [broker().address] });
  onTestFinished(() => made.close());
  return made;
}

describe('the log contract', () => {
  logContract(async () => {
    const kafka = settings();
    return () => openLog(kafka);
  });
});

test("a request beyond the topic's limit is split, and only a record that cannot fit is refused", async () => {
  const kafka = settings();
  await client(Admin).createTopics({
    topics: [kafka.topic],
    partitions: 2,
    replicas: 1,
    configs: [{ name: 'max.message.bytes', value: '200000' }],
  });
  const gateway = await startGateway(kafka);
  const traceId = newTraceId();
  const spanOf = (name: string, text: string) => ({ traceId, name, attributes: { text } });
  const noise = (bytes: number) => randomBytes(bytes).toString('base64');
  await gateway.send([
    ...Array.from({ length: 40 }, () => spanOf('small', noise(30_000))),
    spanOf('wordy', 'ferry '.repeat(500_000)),
  ]);

  const refused = await gateway.receiver.post(
    'traces',
    encodeSpans([spanOf('huge', noise(300_000)), spanOf('beside', '')]),
  );
  expect(refused.status).toBe(413);
  expect(await refused.text()).toContain('larger than the 200000 bytes that Kafka takes');
  await gateway.worker();
  await eventually(() => gateway.sink.spans.length === 42);
  expect(new Set(gateway.sink.spans.map(({ name }) => name))).toEqual(new Set(['small', 'wordy', 'beside']));
});

test("each resource's metrics keep to one partition", async () => {
  const log = await openLog(settings());
  const { seen, reader } = follow(log, 'reader', 'metrics');
  const resourceMetrics = Array.from({ length: 10 }, (_, index) => ({
    resource: { attributes: keyValues({ 'service.name': `app-${index}` }) },
    scopeMetrics: [{ metrics: [{ name: `of-${index}`, gauge: { dataPoints: [{ asInt: 1 }] } }] }],
  }));
  for (const part of [resourceMetrics, resourceMetrics.toReversed()]) {
    const bytes = Buffer.from(REFERENCE_TYPES.metrics.encode({ resourceMetrics: part }).finish());
    await log.append(createPayload({ signal: 'metrics', origin: 'app', items: 10, bytes, gzipped: false }));
  }
  await eventually(() => seen.length === 20);
  for (const [first, second] of Map.groupBy(seen, ({ name }) => name).values())
    expect(second.cursor).toBe(first.cursor);
  expect(new Set(seen.map(({ cursor }) => cursor)).size).toBeGreaterThan(1);
  await reader.stop();
  await log.close();
});

test("the Collector's topics are read, a trace's spans and logs meet, and a record that is not OTLP is passed over", async () => {
  const kafka = settings();
  const topics = { traces: `${kafka.topic}-spans`, logs: `${kafka.topic}-logs` };
  await client(Admin).createTopics({ topics: Object.values(topics), partitions: 3, replicas: 1 });
  const gateway = await startGateway(
    { ...kafka, otlp_topics: topics },
    // Each topic is read by a group of its own, and one may start well after the other.
    { evals: [{ name: 'check', evaluators: [{ evaluator: 'builtin.pii_leak' }] }], assembly: { late_wait: '10m' } },
  );
  const worker = await gateway.worker();
  await client(Producer).send({ messages: [{ topic: topics.traces, value: Buffer.from('{"resourceSpans": []}') }] });

  const pipeline = { receivers: ['otlp'], exporters: ['kafka'] };
  const signal = (topic: string) => ({ topic, encoding: 'otlp_proto' });
  const config = {
    receivers: { otlp: { protocols: { http: { endpoint: '127.0.0.1:0' } } } },
    exporters: {
      kafka: {
        brokers: kafka.brokers,
        traces: signal(topics.traces),
        logs: signal(topics.logs),
        producer: { compression: 'zstd' },
      },
    },
    service: { telemetry: { metrics: { level: 'none' } }, pipelines: { traces: pipeline, logs: pipeline } },
  };
  const collector = spawn(collectorBinary(), ['--config', 'collector.yaml'], {
    cwd: tempDir({ 'collector.yaml': config }),
    env: {},
  });
  const exited = once(collector, 'close');
  onTestFinished(async () => {
    collector.kill('SIGKILL');
    await exited;
  });
  let output = '';
  collector.stderr.on('data', (text) => (output += text));
  await eventually(() => output.includes('Everything is ready') || collector.exitCode !== null);
  expect(collector.exitCode, output).toBeNull();
  const [, address] = /Starting HTTP server.*(127\.0\.0\.1:[1-9]\d*)/.exec(output)!;
  const post = (path: string, body: Uint8Array) =>
    fetch(`http://${address}/v1/${path}`, {
      method: 'POST',
      body,
      headers: { 'content-type': 'application/x-protobuf' },
    });

  // The messages are in log records alone, so a score shows that both topics were joined.
  const turns = Array.from({ length: 10 }, () => chatSpans());
  for (const [call] of turns) for (const side of ['input', 'output']) delete call.attributes[`gen_ai.${side}.messages`];
  const logs = turns.flatMap(([{ traceId, spanId }]) => [
    { traceId, spanId, eventName: 'gen_ai.user.message', body: { content: 'Who runs the ferry?' } },
    {
      traceId,
      spanId,
      eventName: 'gen_ai.choice',
      body: { index: 0, finish_reason: 'stop', message: { content: 'Write to skipper@ferries.org.' } },
    },
  ]);
  await post('traces', encodeSpans(turns.flat()));
  await post('logs', encodeLogs(logs));
  await eventually(() => gateway.results().length === 10 && gateway.sink.spans.length === 20);
  expect((await worker.scoredTurns(10)).map(({ turn }) => turn.response)).toEqual(
    Array(10).fill('Write to skipper@ferries.org.'),
  );
  await eventually(
    async () => (await worker.metric('turnmark_kafka_refused_records_total', { reason: 'malformed' })) === 1,
  );
});

test("records that the topic's retention removed before they were read are counted, and reading goes on", async () => {
  const kafka = settings({ partitions: 1 });
  const gateway = await startGateway(kafka);
  const first = await gateway.worker();
  await gateway.send(chatSpans());
  await eventually(() => gateway.results().length > 0);
  await first.stop();

  const [expired, kept] = [chatSpans(), chatSpans()];
  for (const spans of [expired, kept]) await gateway.send(spans);
  await client(Admin).deleteRecords({ topics: [{ name: kafka.topic, partitions: [{ partition: 0, offset: 2n }] }] });
  const worker = await gateway.worker();
  await eventually(() => gateway.results().some(({ traceId }) => traceId === kept[0].traceId));
  expect(await worker.metric('turnmark_kafka_expired_records_total')).toBeGreaterThan(0);
  expect(worker.output.stderr).toContain('Kafka no longer has records');
});

describe('TLS and SASL', () => {
  const secure = (more = {}) =>
    settings({
      brokers: [broker().secureAddress],
      tls: { ca_file: join(certificates, 'cert.pem') },
      sasl: ACCOUNT,
      ...more,
    });

  test.for([
    ['PLAIN', 'none'],
    ['SCRAM-SHA-512', 'lz4'],
  ])('turns are scored over TLS with %s', async ([mechanism, compression]) => {
    const gateway = await startGateway(secure({ sasl: { ...ACCOUNT, mechanism }, compression }));
    await gateway.worker();
    await gateway.send(chatSpans());
    await eventually(() => gateway.results().length > 0);
    expect(gateway.results()[0].score).toBeTypeOf('number');
  });

  test.for([
    ['a wrong password', { sasl: { ...ACCOUNT, password: 'not-the-one-9' } }, /authenticat|credential|password/i],
    ['an unknown authority', { tls: undefined }, /certificate/],
  ] as const)('%s is named by serve and doctor', async ([, change, cause]) => {
    const listener = { listen: '127.0.0.1:0' };
    const cwd = tempDir({
      'turnmark.yaml': { kafka: secure({ ...change, role: 'worker' }), store: newStore(), admin: listener },
    });
    for (const command of ['serve', 'doctor']) {
      const { code, stdout, stderr } = await runCli([command], { cwd });
      expect(code).toBe(1);
      expect(stdout + stderr).toMatch(cause);
      expect(stdout + stderr).not.toMatch(/not-the-one|open-sesame/);
    }
  });
});

test('doctor names topics whose partitions differ, and a config without a store is refused', async () => {
  const kafka = settings();
  const { receiver } = await startGateway(kafka);
  const run = (...args: string[]) => runCli(args, { cwd: receiver.dir });
  const alone = await runCli(['serve'], { cwd: tempDir({ 'turnmark.yaml': { kafka } }) });
  expect(alone).toMatchObject({ code: 1, stderr: expect.stringContaining('Kafka needs store.url') });
  expect((await run('doctor')).stdout).toContain(`${kafka.topic} has 6 partition(s)`);

  await client(Admin).createPartitions({ topics: [{ name: kafka.topic, count: 7, assignments: null }] });
  await eventually(async () => (await run('doctor')).stdout.includes('must have the same number of partitions'));
});
