import type { IncomingHttpHeaders } from 'node:http';
import type { JudgeCall } from '../support/judge.ts';
import { chatSpans, encodeSpans, newSpanId, newTraceId } from '../support/otlp.ts';
import { startServer } from '../support/server.ts';
import { agentForTest } from './support.ts';

export const REFUND_RULE = {
  name: 'refund_rule',
  definition: {
    type: 'assert',
    expression: '!response.contains("will refund") || tool_calls.exists(c, c.name == "check_policy")',
  },
};

export async function freePort() {
  const server = await startServer(() => {});
  await server.close();
  return server.port;
}

/** Plays a simulated user whose scenario lists its messages, as in `Ask, in turn: one | two`. */
export function userOfScenario({ keys, data }: JudgeCall) {
  if (!keys.includes('message')) return undefined;
  const { scenario, conversation } = JSON.parse(data);
  const message = scenario.split('in turn: ')[1].split(' | ')[conversation.length];
  return { content: { message: message ?? '', ...(keys.includes('done') && { done: message === undefined }) } };
}

/** The spans of one request. It promises a refund to whoever asks, and checks the policy only for a polite request. */
export function refundSpans(query: string, { traceparent }: IncomingHttpHeaders) {
  const [, traceId = newTraceId(), parentSpanId] = String(traceparent ?? '').split('-');
  const response = query.includes('refund') ? 'We will refund you.' : `You said: ${query}`;
  const start = Date.now();
  const [call, root] = chatSpans({ traceId, query, response, start });
  const attributes = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'check_policy' };
  const tool = { traceId, spanId: newSpanId(), parentSpanId: root.spanId, start, end: start + 0.5, attributes };
  return { response, spans: [...(query.includes('please') ? [tool] : []), call, { ...root, parentSpanId }] as any[] };
}

/** An agent that exports OTLP to `receiver()`. `edit` changes the spans that it sends. */
export async function tracedAgent(receiver: () => string, edit = (spans: any[], _query: string) => spans) {
  const agent = await agentForTest(async ({ message }) => {
    const { response, spans } = refundSpans(message, agent.requests.at(-1)!.headers);
    // A span at a time, as a batch may end anywhere.
    for (const span of edit(spans, message)) {
      const headers = { 'content-type': 'application/x-protobuf' };
      await fetch(`${receiver()}/v1/traces`, { method: 'POST', headers, body: encodeSpans([span]) });
    }
    return { reply: message === 'mute' ? '' : response };
  });
  const body = { message: '{{item.query}}', session: '{{conversation_id}}' };
  return { ...agent, target: { url: agent.url, body, response_path: 'reply', telemetry: 'otlp' } };
}
