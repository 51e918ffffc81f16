import { expect, it } from 'vitest';
import { rowFromTurn, turnFromRow, withColumns } from '../../src/model/row.ts';

const opening = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: 'Hi' },
  { role: 'assistant', content: 'Hello' },
  { role: 'user', content: [{ type: 'text', text: 'Tide?' }] },
];
const foundryReply = [
  {
    role: 'assistant',
    content: [
      { type: 'text', text: 'Looking.' },
      { type: 'tool_call', tool_call_id: 'c1', name: 'tide', arguments: { port: 'Q' } },
    ],
  },
  { role: 'tool', tool_call_id: 'c1', content: [{ type: 'tool_result', tool_result: { high: '14:20' } }] },
  { role: 'assistant', content: 'At 14:20.' },
];
const openAiReply = [
  {
    role: 'assistant',
    content: 'Looking.',
    tool_calls: [{ id: 'c1', type: 'function', function: { name: 'tide', arguments: '{"port":"Q"}' } }],
  },
  { role: 'tool', tool_call_id: 'c1', content: '{"high":"14:20"}' },
  { role: 'assistant', content: 'At 14:20.' },
];
const expected = {
  system: 'Be brief.',
  history: [{ role: 'user' }, { role: 'assistant' }],
  query: 'Tide?',
  steps: [{ role: 'assistant' }, { role: 'tool' }],
  response: 'At 14:20.',
  toolCalls: [{ id: 'c1', name: 'tide', arguments: { port: 'Q' }, result: { high: '14:20' }, failed: false }],
};

it.each([
  ["Foundry's messages", { query: opening, response: foundryReply }],
  ["OpenAI's messages", { query: opening, response: openAiReply }],
  ['one list', { messages: [...opening, ...foundryReply] }],
  ['a conversation', { conversation: { messages: [...opening, ...openAiReply] } }],
  [
    'CSV cells',
    {
      query: JSON.stringify(opening),
      response: JSON.stringify(foundryReply),
      messages: '',
      tool_calls: '',
      system: '',
    },
  ],
  ['steps in the query', { query: [...opening, ...foundryReply.slice(0, 2)], response: 'At 14:20.' }],
  [
    'a request in messages, with its answer beside it',
    { messages: [...opening, ...foundryReply.slice(0, 2)], response: 'At 14:20.' },
  ],
])('reads %s', (_title, row) => {
  expect(turnFromRow(row)).toMatchObject(expected);
});

it('writes a row that reads back as the same turn', () => {
  const tool_definitions = [{ type: 'function', function: { name: 'tide', parameters: { type: 'object' } } }];
  const turn = turnFromRow({
    query: opening,
    response: foundryReply,
    context: ['a', 'b'],
    tool_definitions,
    ground_truth: 'x',
  });
  expect(turnFromRow(JSON.parse(JSON.stringify(rowFromTurn(turn))))).toEqual(turn);
  expect(rowFromTurn(turnFromRow({ query: 'Q', response: 'A' }))).toEqual({ query: 'Q', response: 'A' });
});

it('keeps as text an answer that is a number or JSON', () => {
  const staff = '[{"name":"Ada","role":"captain"}]';
  expect(turnFromRow({ response: staff }).response).toBe(staff);
  expect(turnFromRow({ response: JSON.parse(staff) }).response).toBe(staff);
  expect(turnFromRow({ response: 0 }).response).toBe('0');
});

it('reads a list of documents from a CSV cell', () => {
  expect(turnFromRow({ context: '["One.", "Two."]' }).context).toEqual(['One.', 'Two.']);
  expect(turnFromRow({ context: '[1] One.' }).context).toEqual(['[1] One.']);
  expect(turnFromRow({ context: '[]' }).context).toEqual([]);
});

it('replaces only the columns given', () => {
  const turn = turnFromRow({ query: opening, response: foundryReply });
  expect(withColumns(turn, { response: 'Other.' })).toEqual({ ...turn, response: 'Other.' });
});
