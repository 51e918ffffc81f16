import { decodeLogs, decodeSpans } from '../../src/otlp/decode.ts';
import { encodeLogs, encodeSpans } from '../support/otlp.ts';
import { replay } from '../support/turns.ts';

// Small traces, written by hand. Spans are named by words, and times are milliseconds.

export const TRACE = 'a1'.repeat(16);

export const idOf = (name = '') => name && Buffer.from(name.padEnd(8)).toString('hex').slice(0, 16);

export function span(name: string, parent: string, start: number, end: number, attributes = {}, more = {}) {
  return { traceId: TRACE, spanId: idOf(name), parentSpanId: idOf(parent), name, start, end, attributes, ...more };
}

export const root = (start = 0, end = 1000, name = 'root') => span(name, '', start, end, {}, { kind: 2 });
export const FAILED = { status: { code: 2 } };

export const said = (role: string, content: string) => ({ role, parts: [{ type: 'text', content }] });
export const calls = (name: string, args = {}, id = 'call-1') => ({
  role: 'assistant',
  parts: [{ type: 'tool_call', id, name, arguments: args }],
});
export const returns = (response: unknown, id = 'call-1') => ({
  role: 'tool',
  parts: [{ type: 'tool_call_response', id, response }],
});

const messagesOf = (value: any, role: string) =>
  JSON.stringify([value].flat().map((item) => (typeof item === 'string' ? said(role, item) : item)));

/** A model call's attributes. Plain text is the user's in `input`, and the model's in `output`. */
export function chat(input: any, output: any, system?: string, operation = 'chat') {
  return {
    'gen_ai.operation.name': operation,
    ...(system && { 'gen_ai.system_instructions': system }),
    ...(input != null && { 'gen_ai.input.messages': messagesOf(input, 'user') }),
    ...(output != null && { 'gen_ai.output.messages': messagesOf(output, 'assistant') }),
  };
}

export const agent = (name: string, input?: any, output?: any) => ({
  ...chat(input, output, undefined, 'invoke_agent'),
  'gen_ai.agent.name': name,
});

export const tool = (name: string, more = {}) => ({
  'gen_ai.operation.name': 'execute_tool',
  'gen_ai.tool.name': name,
  ...more,
});

export const request = (spans: object[], resource?: object) => ({ spans: decodeSpans(encodeSpans(spans, resource)) });

export function logs(name: string, ...records: [event: string, body: unknown, attributes?: object][]) {
  const encoded = records.map(([event, body, attributes]) => ({
    traceId: TRACE,
    spanId: idOf(name),
    time: 5,
    body,
    attributes: { 'event.name': event, ...attributes },
  }));
  return { logs: decodeLogs(encodeLogs(encoded)) };
}

export const turnsOf = (...spans: object[]) => replay([request(spans)]).map(({ turn }) => turn);
export const exchanges = (turns: any[]) =>
  turns.map((each) => [(each.turn ?? each).query, (each.turn ?? each).response]);
