import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { redactRules } from '../../src/export/content/redact.ts';
import { encodeResults } from '../../src/export/results.ts';
import { encodeLogs, encodeSpans, keyValues, newSpanId, newTraceId } from '../support/otlp.ts';
import { ALL_SHAPES, sampleResult, sampleTurn } from '../support/results.ts';
import { capturedRequests, encodeMetric, scriptedPhrases, startRig, type Kind } from './harness.ts';

const wireOf = (sink: any) => Buffer.concat(sink.requests.map(({ body }: any) => body)).toString();

/** `text` in every place where a record can hold any. */
async function sendEverywhere(rig: any, text: string) {
  const attributes = { 'app.note': text, 'app.list': [text], 'app.map': { inner: text }, 'gen_ai.request.user': text };
  const exception = { 'exception.type': 'ValueError', 'exception.message': text, 'exception.stacktrace': text };
  const span = {
    traceId: newTraceId(),
    name: text,
    traceState: text,
    status: { code: 2, message: text },
    attributes: {
      ...attributes,
      'error.type': text,
      'gen_ai.operation.name': 'chat',
      'gen_ai.request.model': 'm-1',
      'gen_ai.usage.input_tokens': 12,
    },
    events: [
      { name: text, attributes },
      { name: 'exception', attributes: exception },
    ],
    links: [{ traceId: newTraceId(), spanId: newSpanId(), attributes }],
  };
  const resource = { 'service.name': 'ferry-desk', 'process.command_args': [text] };
  await rig.send('traces', encodeSpans([span], resource));
  await rig.send(
    'logs',
    encodeLogs([{ body: text, attributes, eventName: text }, { body: { content: text } }], resource),
  );
  const points = ['a', 'b'].map((end) => ({
    asInt: 1,
    attributes: keyValues({ asked: end + text }),
    exemplars: [{ filteredAttributes: keyValues(attributes) }],
  }));
  await rig.send('metrics', encodeMetric({ gauge: { dataPoints: points } }));
  const result = sampleResult({ outcome: { status: 'scored', score: 2, passed: false, explanation: text } });
  const batch = [{ turn: sampleTurn(), results: [result], settings: { ...ALL_SHAPES, comment: true } }];
  for (const payload of encodeResults(batch)) await rig.log.append(payload);
  await rig.drained();
}

describe.each<Kind>(['otlp', 'app_insights'])('to %s', (kind) => {
  test('drop lets none of the scripted text of any capture out, though keep does', async () => {
    const phrases = scriptedPhrases();
    const leaked = async (content: string) => {
      const rig = await startRig(kind, { content }, { maxAgeMs: Infinity });
      await Promise.all(capturedRequests().map(({ signal, bytes }) => rig.send(signal, bytes)));
      await rig.drained();
      expect(rig.sink.violations).toEqual([]);
      const wire = wireOf(rig.sink);
      return { phrases: phrases.filter((phrase) => wire.includes(phrase)), delivered: await rig.counts('delivered') };
    };
    const kept = await leaked('keep');
    expect(kept.phrases.length).toBeGreaterThan(50);
    expect(await leaked('drop')).toEqual({ phrases: [], delivered: kept.delivered });
  });

  test.each([
    ['drop', 'Tell me about Quillon', 'Quillon'],
    ['redact', 'Write to mara.quill@harbourmail.net today', 'mara.quill'],
  ])('%s reaches every place, and scores still arrive', async (content, text, secret) => {
    const rig = await startRig(kind, { content });
    await sendEverywhere(rig, text);
    expect(wireOf(rig.sink)).not.toContain(secret);
    expect(rig.sink.violations).toEqual([]);
    const rows =
      kind === 'otlp'
        ? [...rig.sink.spans, ...rig.sink.logs]
        : rig.sink.envelopes.map(({ data }: any) => data.baseData);
    const all = rows.map((row: any) => row.attributes ?? row.properties);
    const scores = all.map((each: any) => each['gen_ai.evaluation.score.value'] ?? each['gen_ai.evaluation.score']);
    expect(scores.filter(Boolean).map(Number)).toEqual([2, 2, 2]);
    expect(all.filter((each: any) => each.internal_properties)).toHaveLength(1);
    expect(all.filter((each: any) => Number(each['gen_ai.usage.input_tokens']) === 12)).toHaveLength(1);
  });
});

