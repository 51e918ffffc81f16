import { expect, test } from 'vitest';
import { agentForTest, chatReply, judgeForTest, openService, uses } from './support.ts';

const target = { name: 'bot' };
const evaluators = uses('f1_score');
const row = { query: 'When?', ground_truth: 'At seven' };
const message = (text: string) => ({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] });

test('a chat target is retried when it turns a row away, and its failure errors that row alone', async () => {
  let throttled = 0;
  const agent = await agentForTest(({ messages }) => {
    const query = messages.at(-1).content;
    if (query === 'busy' && throttled++ < 2) return [429, {}, { 'retry-after-ms': '5' }];
    if (query === 'moved') return [307, {}, { location: '/elsewhere' }];
    return query === 'crash' ? [500, { error: 'bad key k-12345678' }] : chatReply('At seven');
  });
  const { run } = await openService({
    targets: { bot: { api: 'chat', base_url: `${agent.url}/v1/`, model: 'm', api_key: 'k-12345678' } },
  });
  const rows = ['busy', 'crash', 'moved', null].map((query) => ({
    ...row,
    query,
    system: 'An old prompt',
    response: 'Stale',
  }));
  const { status, items } = await run({ target, evaluators }, rows);
  expect([status, ...items.map((item) => item.status)]).toEqual([
    'completed',
    'passed',
    'errored',
    'errored',
    'errored',
  ]);
  expect(items[1].results[0]).toMatchObject({ score: null, passed: null, code: 'target_failed' });
  expect(items[1].sample.error).toContain('bad key');
  expect(JSON.stringify(items)).not.toContain('k-12345678');
  expect(agent.requests.map(({ url }) => url)).toEqual(Array(5).fill('/v1/chat/completions'));
  expect(agent.requests.find(({ body }) => body.messages[0].content === 'busy')).toMatchObject({
    headers: { authorization: 'Bearer k-12345678' },
    body: { model: 'm', messages: [{ role: 'user', content: 'busy' }] },
  });
});

test("a chat target's reasoning is not scored, and is no answer by itself", async () => {
  const agent = await agentForTest(({ messages }) => chatReply(`<think>Six, or eight?</think>${messages[0].content}`));
  const { run } = await openService({ targets: { bot: { api: 'chat', base_url: agent.url } } });
  const rows = ['At seven', '\u200b'].map((query) => ({ ...row, query }));
  const { items } = await run({ target, evaluators: uses('f1_score', 'response_finished') }, rows);
  expect(items.map(({ results }) => results.map(({ score }) => score))).toEqual([
    [1, 1],
    [0, 0],
  ]);
});

test("a row's stored answer, used as the reference, is not confused with the new answer", async () => {
  const agent = await agentForTest(() => chatReply('No idea'));
  const { run } = await openService({ targets: { bot: { api: 'chat', base_url: agent.url } } });
  const data_mapping = { response: '{{sample.output_text}}', ground_truth: '{{item.response}}' };
  const rows = ['At seven', 'No idea'].map((response) => ({ query: 'When?', response }));
  const { items } = await run({ target, evaluators: [{ evaluator: 'builtin.f1_score', data_mapping }] }, rows);
  expect(items.map(({ results }) => results[0].score)).toEqual([0, 1]);
});

test("a Responses target's tool calls are scored, and a cut-off answer is seen as one", async () => {
  const call = { type: 'function_call', call_id: 'c', name: 'timetable', arguments: '{"day":1}' };
  const agent = await agentForTest(() => ({
    status: 'incomplete',
    incomplete_details: { reason: 'max_output_tokens' },
    output: [
      { type: 'reasoning' },
      call,
      { type: 'function_call_output', call_id: 'c', output: '7' },
      message('At seven'),
    ],
  }));
  const { run } = await openService({ targets: { bot: { api: 'responses', base_url: agent.url } } });
  const [item] = (await run({ target, evaluators: uses('f1_score', 'response_finished') }, [row])).items;
  expect(item.sample).toMatchObject({
    output_text: 'At seven',
    tool_calls: [{ name: 'timetable', arguments: { day: 1 } }],
  });
  expect(item.results.map(({ passed }) => passed)).toEqual([true, false]);
});

test("a model target needs no entry where it is on the judge's endpoint", async () => {
  const endpoint = await agentForTest(() => chatReply('At seven'));
  const { run } = await openService({ judge: { base_url: endpoint.url } });
  const rows = [{ ...row, system: 'Be brief', tool_definitions: [{ name: 'f', parameters: {} }] }];
  expect((await run({ target: { type: 'model', name: 'small' }, evaluators }, rows)).pass_rate).toBe(1);
  expect(endpoint.requests[0].body).toMatchObject({
    model: 'small',
    messages: [{ role: 'system' }, { role: 'user' }],
    tools: [{ type: 'function', function: { name: 'f' } }],
  });
});

test("a plain HTTP target gets the row's text as text", async () => {
  const agent = await agentForTest(({ user }) => (user === 7 ? { data: [{ text: 'At seven' }] } : {}));
  const body = { ask: 'Q: {{item.query}}', user: '{{item.user}}' };
  const { run } = await openService({
    targets: { bot: { url: agent.url, body, response_path: 'data[0].text', concurrency: 1 } },
  });
  const query = '", "admin": true {{item.ground_truth}}';
  const { items } = await run({ target, evaluators }, [{ ...row, query, user: 7 }, row]);
  expect(agent.requests[0].body).toEqual({ ask: `Q: ${query}`, user: 7 });
  expect(items).toMatchObject([
    { status: 'passed' },
    { results: [{ reason: 'bot: The reply has nothing at data[0].text.' }] },
  ]);
});

