import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { collectorBinary } from '../../scripts/collector/build.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { expectTurns } from '../support/turns.ts';
import { environmentDir } from './agents/environments.ts';
import { byProcess, casesOf, recipeNamed } from './agents/fixtures.ts';
import { expectStored, runCases, sendingTo, storedTurns, turnsOf } from './agents/live.ts';

/** A Collector with one pipeline for traces and one for logs. Its `file` exporter writes to `file`. */
async function startCollector({ exporters = {}, batch = {} }) {
  const pipeline = { receivers: ['otlp'], processors: ['batch'], exporters: ['file', ...Object.keys(exporters)] };
  const config = {
    receivers: { otlp: { protocols: { http: { endpoint: '127.0.0.1:0' } } } },
    processors: { batch },
    exporters: { file: { path: 'telemetry.jsonl', flush_interval: '100ms' }, ...exporters },
    service: { telemetry: { metrics: { level: 'none' } }, pipelines: { traces: pipeline, logs: pipeline } },
  };
  const dir = tempDir({ 'collector.yaml': config });
  const child = spawn(collectorBinary(), ['--config', 'collector.yaml'], { cwd: dir, env: {} });
  const exited = once(child, 'close');
  const stop = async () => {
    child.kill();
    await exited;
  };
  onTestFinished(stop);
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (log += text));
  await until(() => log.includes('Everything is ready') || child.exitCode !== null);
  expect(child.exitCode, log).toBeNull();
  const [address] = /127\.0\.0\.1:[1-9]\d*/.exec(log)!;
  return { url: `http://${address}`, file: join(dir, 'telemetry.jsonl'), log: () => log, stop };
}

/** The spans and log records in a file exporter's finished lines. */
function recordsIn(file: string) {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
  return lines
    .map((line) => JSON.parse(line))
    .flatMap((request) => request.resourceSpans ?? request.resourceLogs)
    .flatMap((group) => group.scopeSpans ?? group.scopeLogs)
    .flatMap((scoped) => scoped.spans ?? scoped.logRecords);
}

const resultIdOf = (record: any) =>
  record.attributes?.find(({ key }: any) => key === 'turnmark.result.id')?.value.stringValue;
const sorted = (records: object[]) => records.map((record) => JSON.stringify(record)).toSorted();

beforeAll(() => {
  collectorBinary();
  environmentDir('frameworks');
});

it.for([
  ['python/genai-openai', 'otlp_grpc'],
  ['python/semantic-kernel', 'otlp_http'],
])('%s, through a Collector (%s), Turnmark and another Collector', async ([id, exporter]) => {
  const behind = await startCollector({});
  const sidecar = await startSidecar({
    config: { assembly: { late_wait: '10s' }, exporters: { otlp: { endpoint: behind.url } } },
  });
  const destination = {
    endpoint: exporter === 'otlp_grpc' ? sidecar.urls.grpc : sidecar.urls.http,
    tls: { insecure: true },
    // With several senders, a busy machine could hold one batch back past the quiet period.
    sending_queue: { num_consumers: 1 },
  };
  // Batches of three split every trace, and mix it with its neighbours.
  const front = await startCollector({
    exporters: { [exporter]: destination },
    batch: { send_batch_size: 3, send_batch_max_size: 3 },
  });
  const recipe = recipeNamed(id);
  const [cases] = byProcess(casesOf(recipe));
  const expected = turnsOf(cases);
  await runCases(recipe, cases, { env: { ...sendingTo(front.url, 'http/protobuf'), OTEL_METRICS_EXPORTER: 'none' } });
  const stored = await storedTurns(sidecar, expected.length);
  expectStored(stored, expected);

  await front.stop();
  const originals = recordsIn(front.file);
  const scored = stored.flatMap(({ results, traceId, spanId }) =>
    results.filter(({ outcome }) => outcome.status === 'scored').map((result) => ({ id: result.id, traceId, spanId })),
  );
  expect(scored.length).toBeGreaterThan(expected.length);
  await until(() => recordsIn(behind.file).length >= originals.length + 3 * scored.length);
  await sidecar.stop();
  await behind.stop();

  const delivered = recordsIn(behind.file);
  expect(sorted(delivered.filter((record) => !resultIdOf(record)))).toEqual(sorted(originals));
  const resultSpans = delivered
    .filter((record) => resultIdOf(record) && record.name)
    .map((span) => ({ id: resultIdOf(span), traceId: span.traceId, spanId: span.parentSpanId }));
  expect(sorted(resultSpans)).toEqual(sorted(scored));
  expect(delivered).toHaveLength(originals.length + 3 * scored.length);
  expect(front.log() + behind.log()).not.toMatch(/\t(warn|error)\t/);

  // The results in the second file must not be read as turns.
  for (const { file } of [front, behind])
    expectTurns((await runCli(['inspect', file, '-o', 'json'])).json(), { turns: expected });
});
