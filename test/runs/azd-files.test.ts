import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadEvalsFile } from '../../src/config/evals-file.ts';
import { loadConfig } from '../../src/config/load.ts';
import { tempDir } from '../support/cli.ts';
import { agentForTest, chatReply, evalIn, jsonl, judgeForTest } from './support.ts';

const row = { query: 'How many packets?', response: 'Six.', notes: 'Members may borrow six packets.' };
const rubric = [{ id: 'clear', description: 'Gives a number.', weight: 5 }];
const CAMEL_CASE = `
datasets: [{name: seeds, file: ./rows.jsonl}]
evaluators:
  - name: desk-rubric
    displayName: Desk rubric
    supportedEvaluationLevels: [turn, conversation]
    tags: {team: desk}
    definition: {type: rubric, dimensions: ${JSON.stringify(rubric)}}
evals:
  - name: desk
    dataset: seeds
    evaluationLevel: turn
    maxSamples: 5
    evaluators:
      - evaluator: desk-rubric
      - evaluator: builtin.groundedness
        initializationParameters: {model: m}
        dataMapping: {context: "{{item.notes}}"}
  - name: traces
    source: {type: traces, agentName: desk, agentVersion: "3", lookbackHours: 24, maxTraces: 50, maxTurns: 6}
    evaluators: [{evaluator: builtin.relevance}]
  - name: rehearsal
    dataset: seeds
    target: {type: agent, name: desk}
    simulation: {model: c/m, numConversations: 2, maxTurns: 3}
    evaluators: [{evaluator: builtin.task_completion}]
`;
const UNSUPPORTED = `  - name: later
    dataset: seeds
    redTeam: {attacks: 3}
    evaluators: [{evaluator: builtin.relevance}]
`;
const load = (files: Record<string, unknown>) => loadEvalsFile(join(tempDir(files), Object.keys(files)[0]), {});

test('both spellings give the same evals', () => {
  const snakeCase = CAMEL_CASE.replaceAll(/(?<=[a-z])[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const { evals, refused } = load({ 'e.yaml': CAMEL_CASE });
  expect(refused).toEqual([]);
  expect(evals).toEqual(load({ 'e.yaml': snakeCase }).evals);
  expect(evals[2].simulation).toEqual({ model: 'c/m', num_conversations: 2, max_turns: 3 });
});

test("a key beside $ref wins in either spelling, and an evaluator's own keys keep theirs", () => {
  const evaluators = [{ evaluator: 'x', initializationParameters: { maxTurns: 1 } }];
  const { evals } = load({
    'e.yaml': 'evals: [{$ref: b.json, maxSamples: 2}]',
    'b.json': { name: 'b', max_samples: 1, evaluators },
  });
  expect(evals).toMatchObject([{ max_samples: 2, evaluators: [{ initialization_parameters: { maxTurns: 1 } }] }]);
});

test.each([
  ['maxSamples: many', /e.yaml:4:5: max_samples/],
  ['maxSample: 1', /e.yaml:4:5: Unknown key "maxSample".*"maxSamples"/],
  ['maxSamples: 1\n    max_samples: 2', /e.yaml:4:5: .* mean the same/],
])('a mistake in camelCase is located: %s', (keys, message) => {
  const { refused } = load({ 'e.yaml': `evals:\n  - name: e\n    evaluators: [{evaluator: x}]\n    ${keys}` });
  expect(refused[0].error.message).toMatch(message);
});

test('an eval that cannot be used stops only itself', async () => {
  const judge = await judgeForTest();
  const cli = evalIn(
    tempDir({ 'evals/azure.eval.yaml': CAMEL_CASE + UNSUPPORTED, 'evals/rows.jsonl': jsonl([row]) }),
    judge.env,
  );
  const [desk, later, all] = await Promise.all([
    cli('run start --eval desk -o json'),
    cli('run start --eval later'),
    cli('create'),
  ]);
  expect(desk.json().per_testing_criteria_results).toMatchObject([{ passed: 1 }, { passed: 1 }]);
  for (const refusal of [later, all])
    expect(refusal).toMatchObject({ code: 1, stderr: expect.stringMatching(/yaml:\d+:5: Unknown key "redTeam"/) });
});

test('an eval is refused with the dataset or evaluator that it uses', () => {
  const { evals, refused } = load({ 'e.yaml': CAMEL_CASE.replace('displayName', 'colour') });
  expect(evals.map(({ name }) => name)).toEqual(['traces', 'rehearsal']);
  expect(refused.map(({ name }) => name)).toEqual(['desk-rubric', 'desk']);
});

test('a sidecar starts beside such an eval, unless it might have scored live', () => {
  const configWith = (text: string) => () =>
    loadConfig(join(tempDir({ 'turnmark.yaml': { evals_file: 'e.yaml' }, 'e.yaml': text }), 'turnmark.yaml'), {});
  expect(configWith(CAMEL_CASE + UNSUPPORTED)().evals).toHaveLength(3);
  expect(configWith(CAMEL_CASE + UNSUPPORTED.replace('dataset: seeds', 'description: live'))).toThrow(/redTeam/);
});

test('runs a single-agent eval.yaml, and says what one lacks', async () => {
  const [judge, agent] = [await judgeForTest(), await agentForTest(() => chatReply('Six.'))];
  const head = 'name: smoke\nagent: {name: desk, kind: hosted}\noptions: {eval_model: m}\nmax_samples: 15\n';
  const cli = evalIn(
    tempDir({
      'turnmark.yaml': { judge: judge.config, targets: { desk: { api: 'chat', base_url: agent.url, model: 'a' } } },
      'eval.yaml': `${head}dataset: {name: smoke, version: "1.0", local_uri: datasets\\smoke}
evaluators: [builtin.relevance, {name: smoke, version: "1", local_uri: evaluators/dimensions.json}]`,
      'datasets/smoke/smoke_dg.jsonl': jsonl([{ query: row.query }]),
      'evaluators/dimensions.json': rubric,
      'evals/eval.yaml': head,
    }),
  );
  expect((await cli('run start --path eval.yaml -o json')).json()).toMatchObject({ pass_rate: 1, judge_models: ['m'] });
  expect((await cli('run start')).stderr).toMatch(/single-agent eval.yaml format[^]*turnmark eval init --path/);
  expect((await cli('init --target desk --name more --path eval.yaml')).stderr).toContain('read but not edited');
});

test('init writes what azd reads', async () => {
  const cwd = tempDir();
  await evalIn(cwd)('init --target desk --source traces --judge-model m');
  await evalIn(cwd)('init --target desk --conversation-mode simulation --max-turns 3');
  const text = readFileSync(join(cwd, 'evals/azure.eval.yaml'), 'utf8');
  expect(text).toMatch(/maxTraces: 20[^]*evaluationLevel: turn[^]*initializationParameters[^]*numConversations: 1/);
  expect(text).not.toMatch(/\w_\w+:/);
});
