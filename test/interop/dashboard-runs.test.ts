import { expect, onTestFinished, test } from 'vitest';
import { evalRoutes } from '../../src/api/evals.ts';
import { remoteService } from '../../src/api/remote.ts';
import { runEval, startUi } from '../dashboard/support.ts';
import { agentForTest, evalIn, jsonl } from '../runs/support.ts';
import { startWithClient } from '../schedule/harness.ts';
import { tempDir } from '../support/cli.ts';
import { startJudge } from '../support/judge.ts';
import { newTraceId } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { browserPages, expectAccessible, expectText } from './dashboard-browser.ts';

const openPage = browserPages();

test('`ui` on a folder of runs: a run, its rows and a comparison', async () => {
  const dir = tempDir();
  const rows = (leaks: number) =>
    Array.from({ length: 60 }, (_, index) => ({
      query: `Question ${index + 1}`,
      response: index < leaks ? 'Write to a.b@mailbox.org.' : 'At seven.',
    }));
  await runEval(dir, 'before', rows(0));
  const run = await runEval(dir, 'after', rows(15));
  await using ui = await startUi(dir);
  const page = await openPage(ui.url, { colorScheme: 'dark' });
  await expectText(page, 'This data folder has no live results', 'It does hold runs', 'Stored data');

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await page.getByRole('button', { name: 'Theme: auto' }).click();
  await page.goto(`${ui.url}/#/runs/${run}`);
  await page.reload();
  await expectText(page, '75.0%', 'Question 50', 'Theme: light');
  expect(await background()).not.toBe(dark);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Next' }).click();
  await expectText(page, 'Question 60');
  await page.getByRole('link', { name: 'Failed' }).click();
  await expect.poll(() => page.locator('.row-link').count()).toBe(15);
  await page.getByRole('link', { name: 'Question 2', exact: true }).click();
  await page.getByRole('link', { name: '← after' }).click();
  await expectText(page.locator('[aria-current=true]'), 'Failed');

  await page.getByRole('link', { name: 'Runs', exact: true }).click();
  await page.getByLabel('Eval').selectOption('release-check');
  await page.waitForURL(/eval=release-check/);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Compare' }).click();
  await expectText(page, 'Worse on pii_leak', '−25.0');
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Question 3', exact: true }).click();
  await expectText(page, 'Row 3', 'Write to a.b@mailbox.org.', 'e-mail address');
  await expectAccessible(page);
  await page.getByRole('link', { name: '← Comparison' }).click();
  await page.getByRole('link', { name: 'Swap runs' }).click();
  await expectText(page, 'The baseline is newer than the candidate.');
  await page.getByRole('link', { name: '← before' }).click();
  await page.getByRole('link', { name: '← Runs' }).click();
  await page.waitForURL(/runs\?eval=release-check$/);

  const unknown = newTraceId();
  await page.goto(`${ui.url}/#/traces/${unknown}`);
  await expectText(page, `turnmark explain ${unknown}`);
  await page.goto(`${ui.url}/#/turns/7`);
  await expectText(page, 'There is no turn 7.');
});

test('a cancelled run shows its total and how to resume it, and its page follows when it resumes', async () => {
  let isStuck = true;
  const judge = await startJudge({
    reply: ({ data }) => (isStuck && data.includes('Slow') ? new Promise(() => {}) : undefined),
  });
  onTestFinished(() => judge.close());
  const sidecar = await startSidecar({ config: { judge: judge.config } });
  const api = remoteService(evalRoutes, { endpoint: sidecar.urls.admin });
  const rows = ['Quick?', 'Slow?', 'Slow too?'].map((query) => ({ query, response: 'Yes.' }));
  await api.publishDataset({ name: 'three', ...(await api.uploadRows({ rows })) });
  await api.registerEval({
    definition: { name: 'judged', dataset: 'three', evaluators: [{ evaluator: 'builtin.relevance' }] },
  });
  const { id } = await api.startRun({ eval: 'judged' });
  await until(async () => (await api.getRun({ run: id })).progress.done === 1);
  await api.cancelRun({ run: id });

  const page = await openPage(`${sidecar.urls.admin}/#/runs/${id}`);
  await expectText(page, 'Canceled', 'Rows1 of 3', `turnmark eval run resume ${id}`);
  isStuck = false;
  await api.resumeRun({ run: id });
  await expectText(page, 'Completed', 'Rows3in');
  expect(await page.textContent('main')).not.toContain('run resume');
  await page.getByRole('link', { name: 'Quick?' }).click();
  await expectText(page, '5 / 5', '1–5, passes at ≥ 3');
});