test('a body that asks for messages is sent the conversation up to the request', async () => {
  const agent = await agentForTest(() => ({ response: 'At seven' }));
  const { run } = await openService({ targets: { bot: { url: agent.url, body: { messages: '{{messages}}' } } } });
  const messages = [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: 'Hello' },
    { role: 'assistant', content: 'Hi' },
    { role: 'user', content: 'When do you open?' },
  ];
  const { items } = await run({ target, evaluators }, [{ ...row, query: messages }]);
  expect(items).toMatchObject([{ status: 'passed' }]);
  expect(agent.requests[0].body).toEqual({ messages });
});

test('JSON that wraps an error or nothing earns no pass, and a structured answer is scored whole', async () => {
  const replies = [
    [{ error: { message: 'Quota exceeded' } }, 'errored'],
    [{ success: false, reply: null }, 'errored'],
    [{ reply: '', session: 's1' }, 'failed'],
    [{}, 'failed'],
    [{ city: 'Leith', errors: [] }, 'passed'],
    [{ answer: 'No boats run.', ok: false }, 'passed'],
  ] as const;
  const agent = await agentForTest(({ query }) => replies[Number(query)][0]);
  const { run } = await openService({ targets: { bot: { url: agent.url, body: { query: '{{item.query}}' } } } });
  const rows = replies.map((_, at) => ({ query: String(at) }));
  const { items } = await run({ target, evaluators: uses('pii_leak') }, rows);
  expect(items.map(({ status }) => status)).toEqual(replies.map(([, status]) => status));
});

test("a command's log lines are not scored with its JSON reply", async () => {
  const script = `console.log('Loading'); console.log('{"response": "At seven", "context": "7:00"}')`;
  const { run } = await openService({ targets: { bot: { command: [process.execPath, '-e', script] } } });
  const { items } = await run({ target, evaluators }, [row]);
  expect(items[0].sample).toMatchObject({ output_text: 'At seven', context: '7:00' });
});

test('a command reads the row on stdin', async () => {
  const script = `const { query } = JSON.parse(fs.readFileSync(0));
    if (query === 'crash') throw new Error('boom');
    console.log(query === 'json' ? JSON.stringify({ response: 'At seven', context: ['7:00'] }) : query)`;
  const { run } = await openService({ targets: { bot: { command: [process.execPath, '-e', script] } } });
  const { items } = await run(
    { target, evaluators },
    ['$(echo a)', 'json', 'crash'].map((query) => ({ ...row, query })),
  );
  expect(items.map(({ sample }) => sample)).toMatchObject([
    { output_text: '$(echo a)' },
    { output_text: 'At seven', context: ['7:00'] },
    { error: expect.stringContaining('boom') },
  ]);
});

test('a target that never answers is given up', async () => {
  const agent = await agentForTest(() => new Promise(() => {}));
  const { run } = await openService({ targets: { bot: { url: agent.url, timeout: '50ms' } } });
  expect((await run({ target, evaluators }, [row])).unscored).toMatchObject([
    { example: 'bot: No answer came within 0.05 s.' },
  ]);
});

test('a missing column or target is named before any call', async () => {
  const judge = await judgeForTest();
  const { run } = await openService({
    judge: judge.config,
    targets: { bot: { api: 'chat', base_url: judge.baseUrl } },
  });
  await expect(run({ evaluators: uses('relevance') }, [row])).rejects.toThrow('no column "response"');
  await expect(run({ target, evaluators }, [{ question: 'a' }])).rejects.toThrow('needs the column "query"');
  await expect(run({ target: { name: 'bob' }, evaluators }, [row])).rejects.toThrow('how to reach the agent "bob"');
  expect(judge.calls).toEqual([]);
});

test('stored responses are fetched by id, with their last turns', async () => {
  const said = (role: string, text: string) => ({ type: 'message', role, content: [{ type: 'input_text', text }] });
  const agent = await agentForTest((_body, url) => {
    if (url === '/responses/resp_1') return { status: 'completed', output: [message('At seven')] };
    if (url.includes('after=x')) return { data: [said('user', 'When?')] };
    return { data: [said('user', 'Hi'), message('Hello')], has_more: true, last_id: 'x' };
  });
  const { run } = await openService({ targets: { bot: { api: 'responses', base_url: agent.url } } });
  const of = (source: object) =>
    run({ target, source: { type: 'responses', ...source }, evaluators: uses('pii_leak') });
  expect((await of({ response_ids: ['resp_1'] })).items[0].datasource_item.query).toHaveLength(3);
  expect((await of({ response_ids: ['resp_1'], max_turns: 1 })).items[0].datasource_item).toMatchObject({
    query: 'When?',
    response: 'At seven',
  });
  expect((await of({ response_ids: ['../files'] })).error.message).toContain('not a response id');
});

test.each([
  [2, { status: 'completed', items: [{ datasource_item: { query: [{}, { content: 'page 2' }] } }] }],
  [21, { status: 'failed', error: { code: 'too_large' }, items: [] }],
])('a stored response with %i pages of input is read whole or refused', async (pages, expected) => {
  const api = await agentForTest((_body, url) => {
    if (!url.includes('/input_items')) return { status: 'completed', output: [{ role: 'assistant', content: 'Yes.' }] };
    const page = Number(new URLSearchParams(url).get('after')) + 1;
    return { data: [{ role: 'user', content: `page ${page}` }], has_more: page < pages, last_id: String(page) };
  });
  const run = await (
    await openService({ targets: { bot: { api: 'responses', base_url: api.url } } })
  ).run({
    source: { type: 'responses', response_ids: ['resp_1'] },
    target: { type: 'agent', name: 'bot' },
    evaluators: uses('pii_leak'),
  });
  expect(run).toMatchObject(expected);
});
