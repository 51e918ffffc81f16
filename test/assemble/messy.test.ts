import { describe, expect, it } from 'vitest';
import { replay } from '../support/turns.ts';
import {
  agent,
  calls,
  chat,
  exchanges,
  FAILED,
  idOf,
  logs,
  request,
  returns,
  root,
  said,
  span,
  tool,
  turnsOf,
} from './spans.ts';

const Q = 'Can I bring my dog on the night ferry?';
const A = 'Yes, dogs may travel on the lower deck if they are on a lead.';
const DESK = 'You work at the harbour desk.';

/** Model calls one after another below `parent`. */
const inOrder = (steps: object[], parent = 'root') =>
  steps.map((step, at) => span(`c${at}`, parent, 10 * at + 1, 10 * at + 9, step));

const main = chat(Q, A, DESK);
const SHAPES: Record<string, object[]> = {
  'a router': [chat(Q, 'pets', 'Pick the department.'), main],
  'a note about the user afterwards': [
    main,
    chat(Q, 'The customer has a dog and may want a cabin.', 'Look for leads.'),
  ],
  'a router that replies with a tool call': [chat(Q, calls('pick', { to: 'pets' }), 'Pick the department.'), main],
  'a router and a RAG template': [
    chat(Q, '{"topic": "pets"}', 'Pick the department.'),
    chat(`Notes:\nDogs go on the lower deck.\n\n${Q}`, A, DESK),
  ],
  'two templates': [
    chat(`Classify this.\nMessage: ${Q}`, 'pets'),
    chat(`Notes:\nDogs go below.\nQuestion: ${Q}\nAnswer:`, A),
  ],
  'a rewrite': [
    chat(Q, 'Are dogs allowed on the 23:00 ferry?', 'Maak de vraag duidelijker.'),
    chat('Are dogs allowed on the 23:00 ferry?', A, DESK),
  ],
  'a rewrite inside a template': [
    chat(Q, '{"query": "night ferry dog policy"}', 'Rewrite the question for search.'),
    chat('Notes:\nDogs go below.\nQuestion: night ferry dog policy', A, DESK),
  ],
  'a title': [main, chat(`User: ${Q}\nAssistant: ${A}`, 'Dogs aboard the night ferry', 'Vat kort samen.')],
  'a title of the whole conversation': [
    main,
    chat([Q, said('assistant', A), 'Write a title for this chat.'], 'Dogs on board'),
  ],
  'a verdict': [main, chat(A, '{"flagged": false}', 'Beoordeel de tekst.')],
  'a verdict as a tool call': [main, chat(A, calls('verdict', { ok: true }), 'Beoordeel de tekst.')],
  'a long verdict': [
    main,
    chat(
      A,
      'Deze tekst bevat niets dat tegen het beleid ingaat, en mag zo worden verstuurd aan de klant.',
      'Beoordeel de tekst.',
    ),
  ],
  'a check of the conversation': [main, chat([Q, said('assistant', A)], 'safe', 'Llama Guard')],
  'suggested questions': [
    main,
    chat(
      `${Q}\n${A}`,
      'Is there a kennel on board? What does a ticket for a dog cost on this route?',
      'Suggest two follow-up questions.',
    ),
  ],
  'a note for later': [
    main,
    chat(
      `${Q}\n${A}`,
      'De klant heeft een hond en reist graag in de nacht, zo blijkt uit het gesprek van vandaag.',
      'Onthoud dit.',
    ),
  ],
  'a draft': [
    chat(Q, 'Dogs may travel on the lower deck, I think.', DESK),
    chat('Dogs may travel on the lower deck, I think.', A, 'Rewrite the draft politely.'),
  ],
  'an empty first try': [chat(Q, '', DESK), main],
};

describe.each(Object.entries(SHAPES))('with %s', (_, steps) => {
  it('and no agent span', () => expect(exchanges(turnsOf(...inOrder(steps), root()))).toEqual([[Q, A]]));

  it('under one agent span', () => {
    expect(exchanges(turnsOf(...inOrder(steps), span('root', '', 0, 99, agent('desk'))))).toEqual([[Q, A]]);
  });

  it('each under its own agent span, seconds apart', () => {
    const requests = inOrder(steps).map((call, at) =>
      request([
        { ...call, parentSpanId: idOf(`a${at}`) },
        span(`a${at}`, 'root', call.start, call.end, agent(`agent${at}`)),
      ]),
    );
    expect(exchanges(replay([...requests, request([root()])], 5000))).toEqual([[Q, A]]);
  });

  it('twice in one trace', () => {
    const [Q2, A2] = [
      'Do you sell tickets on the quay?',
      'Tickets are sold at the kiosk beside the lower car park gate.',
    ];
    const again = JSON.parse(JSON.stringify(steps).replaceAll(Q, Q2).replaceAll(A, A2));
    expect(exchanges(turnsOf(...inOrder([...steps, ...again]), root()))).toEqual([
      [Q, A],
      [Q2, A2],
    ]);
  });
});

it('keeps the template for judges of groundedness', () => {
  const [turn] = turnsOf(...inOrder(SHAPES['a router and a RAG template']), root());
  expect(turn.fields.prompt).toContain('Dogs go on the lower deck.');
});

