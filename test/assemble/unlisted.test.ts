import { describe, expect, it } from 'vitest';
import { assemblySchema } from '../../src/config/sections/assembly.ts';
import { createAssembler, replay } from '../support/turns.ts';
import { agent, chat, exchanges, logs, request, root, span, turnsOf } from './spans.ts';

// Content in places that no dialect lists, and spans that are no turns.

const [Q, A] = ['When is high tide?', 'It is at noon.'];
const [asked, answered] = [
  { role: 'user', content: Q },
  { role: 'assistant', content: A },
];
const json = JSON.stringify;
const MODEL = { 'gen_ai.operation.name': 'chat' };

describe('messages', () => {
  it.each([
    ['under the standard keys, whatever the operation', chat(Q, A, undefined, 'ask_oracle')],
    ['under the standard keys of an agent by another name', chat(Q, A, undefined, 'run_agent')],
    [
      "under the app's keys",
      { ...MODEL, 'acme.sent': json([asked]), 'acme.reply': json({ choices: [{ message: answered }] }) },
    ],
    ['as one transcript on a span of no dialect', { 'acme.messages': json([asked, answered]) }],
  ])('are read %s', (_, attributes) => {
    expect(exchanges(turnsOf(span('call', 'root', 1, 9, attributes), root()))).toEqual([[Q, A]]);
  });

  it('are read below an agent span that has none', () => {
    const spans = [
      span('call', 'agent', 1, 8, chat(Q, A, undefined, 'ask_oracle')),
      span('agent', '', 0, 9, agent('desk')),
    ];
    expect(turnsOf(...spans)).toMatchObject([{ query: Q, response: A, agentName: 'desk' }]);
  });

  it('are read as Python prints them', () => {
    const printed = { ...MODEL, 'gen_ai.input.messages': `[{'role': 'user', 'content': '${Q}'}]`, output: A };
    expect(exchanges(turnsOf(span('call', '', 1, 9, printed)))).toEqual([[Q, A]]);
  });

  it('are read from an event or a log record of any name', () => {
    const events = [{ name: 'acme.call', time: 2, attributes: { request: json([asked]), response: json(answered) } }];
    expect(exchanges(turnsOf(span('call', '', 1, 9, MODEL, { events })))).toEqual([[Q, A]]);
    const logged = logs('call', ['acme.call', json({ prompt: [asked], completion: answered })]);
    expect(exchanges(replay([logged, request([span('call', '', 1, 9)])]))).toEqual([[Q, A]]);
  });

  it("make no second turn where a request's body repeats a model call", () => {
    const bodies = {
      'http.request.body': json({ messages: [asked] }),
      'http.response.body': json({ choices: [{ message: answered }] }),
    };
    for (const parent of ['call', 'root'])
      expect(
        exchanges(turnsOf(span('http', parent, 2, 8, bodies), span('call', 'root', 1, 9, chat(Q, A)), root())),
      ).toEqual([[Q, A]]);
  });

  it("are not seen in an app's records of its users", () => {
    expect(
      turnsOf(
        span('save', '', 1, 9, { request: json({ role: 'user', name: 'Ailsa' }), response: json({ role: 'user' }) }),
      ),
    ).toEqual([]);
  });
});

it.each([
  [[{ body: 'Noon is high tide.', id: 'a b c' }]],
  [{ matches: [{ id: '7', metadata: { passage: 'Noon is high tide.', title: 'The tide tables' } }] }],
  [{ documents: [['Noon is high tide.']] }],
  ["[Document(metadata={'page': 1}, page_content='Noon is high tide.')]"],
])('keeps the text of the documents %j', (found) => {
  const search = {
    'langfuse.observation.type': 'retriever',
    'langfuse.observation.output': typeof found === 'string' ? found : json(found),
  };
  const [turn] = turnsOf(span('search', 'root', 1, 2, search), span('call', 'root', 3, 9, chat(Q, A)), root());
  expect(turn.context).toEqual(['Noon is high tide.']);
});

