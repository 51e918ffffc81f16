import { randomBytes } from 'node:crypto';
import { chatSpans, encodeLogs, encodeSpans, newSpanId, newTraceId } from '../support/otlp.ts';
import type { Signal } from './clients.ts';

export interface SentTurn {
  traceId: string;
  query: string;
  response: string;
  toolResults: string[];
}

export interface Request {
  signal: Signal;
  body: Buffer;
  /** The `test.record` attribute of each of its records. */
  records: string[];
}

/** Turns, and the requests that bring them. No turn is whole before the last request. */
export interface Exchange {
  turns: SentTurn[];
  requests: Request[];
}

export function requestOf(signal: Signal, items: any[], resource?: object): Request {
  const records = items.map(() => newSpanId());
  const marked = items.map((item, at) => ({ ...item, attributes: { ...item.attributes, 'test.record': records[at] } }));
  return { signal, body: (signal === 'traces' ? encodeSpans : encodeLogs)(marked, resource), records };
}

/** Spans of no turn, which do not compress. */
export function bulk(bytes: number) {
  return requestOf('traces', [
    { traceId: newTraceId(), attributes: { blob: randomBytes(bytes * 0.75).toString('base64') } },
  ]);
}

/** The question names its trace, so that a judge's call can be traced to its turn. */
export const traceIdIn = (prompt: string) => /booking ([0-9a-f]{32})/.exec(prompt)?.[1];

function newTurn(): SentTurn {
  const traceId = newTraceId();
  return {
    traceId,
    query: `Where is booking ${traceId}?`,
    response: `It is on ferry ${newSpanId()}.`,
    toolResults: [],
  };
}

/** The messages are on the model call's span. */
function onSpan(turn: SentTurn) {
  const [call, root] = chatSpans(turn);
  return { early: [call], late: [root], logs: [] };
}

/** The messages travel apart, as log records. */
function inLogs(turn: SentTurn) {
  const [call, root] = chatSpans(turn);
  const { 'gen_ai.input.messages': _input, 'gen_ai.output.messages': _output, ...attributes } = call.attributes!;
  const of = { traceId: turn.traceId, spanId: call.spanId };
  const choice = { index: 0, finish_reason: 'stop', message: { role: 'assistant', content: turn.response } };
  const logs = [
    { ...of, eventName: 'gen_ai.user.message', body: { content: turn.query } },
    { ...of, eventName: 'gen_ai.choice', body: choice },
  ];
  return { early: [{ ...call, attributes }], late: [root], logs };
}

/** A tool is called first, and the answer follows in a later request. */
function withTool(turn: SentTurn) {
  const start = Date.now();
  turn.toolResults = [`deck ${newSpanId()}`];
  const question = { role: 'user', parts: [{ type: 'text', content: turn.query }] };
  const asks = { role: 'assistant', parts: [{ type: 'tool_call', id: 'c1', name: 'find', arguments: {} }] };
  const result = { role: 'tool', parts: [{ type: 'tool_call_response', id: 'c1', response: turn.toolResults[0] }] };
  const history = { 'gen_ai.input.messages': JSON.stringify([question, asks, result]) };
  const [answer, root] = chatSpans({ ...turn, start: start + 20, attributes: history });
  const attributes = {
    ...answer.attributes,
    'gen_ai.response.id': newSpanId(),
    'gen_ai.input.messages': JSON.stringify([question]),
    'gen_ai.output.messages': JSON.stringify([{ ...asks, finish_reason: 'tool_call' }]),
  };
  const first = { ...answer, spanId: newSpanId(), start: start + 1, end: start + 9, attributes };
  return { early: [first], late: [answer, { ...root, start }], logs: [] };
}

/** `count` turns of the three shapes in turn, spread over three requests. The logs are request number `logsAt`. */
export function exchangeOf(count: number, logsAt = 1): Exchange {
  const turns = Array.from({ length: count }, newTurn);
  const parts = turns.map((turn, at) => [inLogs, onSpan, withTool][at % 3](turn));
  const all = (key: 'early' | 'late' | 'logs') => parts.flatMap((part): any[] => part[key]);
  const spans = [requestOf('traces', all('early')), requestOf('traces', all('late'))];
  return { turns, requests: spans.toSpliced(logsAt, 0, requestOf('logs', all('logs'))) };
}