it('does not take a router for the answer that is slow to come', () => {
  const [router, slow] = inOrder([chat(Q, 'pets', 'Classify the request.'), main]);
  expect(exchanges(replay([request([router]), request([slow, root()])], 120_000))).toEqual([[Q, A]]);
});

describe.each([
  'You classify support tickets and explain your reasoning to the customer.',
  'Check whether the order has shipped, then answer.',
  'You are a travel agent. Do not answer questions about politics.',
  'You are the router support assistant of a telecom company.',
  'Help the user write a title for their essay.',
])('an assistant that is told "%s"', (system) => {
  const [first] = inOrder([chat(Q, A, system)]);

  it('is scored in the usual time', () => {
    const query = span('db', 'root', 20, 30, {}, { kind: 3 });
    expect(replay([request([first])])).toMatchObject([{ closedAt: 30_000, turn: { skip: null } }]);
    expect(replay([request([first, query, root()])])).toMatchObject([{ closedAt: 100, turn: { skip: null } }]);
  });

  it('still outranks a router and a title', () => {
    const steps = [
      chat(Q, 'pets', 'Classify the request.'),
      chat(Q, A, system),
      chat(Q, 'Dogs on board.', 'Give this chat a name.'),
    ];
    expect(exchanges(turnsOf(...inOrder(steps), root()))).toEqual([[Q, A]]);
  });
});

it.each(['Classify this animal: a whale.', 'Can you check whether my order shipped?', 'Write a title for my essay'])(
  'takes the question "%s" for a turn of its own',
  (query) => {
    const reply = 'Here is what I found.';
    const [first, second] = inOrder([chat(Q, A), chat([Q, said('assistant', A), query], reply)]);
    expect(exchanges(turnsOf(first, second, root()))).toEqual([
      [Q, A],
      [query, reply],
    ]);
    expect(replay([request([first, root()]), request([second])], 5000)).toHaveLength(2);
  },
);

it('makes no turn of an agent whose calls lack the span in between', () => {
  expect(exchanges(turnsOf(...inOrder([main], 'between'), span('top', '', 0, 99, agent('desk'))))).toEqual([[Q, A]]);
});

it('does not take a router for the answer that failed', () => {
  const [router, failed] = inOrder([chat(Q, 'pets', 'Pick the department.'), chat(Q, null, DESK)]);
  expect(turnsOf(router, { ...failed, ...FAILED }, root())).toMatchObject([{ failed: true, response: null }]);
});

it('is not failed by a title that failed', () => {
  const [first, title] = inOrder([main, chat(`${Q}\n${A}`, null, 'Vat kort samen.')]);
  expect(turnsOf(first, { ...title, ...FAILED }, root())).toMatchObject([{ failed: false, response: A }]);
});

it.each(['executing api route (app) /api/chat', 'router - /chat'])('takes no hint from the web span "%s"', (name) => {
  const web = { ...span('web', 'root', 0, 99), name };
  expect(exchanges(turnsOf(...inOrder(SHAPES['a title'], 'web'), web, root()))).toEqual([[Q, A]]);
  expect(replay([request([...inOrder([main], 'web'), web])])).toMatchObject([
    { closedAt: 30_000, turn: { skip: null } },
  ]);
});

it('takes a hint from a span that the app named', () => {
  const check = span(
    'check',
    'guard',
    21,
    29,
    chat(Q, 'This request is about pets, and is in order.', 'Lees de vraag.'),
  );
  expect(exchanges(turnsOf(...inOrder([main]), check, span('guard', 'root', 20, 30), root()))).toEqual([[Q, A]]);
});

it('knows a router by a label that its instructions list', () => {
  const [router, slow] = inOrder([chat(Q, 'pets', 'Kies: pets, tickets of cargo.'), main]);
  expect(exchanges(replay([request([router]), request([slow, root()])], 120_000))).toEqual([[Q, A]]);
});

it("takes a framework's hand-off span for no tool call", () => {
  const [turn] = turnsOf(...inOrder([main]), span('tool', 'root', 0, 1, tool('handoff to refunds')), root());
  expect(turn.toolCalls).toEqual([]);
});

it('skips text that a limit cut inside a structured attribute', () => {
  const cut = { ...main, 'gen_ai.output.messages': [said('assistant', A.repeat(9).slice(0, 256))] };
  expect(turnsOf(span('chat', '', 0, 1, cut))[0].skip.reason).toBe('content_truncated');
});

it('scores an app whose only job is to classify', () => {
  const steps = ['I want a refund.', 'Where is my bag?'].map((text) => chat(text, 'support', 'Classify the request.'));
  expect(turnsOf(...inOrder(steps), root()).map(({ skip }) => skip)).toEqual([null, null]);
});

it("takes the agent's word where a guardrail replaced the answer", () => {
  expect(
    exchanges(turnsOf(...inOrder([main]), span('root', '', 0, 99, agent('desk', Q, 'I cannot help with that.')))),
  ).toEqual([[Q, 'I cannot help with that.']]);
});

