import { expect, it } from 'vitest';
import { replay } from '../support/turns.ts';
import { chat, request, root, said, span, turnsOf } from './spans.ts';

// Shapes in which a text other than the answer is easily taken for it.

const [Q, PREAMBLE, A] = ['When is high tide?', 'I will look that up.', 'At noon.'];
const text = (content: string) => ({ type: 'text', text: content });
const item = (content: string, phase?: string) => ({
  type: 'message',
  role: 'assistant',
  phase,
  content: [{ type: 'output_text', text: content }],
});
const SEARCH = { type: 'web_search_call', id: 'ws', status: 'completed' };

function turnWith(reply: unknown) {
  const attributes = {
    'langfuse.observation.type': 'generation',
    'langfuse.observation.input': JSON.stringify([{ role: 'user', content: Q }]),
    'langfuse.observation.output': JSON.stringify(reply),
  };
  return turnsOf(span('call', '', 0, 9, attributes))[0];
}

it.each([
  ['a preamble to a hosted search, as an item', { output: [item(PREAMBLE), SEARCH, item(A)] }],
  [
    'a preamble to a hosted search, as a block',
    {
      role: 'assistant',
      content: [
        text(PREAMBLE),
        { type: 'server_tool_use', id: 's', name: 'web_search', input: { query: 'tide' } },
        { type: 'web_search_tool_result', tool_use_id: 's', content: [] },
        text(A),
      ],
    },
  ],
  ['a hosted search that is listed after the answer', { output: [item(A), SEARCH] }],
  ['commentary before the final answer', { output: [item(PREAMBLE, 'commentary'), item(A, 'final_answer')] }],
])('finds the answer beside %s', (_, reply) => {
  expect(turnWith(reply)).toMatchObject({ response: A, toolCalls: [], skip: null });
});

it('does not take a JSON answer with a field named role for an empty message', () => {
  const extracted = { name: 'Ailsa', role: 'harbour master' };
  expect(turnWith(extracted)).toMatchObject({ response: JSON.stringify(extracted), skip: null });
});

it('tells apart parallel questions that differ in one character of a long template', () => {
  const asked = (order: number) => `Order ${order} is late. ${'Tell the customer what happens next. '.repeat(20)}`;
  const call = (order: number) =>
    span(`call${order}`, 'root', 1, 9, chat([said('system', 'Be kind.'), asked(order)], `Order ${order} comes today.`));
  const closed = replay([request([call(1), root()]), request([call(2)])], 5000);
  expect(closed.map(({ turn }) => turn.query)).toEqual([asked(1), asked(2)]);
});

it('takes the conversation from a handler span that ends before its streamed answer', () => {
  const handler = span('handler', 'root', 1, 3, { 'session.id': 'talk-1' });
  expect(turnsOf(handler, span('call', 'handler', 2, 9, chat(Q, A)), root())).toMatchObject([
    { conversationId: 'talk-1' },
  ]);
});

const turnSaying = (answer: string, more = {}, scope?: string) => {
  const { spans } = request([span('call', '', 0, 9, { ...chat(Q, answer), ...more })]);
  if (scope) spans[0].scope.name = scope;
  return replay([{ spans }])[0].turn;
};

it.each([
  [`<think>Noon? Yes.</think>\n\n${A}`, A],
  [`<thinking>\nHm.\n</thinking><answer>${A}</answer>`, A],
  [`Hm, the tables say noon.\n</think>\n\n${A}`, A],
  [`[THINK]Hm.[/THINK]${A}`, A],
  [`<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>${A}`, A],
  ['<think>The tables say', ''],
  [`<seed:think>Hm.</seed:think>${A}`, A],
  [`<think>Hm.</think>One moment.<think>So.</think> ${A}`, `One moment. ${A}`],
  [`One moment.\n<thinking>Hm.</thinking>${A}`, `One moment.\n${A}`],
  ['Like so:\n```\n<think>Hm.</think>\n```', 'Like so:\n```\n<think>Hm.</think>\n```'],
  ['Wrap it in <think> and </think>\nlike so.', 'Wrap it in <think> and </think>\nlike so.'],
])('leaves the reasoning out of %j', (said, response) => expect(turnSaying(said).response).toBe(response));

it.each([
  ['High tide is', ' at noon.', 'High tide is at noon.'],
  ['{', '"time": "noon"}', '{"time": "noon"}'],
  ['{', '{"time": "noon"}', '{"time": "noon"}'],
  ['I am the planner. Over to you.', ` ${A}`, ` ${A}`],
  ['Over to you', A, A],
])('reads the answer to a prompt that ends with the assistant saying %j', (start, reply, response) => {
  const call = span('call', '', 0, 9, chat([Q, said('assistant', start)], reply));
  expect(turnsOf(call)).toMatchObject([{ query: Q, response }]);
});

it.each([
  'data: {"delta":"At "}\n\ndata: {"delta":"noon."}\n\ndata: [DONE]\n\n',
  'event: token\ndata: It is at\n\nevent: token\ndata: noon, I think.\n\n',
  '0:"It is at "\n0:"noon, I think."\nd:{"finishReason":"stop"}\n',
])('does not take the stream %j that a handler returned for its answer', (frames) => {
  const attributes = { 'openinference.span.kind': 'AGENT', 'input.value': Q, 'output.value': frames };
  const turns = turnsOf(span('handler', '', 0, 9, attributes), span('call', 'handler', 1, 8, chat(Q, A)));
  expect(turns).toMatchObject([{ response: A }]);
});

it('takes an answer of invisible characters for an empty one', () => {
  expect(turnSaying('\u200b\n').skip).toMatchObject({ detail: 'The response is empty.' });
});

it.each(['REDACTED', '{{redacted}}', '[Masked]', '***', "[Scrubbed due to 'auth']", '<content hidden>', ' (REMOVED) '])(
  'takes the marker %j for no text',
  (marker) => expect(turnSaying(marker)).toMatchObject({ response: null, skip: { reason: 'content_missing' } }),
);

it.each(['Removed.', 'Hidden', 'Call [REDACTED] today.', '[REDACTED] and [REDACTED]'])('scores %j', (answer) =>
  expect(turnSaying(answer)).toMatchObject({ response: answer, skip: null }),
);

it('does not pair an answer with the question before a masked one', () => {
  const [turn] = turnsOf(span('call', '', 0, 9, chat([Q, said('assistant', A), '<Redacted>'], 'At six.')));
  expect(turn).toMatchObject({ query: null, skip: { reason: 'content_missing' } });
});

it.each([
  ['noon, so come early.', 9, 'content_truncated'],
  ['Come early, and bring boots for the slipway.', 40, 'content_truncated'],
  ['Come early, and bring boots for the slipway.', 11, undefined],
  ['1911, 1912, 1913', 16, undefined],
])("tells Traceloop's last Gemini chunk from an answer: %j in %i tokens", (answer, tokens, reason) => {
  const attributes = { 'gen_ai.operation.name': 'generate_content', 'gen_ai.usage.output_tokens': tokens };
  expect(turnSaying(answer, attributes, 'opentelemetry.instrumentation.google_generativeai').skip?.reason).toBe(reason);
});

it.each([
  [PREAMBLE, 'unfinished'],
  ['Sure! Let me check the tables for you.', 'unfinished'],
  [`${A} Let me know if you need more.`, undefined],
])("does not score OpenLIT's preamble alone in its trace: %j", (answer, reason) => {
  expect(turnSaying(answer, { 'openai.api.type': 'responses' }, 'openlit.instrumentation.openai').skip?.reason).toBe(
    reason,
  );
});
