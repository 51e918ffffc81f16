import { readFileSync } from 'node:fs';
import { chatSpans, encodeSpans, newTraceId } from '../../test/support/otlp.ts';

// Words drawn at random from real prose compress about as badly as answers do.
const WORDS = readFileSync(new URL('../../docs/exporting.md', import.meta.url), 'utf8').match(/[a-z]+/g)!;

function prose(length: number): string {
  let text = '';
  while (text.length < length) text += `${WORDS[Math.floor(Math.random() * WORDS.length)]} `;
  return text;
}

const SYSTEM_PROMPT = prose(1200);

/** A root, five HTTP calls and two model calls. */
function trace(): object[] {
  const traceId = newTraceId();
  const start = Date.now() + Math.random() * 1000;
  const attributes = { 'gen_ai.usage.input_tokens': 450, 'gen_ai.usage.output_tokens': 170 };
  const turn = () =>
    chatSpans({ traceId, start, attributes, system: SYSTEM_PROMPT, query: prose(600), response: prose(700) });
  const [[firstCall, root], [secondCall]] = [turn(), turn()];
  const lookups = Array.from({ length: 5 }, () => ({
    traceId,
    parentSpanId: root.spanId,
    name: 'GET',
    kind: 3,
    start,
    end: start + Math.random() * 100,
    attributes: {
      'http.request.method': 'GET',
      'url.full': `https://api.example.com/items/${Math.floor(Math.random() * 1e6)}`,
      'server.address': 'api.example.com',
      'server.port': 443,
      'http.response.status_code': 200,
    },
  }));
  return [...lookups, firstCall, { ...secondCall, parentSpanId: root.spanId }, root];
}

export const SPANS_PER_REQUEST = 512;

export function spanRequest(): Buffer {
  return encodeSpans(Array.from({ length: SPANS_PER_REQUEST / 8 }, trace).flat());
}