test('drop keeps names that come from code, and rebuilds the others', async () => {
  const rig = await startRig('otlp', { content: 'drop' });
  const chat = { 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': 'm-1' };
  const cases: [string, object, string][] = [
    ['chat m-1', chat, 'chat m-1'],
    ['ai.streamText', {}, 'ai.streamText'],
    ['RunnableSequence', {}, 'RunnableSequence'],
    ['POST /chat', { 'http.route': '/chat' }, 'POST /chat'],
    ['GET /search/my-diagnosis', { 'http.request.method': 'GET' }, 'GET'],
    ['chat about my diagnosis', chat, 'chat m-1'],
    ['Diabetes', {}, 'span'],
    ['process_refund', {}, 'process_refund'],
    ['Divorce_MariaLopez.pdf', {}, 'span'],
    ['read_divorce.docx', {}, 'span'],
    ['MariaLopez', {}, 'span'],
    ['maria.lopez', chat, 'chat m-1'],
  ];
  await rig.send(
    'traces',
    encodeSpans(cases.map(([name, attributes]) => ({ traceId: newTraceId(), name, attributes }))),
  );
  await rig.drained();
  expect(rig.sink.spans.map(({ name }: any) => name)).toEqual(cases.map(([, , name]) => name));
});

test.each(['drop', 'redact'])("%s keeps a metric's series apart", async (content) => {
  const rig = await startRig('otlp', { content });
  await sendEverywhere(rig, 'mara@harbourmail.net');
  const [first, second] = rig.sink.metrics[0].gauge.dataPoints;
  expect(first.attributes).not.toEqual(second.attributes);
});

test.each(['drop', 'redact'])(
  '%s lets no personal value out under a safe key, or in a name that code sets',
  async (content) => {
    const keys = readFileSync('src/export/content/safe-attributes.ts', 'utf8').match(/\b[a-z_]+(?:\.\w+)+/g)!;
    const rig = await startRig('otlp', { content });
    for (const value of ['whatsapp:+14155550166', 'mara.quill@harbourmail.net', '4539-5787-6362-1486']) {
      const text = String(value);
      const attributes = {
        ...Object.fromEntries(keys.map((key) => [key, value])),
        [`gen_ai.usage.x ${text}`]: 1,
        'gen_ai.request.card': 4539578763621486,
      };
      const link = { traceId: newTraceId(), spanId: newSpanId(), attributes };
      const span = {
        traceId: newTraceId(),
        name: text,
        attributes,
        events: [{ name: text, attributes }],
        links: [link],
      };
      await rig.send('traces', encodeSpans([span], attributes));
      await rig.send('logs', encodeLogs([{ body: text, eventName: text, severityText: text, attributes }], attributes));
      const gauge = { dataPoints: [{ asInt: 1, attributes: keyValues(attributes) }] };
      await rig.send('metrics', encodeMetric({ name: text, description: text, unit: text, gauge }));
      const turn = { ...sampleTurn(), conversationId: text, responseId: text, agentName: text, model: text };
      for (const payload of encodeResults([{ turn, results: [sampleResult()], settings: ALL_SHAPES }]))
        await rig.log.append(payload);
    }
    await rig.drained();
    expect(rig.sink.spans).toHaveLength(6);
    expect(JSON.stringify([rig.sink.spans, rig.sink.logs, rig.sink.metrics]) + wireOf(rig.sink)).not.toMatch(
      /4155550166|mara\.quill|4539-?5787/,
    );
  },
);

test.each(['drop', 'redact'])('%s hashes an id of which one part is personal', async (content) => {
  const personal = [
    'sms:+14155550166-17',
    'acme/+14155550166',
    '+14155550166:1736020000',
    'whatsapp_14155550166_a',
    'mara@harbourmail.nl_17',
    'ACME/mara@harbourmail.net',
  ];
  const plain = ['thread_1736020000123', '14155550-1660-4166-8166-141555501660'];
  const rig = await startRig('otlp', { content });
  const spans = [...personal, ...plain].map((id) => ({ traceId: newTraceId(), attributes: { 'session.id': id } }));
  await rig.send('traces', encodeSpans(spans)).then(rig.drained);
  expect(rig.sink.spans.map(({ attributes }: any) => attributes['session.id'])).toEqual([
    ...personal.map(() => expect.stringMatching(/^[\da-f]{16}$/)),
    ...plain,
  ]);
});

test.each(['drop', 'redact'])(
  '%s keeps personal ids joinable, across records, restarts and replicas',
  async (content) => {
    const idsFrom = async (rig: any) => {
      const ids = ['whatsapp:+14155550166', 'whatsapp:+14155550167', 'mara@harbourmail.net', 'thread-7'];
      const records = ids.map((id) => ({ traceId: newTraceId(), attributes: { 'gen_ai.conversation.id': id } }));
      await rig.send('traces', encodeSpans(records));
      await rig.send('logs', encodeLogs(records)).then(rig.drained);
      const [spans, logs] = [rig.sink.spans, rig.sink.logs].map((all) =>
        all.slice(-4).map((each: any) => each.attributes['gen_ai.conversation.id']),
      );
      expect(logs).toEqual(spans);
      return spans;
    };
    const rig = await startRig('otlp', { content });
    const first = await idsFrom(rig);
    expect(new Set(first).size).toBe(4);
    expect(first).toEqual([...Array(3).fill(expect.stringMatching(/^[\da-f]{16}$/)), 'thread-7']);
    await rig.restart();
    expect(await idsFrom(rig)).toEqual(first);

    const shared = { content, hash_key: 'the same on each replica' };
    const replica = await idsFrom(await startRig('otlp', shared));
    expect(replica).not.toEqual(first);
    expect(await idsFrom(await startRig('otlp', shared))).toEqual(replica);
  },
);

test('redact keeps JSON valid at every depth, and changes nothing else', async () => {
  const rig = await startRig('otlp', { content: 'redact' });
  const call = JSON.stringify({
    to: 'Hi,\nmara@harbourmail.net',
    card: 4539578763621486,
    pwd: 'tr0ub4dor&3xq',
    seats: 2,
  });
  const untouched = '{ "big": 12345678901234567890123, "text": "caf\\u00e9" }';
  const attributes = {
    messages: JSON.stringify([{ arguments: call }]).replace('@', '\\u0040'),
    again: 'mara@harbourmail.net',
    'http.request.header.cookie': ['sid=1'],
    untouched,
  };
  await rig.send('traces', encodeSpans([{ traceId: newTraceId(), attributes }])).then(rig.drained);
  const sent = rig.sink.spans[0].attributes;
  expect(JSON.parse(JSON.parse(sent.messages)[0].arguments)).toEqual({
    to: 'Hi,\n[EMAIL_1]',
    card: '[CARD_1]',
    pwd: '[PASSWORD_1]',
    seats: 2,
  });
  expect(sent).toMatchObject({ again: '[EMAIL_1]', 'http.request.header.cookie': ['[SECRET]'], untouched });
});

const redacted = (json: string) =>
  redactRules(String).attributes([{ key: 'k', value: { value: 'stringValue', stringValue: json } }])[0].value!
    .stringValue!;

test.each([
  [
    { password: 'horse battery', dbPassword: 'staple' },
    { password: '[SECRET]', dbPassword: '[SECRET]' },
  ],
  [{ headers: { Cookie: ['sid=a1', 'cart=b2'] } }, { headers: { Cookie: ['[SECRET]', '[SECRET]'] } }],
  [{ parts: ['4111111111111111', '415-555-0132'] }, { parts: ['[CARD_1]', '[PHONE_1]'] }],
  [{ password: { value: 'horse battery' } }, { password: { value: '[SECRET]' } }],
  [
    [
      { name: 'DB_PASS', value: 'tr0ub4dor&3' },
      { name: 'REGION', value: 'west-2x9' },
    ],
    [
      { name: 'DB_PASS', value: '[PASSWORD_1]' },
      { name: 'REGION', value: 'west-2x9' },
    ],
  ],
  [{ order_id: '4242424242424242' }, { order_id: '4242424242424242' }],
  [
    { to: 'a@b.nl', pwd: 'x9!k2q' },
    { to: '[EMAIL_1]', pwd: '[PASSWORD_1]' },
  ],
  [{ phones: ['4155550132', '4155550133'] }, { phones: ['[PHONE_1]', '[PHONE_2]'] }],
  [
    [{ secret: null }, 'ferry'],
    [{ secret: null }, 'ferry'],
  ],
  [
    { password: 12345678, count: 12345678 },
    { password: '[SECRET]', count: 12345678 },
  ],
  [{ order: ['x', 'no. 415-555-0132'] }, { order: ['x', 'no. [PHONE_1]'] }],
  [
    { password: { type: 'string' }, required: ['password'] },
    { password: { type: 'string' }, required: ['password'] },
  ],
])('redact reads the keys in %j', (given, expected) =>
  expect(JSON.parse(redacted(JSON.stringify(given)))).toEqual(expected),
);

test('redact finds the end of every JSON string, whatever is escaped in it', async () => {
  const text = fc.string({ unit: fc.constantFrom('"', '\\', '\n', '\u2028', ':', ' ', 'a') });
  const check = (noise: string) =>
    expect(JSON.parse(redacted(JSON.stringify([noise, 'mara@harbourmail.net'])))).toEqual([noise, '[EMAIL_1]']);
  await fc.assert(
    fc.property(text, (noise) => {
      check(noise);
    }),
    { seed: 1, numRuns: 500 },
  );
  check('"\n'.repeat(2_000_000));
});
