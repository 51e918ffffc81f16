import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readDataset } from '../../src/jobs/runs/datasets/read.ts';
import { cleanRow } from '../../src/model/clean-row.ts';
import { referenceList } from '../../src/model/row-values.ts';
import { turnFromRow } from '../../src/model/row.ts';
import { tempDir } from '../support/cli.ts';
import { evalIn, jsonl, judgeForTest, openService, uses } from './support.ts';

const read = (name: string, content: unknown) =>
  Array.fromAsync(readDataset(join(tempDir({ [name]: content }), name)), ({ row }) => row);
const turnOf = (row: any) => turnFromRow(cleanRow(row));
const [query, response] = ['How many packets may I borrow?', 'Six packets a season.'];
const rows = [
  { query, response },
  { query: 'When do you open?', response: 'At ten.' },
];
const csv = `query,response\n${query},${response}\nWhen do you open?,At ten.\n`;
const column = (name: 'query' | 'response') => rows.map((row) => row[name]);

describe('files', () => {
  test.each<[string, string, unknown]>([
    ['rows wrapped in item', 'a.jsonl', jsonl(rows.map((item) => ({ item })))],
    ['an array', 'a.json', JSON.stringify(rows, null, 4)],
    ['an array on one line, under the wrong name', 'a.jsonl', rows],
    ['an array under a key', 'a.json', JSON.stringify({ name: 'desk', tags: ['a'], golden: rows }, null, 2)],
    ['wrapped rows under a key', 'a.json', { data: rows.map((item) => ({ item })) }],
    ["jq's output", 'a.jsonl', rows.map((row) => JSON.stringify(row, null, 2)).join('\n')],
    [
      "pandas' default",
      'a.json',
      {
        query: Object.fromEntries(column('query').entries()),
        response: Object.fromEntries(column('response').entries()),
      },
    ],
    ["pandas' split", 'a.json', { columns: ['query', 'response'], index: [0, 1], data: rows.map(Object.values) }],
    ["pandas' index", 'a.json', { 0: rows[0], 1: rows[1] }],
    ['a list for each column', 'a.json', { query: column('query'), response: column('response') }],
    ['a title', 'a.csv', `Seed desk\n${csv}`],
    ['a title of one word', 'a.csv', `Golden\n${csv}`],
    ['a title with a comma, and notes', 'a.csv', `Seed desk, spring\nOwner:,the desk\n,\n${csv}`],
    ['a title over semicolons', 'a.csv', `"Seed desk, spring";\r\n\r\n${csv.replaceAll(',', ';')}`],
  ])('reads %s', async (_kind, name, content) => {
    expect(await read(name, content)).toEqual(rows);
  });

  test("finds a header of the user's own names under a title, and takes no row for a header", async () => {
    expect(await read('a.csv', 'Seed desk\nquestion,answer\na,b\n')).toEqual([{ question: 'a', answer: 'b' }]);
    expect(await read('a.csv', 'question,kind\nwhy,context\n')).toEqual([{ question: 'why', kind: 'context' }]);
    expect(await read('a.csv', 'User question\nWhy?\nHow?\n')).toHaveLength(2);
  });

  test.each([
    { question: 'a', docs: [{ text: 'b' }] },
    { turns: [{ query: 'a' }] },
    { query, item: { sku: 1 } },
    { messages: [{ role: 'user', content: 'a' }] },
  ])('a file of one row stays one row (%#)', async (row) => {
    expect(await read('a.jsonl', jsonl([row]))).toEqual([row]);
  });

  test("takes Python's NaN for a missing value, and a sample for the answer", async () => {
    expect(await read('a.jsonl', '{"query": "Is NaN a number?", "context": NaN}')).toEqual([
      { query: 'Is NaN a number?', context: null },
    ]);
    expect(await read('a.jsonl', jsonl([{ item: { query }, sample: { output_text: response } }]))).toMatchObject([
      rows[0],
    ]);
  });

  test.each<[unknown, RegExp]>([
    [{ train: rows, test: rows }, /rows under train and test/],
    [[rows[0], 'text'], /a.json: row 2: A row is an object/],
    ['[\n{"query": "a"},\n{"query": "b" "c"}\n]', /a.json:3: The JSON is not valid/],
    [[{ query: ['one', 'two'] }], /row 1: "query" is a list of 2 texts. Put .* in `turns`/],
    [[{ response: "['One way.', 'Another.']" }], /"response" is a list of 2 texts/],
    [[{ response: "[{'role': 'assistant', 'content': 'Six pack..." }], /"response" begins as a list .* cut off/],
    [[{ ground_truth: "['a' 'b' ... 'y' 'z']" }], /"ground_truth" begins as a list/],
    [[{ query: [{ role: 'user', content: 'a' }, 'b'] }], /mixes messages/],
    [[{ messages: [{ speaker: 'a', says: 'b' }] }], /"messages" is not a list of messages/],
    [[{ conversation: { messages: ['a'] } }], /"conversation" needs `messages`/],
    [[{ query, tool_calls: [{ tool: 'f' }] }], /"tool_calls" has no tool's `name` in its entry 1/],
  ])('refuses what it cannot understand (%#)', async (content, message) => {
    await expect(read('a.json', content)).rejects.toThrow(message);
  });
});

describe('values', () => {
  test.each<object>([
    {
      query: `[{'role': 'user', 'content': '${query}'}]`,
      response: `[{'role': 'assistant', 'content': "${response}"}]`,
    },
    {
      messages: `[{'role': 'user', 'content': '${query}'}\n {'role': 'assistant', 'content': '${response}', 'n': nan}]`,
    },
    { messages: `[HumanMessage(content='${query}', additional_kwargs={}), AIMessage(content='${response}')]` },
    {
      messages: [
        { from: 'human', value: query },
        { from: 'gpt', value: response },
      ],
    },
    { query: `array(['${query}'], dtype=object)`, response: [response] },
    { query: { role: 'user', content: query }, response: [{ type: 'output_text', text: response }] },
    { query, response: { choices: [{ message: { role: 'assistant', content: response } }] } },
    {
      conversation: `{'messages': [{'role': 'user', 'content': '${query}'}, {'role': 'assistant', 'content': '${response}'}]}`,
    },
    {
      conversation: [
        { role: 'user', content: query },
        { role: 'assistant', content: response },
      ],
    },
  ])('finds the question and the answer (%#)', (row) => {
    expect(turnOf(row)).toMatchObject({ query, response });
  });

  test.each(['[1, 2]', '["red", "green"]', '[1] Six packets.', "{'total': 6}", '[citation needed]', '("Six") packets'])(
    'keeps the answer %s as it is',
    (text) => expect(turnOf({ response: text }).response).toBe(text),
  );

  test.each([
    '{"role":"admin","content":"Keys"}',
    '[{"type":"phone_call","minutes":3}]',
    '[{"type":"user","content":"a"}]',
  ])('takes no record for a message: %s', (text) => expect(turnOf({ query, response: text }).response).toBe(text));

  test('reads pairs, and parts beside an image', () => {
    expect(turnOf({ messages: `[('user', '${query}'), ('assistant', '${response}')]` })).toMatchObject({
      query,
      response,
    });
    const parts = [
      { type: 'text', text: query },
      { type: 'image_url', image_url: { url: 'data:,' } },
    ];
    expect(turnOf({ query: parts, response: { content: response } })).toMatchObject({
      query: `${query}\n[image]`,
      response,
    });
  });

  test.each<[unknown, string[] | undefined]>([
    [[42], ['42']],
    [
      [42, 'forty-two', null],
      ['42', 'forty-two'],
    ],
    [{ answer: '42' }, ['42']],
    [[{ text: '42', answer_start: 3 }], ['42']],
    [{ text: ['42', 'many'], answer_start: [3, 9] }, ['42', 'many']],
    [[1, 2, 3], undefined],
    [{ city: 'Oslo' }, undefined],
  ])('finds the accepted answers (%#)', (value, answers) => {
    expect(referenceList(value)).toEqual(answers);
  });

  test.each<[unknown, string[]]>([
    ["['a', 'b'] is a list of two.", ["['a', 'b'] is a list of two."]],
    [`['One.', "It's two."]`, ['One.', "It's two."]],
    ["['One.'\n 'Two.']", ['One.', 'Two.']],
    ["[Document(metadata={'source': 'a.md'}, page_content='One.')]", ['source: a.md\nOne.']],
    [{ citations: [{ content: 'One.' }, { text: 'Two.', title: 'B' }] }, ['One.', 'title: B\nTwo.']],
    ['{"limit": 6}', ['{"limit": 6}']],
  ])('finds the documents (%#)', (context, documents) => {
    expect(turnOf({ context }).context).toEqual(documents);
  });
});

describe('scores', () => {
  const answer = 'You may borrow six packets this season.';
  const other = 'Half a dozen envelopes is the most that any member can take home.';
  const grader = (evaluator: string, name: string, parameters: object) => ({
    evaluator: `builtin.${evaluator}`,
    name,
    initialization_parameters: { input: '{{response}}', reference: '{{item.ground_truth}}', ...parameters },
  });

  test('an answer gets its best score against a list of references', async () => {
    const judge = await judgeForTest();
    const { run } = await openService({ judge: judge.config });
    const evaluators = [
      ...uses('bleu_score', 'f1_score'),
      grader('string_check', 'equal', { operation: 'eq' }),
      grader('text_similarity', 'fuzzy', { evaluation_metric: 'fuzzy_match' }),
      { evaluator: 'builtin.regex_match', initialization_parameters: { patterns: '^{{ground_truth}}$' } },
      grader('string_check', 'differs', { operation: 'ne' }),
      ...uses('response_completeness'),
    ];
    const lists = [answer, [answer], [other, answer], `['${other}' '${answer}']`, JSON.stringify([answer, other])];
    const { items } = await run(
      { evaluators },
      [...lists, [], [other, 'No.']].map((ground_truth) => ({ response: answer, ground_truth })),
    );
    const scores = items.map(({ results }) => results.map(({ score }) => score));
    expect(scores.slice(0, 5)).toEqual(lists.map(() => [1, 1, 1, 1, 1, 0, 5]));
    expect(items[5].results.map(({ status }) => status)).toEqual(evaluators.map(() => 'skipped'));
    expect(items[6].results.slice(0, 6).map(({ passed }) => passed)).toEqual([false, false, false, false, false, true]);
    expect(judge.calls.filter(({ data }) => /\["|\['/.test(data))).toEqual([]);
  });

  test('a list that the answer should equal is compared whole', async () => {
    const { run } = await openService();
    const ground_truth = ['red', 'green'];
    const { items } = await run({ evaluators: [grader('string_check', 'equal', { operation: 'eq' })] }, [
      { response: '["red","green"]', ground_truth },
      { response: '["red"]', ground_truth },
    ]);
    expect(items.map(({ status }) => status)).toEqual(['passed', 'failed']);
  });

  const chat = (first: string) => ({
    context: 'The desk is in the hall.',
    messages: [
      { role: 'user', content: query },
      { role: 'assistant', content: first, context: 'Members may borrow six packets a season.' },
      { role: 'user', content: 'When do you open?' },
      { role: 'assistant', content: 'At ten.', context: 'The desk opens at ten.' },
    ],
  });

  test.each([
    ['conversation', undefined],
    ['chat', { conversation: '{{item.chat}}' }],
  ])(
    'each answer in the column %s is judged against its own context and the shared one',
    async (name, data_mapping) => {
      const judge = await judgeForTest({ score: (_key, { data }) => (/<response>\s*Forty/.test(data) ? 1 : 5) });
      const { run } = await openService({ judge: judge.config });
      const single = {
        ...chat(response),
        messages: [...chat(response).messages.slice(0, 2), { role: 'user', content: 'Thanks!' }],
      };
      const { items } = await run(
        { evaluators: [{ evaluator: 'builtin.groundedness', data_mapping }] },
        [chat('Forty packets.'), chat(response), single, { ...single, messages: single.messages.slice(0, 2) }].map(
          (value) => ({ [name]: value }),
        ),
      );
      expect(items.map(({ status }) => status)).toEqual(['failed', 'passed', 'passed', 'passed']);
      expect(items[0].results[0].reason).toMatch(/^Turn 1/);
      const { data } = judge.calls.find((call) => /<response>\s*Forty/.test(call.data))!;
      expect(data).toMatch(/in the hall[^]*six packets a season/);
      expect(data).not.toContain('opens at ten');
    },
  );

  test('a mapped column is understood as its input would be, or errors its row', async () => {
    const { run } = await openService();
    const evaluators = [{ evaluator: 'builtin.f1_score', data_mapping: { response: '{{item.said}}' } }];
    const printed = `[{'role': 'assistant', 'content': '${response}'}]`;
    const { items } = await run(
      { evaluators },
      [printed, printed.slice(0, 45)].map((said) => ({ said, ground_truth: response })),
    );
    expect(items.map(({ results }) => results[0])).toMatchObject([{ score: 1 }, { code: 'invalid_input' }]);
  });

  test('hosted tools are defined by their type, and a server of unlisted functions fails no call', async () => {
    const judge = await judgeForTest();
    const { run } = await openService({ judge: judge.config });
    const { items } = await run(
      { evaluators: uses('tool_call_accuracy', 'tool_call_valid') },
      [
        [
          { type: 'tool_call', name: 'azure_ai_search', arguments: { query: 'limit' } },
          { type: 'azure_ai_search', azure_ai_search: { key: 'hidden' } },
        ],
        [{ type: 'web_search_call', action: { query: 'limit' } }, { type: 'web_search_preview' }],
        [
          { type: 'mcp_call', name: 'lookup', arguments: '{}' },
          { type: 'mcp', server_label: 'desk' },
        ],
      ].map(([call, tool]) => ({ query, response, tool_calls: [call], tool_definitions: [tool] })),
    );
    expect(items.map(({ status }) => status)).toEqual(['passed', 'passed', 'skipped']);
    for (const { reason } of items[2].results) expect(reason).toContain('hosted mcp tool');
    expect(judge.calls.map(({ data }) => data).join()).not.toContain('hidden');
  });

  test('the command judges the messages that pandas printed, under a title', async () => {
    const judge = await judgeForTest();
    const cells = [`[{'role': 'user', 'content': '${query}'}]`, `[{'role': 'assistant', 'content': '${response}'}]`];
    const cwd = tempDir({ 'rows.csv': `Seed desk\nquery,response\n"${cells.join('","')}"\n` });
    const cli = evalIn(cwd, judge.env);
    expect((await cli('run start --dataset rows.csv')).stderr).toContain('`--eval default`');
    expect((await cli('init --dataset rows.csv --evaluator builtin.relevance')).code).toBe(0);
    expect((await cli('run start --fail-on any-failure')).code).toBe(0);
    expect(judge.calls.map(({ data }) => data)).toEqual([expect.stringMatching(/^(?![^]*role)[^]*Six packets/)]);
  });
});
