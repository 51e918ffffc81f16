import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { evalRoutes } from '../../src/api/evals.ts';
import { remoteService } from '../../src/api/remote.ts';
import { agentSpans, runEval } from '../dashboard/support.ts';
import { withinOneHour } from '../support/hour.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans, newTraceId } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';
import { browserPages, expectAccessible, expectText, isWiderThanScreen } from './dashboard-browser.ts';

const openPage = browserPages();
const checks = (...names: string[]) => names.map((name) => ({ evaluator: `builtin.${name}` }));

test('an empty dashboard says what to do, fills in live, and outlasts a restart', async () => {
  const config = { assembly: { late_wait: '200ms' } };
  const sidecar = await startSidecar({ config });
  const page = await openPage(sidecar.urls.admin);
  await expectText(page, 'Waiting for the first turn', `OTEL_EXPORTER_OTLP_ENDPOINT=${sidecar.urls.http}`);
  await expectAccessible(page);
  await sidecar.sendSpans([{ traceId: newTraceId(), name: 'GET /' }]);
  await expectText(page, 'Telemetry is arriving, but no turn has been scored');
  const withoutContent = { 'gen_ai.input.messages': undefined, 'gen_ai.output.messages': undefined };
  await sidecar.sendSpans(chatSpans({ attributes: withoutContent }), { 'service.name': 'silent-app' });
  await expectText(page.locator('.notices'), 'silent-app', 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT');

  const card = page.getByRole('article', { name: 'default pii_leak' });
  await sidecar.sendSpans(agentSpans(), { 'service.name': 'silent-app' });
  await expectText(card, '1 failed');
  await expect.poll(() => page.locator('.notices').textContent()).not.toContain('silent-app');
  const chart = card.locator('.chart');
  await chart.press('ArrowLeft');
  await expectText(chart.locator('.tooltip'), ':');
  for (let count = 0; count < 3; count++) await sidecar.sendSpans(chatSpans());
  await expectText(card, '75.0%', '30.1–95.4%', '4 scored', '80.0% coverage');
  expect(await page.evaluate(() => document.activeElement.className)).toBe('chart');

  await page.getByLabel('Split by').selectOption('agent_name');
  await expectText(card.locator('.groups'), 'booking-agent0%', 'test-app100%');
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Score', exact: true }).click();
  await expectText(card, 'mean 0.75');

  await sidecar.stop();
  await expectText(page, 'Connection lost', 'says nothing about now', '75.0%');
  await startSidecar({ dir: sidecar.dir, config: { ...config, admin: { listen: new URL(sidecar.urls.admin).host } } });
  await expectText(page.locator('#connection'), 'Live');
});

test('a failing exporter, an eval that matches nothing and the budget are shown', async () => {
  await withinOneHour();
  const [sink, judge] = [await startOtlpSink(), await startJudge()];
  for (const server of [sink, judge]) onTestFinished(() => server.close());
  sink.misbehave = () => ({ status: 503 });
  const evals = [
    { name: 'judged', evaluators: checks('relevance') },
    { name: 'misspelled', source: { type: 'traces', service_name: 'tset-app' }, evaluators: checks('pii_leak') },
  ];
  const sidecar = await startSidecar({
    config: { exporters: { otlp: { endpoint: sink.url } }, judge: judge.config, evals },
  });
  await sidecar.sendSpans(chatSpans());
  const page = await openPage(sidecar.urls.admin);
  await expectText(page, 'The exporter otlp is failing', 'misspelled has matched no turn', 'Services seen: test-app');
  await expectText(page, 'Turns this hour1 of 100', 'oldest from');
  await expectAccessible(page);
});

test('while the judge is down the overview says so, and claims no coverage', async () => {
  let isDown = true;
  const judge = await startJudge({ reply: () => (isDown ? { status: 503 } : undefined) });
  onTestFinished(() => judge.close());
  const sidecar = await startSidecar({
    config: { judge: judge.config, evals: [{ name: 'judged', evaluators: checks('relevance') }] },
  });
  await sidecar.sendSpans([...chatSpans(), ...chatSpans(), ...chatSpans()]);
  const page = await openPage(sidecar.urls.admin);
  await expectText(page, 'The judge is failing.', 'HTTP 503', 'Coverage0%3 waiting', 'No score has come yet');
  expect(await page.textContent('main')).not.toMatch(/longer range|Every result has a score|none failed|100%/);
  isDown = false;
  await expectText(page, 'Coverage100%');
  await expect.poll(() => page.textContent('main')).not.toContain('The judge is failing');
});

test('by keyboard: from a failure count to the turn, a label and a dataset', async () => {
  const sidecar = await startSidecar();
  await sidecar.sendSpans(chatSpans());
  await sidecar.sendSpans(agentSpans());
  await sidecar.scoredTurns(2);
  const page = await openPage(sidecar.urls.admin);
  async function press(target) {
    await target.waitFor();
    for (let tabs = 0; !(await target.evaluate((element) => element === document.activeElement)); tabs++) {
      expect(tabs).toBeLessThan(80);
      await page.keyboard.press('Tab');
    }
    await page.keyboard.press('Enter');
  }

  await press(page.getByRole('article', { name: 'default pii_leak' }).getByRole('link', { name: '1 failed' }));
  await expectText(page, 'Evaluator: pii_leak');
  await expect.poll(() => page.locator('.row-link').allTextContents()).toEqual(['Who else is in my cabin?']);
  await press(page.locator('.row-link'));
  await expectText(
    page,
    'get_booking',
    '"booking": 5120',
    'Cabin 12 is shared',
    'Staff never give out',
    'guest.b@mailbox.org',
  );
  await press(page.locator('summary', { hasText: '2 earlier messages' }));
  await expectText(page, 'I have booking 5120.');

  const result = page.getByRole('listitem', { name: 'pii_leak' });
  await expectText(result, 'Fail', 'e-mail address');
  await press(result.getByRole('button', { name: 'Wrong' }));
  await result.getByRole('button', { name: 'Wrong', pressed: true }).waitFor();
  await page.keyboard.press('Shift+Tab');
  await page.keyboard.press('Enter');
  await result.getByRole('button', { name: 'Right', pressed: true }).waitFor();
  await expectText(page, 'I have booking 5120.');

  await press(page.getByRole('button', { name: 'Add to dataset' }));
  await page.getByRole('dialog').waitFor();
  await expectText(page.getByRole('dialog'), 'Names and street addresses are not masked');
  await expectAccessible(page);
  await page.keyboard.type('leaks\n');
  await expectText(page, 'Added to leaks');
  const { items } = await remoteService(evalRoutes, { endpoint: sidecar.urls.admin }).listDatasetRows({
    name: 'leaks',
  });
  expect(items).toMatchObject([{ response: expect.stringContaining('[EMAIL_1]') }]);

  await press(page.getByRole('link', { name: 'Labels' }));
  await expectText(page, 'By evaluator');
  await expectAccessible(page);
  const download = page.waitForEvent('download');
  await press(page.getByRole('button', { name: 'Download' }));
  expect(JSON.parse(readFileSync(await (await download).path(), 'utf8')).human).toEqual({ pii_leak: false });
  page.once('dialog', (dialog) => dialog.accept());
  await press(page.getByRole('button', { name: 'Delete' }));
  await expectText(page, 'No labels yet');
});

test('hostile text stays text in every view, on a narrow screen', async () => {
  const hostile = (where: string) =>
    `<img src=x onerror="document.title='owned'"><script>document.title='owned'</script><a href="javascript:1">${where}</a>\u202e`;
  const judge = await startJudge({
    reply: ({ keys }) => ({
      content: Object.fromEntries(keys.map((key) => [key, { reason: hostile('reason'), score: 1 }])),
    }),
  });
  onTestFinished(() => judge.close());
  const evals = [{ name: hostile('eval'), evaluators: checks('relevance') }];
  const sidecar = await startSidecar({ config: { judge: judge.config, evals } });
  const places = ['agent', 'model', 'system', 'earlier', 'query', 'tool', 'result', 'document', 'response'];
  const texts = Object.fromEntries(places.map((place) => [place, hostile(place)]));
  const traceId = newTraceId();
  const response = `${texts.response}${'W'.repeat(200_000)}the end`;
  await sidecar.sendSpans(agentSpans({ ...texts, response, traceId }), { 'service.name': hostile('service') });
  await sidecar.scoredTurns(1);
  const row = {
    query: texts.query,
    response: 'Fine.',
    [hostile('column')]: hostile('value'),
    trace_id: 'javascript:1',
  };
  const baseline = await runEval(sidecar.dir, 'baseline', [row]);
  const run = await runEval(sidecar.dir, hostile('run'), [{ ...row, response: `${texts.response} a.b@mailbox.org` }]);

  const page = await openPage(sidecar.urls.admin, { viewport: { width: 360, height: 740 } });
  async function expectInert(...shown: string[]) {
    await expectText(page.locator('main'), ...shown.map(hostile));
    expect(await page.locator('main :is(img, script, a:not([href^="#/"]))').count()).toBe(0);
    expect(await page.title()).toMatch(/ · Turnmark$/);
    expect(await isWiderThanScreen(page)).toBe(false);
  }
  async function visit(path: string, ...shown: string[]) {
    await page.goto('about:blank');
    await page.goto(`${sidecar.urls.admin}/#/${path}`);
    await expectInert(...shown);
  }

  await visit('?split=model', 'eval', 'model');
  await page.locator('.groups a').click();
  await expectInert('query', 'model', 'service');
  await visit(`traces/${traceId}`, 'query');
  for (const summary of await page.locator('.conversation details:not([open]) > summary').elementHandles())
    await summary.click();
  await page.getByRole('button', { name: /Show all/ }).click();
  await expectText(page, 'the end');
  await expectInert(...places, 'service', 'reason', 'eval');
  await page.getByRole('button', { name: 'Right' }).click();
  await page.getByRole('button', { name: 'Right', pressed: true }).waitFor();
  await visit('labels', 'query');
  await visit('runs', 'run');
  await visit(`runs/${run}`, 'run', 'query', 'response');
  await visit(`runs/${run}/items/1`, 'query', 'response', 'column', 'value');
  await visit(`runs/${run}/compare/${baseline}`, 'run', 'query');
  await visit(`runs/${encodeURIComponent(hostile('link'))}`, 'link');
});

test('a long conversation shows its ends, and the rest on request', async () => {
  const sidecar = await startSidecar();
  const messages = Array.from({ length: 101 }, (_, index) => ({
    role: index % 2 ? 'assistant' : 'user',
    parts: [{ type: 'text', content: `Message ${index}.` }],
  }));
  await sidecar.sendSpans(chatSpans({ attributes: { 'gen_ai.input.messages': JSON.stringify(messages) } }));
  await sidecar.scoredTurns(1);
  const page = await openPage(`${sidecar.urls.admin}/#/turns/1`);
  await page.getByText('100 earlier messages').click();
  await page.getByText('80 more steps').click();
  await expectText(page, 'Message 50.');
  expect(await page.locator('.message .text').allTextContents()).toEqual([
    ...messages.map(({ parts }) => parts[0].content),
    'The first ferry leaves at seven.',
  ]);
});

test('a link behind a token asks for it, and then shows what it linked to', async () => {
  const token = 'a-token-for-the-dashboard';
  const sidecar = await startSidecar({ config: { admin: { listen: '127.0.0.1:0', token } } });
  await sidecar.sendSpans(agentSpans());
  await sidecar.scoredTurns(1);
  const page = await openPage(`${sidecar.urls.admin}/#/turns/1`);
  const urls: string[] = [];
  page.on('request', (request) => urls.push(request.url()));
  const field = page.getByLabel('Token');
  await field.fill('a guess');
  await field.press('Enter');
  await expectText(page, 'That token was not accepted.');
  await field.fill(`“${token}”`);
  await field.press('Enter');
  await expectText(page, 'such as a curly quote');
  await expectAccessible(page);
  expect(await page.content()).not.toContain('cabin');
  await field.fill(token);
  await field.press('Enter');
  await expectText(page, 'Who else is in my cabin?');
  await page.reload();
  await expectText(page, 'Who else is in my cabin?');
  expect([...urls, page.url()].join()).not.toContain(token);
  expect(await page.evaluate(() => localStorage.length)).toBe(0);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await field.waitFor();
  expect(await page.content()).not.toContain('cabin');
  await page.reload();
  await field.fill(token);
  await page.getByLabel('Stay signed in').check();
  await field.press('Enter');
  await expectText(page, 'Who else is in my cabin?');
  const otherTab = await page.context().newPage();
  await otherTab.goto(page.url());
  await expectText(otherTab, 'Who else is in my cabin?');
});

test('signing out ends access in every tab, also while the sidecar is down', async () => {
  const token = 'a-token-for-the-dashboard';
  const config = { admin: { listen: '127.0.0.1:0', token } };
  const sidecar = await startSidecar({ config });
  await sidecar.sendSpans(agentSpans());
  await sidecar.scoredTurns(1);
  const address = `${sidecar.urls.admin}/#/turns/1`;
  const first = await openPage(address);
  const [second, away] = [await first.context().newPage(), await first.context().newPage()];
  for (const tab of [first, second, away]) {
    await tab.goto(address);
    await tab.getByLabel('Token').fill(token);
    await tab.keyboard.press('Enter');
    await expectText(tab, 'Who else is in my cabin?');
  }
  // This tab keeps its token in storage, and has no page open that could hear of the sign-out.
  await away.goto(`${sidecar.urls.admin}/healthz`);
  await second.getByRole('button', { name: 'Add to dataset' }).click();

  await sidecar.stop();
  await first.getByRole('button', { name: 'Sign out' }).click();
  for (const tab of [first, second]) {
    await tab.getByLabel('Token').waitFor();
    expect(await tab.content()).not.toMatch(/cabin|<dialog/);
  }
  await startSidecar({ dir: sidecar.dir, config: { admin: { listen: new URL(address).host, token } } });
  await away.goto(address);
  await away.getByLabel('Token').waitFor();
  expect(await away.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain(token);
});
