import { hash } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { readRetained } from '../../src/log/sqlite/retained.ts';
import { openLogDatabase } from '../../src/log/sqlite/table.ts';
import { runCli } from '../support/cli.ts';
import { clockEarlyInTheHour, testClock } from '../support/clock.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans, encodeSpans, newTraceId } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startAppInsights, startOtlpSink } from '../support/sinks.ts';

async function closing<Server extends { close(): Promise<void> }>(starting: Promise<Server>) {
  const server = await starting;
  onTestFinished(() => server.close());
  return server;
}

const evalOf = (name: string, evaluators: string[], settings = {}) => ({
  name,
  evaluators: evaluators.map((evaluator) => ({ evaluator: `builtin.${evaluator}` })),
  ...settings,
});
const manyTurns = (count: number) =>
  Array.from({ length: count }, (_, index) => chatSpans({ query: `Question ${index}?` })).flat();
const outcomes = (turns, name: string) =>
  turns.flatMap(({ results }) => results).filter(({ criterion }) => criterion.name === name);

test('with two variables and no evals, a turn reaches Application Insights with its scores', async () => {
  const [azure, judge] = await Promise.all([
    closing(startAppInsights()),
    closing(startJudge({ apiKey: 'key', score: () => 2 })),
  ]);
  const sidecar = await startSidecar({
    env: { ...judge.env, APPLICATIONINSIGHTS_CONNECTION_STRING: azure.connectionString },
  });
  const spans = chatSpans();
  await sidecar.sendSpans(spans);
  await sidecar.sendSpans(spans);
  await sidecar.scoredTurns(1);
  await sidecar.sendSpans(spans);
  expect(await sidecar.stop()).toBe(0);

  expect(judge.calls.length).toBe(1);
  const events = azure.rows('customEvents');
  const labels = events.map(
    ({ properties: row }) => `${row['gen_ai.evaluation.name']} ${row['gen_ai.evaluation.score.label']}`,
  );
  expect(labels.toSorted()).toEqual([
    'coherence fail',
    'fluency fail',
    'pii_leak pass',
    'relevance fail',
    'response_finished pass',
    'secret_leak pass',
  ]);
  expect(events[0].tags).toMatchObject({
    'ai.operation.id': spans[0].traceId,
    'ai.operation.parentId': spans[0].spanId,
    'ai.cloud.role': 'test-app',
  });
  expect(azure.rows('requests').length).toBe(3);
});

test('originals and checks do not wait for a stalled judge, whose work resumes after a crash', async () => {
  let isStalled = true;
  const sink = await closing(startOtlpSink());
  const judge = await closing(startJudge({ reply: () => (isStalled ? new Promise(() => {}) : undefined) }));
  const config = {
    judge: judge.config,
    exporters: { otlp: { endpoint: sink.url } },
    results: { shapes: ['span'] },
    evals: [evalOf('live', ['pii_leak', 'fluency'])],
  };
  const first = await startSidecar({ config });
  await first.sendSpans(chatSpans());
  await until(() => sink.spans.length === 3 && judge.calls.length === 1);
  expect(await first.metric('turnmark_pending_results')).toBe(1);
  await first.stop('SIGKILL');

  isStalled = false;
  const second = await startSidecar({ config, dir: first.dir });
  await until(() => sink.spans.some(({ name }) => name === 'gen_ai.evaluation.fluency'));
  expect(second.turns().length).toBe(1);
});

test('results that wait out an outage are stored small, and leave whole after a restart, less a deleted trace', async () => {
  const sink = await closing(startOtlpSink());
  sink.misbehave = () => ({ status: 503 });
  const config = { exporters: { otlp: { endpoint: sink.url } }, evals: [evalOf('live', ['pii_leak'])] };
  const first = await startSidecar({ config });
  const spans = manyTurns(300);
  await first.sendSpans(spans);
  const resultEntries = () => [...readRetained(first.dataDir)].filter(({ payload }) => payload.origin === 'result');
  const resultsIn = (key: 'items' | 'plainSize') => resultEntries().reduce((sum, { payload }) => sum + payload[key], 0);
  await until(() => resultsIn('items') === 900);
  await first.stop('SIGKILL');
  const storedBytes = () => {
    using database = openLogDatabase(first.dataDir, true);
    return database.prepare('SELECT total(length(bytes)) AS bytes FROM entries').get()!.bytes as number;
  };
  const before = storedBytes();
  expect(before).toBeLessThan(resultsIn('plainSize') / 2);
  await runCli(['delete', 'trace', spans[0].traceId], { cwd: first.dir });
  expect(storedBytes()).toBeLessThan(before * 1.05);

  sink.misbehave = undefined;
  expect(await (await startSidecar({ config, dir: first.dir })).stop()).toBe(0);
  const scored = sink.spans.filter(({ name }) => name === 'gen_ai.evaluation.pii_leak').map(({ traceId }) => traceId);
  expect(new Set(scored)).toEqual(new Set(spans.slice(2).map(({ traceId }) => traceId)));
});

