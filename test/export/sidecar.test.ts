import { expect, test } from 'vitest';
import { loadCaptures } from '../support/captures.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { capturedRequests, scriptedPhrases, sinkFor } from './harness.ts';

test('the sidecar scores the captures on their full text, and exports the scores without it', async () => {
  const [otlp, azure] = [await sinkFor('otlp'), await sinkFor('app_insights', { maxAgeMs: Infinity })];
  const exporters = {
    otlp: { ...otlp.settings, content: 'drop' },
    app_insights: { ...azure.settings, content: 'drop' },
  };
  const sidecar = await startSidecar({ config: { exporters, results: { comment: true } } });
  // One request for each signal, so that no turn closes before all its records are there.
  const bySignal = Map.groupBy(capturedRequests(), ({ signal }) => signal);
  for (const signal of ['logs', 'traces'] as const) {
    await sidecar.post(signal, Buffer.concat(bySignal.get(signal)!.map(({ bytes }) => bytes)));
  }
  const scorable = loadCaptures().flatMap(({ expected }) => expected.turns.filter((turn: any) => turn.scorable));
  const finished = (rows: any[]) => rows.filter(({ name }) => name === 'gen_ai.evaluation.response_finished').length;
  await until(() => Math.min(finished(otlp.spans), finished(azure.rows('dependencies'))) >= scorable.length / 2);
  expect(await sidecar.stop()).toBe(0);

  const wire = Buffer.concat([...otlp.requests, ...azure.requests].map(({ body }) => body)).toString();
  expect(scriptedPhrases().filter((phrase) => wire.includes(phrase))).toEqual([]);
  expect(
    azure.rows('customEvents').map(({ properties }: any) => properties['gen_ai.evaluation.score.label']),
  ).toContain('pass');
  expect([...otlp.violations, ...azure.violations]).toEqual([]);
});

test('under drop, a personal conversation id and a file name stay in, and results still join their spans', async () => {
  const otlp = await sinkFor('otlp');
  const sidecar = await startSidecar({ config: { exporters: { otlp: { ...otlp.settings, content: 'drop' } } } });
  const [call, root] = chatSpans({ attributes: { 'gen_ai.conversation.id': 'whatsapp:+14155550166' } });
  await sidecar.sendSpans([call, { ...root, name: 'Divorce_MariaLopez.pdf' }]);
  const idsIn = (rows: any[]) => rows.flatMap(({ attributes }) => attributes['gen_ai.conversation.id'] ?? []);
  await until(() => idsIn(otlp.logs).length > 0 && idsIn(otlp.spans).length > 0);
  expect([...new Set(idsIn([...otlp.spans, ...otlp.logs]))]).toEqual([expect.stringMatching(/^[\da-f]{16}$/)]);
  expect(Buffer.concat(otlp.requests.map(({ body }) => body)).toString()).not.toMatch(/4155550166|Lopez/);
});

test('what a dead exporter could not take survives kill -9, and the other exporter never waits', async () => {
  const [otlp, azure] = [await sinkFor('otlp'), await sinkFor('app_insights')];
  azure.misbehave = () => 'hang';
  const config = { exporters: { otlp: otlp.settings, app_insights: azure.settings } };
  const first = await startSidecar({ config });
  await first.sendSpans(chatSpans());
  await until(() => otlp.names().includes('gen_ai.evaluation.pii_leak'));
  await first.stop('SIGKILL');

  azure.misbehave = undefined;
  await startSidecar({ config, dir: first.dir });
  await until(() => ['chat', 'gen_ai.evaluation.pii_leak'].every((name) => azure.names().includes(name)));
  expect(azure.violations).toEqual([]);
});
