import { expect, test } from 'vitest';
import { agentSpans } from '../dashboard/support.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { browserPages, expectAccessible, expectText } from './dashboard-browser.ts';

const openPage = browserPages();

async function openTurn(spans: any[], config = {}) {
  const sidecar = await startSidecar({ config });
  await sidecar.sendSpans(spans);
  await sidecar.scoredTurns(1);
  return openPage(`${sidecar.urls.admin}/#/turns/1`);
}

test('an answer is formatted as Markdown that loads and links nothing, until the switch shows it raw', async () => {
  const response = [
    '# Fares',
    '3. **Adult** `A1`\n4. Child',
    '| Route | Hours |\n|---|---|\n| North | 2 |',
    '[Book](javascript:alert(1)) ![map](http://127.0.0.1:1/map.png) <b onclick="x">bold</b>',
    '[hidden]: http://example.test/note',
    '```sh\n<script>1</script>\n```',
  ].join('\n\n');
  const page = await openTurn(chatSpans({ query: 'What are the **fares**?', response }));
  const answer = page.locator('.message.assistant .text');
  await expectText(
    answer,
    'Book (javascript:alert(1))',
    'map (http://127.0.0.1:1/map.png)',
    '<b onclick="x">',
    '[hidden]',
  );
  expect(await answer.locator('ol[start="3"] strong, td, pre').allTextContents()).toEqual([
    'Adult',
    'North',
    '2',
    'sh<script>1</script>\n',
  ]);
  expect(await answer.locator('a, img, b, script, h1').count()).toBe(0);
  await expectText(page.locator('.message.user'), '**fares**');
  await expectAccessible(page);

  await page.getByLabel('Raw text').check();
  await page.reload();
  expect(await answer.textContent()).toBe(response);
});

test('unsupported claims are marked in the answer, formatted or raw', async () => {
  const response = 'Cabin 12 is shared with one other guest.\n\n- Breakfast costs **$947** at Harbourview Brasserie.';
  const page = await openTurn(agentSpans({ response }));
  const answer = page.locator('.message.assistant');
  await expectText(answer, 'has no support');
  const marked = async () => (await answer.locator('mark').allTextContents()).join('');
  expect(await answer.locator('li strong mark').allTextContents()).toContainEqual(expect.stringContaining('947'));
  expect(await marked()).not.toContain('Cabin 12');
  await expectAccessible(page);
  await page.getByLabel('Raw text').check();
  await expect.poll(() => answer.locator('.text').textContent()).toBe(response);
  expect(await marked()).toContain('947');
});

test('each paragraph runs in its own direction, formatted or raw', async () => {
  const page = await openTurn(chatSpans({ response: 'Hello.\n\nשלום.' }));
  const answer = page.locator('.message.assistant .text');
  const sides = () =>
    answer.evaluate((box) => {
      const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
      const { left, width } = box.getBoundingClientRect();
      const found: string[] = [];
      while (walker.nextNode()) {
        for (const { index } of walker.currentNode.textContent!.matchAll(/[Hש]/g)) {
          const range = new Range();
          range.setStart(walker.currentNode, index);
          range.setEnd(walker.currentNode, index + 1);
          found.push(range.getBoundingClientRect().left < left + width / 2 ? 'left' : 'right');
        }
      }
      return found;
    });
  expect(await sides()).toEqual(['left', 'right']);
  await page.getByLabel('Raw text').check();
  await expect.poll(sides).toEqual(['left', 'right']);
});

