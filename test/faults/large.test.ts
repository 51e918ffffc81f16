import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { spawnCli, tempDir } from '../support/cli.ts';
import { chatSpans, encodeSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startAppInsights } from '../support/sinks.ts';
import { LARGE } from './large.ts';

const EVALS = [{ name: 'live', evaluators: [{ evaluator: 'builtin.pii_leak' }] }];

async function settings() {
  const azure = await startAppInsights();
  onTestFinished(() => azure.close());
  const exporters = { app_insights: { connection_string: azure.connectionString } };
  const isDelivered = ({ traceId }) => azure.envelopes.some(({ tags }) => tags['ai.operation.id'] === traceId);
  return { isDelivered, config: { exporters, evals: EVALS, assembly: { late_wait: '200ms' } } };
}

test('JSON that would parse to gigabytes is forwarded, and its turn skipped, within the heap of a 512 MiB container', async () => {
  const { config, isDelivered } = await settings();
  const sidecar = await startSidecar({ config, env: { NODE_OPTIONS: '--max-old-space-size=256' } });
  const requests = [...LARGE['a JSON tool result'](30), ...LARGE['a tool span with empty objects'](12)];
  for (const { signal, body } of requests) expect((await sidecar.post(signal, body)).status).toBe(200);
  const healthy = chatSpans();
  await sidecar.sendSpans(healthy);
  await until(async () => (await sidecar.metric('turnmark_results_total')) === 3 && isDelivered(healthy[0]));
  expect(await sidecar.metric('turnmark_results_total', { reason: 'too_large' })).toBe(2);
  expect(await sidecar.metric('turnmark_export_dropped_total')).toBe(0);
});

/** Stands in for running out of memory: the process dies whenever it parses the marked text. */
const DYING = `const { parse } = JSON;
JSON.parse = (text, ...rest) => (String(text).includes('deadly') && process.kill(process.pid, 'SIGKILL'), parse(text, ...rest));`;

test('a request that has ended the process twice is set aside and counted, and those around it are not', async () => {
  const { config, isDelivered } = await settings();
  const env = { NODE_OPTIONS: `--import ${pathToFileURL(join(tempDir({ 'dying.mjs': DYING }), 'dying.mjs')).href}` };
  const dir = tempDir();
  const [before, after] = [chatSpans(), chatSpans()];
  const deadly = encodeSpans(chatSpans({ query: 'deadly '.repeat(700_000) }));
  let sidecar = await startSidecar({ config, env, dir });
  await sidecar.sendSpans(before);
  await sidecar.post('traces', deadly).catch(() => {});
  await sidecar.exited;

  // Scoring and the exporter each die of it twice.
  for (let death = 2; death <= 4; death++) expect(await spawnCli(['serve'], { cwd: dir, env }).exited).toBeNull();
  sidecar = await startSidecar({ config, env, dir });
  await until(async () => (await sidecar.metric('turnmark_entries_set_aside_total', { reader: 'scoring' })) === 1);
  await sidecar.sendSpans(after);
  await until(() => isDelivered(before[0]) && isDelivered(after[0]));
  expect((await sidecar.scoredTurns(2)).map(({ traceId }) => traceId)).toEqual([before[0].traceId, after[0].traceId]);
  const [file] = globSync(join(sidecar.dataDir, 'set-aside/app_insights/*.crashed.2.traces.pb'));
  expect(readFileSync(file).equals(deadly)).toBe(true);
});
