import { describe, expect, it } from 'vitest';
import { replay } from '../support/turns.ts';
import { agent, calls, chat, exchanges, FAILED, request, returns, root, said, span, tool, turnsOf } from './spans.ts';

// Tool loops that do not end in plain text, or in which a framework speaks in the user role.

const [Q, A] = ['When is high tide?', 'It is at noon.'];
const reply = (text: string) => said('assistant', text);
const REACT =
  'Use this format:\nThought: what to do\nAction: a tool\nAction Input: its input\nFinal Answer: the answer';

/** One model span for each reply, whose prompt is all that came before it. */
function loop(transcript: any[], system?: string, parent = 'root') {
  return transcript.flatMap((message, at) =>
    message.role === 'assistant'
      ? span(`call${at}`, parent, at * 10, at * 10 + 5, chat(transcript.slice(0, at), message, system))
      : [],
  );
}

describe('a loop in plain text', () => {
  it.each([
    ['Thought: Look.\nAction: tide\nAction Input: {"port":"Ayr"}', 'Observation: noon', `Thought: Done.\nAnswer: ${A}`],
    ['I should look.\nAction: tide\nAction Input: {"port":"Ayr"}', 'noon', `I know it now.\nFinal Answer: ${A}`],
    [
      'Action:\n```json\n{"action":"tide","action_input":{"port":"Ayr"}}\n```',
      'Observation: noon',
      `Action:\n\`\`\`\n{"action":"Final Answer","action_input":"${A}"}\n\`\`\``,
    ],
  ])('is one turn with its tool call: %j', (step, result, last) => {
    expect(turnsOf(...loop([Q, reply(step), result, reply(last)], REACT), root())).toMatchObject([
      {
        query: Q,
        response: A,
        toolCalls: [{ name: 'tide', arguments: { port: 'Ayr' }, result: 'noon' }],
        answerSource: { kind: 'inferred', rule: 'scratchpad' },
      },
    ]);
  });

  it.each([
    ['Thought: Look.\nAction: search[tides]', 'Observation: noon', `Thought: Done.\nAction: Finish[${A}]`],
    ['Thought: Look.\nAction: search: tides\nPAUSE', 'Observation: noon', `Answer: ${A}`],
    ['Action: tide\nAction Input: Ayr', 'Observation: noon', `Final Answer: ${A}`],
    ['Plan: read the table.', 'Go on.', `Thought: Done.\nFinal Answer: ${A}`],
  ])('is one turn where no instructions were exported: %j', (step, result, last) => {
    expect(exchanges(turnsOf(...loop([Q, reply(step), result, reply(last)]), root()))).toEqual([[Q, A]]);
  });

  it('may keep its steps in the message that holds the question', () => {
    const prompt = `${REACT}\n\nBegin!\n\nQuestion: ${Q}\nThought:`;
    const step = 'I should look.\nAction: tide\nAction Input: Ayr';
    const second = chat(`${prompt}${step}\nObservation: noon\nThought:`, `I know.\nFinal Answer: ${A}`);
    const turns = turnsOf(span('a', 'root', 1, 2, chat(prompt, step)), span('b', 'root', 3, 4, second), root());
    expect(exchanges(turns)).toEqual([[Q, A]]);
  });

  it('ends where the user asks again', () => {
    const transcript = [
      Q,
      reply(`Thought: Easy.\nFinal Answer: ${A}`),
      'And low?',
      reply('Thought: Easy.\nFinal Answer: Six.'),
    ];
    expect(exchanges(turnsOf(...loop(transcript, REACT), root()))).toEqual([
      [Q, A],
      ['And low?', 'Six.'],
    ]);
  });

  it.each([
    ["final_answer(answer='It\\'s \"noon\".')", 'It\'s "noon".'],
    ['text = """At\nnoon."""\nfinal_answer(text)', 'At\nnoon.'],
    ['final_answer(12)', '12'],
    ['final_answer(f"At {hour}.")', null],
    ['final_answer("At " + hour)', null],
    ['text = "At"\ntext += hour\nfinal_answer(text)', null],
    ['if late:\n    final_answer("Never.")', null],
  ])('takes from the code %j only an answer that it spells out', (code, response) => {
    const [turn] = turnsOf(...loop([Q, reply(`Thought: So.\n<code>\n${code}\n</code>`)]), root());
    expect([turn.response, turn.skip?.reason]).toEqual([response, response ? undefined : 'unfinished']);
  });

  it("takes a computed answer from the output tool's span", () => {
    const ran = span(
      'tool',
      'root',
      20,
      21,
      tool('final_answer', { 'gen_ai.tool.call.arguments': `{"args":["${A}"]}` }),
    );
    expect(
      turnsOf(...loop([Q, reply('Thought: So.\n<code>\nfinal_answer(f(x))\n</code>')]), ran, root()),
    ).toMatchObject([{ response: A, toolCalls: [], answerSource: { rule: 'output_tool' } }]);
  });

  it.each([
    'First add 5 and 7.\nFinal Answer: 12',
    'Use this:\n```python\nfinal_answer("x")\n```',
    'Thought: that which thinking makes.',
  ])('is not seen in the ordinary answer %j', (answer) => {
    expect(
      exchanges(turnsOf(...loop([Q, reply(answer), 'Observation: that was slow. Why?', reply(A)]), root())),
    ).toEqual([
      [Q, answer],
      ['Observation: that was slow. Why?', A],
    ]);
  });
});

