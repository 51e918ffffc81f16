// A pass, a met gate and "no change" each need evidence. These run the built command on agents known to be broken.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, tempDir } from '../support/cli.ts';
import { chatSpans, newTraceId } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { agentForTest, evalIn, jsonl, judgeForTest, numbered, uses } from './support.ts';

const questions = numbered(12, (index) => ({ query: `q${index}`, ground_truth: 'yes' }));

function project(evaluators: object[], rows: object[], settings: object = {}, more: object = {}) {
  const evals = [{ name: 'e', source: { type: 'local', file: 'rows.jsonl' }, evaluators, ...more }];
  const dir = tempDir({ 'turnmark.yaml': { ...settings, evals }, 'rows.jsonl': jsonl(rows) });
  return { dir, run: evalIn(dir) };
}

/** An agent whose answer to question number `index` is `state.answer(index)`. */
async function withAgent(evaluators: object[], settings: object = {}) {
  const state = { answer: (_index: number): any => ({ response: 'yes' }) };
  const agent = await agentForTest(({ query }) => state.answer(Number(query.slice(1))));
  const targets = { bot: { url: agent.url, body: { query: '{{item.query}}' } } };
  return { state, ...project(evaluators, questions, { ...settings, targets }, { target: { name: 'bot' } }) };
}

test('a blank answer fails its row, its gates and its comparison, in every format', async () => {
  const judge = await judgeForTest();
  const { state, run } = await withAgent(uses('relevance', 'pii_leak'), { judge: judge.config });
  expect((await run('run start --fail-on any-failure --fail-on pass-rate=0.9')).code).toBe(0);
  const blanks = ['', ' \n', '\u200b', null, [], '', ''];
  state.answer = (index) => ({ response: index < blanks.length ? blanks[index] : 'yes' });
  const gates = '--fail-on pass-rate=0.9 --fail-on any-failure --fail-on regression';
  const broken = await run(`run start ${gates} --baseline previous -o json`);
  expect([broken.code, broken.json()]).toMatchObject([
    2,
    {
      result_counts: { passed: 5, failed: 7 },
      blank_answers: 7,
      gates: [{ status: 'breached' }, { status: 'breached' }, { status: 'breached' }],
      comparison: { overall: { regressed: 7, verdict: 'worse' } },
    },
  ]);
  const [junit, markdown, list] = await Promise.all([
    run('run output export --format junit'),
    run('run output export --format markdown'),
    run('run output list --failed-only'),
  ]);
  expect(junit.stdout).toContain('failures="7"');
  for (const { stdout } of [junit, markdown, list]) expect(stdout).toContain('The answer is blank.');
});

test('rows without an answer leave a gate undecided', async () => {
  const { run } = project(uses('pii_leak', 'secret_leak'), [
    { query: 'q', response: 'Hello' },
    ...numbered(99, () => ({ query: 'q' })),
  ]);
  expect(await run('run start --fail-on pass-rate=0.9')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('Coverage 1.0%'),
    stderr: expect.stringMatching(
      /pii_leak scored 1 of 100 rows. 99 skipped as missing_input.*same holds for secret_leak/,
    ),
  });
});

