import { describe, expect, it } from 'vitest';
import { calls, chat, exchanges, root, said, span, turnsOf } from './spans.ts';

// The result that an enclosing span states, against what the model calls below it said.

const [Q, A, DRAFT] = ['When is high tide?', 'High tide is at noon.', 'The tables list noon for today.'];
const text = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));
const frame = (input: unknown, output: unknown, kind = 'CHAIN', name = 'graph', parent = '') =>
  span(name, parent, 0, 100, {
    'openinference.span.kind': kind,
    'input.value': text(input),
    'output.value': text(output),
  });
const call = (output: any, at = 1, system = 'Help.', parent = 'graph') =>
  span(`call${at}`, parent, at * 10, at * 10 + 5, chat(Q, output, system));
const messages = (...contents: string[]) => contents.map((content, at) => ({ type: at ? 'ai' : 'human', content }));

describe('an agent span with no model call', () => {
  it.each([
    `{'role': 'assistant', 'text': '${A}'}`,
    `[{'role': 'assistant', 'content': [{'type': 'text', 'text': "${A}"}]}]`,
    `AgentRunResult(output='${A}', usage=Usage(requests=1), state=<State.DONE: 'done'>)`,
    `content='${A}' additional_kwargs={} id='run-1'`,
    `Thought: I know.\nFinal Answer: ${A}`,
    { response: { comment: A }, session: 's1' },
    { raw: A, messages: [{ role: 'assistant', content: DRAFT }] },
    [{ plan: { steps: 2 } }, { write: { messages: messages(Q, A) } }],
  ])('is read from %j', (output) => {
    expect(turnsOf(frame({ task: Q }, output, 'AGENT'))).toMatchObject([{ query: Q, response: A }]);
  });

  it.each(['<generator object run at 0x7f3a>', 'None', "Result(steps=3, state='done')", "{'cut': 'off}"])(
    'has no answer in %j',
    (output) => {
      expect(turnsOf(frame(Q, output, 'AGENT'))).toMatchObject([
        { response: null, skip: { reason: 'content_missing' } },
      ]);
    },
  );
});

describe('the stated result wins', () => {
  it.each([
    ['over the text that it was taken from', `Let me see.\nReply: ${A}`, A],
    ['over the JSON that it was a field of', JSON.stringify({ notes: 'Easy one.', answer: A }), { answer: A }],
    ["over a middle node's text", DRAFT, { messages: messages(Q, DRAFT), final_answer: A }],
    ["where the app's code wrote it", DRAFT, A],
  ])('%s', (_, model, output) => {
    expect(turnsOf(call(model), frame({ question: Q }, output))).toMatchObject([
      { query: Q, response: A, answerSource: { kind: 'stated', rule: 'enclosing_span' } },
    ]);
  });

  it("in a field of the graph's own, beside messages that end in a middle node's text", () => {
    const state = { messages: messages(Q, DRAFT), briefing: A };
    const turns = turnsOf(
      call(DRAFT, 1, 'Research.'),
      call(A, 2, 'Write it up.'),
      frame({ messages: messages(Q) }, state),
    );
    expect(exchanges(turns)).toEqual([[Q, A]]);
  });

  it('where a supervisor spoke last and the answer was passed on in the user role', () => {
    const state = { messages: [...messages(Q), { type: 'human', name: 'researcher', content: A }] };
    const spans = [call(A, 1, 'Research.'), call('The work is complete, so I will stop here.', 2, 'Manage.')];
    expect(exchanges(turnsOf(...spans, frame({ messages: messages(Q) }, state)))).toEqual([[Q, A]]);
  });

  it('below a span that states nothing', () => {
    const spans = [call(DRAFT), frame(Q, A, 'CHAIN', 'graph', 'app'), frame('', '', 'CHAIN', 'app')];
    expect(exchanges(turnsOf(...spans))).toEqual([[Q, A]]);
  });

  it('where it is the arguments of a tool with any name', () => {
    const tide = { port: 'Ayr', hour: 12 };
    const around = frame(Q, tide);
    expect(turnsOf(call(calls('Tide', tide)), around, root())[0].response).toBe(JSON.stringify(tide));
  });
});

it.each([
  ['a status', 'ok'],
  ['the start of the answer', 'High tide is...'],
  ['the end of a stream', 'at noon.'],
  ['a preamble and the answer', `I will check. ${A}`],
  ['a printed object', `Reply(${A})`],
])("keeps the model's answer where the span gives %s", (_, output) => {
  expect(turnsOf(call(A), frame(Q, output))).toMatchObject([
    { response: A, answerSource: { kind: 'inferred', rule: 'last_call' } },
  ]);
});

it('says when the answer was picked among calls by how they look', () => {
  const title = span('title', 'root', 30, 35, chat([said('system', 'Write a title for this chat.'), Q], 'Tides'));
  expect(turnsOf(call(A, 1, 'Help.', 'root'), title, root())).toMatchObject([
    { response: A, answerSource: { rule: 'likeliest_call' } },
  ]);
});
