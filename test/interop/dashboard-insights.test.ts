import { afterAll, beforeAll, expect, test } from 'vitest';
import { agentSpans } from '../dashboard/support.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans, newTraceId } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { browserPages, expectAccessible, expectText } from './dashboard-browser.ts';

const openPage = browserPages();
const HOSTILE = '<img src=x onerror="document.title=1">';
const QUESTIONS = [
  'Can I bring my dog on board',
  'How do I get a refund for a ticket',
  'Where is the parking at the terminal',
];
const [FIRST, SECOND] = [newTraceId(), newTraceId()];
const TURNS = 302;

let sidecar, judge;
const open = (path: string) => openPage(`${sidecar.urls.admin}/#/${path}`);
const listed = (page) => page.locator('.row-link').allTextContents();
const expectListed = (page, length: number) => expect.poll(() => listed(page)).toHaveLength(length);

// Of 300 turns, the 30 in Dutch leak an address. One conversation of two turns follows, and its user dislikes the second.
beforeAll(async () => {
  judge = await startJudge();
  const evaluators = ['pii_leak', 'relevance'].map((name) => ({ evaluator: `builtin.${name}` }));
  const budget = { turns_per_hour: 10_000 };
  sidecar = await startSidecar({
    config: { dimensions: ['app.locale'], judge: { ...judge.config, budget }, evals: [{ name: 'live', evaluators }] },
  });
  const traffic = Array.from({ length: 300 }, (_, index) => {
    const isDutch = index % 10 === 0;
    const attributes = {
      'app.locale': isDutch ? 'nl' : 'en',
      'gen_ai.conversation.id': `c${index}`,
      'gen_ai.usage.input_tokens': 120,
    };
    return chatSpans({
      query: `${QUESTIONS[index % 3]}, case ${index}?`,
      response: isDutch ? 'Ask guest.b@mailbox.org.' : 'Yes.',
      attributes,
    });
  });
  await sidecar.sendSpans(traffic.flat());
  const attributes = { 'gen_ai.conversation.id': 'chat/7', 'user.id': 'user-7' };
  const first = agentSpans({ traceId: FIRST, response: 'One other guest.' }).map((span) => ({
    ...span,
    attributes: { ...span.attributes, ...attributes },
  }));
  // The later turn is stored first.
  await sidecar.sendSpans(chatSpans({ traceId: SECOND, query: '船は何時に出ますか', attributes }));
  await sidecar.scoredTurns(TURNS - 1);
  await sidecar.sendSpans(first.map((span) => ({ ...span, start: span.start - 60_000, end: span.end - 60_000 })));
  await sidecar.scoredTurns(TURNS);
  const body = JSON.stringify({ trace_id: SECOND, value: false, comment: HOSTILE });
  expect((await fetch(`${sidecar.urls.admin}/api/v1/feedback`, { method: 'POST', body })).ok).toBe(true);
  const findings = async () => (await fetch(`${sidecar.urls.admin}/api/v1/findings`)).json();
  await until(async () => (await findings()).unindexed === 0);
});
afterAll(() => Promise.all([sidecar?.stop(), judge?.close()]));

test('a finding opens the overview, and leads to exactly its turns', async () => {
  const page = await open('');
  await expectText(page.locator('.finding').first(), 'app.locale: nl', 'pii_leak', '30 of 30 turns failed');
  await expectAccessible(page);
  await page.getByRole('link', { name: 'app.locale: nl' }).click();
  await expectListed(page, 30);
  await expectText(page.locator('.chips'), 'app.locale: nl');

  await page.getByRole('link', { name: 'Overview' }).click();
  // The filter comes along, and within it no group differs.
  await expectText(page.locator('.findings'), 'pii_leak fails 100% of all the turns that it scored', '30 of 30');
  await page.getByRole('button', { name: 'Remove the filter app.locale: nl' }).click();
  await expectText(page.locator('.finding').first(), 'app.locale: nl');
  await page.getByLabel('Split by').selectOption('app.locale');
  await expectText(page.getByRole('article', { name: 'live pii_leak' }).locator('.groups'), 'en100%', 'nl0%');
});

