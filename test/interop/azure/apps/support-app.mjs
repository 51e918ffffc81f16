// Writes the spans of a request and its model call. The tests put a guide's code in place of the marked line.
import { createServer } from 'node:http';
import { SpanKind, trace } from '@opentelemetry/api';

const tracer = trace.getTracer('support-app');
const messages = (role, content) => JSON.stringify([{ role, parts: [{ type: 'text', content }] }]);

// oxlint-disable-next-line no-unused-vars
function chat({ query, conversation_id: conversationId, user_id: userId, locale }) {
  // labels
  const attributes = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.input.messages': messages('user', query),
    'gen_ai.output.messages': messages('assistant', 'It leaves at seven.'),
  };
  tracer.startSpan('chat gpt-4.1-mini', { kind: SpanKind.CLIENT, attributes }).end();
}

createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
  if (pathname === '/chat') {
    tracer.startActiveSpan('GET /chat', { kind: SpanKind.SERVER }, (span) => {
      chat(Object.fromEntries(searchParams));
      span.end();
    });
  }
  response.end();
}).listen(8000, '127.0.0.1');
