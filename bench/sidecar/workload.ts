import { randomFillSync } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { REQUEST_TYPES } from '../../src/otlp/schema.ts';
import { encodeSpans, newSpanId, newTraceId } from '../../test/support/otlp.ts';
import { seededRandom } from '../../test/support/random.ts';

/** Every span of the workload has this attribute and no result does, so a sink counts spans by finding it. */
export const SPAN_MARKER = 'thread.name';

const random = seededRandom(1);
const pick = <Item>(items: ArrayLike<Item>): Item => items[Math.floor(random() * items.length)]!;
const SYLLABLES = 'ta ren mi sol ka dor the an e in o ver lu pre st ing ed con al ri'.split(' ');
const WORDS = Array.from({ length: 8000 }, (_, rank) =>
  Array.from({ length: 1 + Math.floor(random() * Math.min(4, 1 + Math.log10(rank + 1))) }, () => pick(SYLLABLES)).join(
    '',
  ),
);

/** Words with the skewed frequencies of a language, with numbers and punctuation, so that it compresses like prose. */
function prose(length: number): string {
  let text = '';
  while (text.length < length) {
    const word =
      random() < 0.02 ? String(Math.floor(random() * 3000)) : WORDS[Math.floor(WORDS.length ** random()) - 1];
    text += word + pick([' ', ' ', ' ', ' ', ' ', ' ', ' ', ' ', ' ', ' ', ', ', '. ']);
  }
  return text.slice(0, length);
}

const SYSTEM_PROMPTS = Array.from({ length: 20 }, () => prose(1200));
const TOOL = {
  type: 'function',
  name: 'find_order',
  parameters: { type: 'object', properties: { order: { type: 'integer' } } },
};
export const RESOURCE = {
  'service.name': 'bench-app',
  'service.version': '1.4.2',
  'telemetry.sdk.language': 'nodejs',
  'service.instance.id': 'a1',
};

export interface Shape {
  spansPerRequest?: number;
  httpSpans?: number;
  queryBytes?: number;
  /** Leaves the roots out, so that every trace stays open. */
  rootless?: boolean;
}

/** One turn: a root, HTTP client spans, a model call that asks for a tool, and one that answers. */
function trace({ httpSpans = 5, queryBytes = 600, rootless = false }: Shape): object[] {
  const [traceId, rootId, start] = [newTraceId(), newSpanId(), Date.now() - 2000];
  const child = (index: number, name: string, attributes: object): object => ({
    traceId,
    parentSpanId: rootId,
    name,
    kind: 3,
    start: start + index * 90,
    end: start + index * 90 + 80 * random(),
    attributes: { [SPAN_MARKER]: 'main', ...attributes },
  });
  const say = (role: string, part: object): object => ({ role, parts: [part] });
  const text = (content: string): object => ({ type: 'text', content });
  const order = Math.floor(random() * 1e6);
  const prompt = [say('system', text(pick(SYSTEM_PROMPTS))), say('user', text(prose(queryBytes)))];
  const call = say('assistant', { type: 'tool_call', id: 'call_1', name: TOOL.name, arguments: { order } });
  const result = say('tool', { type: 'tool_call_response', id: 'call_1', response: { order, status: 'shipped' } });
  const chat = (index: number, input: object[], output: object, finish: string): object =>
    child(index, 'chat small-model', {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'openai',
      'gen_ai.request.model': 'small-model',
      'gen_ai.response.id': `chatcmpl-${newSpanId()}`,
      'gen_ai.usage.input_tokens': 400 + Math.floor(random() * 200),
      'gen_ai.tool.definitions': JSON.stringify([TOOL]),
      'gen_ai.input.messages': JSON.stringify(input),
      'gen_ai.output.messages': JSON.stringify([{ ...output, finish_reason: finish }]),
    });
  const http = (index: number): object =>
    child(1 + index / httpSpans, 'GET', {
      'http.request.method': 'GET',
      'url.full': `https://orders.internal/v2/orders/${order}/${pick(WORDS)}`,
      'server.address': 'orders.internal',
      'http.response.status_code': 200,
    });
  const root = {
    traceId,
    spanId: rootId,
    name: 'POST /chat',
    kind: 2,
    start,
    end: start + 400,
    attributes: {
      [SPAN_MARKER]: 'main',
      'http.request.method': 'POST',
      'http.route': '/chat',
      'http.response.status_code': 200,
    },
  };
  return [
    chat(0, prompt, call, 'tool_call'),
    ...Array.from({ length: httpSpans }, (_, index) => http(index)),
    chat(3, [...prompt, call, result], say('assistant', text(prose(700))), 'stop'),
    ...(rootless ? [] : [root]),
  ];
}

export interface Request {
  body: Buffer;
  spans: number;
  turns: number;
  /** Of its first span, in hex. */
  traceId: string;
}

export type Encoding = 'protobuf' | 'gzip' | 'json';

function asJson(body: Buffer): Buffer {
  const request = REQUEST_TYPES.traces.toObject(REQUEST_TYPES.traces.decode(body), { longs: String });
  const withHexIds = function (this: Record<string, Buffer>, key: string, value: unknown): unknown {
    return key.endsWith('Id') ? this[key]!.toString('hex') : value;
  };
  return Buffer.from(JSON.stringify(request, withHexIds));
}

/** An endless supply of requests. Texts come round again after a few thousand turns, and trace ids never do. */
export function* requests(shape: Shape = {}, encoding: Encoding = 'protobuf'): Generator<Request> {
  const { spansPerRequest = 512, queryBytes = 600 } = shape;
  const traceCount = Math.ceil(Math.min(16_384 / trace(shape).length, 2e7 / queryBytes));
  const spans = Array.from({ length: traceCount }, () => trace(shape)).flat() as { traceId: string }[];
  const templates = Array.from({ length: Math.ceil(spans.length / spansPerRequest) }, (_, index) => {
    const batch = spans.slice(index * spansPerRequest, (index + 1) * spansPerRequest);
    const wire = encodeSpans(batch, RESOURCE);
    const bytes = encoding === 'json' ? asJson(wire) : wire;
    let at = 0;
    const places = batch.map(
      ({ traceId }) => (at = bytes.indexOf(traceId, at + 1, encoding === 'json' ? 'latin1' : 'hex')),
    );
    return { bytes, places, ids: batch.map(({ traceId }) => traceId) };
  });
  for (;;) {
    const fresh = new Map(spans.map(({ traceId }) => [traceId, '']));
    const entropy = randomFillSync(Buffer.alloc(16 * fresh.size)).toString('hex');
    [...fresh.keys()].forEach((id, index) => fresh.set(id, entropy.slice(index * 32, index * 32 + 32)));
    for (const { bytes, places, ids } of templates) {
      const body = Buffer.from(bytes);
      places.forEach((at, index) => body.write(fresh.get(ids[index]!)!, at, encoding === 'json' ? 'latin1' : 'hex'));
      yield {
        body: encoding === 'gzip' ? gzipSync(body) : body,
        spans: ids.length,
        turns: new Set(ids).size,
        traceId: fresh.get(ids[0]!)!,
      };
    }
  }
}
