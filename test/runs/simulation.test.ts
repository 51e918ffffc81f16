import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../support/cli.ts';
import { agentForTest, evalIn, generatingModel, jsonl, judgeForTest, openService, uses } from './support.ts';
import { REFUND_RULE, userOfScenario } from './traced-agent.ts';

const body = { message: '{{item.query}}', session: '{{conversation_id}}' };
const seed = (...messages: string[]) => ({ test_case_description: `Ask, in turn: ${messages.join(' | ')}` });
const simulated = (simulation: object, evaluators: object[] = [{ evaluator: 'refund_rule' }]) => ({
  source: { type: 'local', file: 'rows.jsonl' },
  target: { name: 'bot' },
  evaluation_level: 'conversation',
  simulation,
  evaluators,
});

async function shop() {
  const agent = await agentForTest(({ message }) => ({
    response: message === 'Refund?' ? 'We will refund you.' : `On ${message}`,
    context: 'A hidden document',
    tool_calls: [{ name: 'hidden_tool', arguments: {} }],
  }));
  return { agent, settings: { targets: { bot: { url: agent.url, body } }, evaluators: [REFUND_RULE] } };
}

test('init, generate and run start take a project from nothing to simulated conversations', async () => {
  const { agent, settings } = await shop();
  const plansTopics = generatingModel()!;
  let written = 0;
  const judge = await judgeForTest({
    reply(call, count) {
      if (call.keys[0] !== 'cases') return userOfScenario(call) ?? plansTopics(call, count);
      const next = () => ({
        ...seed(`Order ${++written}?`, written === 1 ? 'Refund?' : 'When?'),
        desired_num_turns: 2,
      });
      return { content: { cases: JSON.parse(call.data).wanted.map(next) } };
    },
  });
  const run = evalIn(tempDir({ 'turnmark.yaml': { ...settings, judge: judge.config } }));
  const flags = '--simulation-model my-connection/user-model --num-conversations 2 --max-turns 4';
  const { next_steps } = (await run(`init --target bot ${flags} --evaluator refund_rule -o json`)).json();
  expect(next_steps.join()).toContain('generate --evaluation-level conversation');
  expect((await run('generate --dataset --evaluation-level conversation --agent-instruction Shop')).code).toBe(0);
  const { code, json } = await run('run start --eval bot-eval --fail-on any-failure -o json');
  expect([code, json().result_counts]).toMatchObject([2, { total: 30, failed: 2, passed: 28 }]);
  expect(new Set(agent.requests.map((request) => request.body.session)).size).toBe(30);
  expect(agent.requests).toHaveLength(60);
  expect(judge.calls.at(-1)!.body.model).toBe('user-model');
});

test('the user sees only the replies, and stops when it is done or at the limit', async () => {
  const { agent, settings } = await shop();
  const [judge, user] = await Promise.all([judgeForTest(), judgeForTest({ reply: userOfScenario })]);
  const { run } = await openService({ ...settings, judge: judge.config, judges: { users: user.config } });
  const long = seed('a', 'b', 'c', 'd');
  const rows = [
    { ...seed('a'), ground_truth: 'A hidden answer' },
    long,
    { ...long, simulation_configuration: { max_num_turns: 2 } },
  ];
  const { items } = await run(simulated({ model: 'users/small', max_turns: 3 }, uses('task_completion')), rows);
  expect(items.map(({ status, conversation }) => `${status} ${conversation!.turns.length}`)).toEqual([
    'passed 1',
    'passed 3',
    'passed 2',
  ]);
  expect(user.calls.map(({ data }) => data).join()).toContain('On a');
  expect(user.calls.map(({ data }) => data).join()).not.toContain('hidden');
  expect(JSON.stringify(agent.requests)).not.toContain('in turn');
  expect(judge.calls.map(({ data }) => data).join()).toContain('hidden_tool');
});

test.each([
  ['is refused', 1, { status: 400 }],
  ['writes nothing', 1, { content: { message: ' ' } }],
  ['declines midway', 2, { refusal: 'No' }],
])('a simulated user that %s errors its row, and fails nothing', async (_, from, failure) => {
  const { settings } = await shop();
  const judge = await judgeForTest({ reply: (call, count) => (count >= from ? failure : userOfScenario(call)) });
  const { run } = await openService({ ...settings, judge: judge.config });
  const evaluators = [{ evaluator: 'refund_rule' }, ...uses('task_completion', 'response_finished')];
  const { items } = await run(simulated({}, evaluators), [seed('a', 'b')]);
  expect(items[0].status).toBe('errored');
  expect(items[0].results.map(({ code }) => code)).toEqual(Array(3).fill('simulator_failed'));
});

test.each([
  [{ query: 'Hi' }, /Row 1: .*needs `test_case_description`/],
  [{ ...seed('a'), response: 'Hi' }, /cannot have `response`/],
  [{ test_case_description: 'é'.repeat(2501) }, /longer than 2500/],
  [{ ...seed('a'), desired_num_turns: 0 }, /whole number from 1 to 20/],
  [{ ...seed('a'), simulation_configuration: { desired_num_turns: 5, max_num_turns: 2 } }, /more than/],
])('a bad seed is refused (%#)', async (row, problem) => {
  const settings = { targets: { bot: { command: ['true'] } }, judge: { base_url: 'http://127.0.0.1:1', model: 'm' } };
  const { run } = await openService(settings);
  await expect(run(simulated({}, uses('pii_leak')), [row])).rejects.toThrow(problem);
});

test('init writes nothing for a bad seed file', async () => {
  const dir = tempDir({ 'seeds.jsonl': jsonl([seed('a'), { query: 'Hi' }]) });
  const { code, stderr } = await evalIn(dir)('init --target bot --conversation-mode simulation --dataset seeds.jsonl');
  expect([code, stderr]).toEqual([1, expect.stringContaining('seeds.jsonl:2')]);
  expect(existsSync(join(dir, 'evals'))).toBe(false);
});

test('init lets a simulation have an evaluator that scores only turns', async () => {
  const flags = '--target bot --conversation-mode simulation --evaluator builtin.relevance';
  expect(await evalIn(tempDir({}))(`init ${flags}`)).toMatchObject({ code: 0 });
});
