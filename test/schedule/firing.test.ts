import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { expireScheduledRunText } from '../../src/store/runs/erase.ts';
import { runCli } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startAppInsights, startOtlpSink } from '../support/sinks.ts';
import { openTestStore } from '../support/stores.ts';
import { judgeForTest, LEAK, RELEVANCE, startWithClient } from './harness.ts';
import { RESOURCE_ID, startLogsApi } from './logs-api.ts';
import { envelopes, HOUR, inferenceSpans, OWN_QUERY } from './telemetry.ts';

const DAILY = { frequency: 'day' as const };
const turns = (count: number, prefix = 'Question') =>
  Array.from({ length: count }, (_, index) => chatSpans({ query: `${prefix} ${index}?` })).flat();

async function otlpSink() {
  const sink = await startOtlpSink();
  onTestFinished(() => sink.close());
  const results = () => sink.spans.filter(({ name }) => name.startsWith('gen_ai.evaluation.'));
  return { results, exporters: { otlp: { endpoint: sink.url } } };
}

/** Sends spans, and waits out the quiet time after which their turns close. */
async function sendTurns(sidecar: any, spans: any[]) {
  await sidecar.sendSpans(spans);
  await sleep(150);
}

test('a cron trigger fires by itself, as a run whose results join the trace and the overview', async () => {
  const { results, exporters } = await otlpSink();
  const evals = [
    { name: 'live', evaluators: [{ evaluator: 'builtin.secret_leak' }] },
    { name: 'often', trigger: { cron: '*/2 * * * * *' }, evaluators: LEAK },
  ];
  const sidecar = await startWithClient({ config: { evals, exporters } });
  const [call, root] = chatSpans();
  await sidecar.sendSpans([call, root]);
  const result = await until(() => results().find(({ name }) => name.endsWith('pii_leak')));
  await sidecar.client.disableSchedule({ name: 'often' });
  expect(result).toMatchObject({ traceId: call.traceId, parentSpanId: call.spanId });
  expect((await sidecar.resultNames(1)).map((names) => names.toSorted())).toEqual([
    ['live/secret_leak', 'often/pii_leak'],
  ]);

  const overview = await sidecar.client.getOverview();
  expect(overview.evals.find(({ name }) => name === 'often')!.evaluators).toMatchObject([{ passed: 1 }]);
  const listed = await runCli(['eval', 'run', 'list', '--eval', 'often'], { cwd: sidecar.dir });
  expect(listed.stdout).toMatch(/often +completed .* 1 +100.0%/);
  expect(await sidecar.client.deleteTrace({ trace_id: call.traceId })).toMatchObject({ turns: 1, run_items: 1 });
});

test('a crash during a run judges no finished turn again, and exports each result once', async () => {
  let isStuck = true;
  const judge = await judgeForTest({
    reply: ({ data }) => (isStuck && data.includes('Slow') ? new Promise(() => {}) : undefined),
  });
  const { results, exporters } = await otlpSink();
  const config = { judge: judge.config, exporters, evals: [{ name: 'daily', trigger: DAILY, evaluators: RELEVANCE }] };
  const first = await startWithClient({ config });
  await sendTurns(first, [...turns(3), ...turns(1, 'Slow')]);
  await first.client.runSchedule({ name: 'daily' });
  await until(async () => (await first.client.listRuns()).items[0]?.progress.done === 3 && judge.calls.length === 4);
  await sendTurns(first, turns(1, 'Next'));
  await first.stop('SIGKILL');

  isStuck = false;
  const second = await startWithClient({ config, dir: first.dir });
  await second.idle('daily');
  await second.run('daily');
  const { items } = await second.client.listRuns();
  expect(items.map(({ status, result_counts }) => [status, result_counts.passed])).toEqual([
    ['completed', 1],
    ['completed', 4],
  ]);
  await second.stop();
  expect(new Set(results().map(({ traceId }) => traceId)).size).toBe(5);
  expect([results().length, judge.calls.length]).toEqual([5, 6]);
});

test('above the budget an even share is judged, with its probability, and checks still see every turn', async () => {
  const judge = await judgeForTest();
  const sidecar = await startWithClient({ config: { judge: { ...judge.config, budget: { turns_per_hour: 3 } } } });
  await sidecar.client.putSchedule({
    name: 'daily',
    trigger: { ...DAILY, keep_runs: 1 },
    evaluators: [...LEAK, ...RELEVANCE],
  });
  await sendTurns(sidecar, turns(12));
  await sidecar.run('daily');
  const scored = sidecar.turns().flatMap(({ results }) => results.filter(({ outcome }) => outcome.status === 'scored'));
  const probabilities = (name: string) =>
    scored.filter(({ criterion }) => criterion.name === name).map(({ probability }) => probability);
  expect(probabilities('relevance')).toEqual([0.25, 0.25, 0.25]);
  expect(probabilities('pii_leak')).toEqual(Array(12).fill(1));

  await sendTurns(sidecar, turns(2, 'Later'));
  await sidecar.run('daily');
  expect(judge.calls).toHaveLength(3);
  expect((await sidecar.client.listRuns()).items).toMatchObject([{ unscored: [{ code: 'over_budget', count: 2 }] }]);
});

