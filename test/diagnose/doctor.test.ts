import { expect, test } from 'vitest';
import { runCli, tempDir } from '../support/cli.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startAppInsights, startOtlpSink } from '../support/sinks.ts';

const doctor = async (cwd: string) => {
  const { code, json, stdout } = await runCli(['doctor', '-o', 'json'], { cwd });
  return { code, stdout, checks: Object.fromEntries(json().checks.map((finding) => [finding.check, finding])) };
};

test('doctor passes a working set-up whose sidecar is running', async () => {
  const azure = await startAppInsights();
  const sidecar = await startSidecar({
    config: { exporters: { app_insights: { connection_string: azure.connectionString } } },
  });
  const { code, checks } = await doctor(sidecar.dir);
  expect([code, checks['exporters.app_insights'].status, azure.envelopes.length]).toEqual([0, 'ok', 1]);
  await azure.close();
});

test('doctor names a taken port, a refusing exporter and a judge that passes everything', async () => {
  const [sink, judge] = await Promise.all([startOtlpSink(), startJudge({ apiKey: 'judge-key-of-this-test' })]);
  sink.misbehave = () => ({ status: 401 });
  const config = {
    receivers: { http: { listen: `127.0.0.1:${judge.port}` }, grpc: false },
    admin: { listen: '127.0.0.1:0' },
    exporters: { otlp: { endpoint: sink.url } },
    judge: judge.config,
  };
  const { code, checks, stdout } = await doctor(tempDir({ 'turnmark.yaml': config }));
  expect(code).toBe(1);
  expect(checks).toMatchObject({
    admin: { status: 'ok' },
    'receivers.http': { status: 'failed', fix: expect.stringContaining('receivers.http.listen') },
    'exporters.otlp': { status: 'failed', message: expect.stringContaining('401') },
    judge: { status: 'failed', message: expect.stringContaining('not fit') },
  });
  expect(stdout).not.toContain('judge-key-of-this-test');
  await Promise.all([sink.close(), judge.close()]);
});

test('doctor reports a config that does not load', async () => {
  const { code, checks } = await doctor(tempDir({ 'turnmark.yaml': 'jduge: {}' }));
  expect([code, checks.config.message]).toEqual([1, expect.stringContaining('Did you mean "judge"')]);
});

test('doctor offers both ways in until telemetry arrives, and then names what is wrong with it', async () => {
  const azure = await startAppInsights();
  const evaluators = [{ evaluator: 'builtin.pii_leak' }];
  const sidecar = await startSidecar({
    config: {
      exporters: { app_insights: { connection_string: azure.connectionString } },
      evals: [{ name: 'chats', evaluation_level: 'conversation', evaluators }],
    },
  });
  const before = await doctor(sidecar.dir);
  expect([before.code, before.checks.telemetry.status]).toEqual([0, 'warning']);
  expect(before.checks.telemetry.fix).toMatch(/distro.*results.*OTEL_EXPORTER_OTLP_ENDPOINT/);

  await sidecar.sendSpans(chatSpans({ attributes: { '_MS.sampleRate': 20 } }));

  await until(() => sidecar.metric('turnmark_turns_without_conversation_id_total'));
  await until(() => azure.rows('requests').length);
  expect((await doctor(sidecar.dir)).checks).toMatchObject({
    telemetry: { status: 'ok', message: expect.stringContaining('The running sidecar has received') },
    sent_twice: { status: 'warning', message: expect.stringContaining('send: results') },
    no_conversation_id: { status: 'warning', message: expect.stringContaining('"chats"') },
  });
  await azure.close();
});