it.each([
  ['tts', { 'gen_ai.request.model': 'voice-1' }],
  ['stt', { 'gen_ai.operation.name': 'stt', transcript: Q }],
  ['openai.audio', { 'gen_ai.request.model': 'whisper-1' }],
  ['speak', { 'gen_ai.request.model': 'voice-1', 'gen_ai.output.type': 'speech' }],
  [
    'tts',
    {
      'langfuse.observation.type': 'generation',
      'langfuse.observation.input': A,
      'langfuse.observation.output': 'a.mp3',
    },
  ],
])('makes no turn of the speech span %s %j', (name, attributes) => {
  expect(
    exchanges(turnsOf(span(name, 'root', 10, 19, attributes), span('call', 'root', 1, 9, chat(Q, A)), root())),
  ).toEqual([[Q, A]]);
});

it('keeps apart the turns of one LiveKit session', () => {
  const turn = (id: string, at: number, query: string, response: string) => ({
    ...span(id, 'session', at, at + 5, { 'lk.user_input': query, 'lk.response.text': response }),
    name: 'agent_turn',
  });
  const session = span('session', '', 0, 99, { 'gen_ai.operation.name': 'invoke_workflow', 'lk.agent_label': 'desk' });
  expect(
    exchanges(turnsOf(turn('a', 1, Q, A), turn('b', 9, 'And low?', 'Six.'), { ...session, name: 'agent_session' })),
  ).toEqual([
    [Q, A],
    ['And low?', 'Six.'],
  ]);
});

describe('assembly.mappings', () => {
  const own = { 'app.question': Q, 'app.answer': A };
  const MAPPING = { span: 'handle', query: 'app.question', response: 'app.answer' };
  const mapped = (mappings: object[], ...spans: object[]) =>
    replay([request(spans)], 0, createAssembler({ mappings })).map(({ turn }) => turn);

  it('is pointed to, with the keys, where content is there and unread', () => {
    const [{ skip }] = turnsOf(
      span('call', 'handle', 1, 8, { ...MODEL, 'app.region': 'north' }),
      span('handle', '', 0, 9, own),
    );
    expect(skip.detail).toMatch(/app\.question, app\.answer\. .*assembly\.mappings/);
    expect(skip.detail).not.toMatch(/CAPTURE/);
  });

  it('makes a turn of a span that no dialect reads, and keeps its texts from filters', () => {
    const more = {
      'app.rules': 'Be brief.',
      'app.notes': ['One note.', 'Another.'],
      'app.ticket': 17,
      'app.region': 'north',
    };
    const mapping = { ...MAPPING, system: 'app.rules', context: 'app.notes', conversation_id: 'app.ticket' };
    const [turn] = mapped([mapping], span('handle', '', 0, 9, { ...own, ...more }));
    expect(turn).toMatchObject({
      query: Q,
      response: A,
      system: 'Be brief.',
      context: more['app.notes'],
      conversationId: '17',
      skip: null,
    });
    expect([turn.answerSource, turn.attributes]).toEqual([
      { kind: 'stated', rule: 'mapping' },
      { 'app.ticket': 17, 'app.region': 'north' },
    ]);
  });

  it('wins over the model calls below the span', () => {
    const turns = mapped(
      [MAPPING],
      span('call', 'handle', 1, 8, chat('A prompt.', 'A draft.')),
      span('handle', '', 0, 9, own),
    );
    expect(exchanges(turns)).toEqual([[Q, A]]);
  });

  it('joins texts from several spans, with or without a model call between them', () => {
    const mappings = [
      { span: 'recv*', query: 'body.form.text' },
      { span: 'send', response: 'app.answer' },
    ];
    const spans = [
      span('recv/1', 'root', 1, 2, { body: json({ form: { text: Q } }) }),
      span('send', 'root', 8, 9, own),
      root(),
    ];
    expect(exchanges(mapped(mappings, ...spans))).toEqual([[Q, A]]);
    expect(exchanges(mapped(mappings, span('call', 'root', 3, 7, MODEL), ...spans))).toEqual([[Q, A]]);
  });

  it('names the keys that the span does have, where the mapped one is missing', () => {
    const [{ skip }] = mapped([{ ...MAPPING, response: 'app.anwser' }], span('handle', '', 0, 9, own));
    expect(skip.detail).toMatch(/response is in no attribute.*app\.answer/);
  });

  it('needs something to map', () => {
    expect(() => assemblySchema.parse({ mappings: [{ span: 'handle' }] })).toThrow(/at least one of/);
  });
});
