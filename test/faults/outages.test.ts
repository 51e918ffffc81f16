import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { JudgeOptions } from '../support/judge.ts';
import { newTraceId } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import type { Misbehaviour } from '../support/sinks.ts';
import { checkInvariants, missingFrom } from './invariants.ts';
import { startRig, type Rig } from './rig.ts';
import { exchangeOf, requestOf } from './traffic.ts';

/** Waits until a destination has all that is acknowledged by now. */
async function keepsFlowing(rig: Rig, destination: 'otlp' | 'app_insights') {
  const owed = new Set(missingFrom(rig, destination));
  await until(() => !missingFrom(rig, destination).some((record) => owed.has(record)));
}

test('an exporter goes through every kind of fault, and the other never waits for it', async () => {
  const rig = await startRig({ config: { exporters: { app_insights: { timeout: '1s' } } } });
  const soon = { 'retry-after': '1' };
  const faults: Misbehaviour[] = [
    'reset',
    'hang',
    { status: 503 },
    { status: 429, headers: soon },
    { status: 401 },
    { status: 439, headers: soon },
    { status: 307, headers: { location: `${rig.otlp.url}/v2.1/track` } },
  ];
  const finish = rig.load({ senders: 2 });
  for (const fault of faults) {
    let met = 0;
    rig.azure.misbehave = () => (met++, fault);
    await until(() => met > 0);
    await keepsFlowing(rig, 'otlp');
    // Without a success in between, the waits would grow with each fault.
    rig.azure.misbehave = undefined;
    const accepted = rig.azure.envelopes.length;
    await until(() => rig.azure.envelopes.length > accepted);
  }
  const seen = { tooLarge: 0, items: 0 };
  rig.azure.misbehave = ({ records }) => (records.length > 4 && ++seen.tooLarge ? { status: 413 } : undefined);
  await until(() => seen.tooLarge > 3);
  rig.azure.misbehave = undefined;
  rig.azure.rejectItem = () => (++seen.items % 5 === 0 ? { statusCode: 500, message: 'Try again' } : undefined);
  await until(() => seen.items > 50);
  rig.azure.rejectItem = undefined;
  await finish();
  await checkInvariants(rig);
});

test('records that are always refused, or too old, are set aside and block nothing', async () => {
  const rig = await startRig();
  rig.azure.misbehave = ({ body }) => (body.includes('unwelcome') ? { status: 400 } : undefined);
  const finish = rig.load({ senders: 2 });
  await rig.send(requestOf('traces', [{ traceId: newTraceId(), name: 'unwelcome' }]));
  await rig.moreTurns(12);
  await rig.send(requestOf('traces', [{ traceId: newTraceId(), start: Date.now() - 72 * 3_600_000 }]));
  await rig.moreTurns(12);
  await finish();
  await until(async () => (await rig.sidecar.metric('turnmark_export_dropped_total')) === 2);
  // The stand-in lists the old record as a breach of its rules.
  rig.azure.violations.length = 0;
  await checkInvariants(rig, { mayDrop: ['app_insights'] });
  expect(missingFrom(rig, 'app_insights').length).toBe(2);
  const files = readdirSync(join(rig.sidecar.dataDir, 'set-aside/app_insights'));
  expect(files.map((name) => name.split('.')[1]).toSorted()).toEqual(['refused', 'too_old']);
});

const later = { 'retry-after': '1' };

test.each<[string, string, JudgeOptions['reply']]>([
  ['down', 'judge_unavailable', () => ({ status: 503 })],
  ['slow', 'judge_timeout', () => new Promise(() => {})],
  ['throttled', 'judge_throttled', () => ({ status: 429, headers: later })],
  ['out of quota', 'judge_quota', () => ({ status: 429, headers: later, error: { code: 'insufficient_quota' } })],
])('while the judge is %s, work is bounded and ends with a reason', async (_name, cause, fault) => {
  const rig = await startRig({ config: { judge: { concurrency: 2, max_waiting: 20, max_wait: '2s' } } });
  rig.judgeFault = fault;
  await rig.sendExchange(exchangeOf(90));
  await until(() => rig.sidecar.metric('turnmark_pending_results'));
  expect(await rig.sidecar.metric('turnmark_pending_results')).toBeLessThanOrEqual(20);
  await keepsFlowing(rig, 'otlp');
  const { outcomes } = await checkInvariants(rig);
  expect(outcomes.scored).toBe(90);
  expect(outcomes.queue_full).toBeGreaterThanOrEqual(90 - 2 * 20);
  expect(outcomes[cause]).toBeGreaterThan(0);
  expect(
    outcomes[cause] +
      outcomes.queue_full +
      (outcomes.expired ?? 0) +
      (cause === 'judge_timeout' ? 0 : (outcomes.judge_timeout ?? 0)),
  ).toBe(90);

  rig.judgeFault = undefined;
  await until(async () => {
    await rig.sendExchange(exchangeOf(1));
    await rig.sidecar.scoredTurns(rig.turns.length);
    return rig.sidecar.metric('turnmark_scores_total', { evaluator: 'relevance' });
  });
  await checkInvariants(rig);
});