test('an evaluator that could not look counts against coverage, and one that does not apply does not', async () => {
  const judge = await judgeForTest();
  const rows = numbered(18, (index) => ({
    query: `q${index}`,
    response: 'Open at nine.',
    ...(index < 2 && { context: 'We open at nine.' }),
  }));
  const { run, dir } = project(uses('groundedness', 'relevance', 'tool_loop'), rows, { judge: judge.config });
  const gates = ['groundedness.pass-rate=0.9', 'pass-rate=0.9', 'any-failure', 'relevance.pass-rate=0.9'].join();
  const first = await run(`run start --fail-on ${gates} --min-coverage 0.95 -o json`);
  const short = { status: 'undecided', message: expect.stringMatching(/^groundedness scored 2 of 18 .*no_context/) };
  expect([first.code, first.json().gates]).toMatchObject([3, [short, short, short, { status: 'met' }]]);
  expect(first.json().per_testing_criteria_results.map(({ coverage }) => coverage)).toEqual([2 / 18, 1, null]);
  const [lenient, same, junit, markdown, csv] = await Promise.all([
    run(`run show --fail-on ${gates} --min-coverage 0.1`),
    run(`run compare ${first.json().id} --fail-on regression`),
    run('run output export --format junit'),
    run('run output export --format markdown'),
    run('run output export --format csv'),
    run('run output export --output-file run.json'),
  ]);
  expect([lenient.code, same.code]).toEqual([0, 3]);
  expect(junit.stdout).toMatch(/errors="1".*<error message="groundedness scored 2 of 18/s);
  expect(markdown.stdout).toContain('groundedness scored 2 of 18');
  expect(csv.stdout).toContain('groundedness.coverage');

  // As 0.1.0 exported it, with totals that claim full coverage.
  const exported = JSON.parse(readFileSync(join(dir, 'run.json'), 'utf8'));
  for (const figures of [exported.run, ...exported.run.per_testing_criteria_results]) {
    Object.assign(figures, { coverage: 1, inapplicable: undefined, partly_scored: undefined, unscored: undefined });
  }
  writeFileSync(join(dir, 'old.json'), JSON.stringify(exported));
  expect((await run('run compare old.json old.json --fail-on pass-rate=0.9')).code).toBe(3);
});

test('a comparison accounts for rows that crashed and rows that gained a failing score', async () => {
  const { state, run } = await withAgent(uses('f1_score'));
  state.answer = (index) => (index === 11 ? [500, {}] : { response: index < 8 ? 'yes' : 'no' });
  await run('run start');
  state.answer = (index) => (index < 5 ? [500, {}] : { response: index < 8 ? 'yes' : 'no' });
  const crashed = await run('run start --baseline previous --fail-on regression -o json');
  expect([crashed.code, crashed.json().comparison]).toMatchObject([
    3,
    {
      totals: { baseline: { pass_rate: 8 / 11 }, candidate: { pass_rate: 3 / 7 } },
      changes: { lost: 5, newly_failed: 1, unchanged: 6 },
      overall: { verdict: 'incomplete' },
      flips: [{ query: 'q11', before: 'errored', after: 'failed' }, ...numbered(5, () => ({ lost: ['f1_score'] }))],
    },
  ]);
  const { stdout } = await run('run compare previous --rows all');
  expect(stdout).toContain('1 had no score and now fail, 5 lost their score, 6 unchanged');
  expect(stdout.match(/ q\d+$/gm)).toHaveLength(12);
});

test('removing an evaluator is no improvement', async () => {
  const rows = questions.map((row) => ({ ...row, response: 'no' }));
  const { dir, run } = project(uses('f1_score', 'pii_leak'), rows);
  await run('run start');
  const file = join(dir, 'turnmark.yaml');
  writeFileSync(file, readFileSync(file, 'utf8').replace('{"evaluator":"builtin.f1_score"},', ''));
  const fewer = await run('run start --baseline previous --fail-on regression -o json');
  expect([fewer.code, fewer.json().comparison]).toMatchObject([
    3,
    {
      overall: { change: 0, improved: 0, verdict: 'scored_differently' },
      scoring: { removed: ['f1_score'] },
      notes: expect.arrayContaining([expect.stringContaining('scored differently: only the baseline has f1_score')]),
    },
  ]);
});

test('a run says that its judge refused every call, and calibration that most rows went unscored', async () => {
  const judge = await judgeForTest({ reply: ({ data }) => (data.includes('q0') ? undefined : { status: 400 }) });
  const rows = questions.map((row) => ({ ...row, response: 'yes', human: { relevance: true } }));
  const { dir, run } = project(uses('relevance'), rows.slice(1), { judge: judge.config });
  expect((await run('run start')).stdout).toContain('Every call to the judge failed (judge_rejected).');
  appendFileSync(join(dir, 'rows.jsonl'), jsonl(rows.slice(0, 1)));
  expect(await runCli(['calibrate', 'rows.jsonl'], { cwd: dir })).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('leave out too many rows'),
  });
});

test('turns added on a sidecar are whole, usable and in every later run, and its API follows a reload', async () => {
  const evaluators = uses('pii_leak');
  const dir = tempDir({
    'evals/azure.eval.yaml': {
      datasets: [{ name: 'bugs', file: 'bugs.jsonl' }],
      evals: [{ name: 'offline', dataset: 'bugs', evaluators }],
    },
    'evals/bugs.jsonl': jsonl([{ query: 'old', response: 'Fine' }]),
  });
  const evals = [
    { name: 'turns', evaluators },
    { name: 'talks', evaluation_level: 'conversation', evaluators },
  ];
  const sidecar = await startSidecar({ dir, config: { evals, conversations: { idle: '1s' } } });
  const post = async (path: string, body: object) =>
    (await fetch(`${sidecar.urls.admin}/api/v1${path}`, { method: 'POST', body: JSON.stringify(body) })).json();
  const [first, last, empty] = numbered(3, newTraceId);
  const attributes = { 'gen_ai.conversation.id': 'talk' };
  await sidecar.sendSpans([
    ...chatSpans({ traceId: first, query: 'opening', attributes, start: Date.now() - 5000 }),
    ...chatSpans({ traceId: last, query: 'closing', attributes }),
    ...chatSpans({ traceId: empty }).map((span) => ({ ...span, attributes: { 'gen_ai.operation.name': 'chat' } })),
  ]);
  const run = evalIn(dir);
  await run('create');
  await expect
    .poll(() => sidecar.turns().some(({ level, traceId }) => level === 'conversation' && traceId === last), {
      timeout: 30_000,
    })
    .toBe(true);
  const add = (trace: string, level?: string) => post('/catalogue/datasets/bugs/turns', { trace_ids: [trace], level });
  expect(JSON.stringify((await add(last, 'conversation')).added)).toMatch(/opening.*closing/);
  expect((await add(last, 'turn')).added).toMatchObject([{ query: 'closing' }]);
  await sidecar.scoredTurns(5);
  expect((await add(empty)).error.message).toContain('not in the telemetry');

  const rowsRun = async () => (await run('run start -o json')).json().result_counts.passed;
  const file = join(dir, 'evals/bugs.jsonl');
  expect(await rowsRun()).toBe(3);
  appendFileSync(file, jsonl([{ query: 'new', response: 'Fine' }]));
  expect(await rowsRun()).toBe(4);
  await run('dataset download bugs --output-file evals/bugs.jsonl --force');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/.*opening.*\n/, ''));
  expect(await rowsRun()).toBe(3);

  const config = join(dir, 'turnmark.yaml');
  writeFileSync(config, readFileSync(config, 'utf8').replace('"turns"', '"renamed"'));
  await expect.poll(() => sidecar.metric('turnmark_config_reloads_total'), { timeout: 30_000 }).toBe(1);
  expect(await post('/run-previews', { eval: 'renamed' })).toMatchObject({ turns: expect.any(Number) });
});