test('a count, a drag on a chart and a custom range all keep their time range', async () => {
  const page = await open('?range=1h');
  const card = page.getByRole('article', { name: 'live pii_leak' });
  await card.getByRole('link', { name: '30 failed' }).click();
  await expectListed(page, 30);
  await expectText(page.locator('.chips'), 'From: ');

  async function drag(from: number, to: number) {
    await page.goBack();
    await expectText(page.locator('.findings'), 'app.locale');
    await card.locator('.u-over').scrollIntoViewIfNeeded();
    const { x, y, width } = (await card.locator('.u-over').boundingBox())!;
    await page.mouse.move(x + from * width, y + 30);
    await page.mouse.down();
    await page.mouse.move(x + to * width, y + 30, { steps: 4 });
    await page.mouse.up();
    await expectText(page.locator('.chips'), 'Until: ', 'Evaluator: pii_leak');
  }
  await drag(0.1, 0.4);
  await expectText(page, 'No turn matches');
  await drag(0.6, 0.995);
  await expectListed(page, 30);

  await page.getByRole('button', { name: 'Custom time range' }).click();
  await page.getByLabel('From', { exact: true }).fill('2020-01-02T00:00');
  await page.getByLabel('Until, or empty').fill('2020-01-01T00:00');
  await page.getByRole('button', { name: 'Apply' }).click();
  await expectText(page.getByRole('dialog'), 'must start before it ends');
  await expectAccessible(page);
  await page.getByLabel('Until, or empty').fill('2020-01-03T00:00');
  await page.getByRole('button', { name: 'Apply' }).click();
  await expectText(page, 'No turn matches');
  await page.getByRole('link', { name: 'Overview' }).click();
  await expectText(page, 'No results in this range', '3 Jan 2020');
});

test('one box finds a phrase, an id or a traceparent', async () => {
  const page = await open('runs');
  const dashed = SECOND.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  const [cabin, sailing] = ['Who else is in my cabin?', '船は何時に出ますか'];
  const searches = {
    'in my cabin': [cabin],
    何時: [sailing],
    'user-7': [cabin, sailing],
    [dashed]: [sailing],
    'chat/7': [cabin, sailing],
    [`00-${FIRST}-${'1'.repeat(16)}-01`]: [cabin],
  };
  for (const [text, found] of Object.entries(searches)) {
    await page.getByRole('searchbox').fill(text);
    await page.keyboard.press('Enter');
    await expectText(page.locator('.chips'), `Search: ${text}`);
    await expect.poll(() => listed(page)).toEqual(found);
  }
  await expectAccessible(page);
});

test('a conversation has its turns in the order that they were asked, with scores and feedback', async () => {
  const page = await open(`traces/${SECOND}`);
  await expectText(page, 'Disliked', HOSTILE, 'user-7', 'Inferred: the text of the last model call.');
  await page.getByRole('link', { name: 'Whole conversation' }).click();
  await expectText(page.getByRole('region', { name: 'Turn 1' }), 'Who else is in my cabin?', 'get_booking', '2 passed');
  const second = page.getByRole('region', { name: 'Turn 2' });
  await expectText(second, '船は何時に出ますか', 'Disliked', HOSTILE);
  expect(await second.locator('.fold.tool, img').count()).toBe(0);
  await expectAccessible(page);
});

test('feedback lists what the judge passed and the user did not, with agreement', async () => {
  const page = await open('feedback');
  await expectText(page, 'The judge passed it and the user did not', 'Disliked, yet passed by a judge1');
  await expect.poll(() => listed(page)).toEqual(['船は何時に出ますか']);
  await expectText(page.getByRole('row', { name: /^relevance live/ }), '0%');
  await expectAccessible(page);
});

test('a topic leads to its turns', async () => {
  const page = await open('topics');
  await page
    .getByRole('link', { name: /refund|ticket/i })
    .first()
    .waitFor();
  await expectAccessible(page);
  await page
    .getByRole('link', { name: /refund|ticket/i })
    .first()
    .click();
  await expectText(page.locator('.chips'), 'Topic: ');
  await expect
    .poll(async () => new Set((await listed(page)).map((query) => query.split(',')[0])))
    .toEqual(new Set([QUESTIONS[1]]));
});

test("the agent's own figures split like the scores, and say what was not reported", async () => {
  const page = await open('agent?split=app.locale');
  await expectText(page.getByRole('article', { name: 'Turns' }), String(TURNS), 'en270', 'nl30');
  await expectText(page.getByRole('article', { name: 'Input tokens' }), '120');
  await expectText(page.getByRole('article', { name: 'Output tokens' }), 'No turn reported its tokens.');
  await expectAccessible(page);
});