test('the budget limits judges and not checks, and a restart does not refill it', async () => {
  const judge = await closing(startJudge());
  const config = {
    judge: { ...judge.config, budget: { turns_per_hour: 8 } },
    evals: [evalOf('live', ['pii_leak', 'fluency'])],
  };
  const { env } = clockEarlyInTheHour();
  const first = await startSidecar({ config, env });
  await first.sendSpans(manyTurns(8));
  expect(
    outcomes(await first.scoredTurns(8), 'fluency').map(({ outcome, probability }) => [outcome.status, probability]),
  ).toEqual(Array(8).fill(['scored', 1]));
  await first.stop();

  const second = await startSidecar({ config, env, dir: first.dir });
  await second.sendSpans(manyTurns(20));
  const turns = await second.scoredTurns(28);
  expect(outcomes(turns, 'pii_leak').every(({ outcome }) => outcome.status === 'scored')).toBe(true);
  const overBudget = outcomes(turns, 'fluency').filter(({ outcome }) => outcome.reason === 'over_budget');
  expect(overBudget).toHaveLength(20);
});

test('each eval scores its own turns at its own level, and one that matches nothing says so', async () => {
  const evals = [
    evalOf('shop', ['pii_leak'], { source: { type: 'traces', service_name: 'shop' } }),
    evalOf('calls', ['pii_leak'], {
      evaluation_level: 'operation',
      source: { type: 'traces', filter: 'query.contains("7")' },
    }),
    evalOf('half', ['pii_leak'], { sample_rate: 0.5 }),
    evalOf('typo', ['pii_leak'], { source: { type: 'traces', agent_name: 'shopp' } }),
    evalOf('on-request', ['pii_leak'], { source: { type: 'traces', max_traces: 20 } }),
  ];
  const sidecar = await startSidecar({ config: { evals } });
  // With fixed trace ids, the sample is the same in every run.
  const spans = Array.from({ length: 65 }, (_, index) =>
    chatSpans({ query: `Question ${index % 60}?`, traceId: hash('md5', String(index)) }),
  );
  await sidecar.sendSpans(spans.slice(0, 60).flat(), { 'service.name': 'shop' });
  await sidecar.sendSpans(spans.slice(60).flat(), { 'service.name': 'desk' });
  const byEval = Object.groupBy(outcomes(await sidecar.scoredTurns(71), 'pii_leak'), (result: any) => result.evalName);
  expect(Object.keys(byEval).toSorted()).toEqual(['calls', 'half', 'shop']);
  expect([byEval.shop!.length, byEval.calls!.length]).toEqual([60, 6]);
  expect(byEval.half!.map(({ probability }) => probability)).toEqual(Array(32).fill(0.5));
  await until(() => sidecar.output.stderr.includes('has matched none'));
  expect(sidecar.output.stderr).toContain('"agent_names":["shop"');
});

test('a conversation is joined across traces and a restart, and scored once', async () => {
  const judge = await closing(startJudge());
  const clock = testClock();
  const evals = [evalOf('talk', ['coherence'], { evaluation_level: 'conversation' })];
  const options = { env: clock.env, config: { judge: judge.config, conversations: { idle: '5m' }, evals } };
  const say = (query: string) => chatSpans({ query, attributes: { 'gen_ai.conversation.id': 'thread-1' } });
  const first = await startSidecar(options);
  await first.sendSpans(say('Is there a night sailing?'));
  await first.scoredTurns(1);
  await first.stop('SIGKILL');
  clock.advance(6 * 60_000);
  const second = await startSidecar({ ...options, dir: first.dir });
  const last = say('And does it have cabins?');
  await second.sendSpans(last);
  await second.scoredTurns(2);
  expect(judge.calls).toEqual([]);

  clock.advance(6 * 60_000);
  const [, , joined] = await second.scoredTurns(3);
  expect(joined).toMatchObject({
    level: 'conversation',
    traceId: last[0].traceId,
    results: [{ outcome: { status: 'scored' } }],
  });
  expect(judge.calls.length).toBe(1);
  expect(judge.calls[0].data).toMatch(/night sailing.*have cabins/s);
});

test('results and self-traces that come back in, or reach another Turnmark, are not scored', async () => {
  const downstream = await startSidecar();
  const endpoint = downstream.urls.http;
  const upstream = await startSidecar({ config: { exporters: { otlp: { endpoint } }, self_tracing: { endpoint } } });
  await upstream.sendSpans(chatSpans());
  await upstream.stop();
  // Two originals, three result spans and one self-trace.
  expect(await downstream.metric('turnmark_received_items_total', { signal: 'traces' })).toBe(6);
  await downstream.stop();
  expect(downstream.turns().length).toBe(1);
});

test('time spent stopped does not count against a turn that is waiting for its root', async () => {
  const clock = testClock();
  const options = { env: clock.env, config: { assembly: { late_wait: '5m' } } };
  const [call, root] = chatSpans({ traceId: newTraceId() });
  const first = await startSidecar(options);
  await first.post('traces', encodeSpans([call]));
  await first.stop('SIGKILL');
  clock.advance(6 * 60_000);
  const second = await startSidecar({ ...options, dir: first.dir });
  await second.sendSpans([root]);
  await second.scoredTurns(1);
  expect(await second.metric('turnmark_turns_closed_total', { cause: 'timeout' })).toBe(0);
  expect(await second.metric('turnmark_turns_closed_total', { cause: 'complete' })).toBe(1);
});

test('the demo scores its good and bad replies', async () => {
  const { code, json } = await runCli(['demo', '--once', '-o', 'json']);
  expect(code).toBe(0);
  const { turns, evaluators } = json();
  expect(Object.values(evaluators).map(({ failed }: any) => failed)).toEqual([1, 1, 1, 1, 1, 1, 1]);
  expect(evaluators.pii_leak.passed).toBe(turns - 1);
});
