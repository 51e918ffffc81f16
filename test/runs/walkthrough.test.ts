import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { tempDir } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { agentForTest, chatReply, evalIn, generatingModel, jsonl, judgeForTest, numbered } from './support.ts';

const AZURE_YAML = `# The support desk
name: support
services:
  support-agent: # deployed by azd
    host: azure.ai.agent
    project: src
hooks:
  postup:
    shell: sh
    run: ./announce.sh
`;

test("every command of azd's guide works, from init to a gate", { timeout: 300_000 }, async () => {
  const judge = await judgeForTest({
    reply: generatingModel(),
    score: (key, { data }) => (key === 'task_adherence' && data.includes('No idea') ? 0 : undefined),
  });
  const agent = await agentForTest(({ messages }) =>
    chatReply(messages[0].content.endsWith('3') ? 'No idea.' : 'Done.'),
  );
  const dir = tempDir({
    'azure.yaml': AZURE_YAML,
    'tests/support-golden.jsonl': jsonl(numbered(5, (index) => ({ query: `Refund order ${index}` }))),
  });
  const sidecar = await startSidecar({
    dir,
    config: {
      judge: { base_url: judge.baseUrl },
      targets: { 'support-agent': { api: 'chat', base_url: agent.url } },
    },
  });
  for (const index of numbered(22, Number)) {
    const response = index === 21 ? 'No idea.' : 'At seven.';
    const spans = chatSpans({ query: `Ferry ${index}?`, response, start: Date.now() - 1000 + index });
    await sidecar.sendSpans(spans, { 'service.name': 'support-agent' });
  }
  await sidecar.scoredTurns(22);
  const read = (file: string) => readFileSync(join(dir, file), 'utf8');
  const run = evalIn(dir);
  const ok = async (words: string, ...more: string[]) => {
    const result = await run(words, ...more);
    expect(result.code, result.stderr + result.stdout).toBe(0);
    return result;
  };

  await ok(
    'init --source traces --target support-agent --judge-model gpt-4.1-nano --name support-trace-eval --no-prompt',
  );
  appendFileSync(join(dir, 'evals/azure.eval.yaml'), '# Reviewed in March\n');
  await ok(
    'init --source dataset --dataset ./tests/support-golden.jsonl --judge-model gpt-4.1-nano',
    '--evaluator=builtin.intent_resolution,builtin.task_adherence',
  );
  const judged = (name: string) => ({
    evaluator: `builtin.${name}`,
    initializationParameters: { model: 'gpt-4.1-nano' },
  });
  const common = { description: 'Basic quality evaluation for support-agent', evaluationLevel: 'turn' };
  expect(parse(read('evals/azure.eval.yaml'))).toEqual({
    datasets: [{ name: 'support-golden', file: '../tests/support-golden.jsonl' }],
    evals: [
      {
        ...common,
        name: 'support-trace-eval',
        source: { type: 'traces', maxTraces: 20, agentName: 'support-agent' },
        evaluators: [judged('task_adherence')],
      },
      {
        ...common,
        name: 'support-agent-eval',
        dataset: 'support-golden',
        evaluators: [judged('intent_resolution'), judged('task_adherence')],
        target: { type: 'agent', name: 'support-agent' },
      },
    ],
  });
  expect(read('azure.yaml')).toMatch(/# The support desk.*# deployed by azd/s);
  expect(parse(read('azure.yaml')).hooks.postup).toMatchObject([
    { run: './announce.sh' },
    { posix: { run: 'turnmark eval create' } },
  ]);
  expect(judge.calls).toEqual([]);
  expect((await ok('evaluator list --builtin')).stdout).toContain('builtin.task_adherence');

  await ok('generate --target support-agent --generation-model gpt-4.1-nano --agent-instruction', 'Handles support.');
  expect(read('evals/datasets/support-agent-dataset.jsonl').trim().split('\n')).toHaveLength(15);
  expect(JSON.parse(read('evals/evaluators/support-agent-evaluator.json')).dimensions).toMatchObject([
    { id: 'refund_rules', weight: 8 },
    { id: 'tone', weight: 4 },
    { id: 'general_quality', always_applicable: true },
  ]);
  await ok('generate --target support-agent --generation-model gpt-4.1-nano --no-wait');
  const [job] = (await ok('job list --dataset -o json')).json().items;
  expect((await ok(`job show ${job.id} --dataset --wait`)).stdout).toContain('support-agent-dataset-2.jsonl');
  expect(judge.calls.some(({ keys, data }) => keys[0] === 'topics' && data.includes('Ferry 21?'))).toBe(true);
  expect(read('evals/azure.eval.yaml')).toContain('# Reviewed in March');

  const created = (await ok('create -o json')).json();
  expect([created.datasets.length, created.evaluators.length, created.evals.length]).toEqual([3, 1, 2]);
  expect((await ok('create')).stdout).not.toContain('registered');
  expect((await run('run start')).stderr).toContain('--eval: support-trace-eval, support-agent-eval');
  const traced = await ok('run start --eval support-trace-eval');
  expect(traced.stdout).toMatch(/task_adherence +95.0% +76.4% to 99.1% +0.95 +19 +1 +0 +0/);
  expect(traced.stdout).toContain(`${sidecar.urls.admin}/#/runs/run_`);
  expect((await ok('run output list --eval support-trace-eval --failed-only')).stdout).toMatch(
    /^ROW.*\n.*Ferry 21\?.*\n$/,
  );
  expect((await ok('list -o json')).json()).toMatchObject({ count: 2, continuation_token: null });
  expect((await ok('show support-trace-eval')).stdout).toContain(created.evals[0].id);
  expect((await ok('run list --eval support-trace-eval -o json')).json().items).toMatchObject([
    {
      result_counts: { total: 20, passed: 19, failed: 1, errored: 0, skipped: 0 },
      per_testing_criteria_results: [{ testing_criteria: 'task_adherence', passed: 19 }],
    },
  ]);
  await ok('run output list --eval support-trace-eval --output-file rows.json');
  expect(JSON.parse(read('rows.json'))).toHaveLength(20);
  await ok('run output export --eval support-trace-eval --format csv --output-file summary.csv');
  expect(read('summary.csv')).toMatch(/^run_id,.*\nrun_.*,20,19,1,0,0,0.95,.*\n$/);

  await ok('run start --eval support-agent-eval --fail-on pass-rate=0.8');
  expect(agent.requests).toHaveLength(5);
  expect((await run('run start --eval support-agent-eval --fail-on pass-rate=80')).code).toBe(1);
  expect(agent.requests).toHaveLength(5);
  appendFileSync(join(dir, 'tests/support-golden.jsonl'), jsonl([{ query: 'Cancel it' }]));
  const started = (await ok('run start --eval support-agent-eval --no-wait --max-samples 4 -o json')).json();
  expect(started).toMatchObject({ eval_name: 'support-agent-eval', dataset: 'support-golden', dataset_version: '2' });
  const gated = await run(`run show ${started.run_id} --wait --fail-on any-failure -o json`);
  expect([gated.code, gated.json().result_counts]).toMatchObject([2, { total: 4, failed: 1 }]);
  expect((await ok('dataset versions list support-golden -o json')).json().items).toMatchObject([
    { row_count: 6 },
    { row_count: 5 },
  ]);
});

test('init stops where no agent is declared', async () => {
  const run = evalIn(tempDir({ 'azure.yaml': 'name: shop\n' }));
  expect(await run('init')).toMatchObject({ code: 1, stderr: expect.stringMatching(/no agent service.*--target/) });
});

test('init writes the evals file that the config names', async () => {
  const dir = tempDir({ 'turnmark.yaml': 'evals_file: quality/checks.yaml' });
  expect((await evalIn(dir)('init --target a --source traces -o json')).json().file).toBe(
    join('quality', 'checks.yaml'),
  );
});
