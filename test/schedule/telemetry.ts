import { envelopesOf } from '../export/harness.ts';
import { encodeSpans, newSpanId, newTraceId } from '../support/otlp.ts';

export const HOUR = 3_600_000;

export const envelopes = (spans: any[], service = 'test-app') =>
  envelopesOf('traces', Buffer.from(encodeSpans(spans, { 'service.name': service })));

/** A turn as the Azure AI Inference SDK traces it, which is what Foundry's query reads. The answer takes two seconds. */
export function inferenceSpans({ start = Date.now() - 5000, query = 'Is the pier open?', attributes = {} } = {}) {
  const [traceId, rootId, end] = [newTraceId(), newSpanId(), start + 2000];
  const event = (name: string, time: number, content: object) => ({
    name,
    time,
    attributes: { 'gen_ai.system': 'az.ai.inference', 'gen_ai.event.content': JSON.stringify(content) },
  });
  return [
    {
      traceId,
      spanId: newSpanId(),
      parentSpanId: rootId,
      name: 'chat app-model',
      kind: 3,
      start,
      end,
      attributes: {
        'gen_ai.system': 'az.ai.inference',
        'gen_ai.operation.name': 'chat',
        'gen_ai.response.id': `resp-${rootId}`,
        ...attributes,
      },
      events: [
        event('gen_ai.system.message', start, { role: 'system', content: 'You answer questions about the harbour.' }),
        event('gen_ai.user.message', start, { role: 'user', content: query }),
        event('gen_ai.choice', end, { index: 0, finish_reason: 'stop', message: { content: 'It opens at nine.' } }),
      ],
    },
    { traceId, spanId: rootId, name: 'POST /chat', kind: 2, start, end },
  ];
}

/** Gives Foundry's columns, and one more. */
export const OWN_QUERY = `dependencies
| where isnotempty(customDimensions["gen_ai.system"])
| join kind=inner (
    traces
    | extend body = parse_json(tostring(customDimensions["gen_ai.event.content"]))
    | summarize Input = maxif(tostring(body.content), message == "gen_ai.user.message"),
        Output = maxif(tostring(body.message.content), message == "gen_ai.choice") by id = operation_ParentId
  ) on id
| project Input, Output, Context = tostring(customDimensions["app.context"]), operation_Id, operation_ParentId,
    gen_ai_response_id = tostring(customDimensions["gen_ai.response.id"])`;
