import { expect, it } from 'vitest';
import { replay } from '../support/turns.ts';
import { agent, calls, chat, logs, request, returns, said, span, tool, turnsOf } from './spans.ts';

// One conversation in the shapes for which there is no captured fixture.

const [SYSTEM, Q, A] = ['Be brief.', 'When is high tide?', 'At noon.'];
const [ARGS, RESULT] = [{ port: 'Oban' }, { high: '12:00' }];
const json = JSON.stringify;
const TURN = {
  system: SYSTEM,
  query: Q,
  response: A,
  toolCalls: [{ name: 'tide', arguments: ARGS, result: RESULT }],
  skip: null,
};
const lc = (name: string, kwargs: object) => ({ lc: 1, type: 'constructor', id: ['langchain', name], kwargs });
const openAiCall = { id: 'c', type: 'function', function: { name: 'tide', arguments: json(ARGS) } };

const SHAPES: Record<string, [input: any, output: any]> = {
  'OpenAI chat': [
    {
      messages: [
        { role: 'developer', content: SYSTEM },
        { role: 'user', content: [{ type: 'text', text: Q }] },
        { role: 'assistant', content: null, tool_calls: [openAiCall] },
        { role: 'tool', tool_call_id: 'c', content: json(RESULT) },
      ],
    },
    {
      choices: [
        { message: { role: 'assistant', content: A } },
        { message: { role: 'assistant', content: 'Second choice.' } },
      ],
    },
  ],
  'OpenAI Responses': [
    {
      instructions: SYSTEM,
      input: [
        { role: 'user', content: Q },
        { type: 'function_call', call_id: 'c', name: 'tide', arguments: json(ARGS) },
        { type: 'function_call_output', call_id: 'c', output: json(RESULT) },
      ],
    },
    {
      output: [
        { type: 'reasoning', summary: [] },
        { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: A }] },
      ],
    },
  ],
  Anthropic: [
    {
      system: [{ type: 'text', text: SYSTEM }],
      messages: [
        { role: 'user', content: Q },
        { role: 'assistant', content: [{ type: 'tool_use', id: 'c', name: 'tide', input: ARGS }] },
        {
          role: 'user',
          content: [{ type: 'tool_result', tool_use_id: 'c', content: [{ type: 'text', text: json(RESULT) }] }],
        },
      ],
    },
    {
      type: 'message',
      role: 'assistant',
      content: [
        { type: 'thinking', thinking: 'Hm.' },
        { type: 'text', text: A },
      ],
      stop_reason: 'end_turn',
    },
  ],
  Bedrock: [
    {
      system: [{ text: SYSTEM }],
      messages: [
        { role: 'user', content: [{ text: Q }] },
        { role: 'assistant', content: [{ toolUse: { toolUseId: 'c', name: 'tide', input: ARGS } }] },
        { role: 'user', content: [{ toolResult: { toolUseId: 'c', content: [{ json: RESULT }] } }] },
      ],
    },
    {
      output: { message: { role: 'assistant', content: [{ reasoningContent: { text: 'Hm.' } }, { text: A }] } },
      stopReason: 'end_turn',
    },
  ],
  Gemini: [
    {
      system_instruction: { parts: [{ text: SYSTEM }] },
      contents: [
        { role: 'user', parts: [{ text: Q, function_call: null }] },
        { role: 'model', parts: [{ function_call: { name: 'tide', args: ARGS } }] },
        { role: 'user', parts: [{ function_response: { name: 'tide', response: RESULT } }] },
      ],
    },
    {
      candidates: [
        { content: { role: 'model', parts: [{ text: 'Hm.', thought: true }, { text: A }] }, finishReason: 'STOP' },
      ],
    },
  ],
  Genkit: [
    {
      messages: [
        { role: 'system', content: [{ text: SYSTEM }] },
        { role: 'user', content: [{ text: Q }] },
        { role: 'model', content: [{ toolRequest: { ref: 'c', name: 'tide', input: ARGS } }] },
        { role: 'tool', content: [{ toolResponse: { ref: 'c', name: 'tide', output: RESULT } }] },
      ],
    },
    { message: { role: 'model', content: [{ text: A }] }, finishReason: 'stop' },
  ],
  LangChain: [
    {
      messages: [
        [
          lc('SystemMessage', { content: SYSTEM }),
          ['human', Q],
          { type: 'ai', data: { content: '', tool_calls: [{ id: 'c', name: 'tide', args: ARGS }] } },
          lc('ToolMessage', { content: json(RESULT), tool_call_id: 'c' }),
        ],
      ],
    },
    { generations: [[{ text: A, message: lc('AIMessage', { content: A }) }]] },
  ],
  parts: [
    [said('system', SYSTEM), said('user', Q), calls('tide', ARGS), said('tool', json(RESULT))],
    [
      {
        role: 'assistant',
        parts: [{ type: 'reasoning', content: 'Hm.' }, { type: 'new_kind' }, { type: 'text', content: A }],
      },
    ],
  ],
};

