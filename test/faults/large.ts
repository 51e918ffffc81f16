import { randomBytes } from 'node:crypto';
import { chatSpans, encodeLogs, encodeSpans, newSpanId, newTraceId, type Signal } from '../support/otlp.ts';

export interface LargeRequest {
  signal: Signal;
  body: Buffer | string;
}

const MB = 1e6;
const say = (role: string, part: string) => `{"role":"${role}","parts":[${part}]}`;
const QUESTION = say('user', '{"type":"text","content":"Which ferries run?"}');
const CALL = say('assistant', '{"type":"tool_call","id":"c1","name":"list","arguments":{}}');

const list = (item: (index: number) => string, bytes: number) =>
  `[${Array.from({ length: Math.floor(bytes / (item(999_999).length + 1)) }, (_, index) => item(index)).join()}]`;
const rows = (bytes: number) => list((index) => `{"id":${index},"to":["a"],"at":{}}`, bytes);
const words = (bytes: number, space = ' ') =>
  randomBytes(bytes / 2.4)
    .toString('hex')
    .replaceAll(/.{6}/g, `$&${space}`);

const traces = (spans: any[]): LargeRequest => ({ signal: 'traces', body: encodeSpans(spans) });

function inJson(attributes: object[]): LargeRequest[] {
  const spans = [{ traceId: newTraceId(), spanId: newSpanId(), name: 'span', attributes }];
  return [{ signal: 'traces', body: JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] }) }];
}

function withToolResult(json: string) {
  const result = say('tool', `{"type":"tool_call_response","id":"c1","response":${json}}`);
  return chatSpans({ attributes: { 'gen_ai.input.messages': `[${QUESTION},${CALL},${result}]` } });
}

function withToolSpan(result: unknown) {
  const [call, root] = chatSpans();
  const attributes = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': 'list',
    'gen_ai.tool.call.result': result,
  };
  return [{ ...call, spanId: newSpanId(), name: 'execute_tool list', attributes }, call, root];
}

/** The ways in which requests within the default limits can be costly. Each takes its size in megabytes. */
export const LARGE: Record<string, (mb: number) => LargeRequest[]> = {
  'a JSON tool result': (mb) => [traces(withToolResult(rows(mb * MB)))],
  'a JSON tool result inside a string': (mb) => [traces(withToolResult(JSON.stringify(rows(mb * MB * 0.8))))],
  'a tool span with empty objects': (mb) => [traces(withToolSpan(list(() => '{}', mb * MB)))],
  'a structured attribute': (mb) => [traces(withToolSpan(Array.from({ length: mb * 12_000 }, (_, id) => ({ id }))))],
  'a text tool result': (mb) => [traces(withToolResult(`"€${words(mb * MB)}"`))],
  'a long answer': (mb) => [traces(chatSpans({ response: `€${words(mb * MB)}` }))],
  'an image': (mb) => {
    const image = `{"type":"blob","modality":"image","content":"${randomBytes(mb * MB * 0.74).toString('base64')}"}`;
    const input = `[${say('user', `{"type":"text","content":"Which ferry is this?"},${image}`)}]`;
    return [traces(chatSpans({ attributes: { 'gen_ai.input.messages': input } }))];
  },
  'very many messages': (mb) => [
    traces(chatSpans({ attributes: { 'gen_ai.input.messages': list(() => QUESTION, mb * MB) } })),
  ],
  'a log record': (mb) => {
    const [call, root] = chatSpans();
    const record = { traceId: call.traceId, spanId: call.spanId, eventName: 'gen_ai.tool.message' };
    return [
      { signal: 'logs', body: encodeLogs([{ ...record, body: `{"content":${rows(mb * MB)}}` }]) },
      traces([call, root]),
    ];
  },
  'many turns with JSON': (mb) => {
    const json = list(() => '{}', MB / 2);
    return [traces(Array.from({ length: 2 * mb }, () => withToolResult(json)).flat())];
  },
  'one turn with many JSON results': (mb) => {
    const [tool, ...rest] = withToolSpan(list(() => '{}', MB / 2));
    return [traces([...Array.from({ length: 2 * mb }, () => ({ ...tool, spanId: newSpanId() })), ...rest])];
  },
  'bare spans': (mb) => [traces(Array.from({ length: mb * 1500 }, () => ({ traceId: newTraceId() })))],
  'OTLP/JSON': (mb) => inJson([{ key: 'text', value: { stringValue: `€${words(mb * MB)}` } }]),
  'OTLP/JSON with very many values': (mb) =>
    inJson(
      Array.from({ length: mb * 12_000 }, (_, index) => ({
        key: `key.${index}`,
        value: { stringValue: `€${index}`.padEnd(35, '.') },
      })),
    ),
};