test('a repeated run links its flaky rows, and a trial of another judge shows agreement and tokens', async () => {
  let calls = 0;
  const judge = await startJudge({ score: () => (++calls === 1 ? 1 : 5) });
  onTestFinished(() => judge.close());
  const evals = [
    { name: 'e', source: { type: 'local', file: 'rows.jsonl' }, evaluators: [{ evaluator: 'builtin.relevance' }] },
  ];
  const dir = tempDir({
    'turnmark.yaml': { judge: judge.config, evals },
    'rows.jsonl': jsonl([{ query: 'When?', response: 'At seven.' }]),
  });
  const { id } = (await evalIn(dir)('run start --repeat 4 -o json')).json();
  await evalIn(dir)('run start --judge-model large --rescore previous');
  await using ui = await startUi(dir);
  const page = await openPage(`${ui.url}/#/runs/${id}`);
  await expectText(page, '1 flaky', 'Row 1 passed 3 of 4.');
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Runs', exact: true }).click();
  await page.getByRole('link', { name: 'Compare' }).click();
  await expectText(page, 'Agreement', '75.0%', "The candidate's judge (large) used");
});

test('a scheduled run shows its window, and can be compared with any other run of its eval', async () => {
  const evals = [{ name: 'daily', trigger: { frequency: 'day' }, evaluators: [{ evaluator: 'builtin.pii_leak' }] }];
  const sidecar = await startWithClient({ config: { evals } });
  const { last_run_id: scheduled } = await sidecar.run('daily');
  const { upload_id } = await sidecar.client.uploadRows({ rows: [{ query: 'When?', response: 'At seven.' }] });
  for (let count = 0; count < 51; count++) await sidecar.client.startRun({ eval: 'daily', upload_id, resume: false });

  const page = await openPage(`${sidecar.urls.admin}/#/runs/${scheduled}`);
  await expect.poll(() => page.textContent('.heading p')).toMatch(/^daily · traces of \d+ \w+ \d{4}, \d\d:/);
  await expect.poll(() => page.locator('optgroup option').count()).toBe(51);
});

test('a scripted row shows each turn with its scores, and is listed as errored though it also failed', async () => {
  const agent = await agentForTest(({ message }) =>
    message === 'Bye' ? [400, {}] : { response: message === 'Who?' ? 'Ask a.b@mailbox.org.' : 'Welcome.' },
  );
  const source = { type: 'local', file: 'rows.jsonl' };
  const evaluators = [{ evaluator: 'builtin.pii_leak' }, { evaluator: 'builtin.secret_leak' }];
  const dir = tempDir({
    'turnmark.yaml': {
      targets: { bot: { url: agent.url, body: { message: '{{item.query}}', session: '{{conversation_id}}' } } },
      evals: [{ name: 'e', source, target: { name: 'bot' }, evaluators }],
    },
    'rows.jsonl': jsonl([{ turns: ['Hello', 'Who?', 'Bye'] }, { turns: ['Hello', 'Thanks'] }]),
  });
  const { id } = (await evalIn(dir)('run start -o json')).json();
  await using ui = await startUi(dir);
  const page = await openPage(`${ui.url}/#/runs/${id}?status=errored`);
  await expect.poll(() => page.locator('.row-link').allTextContents()).toEqual(['Hello → Who? → Bye']);
  await page.locator('.row-link').click();
  await expectText(page.locator('h1'), 'Row 1 Fail');
  await expectText(page.getByRole('region', { name: 'Turn 1' }), 'Turn 1Pass', 'Welcome.');
  await expectText(page.getByRole('region', { name: 'Turn 2' }), 'Turn 2Fail', 'e-mail address');
  await expectText(page.getByRole('region', { name: 'Turn 3' }), 'Turn 3Error', 'target_failed');
  await expectAccessible(page);
});
