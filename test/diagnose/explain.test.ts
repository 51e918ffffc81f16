import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans, newTraceId } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';

test('explain tells each fate of a trace apart', async () => {
  const judge = await startJudge({
    reply: ({ data }) =>
      data.includes('stall') ? new Promise(() => {}) : { status: 400, error: { code: 'content_filter' } },
  });
  const sink = await startOtlpSink();
  sink.misbehave = () => ({ status: 503 });
  const evalOf = (name: string, evaluator: string, settings = {}) => ({
    name,
    evaluators: [{ evaluator: `builtin.${evaluator}` }],
    ...settings,
  });
  const sidecar = await startSidecar({
    config: {
      assembly: { late_wait: '1h' },
      exporters: { otlp: { endpoint: sink.url } },
      judge: { ...judge.config, budget: { turns_per_hour: 2 } },
      evals: [
        evalOf('checks', 'pii_leak'),
        evalOf('judged', 'fluency'),
        evalOf('rare', 'pii_leak', { sample_rate: 1e-12 }),
        evalOf('other', 'pii_leak', { source: { type: 'traces', service_name: 'elsewhere' } }),
      ],
    },
  });
  const send = async (spans: any[]) => sidecar.sendSpans(spans).then(() => spans[0].traceId);
  const explain = async (traceId: string) =>
    (await runCli(['explain', traceId, '-o', 'json'], { cwd: sidecar.dir })).json();
  const evalsOf = async (traceId: string) =>
    Object.fromEntries((await explain(traceId)).turns[0].evals.map((entry) => [entry.name, entry]));

  const refused = await send(chatSpans({ response: 'Mail \u001b[2Jpurser@mailbox.org' }));
  await sidecar.scoredTurns(1);
  const stalled = await send(chatSpans({ response: 'Please stall.' }));
  await until(() => judge.calls.length === 2);
  const overBudget = await send(chatSpans());
  const rootless = await send(chatSpans().slice(0, 1));
  const plain = await send([{ traceId: newTraceId(), name: 'GET /' }]);
  await until(() => sidecar.turns().length === 3);

  expect(await evalsOf(refused)).toMatchObject({
    checks: { results: [{ status: 'scored', passed: false }] },
    judged: { results: [{ status: 'errored', cause: 'content_filter' }] },
    rare: { state: 'not_sampled' },
    other: { state: 'filtered', why: expect.stringContaining('"test-app"') },
  });
  expect((await explain(refused)).exports).toEqual([
    { exporter: 'otlp', originals: 'pending', results: 'pending', last_error: expect.stringContaining('503') },
  ]);
  expect((await evalsOf(stalled)).judged.results).toMatchObject([{ status: 'pending' }]);
  expect((await evalsOf(overBudget)).judged.results).toMatchObject([{ reason: 'over_budget' }]);
  expect(await explain(rootless)).toMatchObject({ state: 'waiting', why: expect.stringContaining('root') });
  expect(await explain(plain)).toMatchObject({ state: 'no_turn', spans: 1 });
  expect(await explain(newTraceId())).toMatchObject({ state: 'never_seen' });

  await sidecar.stop('SIGKILL');
  const { stdout } = await runCli(['explain', refused.toUpperCase()], { cwd: sidecar.dir });
  for (const line of ['pii_leak: FAIL', 'fluency: ERROR (content_filter)', 'No sidecar is running'])
    expect(stdout).toContain(line);
  await Promise.all([judge.close(), sink.close()]);
});

test('explain names the switch when content is missing, and refuses what is no trace id', async () => {
  const sidecar = await startSidecar({ config: { assembly: { late_wait: '200ms' } } });
  const spans = chatSpans({ attributes: { 'gen_ai.input.messages': undefined, 'gen_ai.output.messages': undefined } });
  await sidecar.sendSpans(spans);
  await sidecar.scoredTurns(1);
  expect((await runCli(['explain', spans[0].traceId], { cwd: sidecar.dir })).stdout).toMatch(
    /content_missing.*CAPTURE_MESSAGE_CONTENT/,
  );
  expect(await runCli(['explain', 'abc'], { cwd: sidecar.dir })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('32 hex digits'),
  });
});
