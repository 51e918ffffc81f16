import { readFileSync } from 'node:fs';
import { encodeSpans, newSpanId, newTraceId } from '../../test/support/otlp.ts';
import { seededRandom } from '../../test/support/random.ts';
import { RESOURCE, SPAN_MARKER, type Request } from './workload.ts';

/** About half a megabyte, like a request of the synthetic workload. */
const TURNS_PER_REQUEST = 25;

/** A message as OpenAI's chat API takes it. */
interface Message {
  role: string;
  content: string | null;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

function genAiMessage({ role, content, tool_call_id: id, tool_calls: calls = [] }: Message): object {
  if (role === 'tool') return { role, parts: [{ type: 'tool_call_response', id, response: content }] };
  const text = content ? [{ type: 'text', content }] : [];
  return { role, parts: [...text, ...calls.map((call) => ({ type: 'tool_call', id: call.id, ...call.function }))] };
}

/** One trace for each answered user message: a root, and for each model call a span that holds the whole history. */
function turnsOf(messages: Message[]): object[][] {
  const [history, conversationId] = [messages.map(genAiMessage), newSpanId()];
  const turns: object[][] = [];
  let calls: number[] = [];
  for (const [index, { role, tool_calls: toolCalls }] of messages.entries()) {
    if (role === 'user') calls = [];
    if (role !== 'assistant') continue;
    calls.push(index);
    if (toolCalls?.length) continue;
    const [traceId, rootId, start] = [newTraceId(), newSpanId(), Date.now() - 60_000 + index * 100];
    const spans = calls.map((at, order) => ({
      traceId,
      parentSpanId: rootId,
      name: 'chat gpt-4o',
      kind: 3,
      start: start + order * 100 + 1,
      end: start + order * 100 + 90,
      attributes: {
        [SPAN_MARKER]: 'main',
        'gen_ai.operation.name': 'chat',
        'gen_ai.provider.name': 'openai',
        'gen_ai.request.model': 'gpt-4o',
        'gen_ai.response.id': `chatcmpl-${newSpanId()}`,
        'gen_ai.conversation.id': conversationId,
        'gen_ai.input.messages': JSON.stringify(history.slice(0, at)),
        'gen_ai.output.messages': JSON.stringify([
          { ...history[at], finish_reason: at === index ? 'stop' : 'tool_call' },
        ]),
      },
    }));
    const end = start + calls.length * 100;
    const attributes = { [SPAN_MARKER]: 'main' };
    turns.push([...spans, { traceId, spanId: rootId, name: 'POST /chat', kind: 2, start, end, attributes }]);
  }
  return turns;
}

/**
 * The same conversation with other digits and trailing spaces. Real conversations share only their system prompt, so a
 * store that keeps equal messages once must not find the earlier passes' messages again.
 */
function varied(messages: Message[], pass: number): Message[] {
  const random = seededRandom(pass + 1);
  const digits = '123456789'.split('').map((digit) => ({ digit, order: random() }));
  const shuffled = digits.toSorted((a, b) => a.order - b.order);
  const vary = (text: string): string =>
    text.replaceAll(/[1-9]/g, (digit) => shuffled[Number(digit) - 1]!.digit) + ' '.repeat(pass);
  return messages.map((message) =>
    message.role === 'system'
      ? message
      : {
          ...message,
          content: message.content && vary(message.content),
          tool_calls: message.tool_calls?.map(({ id, function: call }) => ({
            id,
            function: { ...call, arguments: vary(call.arguments) },
          })),
        },
  );
}

/**
 * An endless supply of requests from a JSON Lines file of conversations, each `{"messages": [...]}`.
 * The conversations go on side by side, so a request holds one turn of each of several.
 */
export function* recordedRequests(file: string): Generator<Request> {
  const lines = readFileSync(file, 'utf8').trim().split('\n');
  const conversations = lines.map((line): Message[] => JSON.parse(line).messages);
  for (let pass = 0; ; pass++) {
    const turns = conversations
      .flatMap((messages) => turnsOf(varied(messages, pass)).map((spans, order) => ({ spans, order })))
      .toSorted((a, b) => a.order - b.order);
    for (let first = 0; first < turns.length; first += TURNS_PER_REQUEST) {
      const batch = turns.slice(first, first + TURNS_PER_REQUEST);
      const spans = batch.flatMap((turn) => turn.spans) as { traceId: string }[];
      yield {
        body: encodeSpans(spans, RESOURCE),
        spans: spans.length,
        turns: batch.length,
        traceId: spans[0]!.traceId,
      };
    }
  }
}
