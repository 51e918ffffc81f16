import { expect, test, vi } from 'vitest';
import { microsoftEnvelopes } from '../support/microsoft-mappers.ts';
import { chatSpans, encodeLogs, encodeSpans, newTraceId } from '../support/otlp.ts';
import { around, startHistory } from './reading.ts';

vi.mock('../../src/net/token.ts', () => ({
  tokenSource: (_settings, scope: string) =>
    Object.assign(async () => `token-for-${scope.replace('/.default', '')}`, { forget() {} }),
}));

const T0 = Date.now() - 3_600_000;
const microsoft = (signal: 'traces' | 'logs', bytes: Buffer) =>
  JSON.parse(JSON.stringify(microsoftEnvelopes(signal, bytes)));

test('the weight, the session, the user and the dimensions are read back from where the exporter put them', async () => {
  const { api, read } = await startHistory({ dimensions: ['app.locale', 'region'] });
  const [call, root] = chatSpans({ start: T0 });
  const attributes = { 'microsoft.sample_rate': 12.5, 'session.id': 's1', 'enduser.id': 'u1', 'app.locale': 'nl' };
  api.ingest(
    microsoft(
      'traces',
      encodeSpans([call, { ...root, attributes }], {
        'service.name': 'desk',
        'service.namespace': 'ferry',
        'service.instance.id': 'a',
      }),
    ),
  );
  for (const [region, time] of [
    ['old', T0 - 1_800_000],
    ['west', T0 + 5000],
  ] as const) {
    const resource = { 'service.name': 'desk', 'service.namespace': 'ferry', 'service.instance.id': 'a', region };
    const data = { baseType: 'MetricData', baseData: { metrics: [{ name: '_OTELRESOURCE_' }], properties: resource } };
    const tags = { 'ai.cloud.role': 'ferry.desk', 'ai.cloud.roleInstance': 'a' };
    api.ingest([{ time: new Date(time).toISOString(), tags, data }]);
  }
  const [turn] = await read(around(T0));
  expect(turn).toMatchObject({
    upstreamProbability: 0.125,
    conversationId: 's1',
    userId: 'u1',
    serviceName: 'ferry.desk',
  });
  expect([turn.dimensions, turn.resource['service.namespace']]).toEqual([
    { 'app.locale': 'nl', region: 'west' },
    undefined,
  ]);
});

test("Python's printed values are read as the structures that they were", async () => {
  const { api, read } = await startHistory();
  const said = (role: string, text: string) =>
    `({'role': '${role}', 'parts': ({'type': 'text', 'content': ${text}},)},)`;
  const attributes = {
    'gen_ai.input.messages': said('user', `"What's next?"`),
    'gen_ai.output.messages': said('assistant', String.raw`'One,\ntwo'`),
    'gen_ai.response.finish_reasons': "('length',)",
  };
  api.ingest(microsoft('traces', encodeSpans(chatSpans({ start: T0, attributes }))));
  expect(await read(around(T0))).toMatchObject([
    { query: "What's next?", response: 'One,\ntwo', finishReason: 'length' },
  ]);
});

test.each([
  // The exporter's rounding can put neighbouring milliseconds into one.
  ['at different times', 2, { system: 'Be brief.', query: 'And back?', response: 'At nine.', skip: null }],
  ['at one time', 0, { query: null }],
])('messages that were logged %s and have lost their names', async (_, step, expected) => {
  const { api, read } = await startHistory();
  const [call, root] = chatSpans({ start: T0 });
  for (const key of ['gen_ai.input.messages', 'gen_ai.output.messages']) delete call.attributes![key];
  const bodies = [
    ...['Be brief.', 'When does it leave?', 'At seven.', 'And back?'].map((content) => ({ content })),
    { cache: 'miss', content: 'A log of the app.' },
    { index: 0, finish_reason: 'stop', message: { content: 'At nine.' } },
  ];
  const logs = bodies.map((body, at) => ({ ...call, attributes: {}, time: T0 + 1 + at * step, body }));
  api.ingest([...microsoft('logs', encodeLogs(logs)).toReversed(), ...microsoft('traces', encodeSpans([call, root]))]);
  expect(await read(around(T0))).toMatchObject([expected]);
});

test('a call whose error.type was dropped has still failed, unless the exception is only in a log', async () => {
  const { api, read } = await startHistory();
  const exception = { 'exception.type': 'TimeoutError', 'exception.stacktrace': 'at call' };
  const [failed, root] = chatSpans({ start: T0, attributes: { 'error.type': 'TimeoutError' } });
  const fine = chatSpans({ start: T0 - 1000 });
  api.ingest(
    microsoft(
      'traces',
      encodeSpans([{ ...failed, events: [{ name: 'exception', attributes: exception }] }, root, ...fine]),
    ),
  );
  api.ingest(microsoft('logs', encodeLogs([{ ...fine[0], time: T0, severityNumber: 17, attributes: exception }])));
  expect(await read(around(T0))).toMatchObject([
    { failed: true, attributes: { 'error.type': 'TimeoutError' } },
    { failed: false },
  ]);
});

test('a span that only a mapping reads is found', async () => {
  const mappings = [{ span: 'handle_*', query: 'app.question', response: 'app.answer' }];
  const { api, read } = await startHistory({ assembly: { mappings } });
  const attributes = { 'app.question': 'When?', 'app.answer': 'At seven.' };
  api.ingest(microsoft('traces', encodeSpans([{ traceId: newTraceId(), name: 'handle_chat', start: T0, attributes }])));
  expect(await read(around(T0))).toMatchObject([{ query: 'When?', response: 'At seven.' }]);
});

test('an empty answer for lack of a role is an error that names the role, and no traffic is not', async () => {
  const { api, read } = await startHistory();
  expect(await read(around(T0))).toEqual([]);
  api.ingest(microsoft('traces', encodeSpans(chatSpans({ start: T0 }))));
  for (const denied of ['workspace', 'AppDependencies'] as const) {
    api.denied = denied;
    await expect(read(around(T0))).rejects.toMatchObject({
      message: expect.stringContaining(denied),
      suggestion: expect.stringContaining('Log Analytics Reader'),
    });
  }
  api.denied = 'AppMetrics';
  expect(await read(around(T0))).toHaveLength(1);
});
