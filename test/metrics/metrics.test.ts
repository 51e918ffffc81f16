import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { subsequenceOverlap } from '../../src/evaluate/metrics/overlap.ts';
import { codeScorer } from '../support/scoring.ts';

const MISSING = { status: 'skipped', reason: 'missing_input' };
const SIDES = { input: '{{sample.output_text}}', reference: '{{item.ground_truth}}' };
const SIMILARITIES = ['fuzzy_match', 'cosine', 'bleu', 'gleu', 'meteor', 'rouge_2', 'rouge_l'];

describe.each<[string, Record<string, unknown>]>([
  ['f1_score', {}],
  ['bleu_score', {}],
  ['gleu_score', {}],
  ['meteor_score', {}],
  ['rouge_score', { rouge_type: 'rouge2' }],
  ['rouge_score', { rouge_type: 'rougeL' }],
  ...SIMILARITIES.map((metric): [string, Record<string, unknown>] => [
    'text_similarity',
    { ...SIDES, evaluation_metric: metric },
  ]),
])('%s %j', (name, parameters) => {
  test.each([
    [
      'Your parcel will arrive at the shop on Monday morning.',
      'Your parcel will arrive at the shop on Monday evening.',
      'No idea',
    ],
    [
      'Ваш заказ прибудет в магазин в понедельник рано утром.',
      'Ваш заказ прибудет в магазин в понедельник рано вечером.',
      'Не знаю',
    ],
    ['您的包裹将在星期一上午送到商店。', '您的包裹将在星期一下午送到商店。', '我不知道。'],
    ['พัสดุของคุณจะมาถึงร้านวันจันทร์', 'พัสดุของคุณจะมาถึงร้านวันศุกร์', 'ไม่ทราบ'],
  ])('passes a near match of %s and fails another answer', async (ground_truth, near, far) => {
    const score = await codeScorer(name, parameters);
    expect(score({ ground_truth, response: near })).toMatchObject({
      passed: true,
      score: expect.toSatisfy((value) => value < 1),
    });
    expect(score({ ground_truth, response: far }).passed).toBe(false);
  });

  test('skips a missing input', async () => {
    const score = await codeScorer(name, parameters);
    expect([score({ response: 'a' }), score({ ground_truth: 'a' })]).toMatchObject([MISSING, MISSING]);
  });

  test('skips a blank reference, as an unfilled cell gives, but fails a blank answer', async () => {
    const score = await codeScorer(name, parameters);
    expect(score({ response: 'a', ground_truth: ' ' })).toMatchObject(MISSING);
    expect(score({ response: '', ground_truth: 'a' }).score).toBe(0);
  });
});

test('a threshold is inclusive, under either of its names', async () => {
  const row = { response: 'one two three four', ground_truth: 'one two three five' };
  expect((await codeScorer('f1_score', { threshold: 0.75 }))(row)).toMatchObject({ score: 0.75, passed: true });
  const rouge = await codeScorer('rouge_score', { rouge_type: 'rouge1', f1_score_threshold: 0.8 });
  expect([rouge(row).passed, rouge.criterion.scale.threshold]).toEqual([false, 0.8]);
});

test('the bit-parallel subsequence equals the textbook one', () => {
  const tokens = fc.array(fc.constantFrom('a', 'b', 'c', 'd'), { maxLength: 130, size: 'max' });
  const property = fc.property(tokens, tokens, (a, b) => {
    let row = Array.from({ length: b.length + 1 }, () => 0);
    for (const token of a) {
      const next = [0];
      b.forEach((other, index) => next.push(token === other ? row[index] + 1 : Math.max(row[index + 1], next[index])));
      row = next;
    }
    return subsequenceOverlap(a, b)!.shared === row.at(-1);
  });
  fc.assert(property, { seed: 1 });
});

test('long and odd texts finish', async () => {
  const words = (step: number) =>
    Array.from({ length: 40_000 }, (_, index) => `word${(index * step) % 997}.`).join(' ');
  for (const evaluation_metric of ['rouge_l', 'bleu', 'meteor']) {
    const score = await codeScorer('text_similarity', { ...SIDES, evaluation_metric });
    expect(score({ response: words(3), ground_truth: words(5) }).status).toBe('scored');
    for (const piece of ['a', '.', '."', ' ', "'", '?)'])
      expect(score({ response: piece.repeat(200_000), ground_truth: 'x' }).score).toBe(0);
  }
});

test.each([
  ['rouge_score', { rouge_type: 'rougeL' }],
  ['text_similarity', { ...SIDES, evaluation_metric: 'fuzzy_match' }],
])('%s aligns up to 50,000 by 50,000 tokens that differ, and skips beyond', async (name, parameters) => {
  const score = await codeScorer(name, parameters);
  const [response, ground_truth] = ['船港'.repeat(25_000), '港船'.repeat(25_000)];
  expect(score({ response, ground_truth }).score).toBeCloseTo(49_999 / 50_000, 9);
  expect(score({ response: `朝${response}`, ground_truth })).toMatchObject({
    reason: 'too_large',
    detail: expect.stringContaining('50000'),
  });
  const same = '夜'.repeat(100_000);
  expect(score({ response: `${same}船${same}`, ground_truth: `${same}港${same}` }).passed).toBe(true);
});

