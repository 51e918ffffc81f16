import { expect, test } from 'vitest';
import { encodeResults } from '../../src/export/results.ts';
import { chatSpans, encodeLogs, encodeSpans, newTraceId } from '../support/otlp.ts';
import { ALL_SHAPES, sampleResult, sampleTurn } from '../support/results.ts';
import { envelopesOf, spansNamed, startRig } from './harness.ts';

const results = (turn = sampleTurn()) => encodeResults([{ turn, results: [sampleResult()], settings: ALL_SHAPES }]);

test.each(['otlp', 'app_insights'] as const)('%s with send: results sends the scores alone', async (kind) => {
  const rig = await startRig(kind, { send: 'results' });
  await rig.send('traces', encodeSpans(chatSpans({ query: 'What is turnmark.result.id?' })), { gzip: true });
  await rig.send('logs', encodeLogs([{ body: 'started' }]));
  for (const payload of results()) await rig.log.append(payload);
  // A set-aside file that is sent again arrives as the app's own telemetry does.
  await rig.send('traces', Buffer.concat([spansNamed(['before']), results()[0].bytes, spansNamed(['after'])]));
  await rig.drained();
  expect(rig.sink.names()).toEqual(['gen_ai.evaluation.relevance', 'gen_ai.evaluation.relevance']);
  expect(rig.sink.requests.flatMap(({ records }) => records)).toHaveLength(4);
  expect([await rig.counts('dropped'), rig.sink.violations]).toEqual([{}, []]);
});

test.each([
  [{ attributes: { '_MS.sampleRate': 12.5 } }, 12.5],
  [{ attributes: { 'applicationinsights.internal.sample_rate': 20 } }, 20],
  [{ traceState: 'ot=th:c' }, 25],
])('a span with %j and its events are forwarded with the sample rate %d', (span, rate) => {
  const bytes = encodeSpans([{ traceId: newTraceId(), events: [{ name: 'retry' }], ...span }], {});
  expect(envelopesOf('traces', bytes).map(({ sampleRate }) => sampleRate)).toEqual([rate, rate]);
});

test("dimensions are on the span and event shapes, and replace none of a result's own attributes", () => {
  const dimensions = { 'app.locale': 'nl', 'gen_ai.provider.name': 'openai', 'gen_ai.response.id': 'another' };
  const rows = results(sampleTurn({ dimensions }))
    .flatMap(({ signal, bytes }) => envelopesOf(signal, bytes))
    .map(({ data }) => data.baseData.properties);
  expect(rows.map((row) => row['app.locale'])).toEqual(['nl', 'nl', undefined]);
  for (const row of rows)
    expect([row['gen_ai.provider.name'], row['gen_ai.response.id']]).toEqual([undefined, 'resp-1']);
});

const numbered = (count: number, text: string) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`llm.input_messages.${n}.message.content`, text]));

test.each([
  ['one long input', { 'gen_ai.input.messages': 'q'.repeat(200_000) }, 'gen_ai.output.messages'],
  [
    'an input that is shorter than the answer',
    { 'gen_ai.input.messages': '"'.repeat(30_000) },
    'gen_ai.output.messages',
  ],
  ['many short messages', numbered(900, 'q'.repeat(100)), 'llm.output_messages.0.message.content'],
  ['many long messages', numbered(40, 'q'.repeat(4000)), 'output.value'],
])('a row that is cut at 64 KB keeps its answer, ids and token counts after %s', (_, input, answerKey) => {
  const needed = {
    [answerKey]: 'a'.repeat(answerKey.startsWith('gen_ai') ? 40_000 : 6000),
    'gen_ai.response.id': 'resp-1',
    'gen_ai.usage.input_tokens': '51000',
  };
  const [{ data }] = envelopesOf(
    'traces',
    encodeSpans([{ traceId: newTraceId(), attributes: { ...input, ...needed } }]),
  );
  const kept = JSON.stringify(data.baseData.properties).slice(0, 64_000);
  const missing = Object.entries(needed).filter(([key, value]) => !kept.includes(`"${key}":"${value}"`));
  expect(missing.map(([key]) => key)).toEqual([]);
  expect(data.baseData.properties).toMatchObject(input);
});