describe('a message in the user role', () => {
  const nudged = (text: string) => [
    Q,
    calls('tide'),
    returns('noon'),
    text,
    calls('tide', {}, 'c2'),
    returns('one', 'c2'),
    text,
    reply(A),
  ];

  it("continues the turn after a tool's result", () => {
    const [turn, ...more] = turnsOf(...loop(nudged('Use the tool result to go on.')), root());
    expect([turn.query, turn.response, turn.history, turn.toolCalls.length, more]).toEqual([Q, A, [], 2, []]);
  });

  it('continues it in any words within one agent span', () => {
    const spans = [...loop(nudged('Weiter.'), undefined, 'agent'), span('agent', '', 0, 999, agent('desk'))];
    expect(exchanges(turnsOf(...spans))).toEqual([[Q, A]]);
  });

  it('starts a new turn where a person breaks in', () => {
    const turns = turnsOf(
      ...loop([Q, calls('tide'), returns('noon'), 'Wait, is the café open?', reply('Yes.')]),
      root(),
    );
    expect(exchanges(turns).at(-1)).toEqual(['Wait, is the café open?', 'Yes.']);
  });

  it.each([
    'exitcode: 0 (execution succeeded)\nCode output: noon',
    '<tool_response>noon</tool_response>',
    'Validation feedback:\nToo vague.',
  ])('continues the turn as %j', (text) =>
    expect(exchanges(turnsOf(...loop([Q, reply('Checking.'), text, reply(A)]), root()))).toEqual([[Q, A]]),
  );
});

describe('an output tool', () => {
  it.each([
    ['final_answer', { answer: A }, A],
    ['final_result_Tide', { hour: 12, port: 'Ayr' }, '{"hour":12,"port":"Ayr"}'],
    ['TideResponse', { hour: 12, port: 'Ayr' }, '{"hour":12,"port":"Ayr"}'],
    ['done', { text: A, success: true }, A],
    ['submit', { order: 'A17' }, null],
    ['get_tide', { port: 'Ayr' }, null],
    ['final_answer', { answer: '[MASKED]' }, null],
  ])('%s with %j gives %j', (name, args, response) => {
    expect(exchanges(turnsOf(...loop([Q, calls(name, args)]), root()))).toEqual([[Q, response]]);
  });

  it('may have any name where it repeats the answer before it', () => {
    expect(exchanges(turnsOf(...loop([Q, reply(A), calls('tide_card', { body: A })]), root()))).toEqual([[Q, A]]);
  });

  it('closes the turn at once', () => {
    const [{ closedAt, cause }] = replay([request([...loop([Q, calls('final_answer', { answer: A })]), root()])]);
    expect([closedAt, cause]).toEqual([100, 'complete']);
  });

  it('gives no answer where the request or the tool failed', () => {
    const spans = loop([Q, calls('final_answer', { answer: A })]);
    expect(turnsOf(...spans, { ...root(), ...FAILED })).toMatchObject([{ response: null, failed: true }]);
    expect(turnsOf(...spans, span('tool', 'root', 20, 21, tool('final_answer'), FAILED), root())).toMatchObject([
      { response: null },
    ]);
  });

  it('is followed by a new turn, and not by a nudge', () => {
    const transcript = [
      Q,
      calls('final_answer', { answer: A }),
      returns('ok'),
      'Answer in Dutch.',
      calls('final_answer', { answer: 'Om twaalf uur.' }, 'c2'),
    ];
    expect(exchanges(turnsOf(...loop(transcript), root()))).toEqual([
      [Q, A],
      ['Answer in Dutch.', 'Om twaalf uur.'],
    ]);
  });
});
