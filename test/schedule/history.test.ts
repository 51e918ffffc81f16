import { expect, test, vi } from 'vitest';
import { envelopesOf } from '../export/harness.ts';
import { differencesFromLive, protobufCaptures, startHistory } from '../history/reading.ts';
import { chatSpans } from '../support/otlp.ts';
import { envelopes, HOUR, inferenceSpans, OWN_QUERY } from './telemetry.ts';

vi.mock('../../src/net/token.ts', () => ({
  tokenSource: (_settings, scope: string) =>
    Object.assign(async () => `token-for-${scope.replace('/.default', '')}`, { forget() {} }),
}));

const T0 = Math.floor(Date.now() / HOUR) * HOUR - 100 * HOUR;
const iso = (time: number) => new Date(time).toISOString();
const DAY = { start_time: iso(T0), end_time: iso(T0 + 24 * HOUR) };

async function setUp() {
  const { read, ...history } = await startHistory();
  return { ...history, read: (source: object = DAY, window?: any, mapping?: object) => read(source, window, mapping) };
}

const queriesOf = (turns: any[]) => turns.map(({ query }) => query).toSorted((a, b) => a.localeCompare(b));

test.each([false, true])(
  'captures give the turns from Azure that they give live (content routed: %s)',
  async (routesContent) => {
    const captures = protobufCaptures().filter((_, index) => !routesContent || index % 5 === 0);
    const exported = ({ bodies }) => bodies.flatMap(({ signal, bytes }) => envelopesOf(signal, bytes));
    expect(captures.length).toBeGreaterThan(50);
    expect(await differencesFromLive(captures, exported, { routesContent })).toEqual({});
  },
);

test.each(['protected', 'absent'] as const)('a pointer is never judged when the content table is %s', async (state) => {
  const { api, read, notes } = await setUp();
  api.contentTable = state;
  api.ingest(envelopes(chatSpans({ start: T0, query: 'before routing' })));
  api.ingest(envelopes(chatSpans({ start: T0 + HOUR })), { routesContent: true });
  expect(await read()).toMatchObject([
    { response: null, skip: { reason: 'content_missing' } },
    { query: 'before routing', skip: null },
  ]);
  expect(notes).toEqual([expect.stringContaining('Privileged Monitoring Data Reader')]);
});

test.each([undefined, OWN_QUERY])(
  'a result over the limit is read in pieces, each turn once and whole (%#)',
  async (query) => {
    const { api, read } = await setUp();
    // Each turn lies across a time at which the day can be halved.
    const names = Array.from({ length: 15 }, (_, index) => `q${index + 10}`);
    for (const [index, name] of names.entries()) {
      api.ingest(envelopes(inferenceSpans({ start: T0 + (index + 1) * 1.5 * HOUR - 1000, query: name })));
    }
    api.maxRows = query ? 2 : 10;
    const turns = await read({ ...DAY, query });
    expect(queriesOf(turns)).toEqual(names);
    expect(turns.map(({ response }) => response)).toEqual(names.map(() => 'It opens at nine.'));

    api.maxRows = 0;
    await expect(read({ ...DAY, query })).rejects.toThrow("over the query API's limits");
  },
);

test('on a trigger, a late or repeated span falls in exactly one window', async () => {
  const { api, read } = await setUp();
  const repeated = envelopes(chatSpans({ start: T0, query: 'sent twice' }));
  api.ingest(repeated, { at: T0 + 1000 });
  const first = await read({}, { from: T0, to: T0 + HOUR });
  api.ingest(repeated, { at: T0 + HOUR });
  api.ingest(envelopes(chatSpans({ start: T0 - 40 * HOUR, query: 'late' })), { at: T0 + HOUR });
  const second = await read({}, { from: T0 + HOUR, to: T0 + 2 * HOUR });
  expect([queriesOf(first), queriesOf(second)]).toEqual([['sent twice'], ['late']]);
});

test("a row of the user's query joins its trace, and brings its other columns", async () => {
  const { api, read } = await setUp();
  const [call, root] = inferenceSpans({ start: T0, attributes: { 'app.context': 'The pier opens at nine.' } });
  api.ingest(envelopes([call, root]));
  expect(await read({ ...DAY, query: OWN_QUERY }, undefined, { context: '${data.Context}' })).toMatchObject([
    {
      traceId: root.traceId,
      spanId: root.spanId,
      responseId: `resp-${root.spanId}`,
      query: 'Is the pier open?',
      fields: { Context: 'The pier opens at nine.' },
    },
  ]);
  await expect(read({ ...DAY, query: OWN_QUERY }, undefined, { context: '${data.Contxt}' })).rejects.toThrow(
    'no column "Contxt". Did you mean "Context"?',
  );
  await expect(read({ ...DAY, query: 'dependencies | project operation_Id' })).rejects.toThrow(
    'no column "operation_ParentId"',
  );
  await expect(read({ ...DAY, query: 'dependancies' })).rejects.toThrow(/400.*dependancies/);
});

test('a service name stays text in the query', async () => {
  const { api, read } = await setUp();
  const service = 'App "1" \\ | take 0';
  api.ingest([...envelopes(chatSpans({ start: T0, query: 'mine' }), service), ...envelopes(chatSpans({ start: T0 }))]);
  expect(queriesOf(await read({ ...DAY, service_name: service }))).toEqual(['mine']);
});

test('throttling, an expired token, an outage and a partial answer are retried; a refusal names its fix', async () => {
  const { api, read } = await setUp();
  api.ingest(envelopes(inferenceSpans({ start: T0 })));
  const partial = { tables: [{ columns: [], rows: [] }], error: { code: 'PartialError', message: 'A shard failed' } };
  const soon = { 'retry-after': '0' };
  const faults = [
    { status: 401, headers: soon },
    { status: 429, headers: { 'retry-after': '1' } },
    { status: 503, headers: soon },
    { status: 200, body: partial, headers: soon },
  ];
  api.misbehave = () => faults.shift();
  expect(await read()).toHaveLength(1);
  expect(api.queries[2].at - api.queries[1].at).toBeGreaterThanOrEqual(990);

  api.misbehave = () => ({ status: 403, body: { error: { code: 'InsufficientAccessError', message: 'No access' } } });
  await expect(read()).rejects.toMatchObject({ suggestion: expect.stringContaining('Monitoring Reader') });
  api.misbehave = () => ({ status: 302, headers: { location: `${api.url}/elsewhere` } });
  await expect(read()).rejects.toThrow('with 302');
  api.misbehave = () => ({ status: 503, headers: soon });
  await expect(read()).rejects.toThrow('no whole answer');
});
