import { expect, test } from 'vitest';
import { encodeResults } from '../../src/export/results.ts';
import { checkRequest } from '../../src/otlp/check.ts';
import { readRecords } from '../support/otlp.ts';
import { ALL_SHAPES, ERRORED, sampleResult, sampleTurn } from '../support/results.ts';
import { startRig } from './harness.ts';

async function shapesOf(result: any, settings = ALL_SHAPES, turn = sampleTurn()) {
  const payloads = encodeResults([{ turn, results: [result], settings }]);
  for (const { signal, bytes, items } of payloads) expect(checkRequest(signal, bytes).items).toBe(items);
  return payloads.flatMap(({ signal, bytes }) => readRecords(signal, bytes));
}

test('a score has three shapes, all under the judged span and resource', async () => {
  const [turn, result] = [sampleTurn(), sampleResult()];
  const [span, event, trace] = await shapesOf(result, ALL_SHAPES, turn);
  const shared = {
    'turnmark.result.id': result.id,
    'turnmark.eval.name': 'quality',
    'turnmark.evaluator.version': '1',
    'turnmark.sample.probability': 0.25,
    'turnmark.judge.model': 'judge-model',
    'gen_ai.response.id': 'resp-1',
  };
  const scored = {
    ...shared,
    'gen_ai.evaluation.name': 'relevance',
    'gen_ai.evaluation.score.value': 4,
    'gen_ai.evaluation.score.label': 'pass',
    'gen_ai.evaluation.explanation': result.outcome.explanation,
  };
  const place = { traceId: turn.traceId, resource: turn.resource };
  expect(span).toMatchObject({ ...place, parentSpanId: turn.spanId, name: 'gen_ai.evaluation.relevance', kind: 1 });
  expect(span.attributes).toEqual(scored);
  expect(event).toMatchObject({
    ...place,
    spanId: turn.spanId,
    eventName: 'gen_ai.evaluation.result',
    attributes: { ...scored, 'gen_ai.agent.id': 'agent-7', 'gen_ai.conversation.id': 'conv-1' },
  });
  expect(JSON.parse(event.attributes.internal_properties)).toMatchObject({
    'gen_ai.evaluation.threshold': '3',
    'gen_ai.evaluation.min_value': '1',
    'gen_ai.evaluation.max_value': '5',
    'gen_ai.evaluation.desirable_direction': 'increase',
    'gen_ai.evaluation.type': 'ordinal',
  });
  expect(trace).toMatchObject({
    ...place,
    spanId: turn.spanId,
    body: 'gen_ai.evaluation.relevance',
    attributes: { ...shared, 'event.name': 'gen_ai.evaluation.relevance', 'gen_ai.evaluation.score': 4 },
  });
  expect(JSON.stringify(trace)).not.toContain(result.outcome.explanation);
});

test('no shape looks like a model call or token usage', async () => {
  const records = await shapesOf(sampleResult({ usage: { inputTokens: 900, cachedInputTokens: 0, outputTokens: 40 } }));
  const keys = records.flatMap(({ attributes }) => Object.keys(attributes));
  expect(keys.filter((key) => /^gen_ai\.(usage|operation|provider|system|input|output)/.test(key))).toEqual([]);
});

test('an error has a cause and no score, and is not a failure of the app', async () => {
  const records = await shapesOf(sampleResult({ outcome: ERRORED }), { ...ALL_SHAPES, comment: true });
  expect(records.map(({ attributes }) => attributes['error.type'])).toEqual(Array(3).fill('judge_timeout'));
  expect(JSON.stringify(records)).not.toContain('evaluation.score');
  expect(records[0].status?.code).toBeUndefined();
});

test('a skip is not exported, and shapes and the comment follow the settings', async () => {
  expect(await shapesOf(sampleResult({ outcome: { status: 'skipped', reason: 'no_context', detail: '' } }))).toEqual(
    [],
  );
  const result = sampleResult();
  const records = await shapesOf(result, { shapes: ['trace'], comment: true });
  expect(records.map(({ body }) => JSON.parse(body))).toEqual([{ comment: result.outcome.explanation }]);
});

test('a replay gives the same bytes, and another result another span id', async () => {
  const batch = [{ turn: sampleTurn(), results: [sampleResult(), sampleResult()], settings: ALL_SHAPES }];
  const [first, again] = [encodeResults(batch), encodeResults(structuredClone(batch))];
  expect(again.map(({ bytes }) => bytes)).toEqual(first.map(({ bytes }) => bytes));
  expect(new Set(readRecords('traces', first[0].bytes).map(({ spanId }) => spanId)).size).toBe(2);
});

test('the score of a month-old turn reaches three tables and joins its trace', async () => {
  const rig = await startRig('app_insights');
  const startTime = Date.now() - 30 * 86_400_000;
  const turn = sampleTurn({ startTime, endTime: startTime + 900 });
  for (const payload of encodeResults([{ turn, results: [sampleResult()], settings: ALL_SHAPES }])) {
    await rig.log.append(payload);
  }
  await rig.drained();
  const tags = { 'ai.operation.id': turn.traceId, 'ai.operation.parentId': turn.spanId, 'ai.cloud.role': 'ferry-desk' };
  expect(rig.sink.envelopes).toHaveLength(3);
  expect(rig.sink.rows('dependencies')).toMatchObject([{ name: 'gen_ai.evaluation.relevance', type: 'InProc', tags }]);
  expect(rig.sink.rows('customEvents')).toMatchObject([{ name: 'gen_ai.evaluation.result', tags }]);
  expect(rig.sink.rows('traces')).toMatchObject([{ properties: { 'gen_ai.evaluation.score': '4' }, tags }]);
});