test('a scored conversation shows each tool call under the question that led to it', async () => {
  const attributes = { 'gen_ai.conversation.id': 'c1' };
  const first = agentSpans().map((span) => ({ ...span, attributes: { ...span.attributes, ...attributes } }));
  const evals = [
    { name: 'whole', evaluation_level: 'conversation', evaluators: [{ evaluator: 'builtin.tool_call_valid' }] },
  ];
  const sidecar = await startSidecar({ config: { evals, conversations: { idle: '1s' } } });
  await sidecar.sendSpans([...first, ...chatSpans({ query: 'And when do we sail?', attributes })]);
  const [, , joined] = await sidecar.scoredTurns(3);
  const page = await openPage(`${sidecar.urls.admin}/#/turns/${joined.id}`);
  await expectText(page, 'And when do we sail?');
  const order = await page.locator('.message.user .text, .fold.tool code').allTextContents();
  expect(order).toEqual(['I have booking 5120.', 'Who else is in my cabin?', 'get_booking', 'And when do we sail?']);
});

test('the turn list fills in by itself, holds still under the pointer, and says why a score is missing', async () => {
  const sidecar = await startSidecar({
    config: {
      evals: [
        { name: 'live', evaluators: ['pii_leak', 'context_overlap'].map((name) => ({ evaluator: `builtin.${name}` })) },
      ],
    },
  });
  const ask = (query: string) => sidecar.sendSpans(chatSpans({ query }));
  await ask('First?');
  const page = await openPage(sidecar.urls.admin);
  await page.getByRole('article', { name: 'live context_overlap' }).getByRole('link', { name: 'See why' }).click();
  await page.mouse.move(0, 0);
  await expectText(page.locator('tbody'), 'context_overlap: No context to check against');
  await expectAccessible(page);

  const listed = () => page.locator('.row-link').allTextContents();
  await ask('Second?');
  await expect.poll(listed).toEqual(['Second?', 'First?']);
  await page.locator('.row-link').first().hover();
  await ask('Third?');
  await expectText(page, 'Show 1 new turn');
  expect(await listed()).toEqual(['Second?', 'First?']);
  await page.getByRole('button', { name: 'Show 1 new turn' }).click();
  await page.getByRole('link', { name: 'Third?' }).click();

  await page.getByRole('button', { name: 'Add to dataset' }).dblclick();
  expect(await page.locator('dialog').count()).toBe(1);
  await page.keyboard.press('Escape');
  await page.getByRole('button', { name: 'Older' }).click();
  await expectText(page, 'Second?');
  await page.getByRole('link', { name: '← Turns' }).click();
  await expectText(page.locator('.chips'), 'Evaluator: context_overlap');
});

test('a label opens its copy of a turn whose text is past retention', async () => {
  const sidecar = await startSidecar();
  await sidecar.sendSpans(agentSpans());
  await sidecar.scoredTurns(1);
  const page = await openPage(`${sidecar.urls.admin}/#/turns/1`);
  await page.getByRole('listitem', { name: 'pii_leak' }).getByRole('button', { name: 'Wrong' }).click();
  await page.getByRole('button', { name: 'Wrong', pressed: true }).waitFor();
  await sidecar.stop();

  const admin = { listen: new URL(sidecar.urls.admin).host };
  const later = await startSidecar({ dir: sidecar.dir, config: { admin, retention: { max_age: '1s' } } });
  await until(async () => (await (await fetch(`${later.urls.admin}/api/v1/turns/1`)).json()).content === null);
  await page.getByRole('link', { name: 'Labels' }).click();
  await page.getByRole('link', { name: 'Who else is in my cabin?' }).click();
  await expectText(page, 'the copy that its label keeps', 'You share cabin 12', 'pii_leakShould pass');
  await expectAccessible(page);
});

test('turns that arrive in one request are listed newest first', async () => {
  const sidecar = await startSidecar();
  const start = Date.now() - 60_000;
  await sidecar.sendSpans(
    [2, 4, 1, 3].flatMap((order) => chatSpans({ query: `Q${order}`, start: start + order * 1000 })),
  );
  await sidecar.scoredTurns(4);
  const page = await openPage(`${sidecar.urls.admin}/#/turns`);
  await expect.poll(() => page.locator('.row-link').allTextContents()).toEqual(['Q4', 'Q3', 'Q2', 'Q1']);
});
