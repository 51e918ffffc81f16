import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../support/cli.ts';
import { agentForTest, chatReply, evalIn, jsonl, judgeForTest, numbered, openService, uses } from './support.ts';
import { REFUND_RULE } from './traced-agent.ts';

const target = { name: 'bot' };
const rule = [{ evaluator: 'refund_rule' }];
const body = { message: '{{item.query}}', session: '{{conversation_id}}' };
const statuses = (item: any) => item.conversation.turns.map(({ status }) => status);

test('a wrong middle turn fails its row, in gates, comparisons and exports, and resume plays a broken row again', async () => {
  const state = { isBroken: false, isDown: false };
  const agent = await agentForTest(({ message }) => {
    if (state.isDown && message === 'Thanks') return [500, {}];
    return { response: state.isBroken && message === 'Refund?' ? 'We will refund you.' : `On ${message}` };
  });
  const dir = tempDir({
    'turnmark.yaml': {
      targets: { bot: { url: agent.url, body } },
      evaluators: [REFUND_RULE],
      evals: [{ name: 'e', source: { type: 'local', file: 'rows.jsonl' }, target, evaluators: rule }],
    },
    'rows.jsonl': jsonl([{ turns: ['Hello', 'Refund?', 'Bye'] }, { turns: ['Hello', 'Thanks'] }, { query: 'Hello' }]),
  });
  const run = evalIn(dir);
  state.isDown = true;
  expect((await run('run start --fail-on pass-rate=0.9')).code).toBe(3);
  state.isDown = false;
  expect((await run('run resume --fail-on pass-rate=1')).code).toBe(0);
  const sessions = Map.groupBy(agent.requests, (request) => request.body.session).values();
  const said: string[] = sessions.map((requests) => requests.map((request) => request.body.message).join()).toArray();
  expect(said.toSorted()).toEqual(['Hello', 'Hello,Refund?,Bye', 'Hello,Thanks', 'Hello,Thanks']);

  state.isBroken = true;
  const broken = await run('run start --baseline previous --fail-on regression=0 -o json');
  expect(broken.code).toBe(2);
  expect(broken.json().comparison).toMatchObject({
    rows: { paired: 3 },
    flips: [{ change: 'regressed', query: 'Hello → Refund? → Bye' }],
  });
  const [shown, junit, csv] = await Promise.all([
    run('run output show 1'),
    run('run output export --format junit'),
    run('run output list --format csv'),
  ]);
  expect(shown.stdout).toMatch(/1: passed[^]*2: failed[^]*We will refund you[^]*3: passed/);
  for (const { stdout } of [junit, csv]) expect(stdout).toMatch(/(?=[^]*Turn 2: )[^]*2\. Agent: We will refund you/);
});

test('an API target is sent its own earlier replies, and a judge reads each turn and the whole', async () => {
  const agent = await agentForTest(({ messages }) => chatReply(`Reply ${messages.length}`));
  const judge = await judgeForTest();
  const { run } = await openService({ judge: judge.config, targets: { bot: { api: 'chat', base_url: agent.url } } });
  const turns = ['One', { query: 'Two', ground_truth: 'Reply 3' }, 'Three'];
  const evaluators = uses('coherence', 'f1_score');
  const [item] = (await run({ target, evaluators }, [{ turns }])).items;
  expect(agent.requests.at(-1)!.body.messages.map(({ content }) => content)).toEqual([
    'One',
    'Reply 1',
    'Two',
    'Reply 3',
    'Three',
  ]);
  expect(judge.calls).toHaveLength(4);
  expect(item.results).toMatchObject([{ status: 'passed' }, { status: 'passed', score: 1 }]);
  expect(item.conversation!.results.map(({ name }) => name)).toEqual(['coherence']);

  const [whole] = (await run({ target, evaluators, evaluation_level: 'conversation' }, [{ turns }, { query: 'Hi' }]))
    .items;
  expect(whole.conversation!.turns.map(({ results }) => results.length)).toEqual([1, 1, 1]);
  expect(whole.conversation!.results).toMatchObject([{ name: 'coherence', status: 'passed' }]);
});

test('one turn that is blank, or that could not be scored, keeps its row from passing', async () => {
  const agent = await agentForTest(({ message }) => ({
    response: message === 'mute' ? '' : 'The first ferry leaves at seven.',
    context: message === 'bare' ? undefined : 'The first ferry leaves at seven.',
  }));
  const { run } = await openService({ targets: { bot: { url: agent.url, body } } });
  const rows = [{ turns: ['mute', 'When?'] }, { turns: ['bare', 'When?'] }, { turns: ['When?', 'When?'] }];
  const { items } = await run({ target, evaluators: uses('context_overlap') }, rows);
  expect(items.map(({ status }) => status)).toEqual(['failed', 'skipped', 'passed']);
  expect(statuses(items[1])).toEqual(['skipped', 'passed']);
});