test("a scheduled run's text expires and its scores stay, while a run that was asked for stays whole", async () => {
  const sidecar = await startWithClient({ config: { evals: [{ name: 'daily', trigger: DAILY, evaluators: LEAK }] } });
  const { client, dataDir } = sidecar;
  const store = await openTestStore({ data_dir: dataDir });
  const rowsOf = async (run: string) => (await client.listRunItems({ run })).items;
  await sendTurns(sidecar, turns(3, 'Early'));
  await sidecar.run('daily');
  const [scheduled] = (await client.listRuns()).items;
  while (await expireScheduledRunText(store, Date.parse(scheduled.finished_at!)));
  expect(JSON.stringify(await rowsOf(scheduled.id))).toContain('Early 2');

  while (await expireScheduledRunText(store, Date.now()));
  expect(await rowsOf(scheduled.id)).toMatchObject(
    Array(3).fill({ status: 'passed', results: [{ score: 1, reason: '' }] }),
  );
  expect(readFileSync(join(dataDir, 'runs.db')).includes('Early')).toBe(false);

  const asked = await client.startRun({ eval: 'daily' });
  await until(async () => (await client.getRun({ run: asked.id })).status === 'completed');
  while (await expireScheduledRunText(store, Date.now()));
  expect(JSON.stringify(await rowsOf(asked.id))).toContain('Early 2');
});

test('a run stops calling the judge once the daily tokens are spent', async () => {
  const judge = await judgeForTest({ reply: () => sleep(20) });
  const settings = { ...judge.config, concurrency: 1, budget: { tokens_per_day: 10 } };
  const sidecar = await startWithClient({
    config: { judge: settings, evals: [{ name: 'daily', trigger: DAILY, evaluators: RELEVANCE }] },
  });
  await sendTurns(sidecar, turns(100));
  await sidecar.run('daily');
  expect((await sidecar.client.listRuns()).items[0].unscored).toMatchObject([
    { code: 'over_budget', count: 100 - judge.calls.length },
  ]);
});

test('history from last week is estimated for free, and its scores reach their traces once', async () => {
  const [judge, api, insights] = [await judgeForTest(), await startLogsApi(), await startAppInsights()];
  onTestFinished(() => insights.close());
  const spans = inferenceSpans({
    start: Date.now() - 150 * HOUR,
    attributes: { 'app.context': 'The pier opens at nine.' },
  });
  // This call is its trace's root.
  const [alone] = inferenceSpans({
    start: Date.now() - 140 * HOUR,
    query: 'And the kiosk?',
    attributes: { 'app.context': 'Nine too.' },
  });
  api.ingest(envelopes([...spans, { ...alone, parentSpanId: undefined }]));
  const backfill = {
    name: 'backfill',
    data: { resource_id: RESOURCE_ID, query: OWN_QUERY, lookback_hours: 168 },
    evaluators: { grounded: { id: 'builtin.groundedness', data_mapping: { context: '${data.Context}' } } },
    properties: { AzureMSIClientId: 'reader-id' },
  };
  const exporters = { app_insights: { connection_string: insights.connectionString } };
  const config = { judge: judge.config, history: { endpoint: api.url }, exporters, evals: [backfill] };
  const sidecar = await startWithClient({ config, env: api.env });
  const cli = (...args: string[]) => runCli(['schedule', 'run', 'backfill', ...args], { cwd: sidecar.dir });

  const estimate = (await cli('--dry-run', '-o', 'json')).json();
  expect([estimate.rows, estimate.judged_turns, judge.calls.length]).toEqual([2, 2, 0]);
  expect((await cli()).stdout).toContain('2 turns; 2 passed');
  expect(judge.calls.map(({ data }) => data).join()).toContain('The pier opens at nine.');
  const ratio = estimate.estimated_tokens.input / (await sidecar.client.listRuns()).items[0].usage.input_tokens;
  expect(Math.abs(Math.log2(ratio))).toBeLessThan(1);
  await sidecar.run('backfill');
  await sidecar.stop();

  const rows = insights
    .rows('traces')
    .map(({ tags, properties }) => [tags['ai.operation.id'], tags['ai.operation.parentId'], properties['event.name']]);
  expect(rows).toEqual([
    [spans[1].traceId, spans[1].spanId, 'gen_ai.evaluation.grounded'],
    [alone.traceId, undefined, 'gen_ai.evaluation.grounded'],
  ]);
  expect([insights.violations, new Set(api.identities)]).toEqual([[], new Set(['reader-id'])]);
});

test("retention reaches a scheduled run's text by itself", async () => {
  const evals = [{ name: 'often', trigger: { cron: '*/2 * * * * *' }, evaluators: LEAK }];
  const sidecar = await startWithClient({ config: { evals, retention: { max_age: '1s' } } });
  await sidecar.sendSpans(turns(1));
  const run = await until(async () => (await sidecar.client.listRuns()).items.find(({ progress }) => progress.done));
  await sidecar.resultNames(1);
  await sidecar.client.disableSchedule({ name: 'often' });
  await until(async () => !JSON.stringify(await sidecar.client.listRunItems({ run: run.id })).includes('Question 0'));
  expect((await sidecar.client.getRun({ run: run.id })).result_counts.passed).toBe(1);
});