const CARRIERS: [input: string, output: string, marks: object][] = [
  ['gen_ai.input.messages', 'gen_ai.output.messages', { 'gen_ai.operation.name': 'chat' }],
  ['gen_ai.prompt', 'gen_ai.completion', {}],
  ['input.value', 'output.value', { 'openinference.span.kind': 'LLM' }],
  ['langfuse.observation.input', 'langfuse.observation.output', { 'langfuse.observation.type': 'generation' }],
  ['mlflow.spanInputs', 'mlflow.spanOutputs', { 'mlflow.spanType': '"CHAT_MODEL"' }],
  ['genkit:input', 'genkit:output', { 'genkit:type': 'action', 'genkit:metadata:subtype': 'model' }],
];

it.each(Object.entries(SHAPES))('reads %s messages in any attribute', (_, [input, output]) => {
  for (const [inputKey, outputKey, marks] of CARRIERS) {
    expect(
      turnsOf(span('call', '', 0, 1, { ...marks, [inputKey]: json(input), [outputKey]: json(output) })),
      inputKey,
    ).toMatchObject([TURN]);
  }
});

it.each([
  '{"message": "Hello", "id": 3}',
  '{"output": "x", "text": "y"}',
  '[{"type": "ferry", "at": 7}]',
  '[1, 2]',
  '[{"text": "a", "n": 1}]',
])('leaves the JSON answer %s as it is', (answer) => {
  const langfuse = {
    'langfuse.observation.type': 'generation',
    'langfuse.observation.input': Q,
    'langfuse.observation.output': answer,
  };
  for (const attributes of [chat(Q, answer), chat(Q, { role: 'assistant', content: answer }), langfuse]) {
    expect(turnsOf(span('call', '', 0, 1, attributes))[0].response).toBe(answer);
  }
});

it('reads OpenLIT, which says everything twice and names the tool on the model call', () => {
  const first = { ...chat([said('system', SYSTEM), Q], calls('tide', ARGS), SYSTEM), 'gen_ai.tool.name': 'tide' };
  const second = chat([said('system', SYSTEM), Q, calls('tide', ARGS), said('tool', json(RESULT))], A, SYSTEM);
  const details = 'gen_ai.client.inference.operation.details';
  const requests = [
    logs('two', [details, details, second]),
    request([span('one', 'root', 1, 2, first), span('two', 'root', 3, 4, second), span('root', '', 0, 5)]),
  ];
  expect(replay(requests)).toMatchObject([{ turn: TURN }]);
});

it("reads Microsoft's OpenAI Agents instrumentor, which blanks the tool traffic in prompts", () => {
  const earlier = {
    role: 'assistant',
    parts: [{ type: 'output_text', content: json({ type: 'output_text', text: 'Hello.' }) }],
  };
  const asked = [said('system', SYSTEM), 'Hi', earlier, Q];
  const turns = turnsOf(
    span('one', 'turn', 1, 2, chat(asked, calls('tide', ARGS))),
    span(
      'tool',
      'turn',
      2,
      3,
      tool('tide', { 'gen_ai.tool.call.arguments': json(ARGS), 'gen_ai.tool.call.result': json(RESULT) }),
    ),
    span('two', 'turn', 3, 4, chat([...asked, '', ''], A)),
    span('turn', 'agent', 0, 5, { 'gen_ai.operation.name': 'chain' }),
    span('agent', 'flow', 0, 5, agent('desk')),
    span('flow', '', 0, 5, { 'gen_ai.operation.name': 'chain' }),
  );
  expect(turns).toMatchObject([{ ...TURN, agentName: 'desk', history: [{}, { parts: [{ text: 'Hello.' }] }] }]);
});

