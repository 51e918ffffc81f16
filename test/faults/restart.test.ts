import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { testClock } from '../support/clock.ts';
import { chatSpans, newSpanId } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { checkInvariants, missingFrom } from './invariants.ts';
import { killRounds, startRig } from './rig.ts';
import { bulk, exchangeOf, requestOf } from './traffic.ts';

test('kill -9 at random moments loses nothing, and nor does a client that then resends everything', async () => {
  const rig = await startRig();
  await killRounds(rig, 3);
  const { turns, outcomes } = await checkInvariants(rig);
  expect(outcomes).toEqual({ scored: 2 * turns });

  const calls = rig.judge.calls.length;
  await rig.stop('SIGKILL');
  await rig.start();
  await Promise.all([...rig.acknowledged].toReversed().map((request) => rig.send(request)));
  await rig.sendExchange(exchangeOf(1));
  await checkInvariants(rig);
  expect(rig.judge.calls.length).toBe(calls + 1);
  expect(await rig.sidecar.metric('turnmark_late_records_total')).toBeGreaterThan(turns);
});

test('SIGTERM finishes the work in flight, so that nothing is judged or delivered twice', async () => {
  const rig = await startRig();
  rig.judgeFault = () => sleep(200);
  rig.otlp.misbehave = () => ({ delayMs: 100 });
  const finish = rig.load();
  await rig.moreTurns(60);
  expect(await rig.stop('SIGTERM')).toBe(0);
  expect([rig.inherited, missingFrom(rig, 'otlp'), missingFrom(rig, 'app_insights')]).toEqual([0, [], []]);
  await rig.start();
  await finish();
  const { turns, repeats } = await checkInvariants(rig);
  expect([rig.judge.calls.length, repeats]).toEqual([turns, 0]);
});

test('a turn that is open through two stops is charged for neither', async () => {
  const clock = testClock();
  const rig = await startRig({ env: clock.env, config: { assembly: { late_wait: '5m', tool_wait: '5m' } } });
  const { turns, requests } = exchangeOf(3);
  await rig.send(requests[0]);
  await rig.stop('SIGKILL');
  clock.advance(6 * 60_000);
  await rig.start();
  await rig.send(bulk(100));
  await rig.stop('SIGKILL');
  await rig.start();
  await rig.sendExchange({ turns, requests: requests.slice(1) });
  await checkInvariants(rig);
});

test('what trails a closed turn is no turn of its own, after a restart or in a replay', async () => {
  const rig = await startRig();
  // While it is open, a restart replays everything after it.
  const held = exchangeOf(1);
  await rig.send(held.requests[0]);
  const start = Date.now();
  const trailing = [1, 2].map(() => {
    const [turn] = exchangeOf(1).turns;
    const [call, root] = chatSpans({ ...turn, start });
    const title = {
      traceId: turn.traceId,
      start: start + 20,
      system: 'Write a title for this chat.',
      response: 'Ferry',
    };
    const late = { ...chatSpans({ ...title, query: turn.query })[0], spanId: newSpanId(), parentSpanId: root.spanId };
    return { turn, whole: requestOf('traces', [call, root]), late: requestOf('traces', [late]) };
  });
  await rig.sendExchange({ turns: trailing.map(({ turn }) => turn), requests: trailing.map(({ whole }) => whole) });
  await rig.sidecar.scoredTurns(2);
  await rig.send(trailing[0].late);
  await until(() => rig.sidecar.metric('turnmark_late_records_total'));

  await rig.stop('SIGKILL');
  await rig.start();
  // The replay has come to the first title.
  await until(async () => (await rig.sidecar.metric('turnmark_late_records_total')) === 3);
  await rig.send(trailing[1].late);
  await rig.sendExchange({ turns: held.turns, requests: held.requests.slice(1) });
  await checkInvariants(rig);
  // The two replayed answers, and both titles.
  await until(async () => (await rig.sidecar.metric('turnmark_late_records_total')) === 4);
});

test('an entry that no reader can read is passed over and counted, and what follows it goes on', async () => {
  const rig = await startRig();
  rig.otlp.misbehave = rig.azure.misbehave = () => 'hang';
  const { turns, requests } = exchangeOf(3);
  const damaged = bulk(100);
  await rig.send(requests[0]);
  await rig.send(damaged);
  await rig.stop('SIGKILL');
  {
    using log = new DatabaseSync(join(rig.sidecar.dataDir, 'log.db'));
    log.exec('UPDATE entries SET gzipped = 1, bytes = zeroblob(length(bytes)) WHERE offset = 1');
  }
  rig.acknowledged.delete(damaged);
  rig.otlp.misbehave = rig.azure.misbehave = undefined;
  await rig.start();
  await rig.sendExchange({ turns, requests: requests.slice(1) });
  await checkInvariants(rig, { mayDrop: ['otlp', 'app_insights'] });
  expect([missingFrom(rig, 'otlp'), missingFrom(rig, 'app_insights')]).toEqual([[], []]);
  expect(await rig.sidecar.metric('turnmark_export_dropped_total', { reason: 'unencodable' })).toBe(2);
  expect(await rig.sidecar.metric('turnmark_scoring_faults_total')).toBe(1);
});
