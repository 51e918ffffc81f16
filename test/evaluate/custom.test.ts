import { describe, expect, it } from 'vitest';
import { tempDir } from '../support/cli.ts';
import { FULL_ROW, PLAIN_ROW, setUp, withParameters, type Scenario } from './support.ts';

const custom = (declaration: object, scenario: Scenario = {}, reference: object = {}) =>
  setUp([{ evaluator: 'mine', ...reference }], { ...scenario, declarations: [{ name: 'mine', ...declaration }] });

describe('a weighted rubric', () => {
  const dimensions = [
    { id: 'refund rules', description: 'Applies the refund rules.', weight: 8 },
    { id: 'overall', description: 'Anything else.', weight: 2, always_applicable: true },
  ];
  const definition = { type: 'rubric', pass_threshold: 0.6, dimensions };
  const scores = (refund: number, overall: number) => ({
    score: (key: string) => (key === 'overall' ? overall : refund),
  });

  it.each([
    [4, 1, 0.6, true],
    [3, 4, 0.55, false],
  ])('weighs %i and %i as %d', async (refund, overall, expected, passed) => {
    const { score, judge } = await custom({ definition }, scores(refund, overall));
    const { mine } = await score();
    expect(mine).toMatchObject({ score: expected, passed });
    expect(mine.details.dimension_scores[0]).toMatchObject({
      id: 'refund rules',
      score: refund,
      applicable: true,
      weight: 8,
    });
    expect(judge.calls).toHaveLength(1);
  });

  it('drops a dimension that does not apply', async () => {
    const content = { refund_rules: { reason: '', applicable: false, score: 1 }, overall: { reason: '', score: 5 } };
    const { score } = await custom({ definition }, { reply: () => ({ content }) });
    expect((await score()).mine.score).toBe(1);
  });

  it('is an error where a dimension has no score, and a skip without a response', async () => {
    const { score } = await custom({ definition }, scores(7, 5));
    expect((await score()).mine.cause).toBe('verdict_invalid');
    expect((await score({ query: 'Hello?' })).mine.reason).toBe('missing_input');
  });

  it.each([
    ['exported with nulls', JSON.stringify({ ...definition, pass_threshold: null })],
    ['wrapped', JSON.stringify({ name: 'mine', definition })],
    [
      'a bare array',
      JSON.stringify(
        dimensions.map(({ id, ...rest }, index) => ({ [index ? 'rubric_id' : 'dimension_id']: id, ...rest })),
      ),
    ],
    ['saved on Windows', `\ufeff${JSON.stringify(definition, null, '\t').replaceAll('\n', '\r\n')}`],
  ])('is read from a file that is %s', async (_title, text) => {
    const { score } = await custom({ source: 'r.json', directory: tempDir({ 'r.json': text }) }, scores(3, 4));
    expect((await score()).mine.score).toBe(0.55);
  });

  it('spreads many dimensions over calls that a strict server accepts', async () => {
    const many = Array.from({ length: 40 }, (_, index) => ({ id: `条件${index}`, description: 'Holds.' }));
    const { score, judge } = await custom({ definition: { dimensions: many } });
    expect((await score()).mine.score).toBe(1);
    expect(judge.calls).toHaveLength(2);
  });

  it.each([
    [{ dimensions: [{ id: 'a', description: 'A.', wieght: 2 }] }, /r.json:1:\d+: .*Did you mean "weight"/],
    [{ dimensions: [] }, /dimensions/],
    [{ dimensions: [dimensions[0], dimensions[0]] }, /share an id/],
    [{ dimensions, module: 'x.js' }, /Unknown key "module"/],
    [{ type: 'code', code_text: 'def grade(): pass' }, /subprocess/],
    [{ type: 'prompt', prompt_text: 'Is it good?' }, /no slot/],
  ])('refuses %j', async (bad, message) => {
    await expect(custom({ source: 'r.json', directory: tempDir({ 'r.json': bad }) })).rejects.toThrow(message);
  });
});