test('fuzzy_match finishes on odd texts', async () => {
  const score = await codeScorer('text_similarity', { ...SIDES, evaluation_metric: 'fuzzy_match' });
  for (const piece of ['a', '.', '."', ' ', "'", '?)'])
    expect(score({ response: piece.repeat(200_000), ground_truth: 'x' }).score).toBe(0);
});

describe('string_check', () => {
  test.each([
    ['eq', 'Paris', 'paris'],
    ['ne', 'Rome', 'Paris'],
    ['like', 'In Paris.', 'in paris'],
    ['ilike', 'IN PARIS', 'Rome'],
  ])('%s', async (operation, good, bad) => {
    const score = await codeScorer('string_check', { ...SIDES, operation });
    expect([good, bad].map((response) => score({ response, ground_truth: 'Paris' }).passed)).toEqual([true, false]);
    expect(score({ response: good })).toMatchObject(MISSING);
  });

  test('refuses a misspelt slot', () =>
    expect(codeScorer('string_check', { ...SIDES, input: '{{item.respnse}}', operation: 'eq' })).rejects.toThrow(
      'respnse',
    ));
});

describe('regex_match', () => {
  test('passes on any pattern, with the reference escaped', async () => {
    const score = await codeScorer('regex_match', { patterns: ['(?i)^no idea', 'ANSWER: {{ground_truth}}$'] });
    const passes = (response: string) => score({ response, ground_truth: '1.5 (m)' }).passed;
    expect(['So ANSWER: 1.5 (m)', 'No idea.', 'ANSWER: 125 m'].map(passes)).toEqual([true, true, false]);
    expect([score({ response: 'ANSWER: ' }), score({ ground_truth: 'a' })]).toMatchObject([MISSING, MISSING]);
  });

  test.each([
    ['\\bcafé\\b', 'un café noir', true],
    ['\\bcafé\\b', 'deux cafés', false],
    ['\\bcaf\\b', 'un café', false],
    ['(?i)\\b(да|нет)\\b', 'Нет, спасибо', true],
    ['\\b(да|нет)\\b', 'когда', false],
    ['^\\w+$', 'Köln', true],
    ['^[\\w-]+$', 'Köln-Süd', true],
    ['^\\W+$', 'é', false],
    ['^\\d{3}$', '123\n', true],
    ['^\\d{3}$', '١٢٣', true],
    ['^\\d{3}\\Z', '123\n', false],
    ['[$]\\d \\$', 'é $5 $', true],
    ['un \\bété\\b.*', 'un été chaud', true],
    ['5\\s€', '5\u00a0€', true],
  ])("%s on %j is %s, as with Python's re", async (patterns, response, passed) => {
    expect((await codeScorer('regex_match', { patterns }))({ response }).passed).toBe(passed);
  });

  test('does not backtrack, and refuses what would need to', async () => {
    expect(
      (await codeScorer('regex_match', { patterns: '^(a+)+$' }))({ response: `${'a'.repeat(50_000)}!` }).passed,
    ).toBe(false);
    await expect(codeScorer('regex_match', { patterns: ['a', '(?=b)'] })).rejects.toThrow('Pattern 2');
  });
});

test('document_retrieval', async () => {
  const score = await codeScorer('document_retrieval');
  const retrieval_ground_truth = JSON.stringify([{ document_id: 'a', query_relevance_label: 4 }]);
  const found = (document_id: string) =>
    score({ retrieval_ground_truth, retrieved_documents: [{ document_id, relevance_score: 1 }] });
  expect(found('a')).toMatchObject({ score: 1, passed: true, details: { top1_relevance_passed: true } });
  expect(found('b')).toMatchObject({ score: 0, passed: false, details: { holes: 1 } });
  expect(score({ retrieval_ground_truth, retrieved_documents: [] })).toMatchObject({ score: 0 });
  expect(score({ retrieval_ground_truth })).toMatchObject(MISSING);
  expect(
    score({ retrieval_ground_truth: [{ document_id: 'a', query_relevance_label: 5 }], retrieved_documents: [] }),
  ).toMatchObject({
    cause: 'invalid_input',
    detail: expect.stringContaining('retrieval_ground_truth.0.query_relevance_label'),
  });
});

test('task_navigation_efficiency', async () => {
  const score = await codeScorer('task_navigation_efficiency');
  const tool_calls = [
    { name: 'search', arguments: { exact: true, filter: { b: 1, a: 2 } } },
    { name: 'book', arguments: {} },
  ];
  expect(score({ tool_calls, ground_truth: '["search", "book"]' }).passed).toBe(true);
  expect(
    score({ tool_calls, expected_actions: [['search', 'book'], { search: { exact: 'True', filter: { a: 2, b: 1 } } }] })
      .passed,
  ).toBe(true);
  expect(score({ actions: ['book', 'search'], expected_actions: ['search', 'book'] }).passed).toBe(false);
  expect(score({ response: 'I did nothing.', expected_actions: ['search'] }).passed).toBe(false);
  expect([score({ tool_calls }), score({ expected_actions: ['search'] })]).toMatchObject([MISSING, MISSING]);
  expect(score({ tool_calls, expected_actions: [] }).cause).toBe('invalid_input');
});