it('orders calls that start in the same millisecond by their histories', () => {
  const final = span('b', 'root', 5, 5.007, chat([Q, calls('rules'), returns('Dogs go below.')], A));
  expect(exchanges(turnsOf(final, span('a', 'root', 5, 5.008, chat(Q, calls('rules'))), root()))).toEqual([[Q, A]]);
});

it('keeps parallel requests apart, each with its own tool calls', () => {
  const harbours = Array.from({ length: 30 }, (_, at) => `Tide at harbour ${at}?`);
  const spans = harbours.flatMap((query, at) => [
    span(`a${at}`, 'root', at, 100, chat(query, calls('tide', { at }, `id${at}`), DESK)),
    span(`t${at}`, 'root', 110 + at, 150, tool('tide', { 'gen_ai.tool.call.id': `id${at}` })),
    span(
      `b${at}`,
      'root',
      200 + at,
      300,
      chat([query, calls('tide', { at }, `id${at}`), returns(at, `id${at}`)], `At ${at}.`, DESK),
    ),
  ]);
  expect(
    turnsOf(...spans, root()).map(({ response, toolCalls }) => [response, toolCalls.map(({ result }: any) => result)]),
  ).toEqual(harbours.map((_, at) => [`At ${at}.`, [at]]));
});

it('holds a sub-agent for as long as the tool call that it serves', () => {
  const requests = [
    [span('ask', 'outer', 1, 9, chat(Q, calls('research'), DESK))],
    [
      span('sub', 'inner', 11, 19, chat('Find the pet rules.', 'Dogs go below.', 'You do research.')),
      span('inner', 'tool', 10, 20, agent('researcher')),
    ],
    [span('tool', 'outer', 10, 21, tool('research'))],
    [
      span('end', 'outer', 22, 29, chat([Q, calls('research'), returns('Dogs go below.')], A, DESK)),
      span('outer', '', 0, 30, agent('desk')),
    ],
  ];
  expect(
    replay(
      requests.map((spans) => request(spans)),
      120_000,
    ),
  ).toMatchObject([{ turn: { query: Q, response: A, agentName: 'desk' } }]);
});

describe('across two services', () => {
  const gateway = request([
    span('router', 'root', 1, 9, chat(Q, 'pets', 'Classify the request.')),
    span('client', 'root', 10, 30, {}, { kind: 3 }),
    root(),
  ]);
  const backend = request([span('chat', 'server', 12, 28, main), span('server', 'client', 11, 29, {}, { kind: 2 })], {
    'service.name': 'backend',
  });

  it.each([
    ['the gateway', [gateway, backend]],
    ['the backend', [backend, gateway]],
  ])('there is one turn when %s exports first', (_, requests) => {
    expect(replay(requests, 5000)).toMatchObject([{ turn: { response: A, serviceName: 'backend' } }]);
  });
});

it('takes no earlier question for a picture sent without words', () => {
  const picture = { role: 'user', parts: [{ type: 'uri', modality: 'image', uri: 'https://example.com/dog.png' }] };
  expect(turnsOf(span('chat', '', 0, 1, chat([Q, said('assistant', A), picture], 'A fine dog.')))).toMatchObject([
    { query: null },
  ]);
});

it('keeps a question that is asked twice, where each log record is a request of its own', () => {
  const records: any[] = [
    ['user', 'Yes'],
    ['assistant', 'Sure?'],
    ['user', 'No'],
    ['assistant', 'Really?'],
    ['user', 'Yes'],
  ];
  const requests = records.map(([role, content]) => logs('chat', [`gen_ai.${role}.message`, { content }]));
  const rest = [
    logs('chat', ['gen_ai.choice', { message: { content: 'Done.' } }]),
    request([span('chat', '', 0, 9, chat(null, null))]),
  ];
  expect(exchanges(replay([...requests, ...rest]))).toEqual([['Yes', 'Done.']]);
});

it.each([
  [
    'cut',
    (text: string) => text.slice(0, 50),
    'content_truncated',
    /cut off at 50 .*OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT/,
  ],
  ['nonsense', () => '[1, {"a": true}]', 'content_unreadable', /gen_ai.input.messages/],
])('skips %s messages, and no other turn', (_, spoil, reason, detail) => {
  const spoiled = { ...main, 'gen_ai.input.messages': spoil(main['gen_ai.input.messages']!) };
  const [bad, good] = turnsOf(...inOrder([spoiled, chat('And cats?', 'In a basket.', DESK)]), root());
  expect(bad.skip).toEqual({ reason, detail: expect.stringMatching(detail) });
  expect(good).toMatchObject({ response: 'In a basket.', skip: null });
});

it("skips numbered messages of which the SDK's count limit dropped some", () => {
  const attributes = {
    'gen_ai.prompt.0.role': 'user',
    'gen_ai.prompt.0.content': Q,
    'gen_ai.completion.0.role': 'assistant',
    'gen_ai.completion.0.content': A,
  };
  expect(turnsOf(span('chat', '', 0, 1, attributes, { droppedAttributesCount: 9 }))[0].skip.detail).toMatch(
    /COUNT_LIMIT/,
  );
});