const event = (name: string, content: unknown) => ({ name, attributes: { 'gen_ai.event.content': json(content) } });

it('reads the span events of azure-ai-projects', () => {
  const call = {
    role: 'assistant',
    parts: [
      { type: 'tool_call', content: { type: 'function_call', id: 'c', function: { name: 'tide', arguments: ARGS } } },
    ],
  };
  const result = {
    role: 'tool',
    parts: [{ type: 'tool_call_output', content: { type: 'function_call_output', id: 'c', output: RESULT } }],
  };
  const responses = { 'gen_ai.operation.name': 'responses' };
  const turns = turnsOf(
    span('one', 'root', 1, 2, responses, {
      events: [
        event('gen_ai.system.instructions', [{ type: 'text', content: SYSTEM }]),
        event('gen_ai.input.messages', [said('user', Q)]),
        event('gen_ai.output.messages', [call]),
      ],
    }),
    span('two', 'root', 3, 4, responses, {
      events: [event('gen_ai.input.messages', [result]), event('gen_ai.output.messages', [said('assistant', A)])],
    }),
    span('root', '', 0, 5),
  );
  expect(turns).toMatchObject([TURN]);
});

it.each(['newest', 'oldest'])("finds the answer of Azure's thread API in a listing with the %s first", (order) => {
  const post = (role: string, value: string, run?: string) => {
    const { name, attributes } = event(`gen_ai.${role}.message`, { role, content: { text: { value } } });
    return { name, attributes: { ...attributes, ...(run && { 'gen_ai.thread.run.id': run }) } };
  };
  const listed = [
    post('user', 'Hi'),
    post('assistant', 'Hello.', 'run-1'),
    post('user', Q),
    post('assistant', 'One moment.', 'run-2'),
    post('assistant', A, 'run-2'),
  ];
  const turns = turnsOf(
    span('ask', 'root', 1, 2, { 'gen_ai.operation.name': 'create_message' }, { events: [post('user', Q)] }),
    span('run', 'root', 3, 4, { 'gen_ai.operation.name': 'process_thread_run', 'gen_ai.thread.run.id': 'run-2' }),
    span(
      'list',
      'root',
      5,
      6,
      { 'gen_ai.operation.name': 'list_messages' },
      { events: order === 'oldest' ? listed : listed.toReversed() },
    ),
    span('root', '', 0, 9),
  );
  expect(turns).toMatchObject([{ query: Q, response: A, skip: null }]);
});

it('reads retrieval spans, and the spans of Spring AI', () => {
  const spring = (kind: string, more = {}) => ({
    'gen_ai.operation.name': 'framework',
    'spring.ai.kind': kind,
    ...more,
  });
  const turns = turnsOf(
    span('search', 'client', 1, 2, {
      'gen_ai.operation.name': 'retrieval',
      'gen_ai.retrieval.documents': json([
        { id: 1, content: 'Tide table' },
        { id: 2, score: 1 },
      ]),
    }),
    span(
      'tool',
      'client',
      3,
      4,
      spring('tool_call', {
        'spring.ai.tool.definition.name': 'tide',
        'spring.ai.tool.call.arguments': json(ARGS),
        'spring.ai.tool.call.result': json(RESULT),
      }),
    ),
    span('chat', 'client', 5, 6, chat(Q, A, SYSTEM)),
    span('client', '', 0, 9, spring('chat_client')),
  );
  expect(turns).toMatchObject([{ ...TURN, context: ['Tide table'] }]);
});

it('reads a tool loop that Microsoft.Extensions.AI reports as one call', () => {
  const whole = chat([said('system', SYSTEM), Q], [calls('tide', ARGS), returns(RESULT), A]);
  expect(turnsOf(span('chat', '', 0, 9, whole), span('tool', 'chat', 1, 2, tool('tide')))).toMatchObject([TURN]);
});

it('gives filters the short attributes of the answer and its ancestors, and no content', () => {
  const [turn] = turnsOf(
    span('chat', 'root', 1, 2, { ...chat(Q, A, SYSTEM), 'gen_ai.usage.input_tokens': 9 }),
    span('root', '', 0, 3, { 'app.tier': 'gold' }),
  );
  expect(turn.attributes).toEqual({
    'gen_ai.operation.name': 'chat',
    'gen_ai.usage.input_tokens': 9,
    'app.tier': 'gold',
  });
});
