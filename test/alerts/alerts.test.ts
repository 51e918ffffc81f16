import { expect, test } from 'vitest';
import { Monitor } from '../../src/alerts/monitor.ts';
import { defaultChecksOf, defaultEval } from '../../src/config/default-eval.ts';
import { alertsSchema } from '../../src/config/sections/alerts.ts';
import { emptyTally } from '../../src/model/stats.ts';
import { DAY_MS } from '../../src/model/time.ts';
import { chatSpans } from '../support/otlp.ts';
import { seededRandom } from '../support/random.ts';
import { startServer, until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { falseAlarmsAMonth, MINUTES_A_DAY, minutesToDetect, simulate } from './simulation.ts';

test('a steady 90% at 100 turns an hour raises under one false alarm a month', () => {
  expect(falseAlarmsAMonth(6)).toBeLessThan(1);
});

test('a fall to 70% is caught within two hours in 95% of trials', () => {
  expect(minutesToDetect(300).filter(Number.isFinite).length).toBeGreaterThanOrEqual(285);
});

test.each([
  ['quality_fell', { passRate: 0.6 }],
  ['evaluator_failing', { errorRate: 0.9 }],
  ['traffic_stopped', { turnsAnHour: 0 }],
])('%s is raised once however long it lasts, and recovers once', (kind, trouble) => {
  const isInTrouble = (minute: number) => minute >= MINUTES_A_DAY && minute < 3 * MINUTES_A_DAY;
  const alerts = simulate(seededRandom(3), 4 * MINUTES_A_DAY, (minute) => (isInTrouble(minute) ? trouble : {}));
  expect(alerts.map((alert) => [alert.kind, alert.state, isInTrouble(alert.time - 1)])).toEqual([
    [kind, 'firing', true],
    [kind, 'recovered', false],
  ]);
});

test('a rate that hovers at the floor alerts no more often than the cool-down allows', () => {
  const settings = { quality: { floor: 0.9 }, cool_down: '6h' };
  const times = simulate(seededRandom(4), 3 * MINUTES_A_DAY, () => ({}), { settings })
    .filter(({ state }) => state === 'firing')
    .map(({ time }) => time);
  expect(times.length).toBeGreaterThan(2);
  expect(times.slice(1).every((time, index) => time - times[index] >= 360)).toBe(true);
});

test.each([
  ['default', 'missing_input', false, []],
  ['default', 'no_context', false, []],
  ['default', 'missing_input', true, ['coverage_low']],
  ['default', 'content_missing', false, ['coverage_low']],
  ['chosen', 'missing_input', false, ['coverage_low']],
])('in the %s eval, a check that skips as %s (having scored before: %s) raises %j', (name, reason, didScore, kinds) => {
  const now = 2 * DAY_MS;
  const tallyOf = (_subject, _from, to: number) =>
    didScore && to < now
      ? { ...emptyTally(), passed: 40 }
      : { ...emptyTally(), skipped: 40, reasons: { [reason]: 40 } };
  const defaultChecks = defaultChecksOf({ ...defaultEval(false), name });
  const monitor = new Monitor(alertsSchema.parse({ webhooks: [{ url: 'http://127.0.0.1/' }] }));
  const alerts = monitor.check(now, [{ name, evaluators: ['tool_call_valid'], defaultChecks }], tallyOf);
  expect(alerts.map(({ kind }) => kind)).toEqual(kinds);
});

test('an alert reaches each kind of webhook with links and no text, is retried, and survives a restart', async () => {
  const posts: { path: string; body: any }[] = [];
  let isDown = true;
  const hooks = await startServer((request, body, response) => {
    if (isDown && request.url === '/slack') return response.writeHead(503).end();
    posts.push({ path: request.url!, body: JSON.parse(body.toString()) });
    return response.end();
  });
  const config = {
    evals: [{ name: '<!channel>', evaluators: [{ evaluator: 'builtin.pii_leak' }] }],
    alerts: {
      webhooks: ['json', 'slack', 'teams'].map((format) => ({ url: `${hooks.url}/${format}`, format })),
      quality: { floor: 0.5, min_sample: 4 },
      check_every: '100ms',
    },
  };
  const turns = (count: number, response?: string) =>
    Array.from({ length: count }, () => chatSpans({ response })).flat();
  const first = await startSidecar({ config });
  await first.sendSpans(turns(4, 'Write to purser@mailbox.org about it.'));
  await until(() => posts.length === 2);
  await first.stop();
  expect(first.output.stderr).not.toContain(hooks.url);

  isDown = false;
  const second = await startSidecar({ config, dir: first.dir });
  await until(() => posts.length === 3);
  await second.sendSpans(turns(8));
  await until(() => posts.length === 6);
  await hooks.close();

  const to = (path: string) => posts.filter((post) => post.path === path).map(({ body }) => body);
  expect(to('/json')).toMatchObject([
    { kind: 'quality_fell', state: 'firing', evaluator: 'pii_leak' },
    { state: 'recovered' },
  ]);
  expect(to('/json')[0].examples).toEqual([4, 3, 2].map((id) => `${first.urls.admin}/#/turns/${id}`));
  expect(JSON.stringify(to('/slack'))).not.toContain('<!channel>');
  expect(to('/teams')[0].attachments).toMatchObject([
    { contentUrl: null, content: { $schema: expect.any(String), actions: { length: 4 } } },
  ]);
  expect(JSON.stringify(posts)).not.toContain('purser');
});