test("a row's earlier messages reach a url target, or the row errors", async () => {
  const agent = await agentForTest(() => 'Yes');
  const { run } = await openService({
    evaluators: [REFUND_RULE],
    targets: {
      forgets: { url: agent.url },
      remembers: { url: `${agent.url}/{{conversation_id}}`, headers: { 'x-session': '{{conversation_id}}' } },
      stateless: { url: agent.url, body: { query: '{{item.query}}', history: '{{history}}' } },
    },
  });
  const history = [
    { role: 'user', content: 'First {{conversation_id}}' },
    { role: 'assistant', content: 'Old' },
  ];
  const ask = async (name: string, row: object = { messages: [...history, { role: 'user', content: 'Second' }] }) => {
    agent.requests.length = 0;
    return (await run({ target: { name }, evaluators: rule }, [row])).items[0];
  };
  expect((await ask('forgets')).results[0].reason).toContain('no place for earlier messages');
  await expect(ask('forgets', { turns: ['a', 'b'] })).rejects.toThrow('cannot hold a conversation');
  await ask('stateless');
  expect(agent.requests.map((request) => request.body)).toEqual([{ query: 'Second', history }]);
  expect((await ask('remembers')).status).toBe('passed');
  const session = agent.requests[0].headers['x-session'];
  expect(agent.requests).toMatchObject(
    [history[0].content, 'Second'].map((query) => ({ url: `/${session}`, body: { query } })),
  );
});

test.each([
  [{ turns: [] }, /Row 2: `turns` must be a list/],
  [{ turns: ['Hello', { ground_truth: 'x' }] }, /Row 2: Entry 2/],
  [{ turns: ['Hello', { role: 'assistant', content: 'Hi' }] }, /Row 2: Entry 2/],
  [{ turns: ['Hello'], query: 'Hi' }, /Row 2: It has `turns` beside/],
  [{ turns: ['Hello'] }, /Row 2: .*Give the eval a `target`/],
])('%j is refused before anything runs', async (row, problem) => {
  const { run } = await openService({ evaluators: [REFUND_RULE] });
  await expect(run({ evaluators: rule }, [{ query: 'a', response: 'b', turns: 3 }, row])).rejects.toThrow(problem);
});

test('a script that has its answers needs no target', async () => {
  const { run } = await openService({ evaluators: [REFUND_RULE] });
  const turns = ['We will refund you.', 'Bye.'].map((response) => ({ query: 'Well?', response }));
  const { items } = await run({ evaluators: rule }, [{ turns: JSON.stringify(turns) }]);
  expect(statuses(items[0])).toEqual(['failed', 'passed']);
});

test('a command that is kept alive serves many rows, is replaced after a crash, and is sent nothing twice', async () => {
  const settings = {
    targets: { bot: { command: [process.execPath, 'agent.mjs'], keep_alive: true, concurrency: 1 } },
    evaluators: [REFUND_RULE],
    evals: [{ name: 'e', source: { type: 'local', file: 'rows.jsonl' }, target, evaluators: rule }],
  };
  const rows = [
    ...numbered(3, (id) => ({ id, query: 'a' })),
    { turns: ['b', 'crash', 'never'] },
    { turns: ['c', 'd'] },
  ];
  const dir = tempDir({ 'turnmark.yaml': settings, 'rows.jsonl': jsonl(rows) });
  writeFileSync(
    join(dir, 'agent.mjs'),
    `import { appendFileSync } from 'node:fs';
    import { createInterface } from 'node:readline';
    appendFileSync('log', '[');
    for await (const line of createInterface({ input: process.stdin })) {
      const { query, messages = [] } = JSON.parse(line);
      appendFileSync('log', query);
      if (query === 'crash') throw new Error('Out of luck');
      console.log('Thinking...\\n{"level": "info"}\\n' + JSON.stringify({ response: 'Read ' + messages.length }));
    }
    appendFileSync('log', ']');`,
  );
  const run = evalIn(dir);
  await run('run start');
  const { items } = (await run('run output list -o json')).json();
  expect(readFileSync(join(dir, 'log'), 'utf8')).toBe('[aaabcrash[cd]');
  expect(statuses(items[3])).toEqual(['passed', 'errored']);
  expect(items[3]).toMatchObject({ status: 'errored', sample: { error: expect.stringContaining('Out of luck') } });
  expect(items[4].sample.output_text).toBe('Read 3');
});