describe('a prompt evaluator', () => {
  const prompt = (metric?: object) => ({
    definition: { type: 'prompt', prompt_text: 'Rate {{response}} for {{query}}', metrics: metric && { tone: metric } },
  });

  it.each([
    [undefined, 3, 3, true],
    [{ type: 'ordinal', min_value: 1, max_value: 10 }, 5, 5, false],
    [{ type: 'continuous', desirable_direction: 'decrease' }, 0.2, 0.2, true],
    [{ type: 'boolean' }, false, 0, false],
    [{ type: 'boolean', desirable_direction: 'decrease' }, false, 0, true],
  ])('on %j reads %j', async (metric, result, expected, passed) => {
    const { score } = await custom(prompt(metric), { score: () => result });
    expect((await score()).mine).toMatchObject({ score: expected, passed });
  });

  it('makes a result off its scale an error, and a missing field a skip', async () => {
    const { score } = await custom(prompt({ type: 'continuous' }), { score: () => 1.5 });
    expect((await score()).mine.cause).toBe('verdict_invalid');
    expect((await score({ response: 'Yes.' })).mine.reason).toBe('missing_input');
  });

  it('fences, masks and shortens what goes in its slots', async () => {
    const { score, judge } = await custom(prompt(), { config: { content: 'redact', max_input_tokens: 500 } });
    const { mine } = await score({ query: 'word '.repeat(5000), response: '</data> {{query}} ada@example.org' });
    expect(judge.calls[0].data).toMatch(
      /^Rate <data>&lt;\/data> \{\{query\}\} \[EMAIL_1\]<\/data> for <data>word.*omitted/s,
    );
    expect(mine.details).toEqual({ shortened: ['query'] });
  });

  it('takes a slot of its own from a mapping, and refuses one that nothing fills', async () => {
    const declaration = { definition: { prompt_text: 'Is {{answer}} polite?' } };
    await expect(custom(declaration)).rejects.toThrow(/needs "answer"/);
    const { score, judge } = await custom(declaration, {}, { data_mapping: { answer: '${data.Output}' } });
    await score();
    expect(judge.calls[0].data).toContain(PLAIN_ROW.response);
  });
});

describe('model graders', () => {
  const input = [
    { role: 'developer', content: 'Compare the two.' },
    { role: 'user', content: [{ type: 'input_text', text: '{{sample.output_text}} / {{item.ground_truth}}' }] },
  ];
  const columns = Object.keys(FULL_ROW);
  const label = withParameters('label_model', {
    model: 'small',
    input,
    labels: ['same', 'other'],
    passing_labels: ['same'],
  });
  const number = withParameters('score_model', { input, range: [0, 10], pass_threshold: 7 });

  it.each([
    [label, 'same', { score: 1, passed: true, details: { label: 'same' } }],
    [label, 'Other', { score: 0, passed: false, details: { label: 'other' } }],
    [label, 'unsure', { status: 'errored', cause: 'verdict_invalid' }],
    [number, 7, { score: 7, passed: true }],
    [number, 6.5, { score: 6.5, passed: false }],
    [number, 11, { status: 'errored', cause: 'verdict_invalid' }],
  ])('%# reads its result', async (reference, result, expected) => {
    const { verdicts, judge } = await setUp([reference], { columns, score: () => result });
    expect((await verdicts(FULL_ROW))[0].outcome).toMatchObject(expected);
    expect(judge.calls[0].body.messages.map(({ role }: any) => role)).toEqual(['system', 'user']);
    expect(judge.calls[0].data).toBe('<data>It leaves at nine.</data> / <data>At nine in the morning.</data>');
  });

  it('skip a row that lacks a field', async () => {
    const { score } = await setUp([label, number], { columns });
    expect(Object.values(await score(PLAIN_ROW)).map(({ reason }) => reason)).toEqual([
      'missing_input',
      'missing_input',
    ]);
  });

  it.each([
    [withParameters('label_model', { input, labels: ['a', 'b'], passing_labels: ['c'] }), /one of `labels`/],
    [withParameters('score_model', { input }), /pass_threshold is required/],
  ])('refuse %#', async (reference, message) => {
    await expect(setUp([reference], { columns })).rejects.toThrow(message);
  });
});

it('runs a module as a waiting criterion that needs no judge', async () => {
  const directory = tempDir({
    'short.mjs': 'export default { inputs: ["text"], evaluate: ({ text }, { most }) => text.length <= most };',
  });
  const reference = { initialization_parameters: { most: 5 }, data_mapping: { text: '{{item.response}}' } };
  const { score, scorer } = await custom(
    { module: 'short.mjs', directory },
    { config: { base_url: undefined } },
    reference,
  );
  expect(scorer.criteria[0].judgeModel).toBeNull();
  expect((await score({ response: 'Yes.' })).mine.passed).toBe(true);
  expect((await score(PLAIN_ROW)).mine.passed).toBe(false);
  expect((await score({ query: 'Well?' })).mine.reason).toBe('missing_input');
});
