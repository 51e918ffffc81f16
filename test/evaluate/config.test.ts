import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { createEvaluators } from '../../src/evaluate/evaluators.ts';
import { turnFromRow } from '../../src/model/row.ts';
import { tempDir } from '../support/cli.ts';
import { FULL_ROW, PLAIN_ROW, setUp, withParameters } from './support.ts';

const mapped = (name: string, data_mapping: object) => ({ evaluator: `builtin.${name}`, data_mapping });

async function compileFile(yaml: string) {
  const config = loadConfig(join(tempDir({ 'turnmark.yaml': yaml }), 'turnmark.yaml'), {});
  return createEvaluators(config).compile(config.evals[0], { declarations: config.evaluators });
}

describe('refused at load', () => {
  it.each<[string | object, RegExp]>([
    ['relevence', /Did you mean "builtin.relevance"/],
    [{ evaluator: 'relevance' }, /Did you mean "builtin.relevance"/],
    ['../rubrics/fluency', /Unknown evaluator/],
    ['ifeval', /builtin.ifeval is not supported/],
    ['bbeh', /builtin.bbeh is not supported/],
    ['python_grader', /not supported.*subprocess/],
    [withParameters('relevance', { treshold: 4 }), /Did you mean "threshold"/],
    [withParameters('relevance', { threshold: 0.7 }), /outside its scale of 1 to 5/],
    [withParameters('relevance', { model: 'a', deployment_name: 'b' }), /give one/],
    [withParameters('coherence', { evaluation_level: 'conversation' }), /Set it on the eval/],
    [withParameters('relevance', { judge_endpoint: 'http://127.0.0.2:1' }), /another endpoint/],
    [withParameters('violence', { provider: 'content_safety' }), /judge.content_safety/],
    [withParameters('string_check', { input: '{{item.respons}}', reference: 'x', operation: 'eq' }), /mean "response"/],
    [mapped('relevance', {}), /data_mapping is empty/],
    [mapped('relevance', { query: '' }), /is empty/],
    [mapped('relevance', { query: 'Input' }), /names no field/],
    [mapped('relevance', { query: '${data.Inptu}' }), /no field "Inptu". Did you mean "Input"/],
    [mapped('relevance', { qeury: '${data.Input}' }), /no such input. Did you mean "query"/],
    [mapped('coherence', { messages: '{{item.messages}}', query: '{{item.query}}' }), /cannot be mapped beside/],
    [mapped('groundedness', { context: '${data.Output}' }), /its own context/],
  ])('%j', async (reference, message) => {
    await expect(setUp([reference])).rejects.toThrow(message);
  });

  it('a level that the evaluator lacks', async () => {
    await expect(setUp(['fluency'], { eval: { evaluation_level: 'conversation' } })).rejects.toThrow(
      /conversation level/,
    );
  });

  it('two results of one name', async () => {
    await expect(setUp(['fluency', 'fluency'])).rejects.toThrow(/Two results/);
  });

  it('a column that the dataset lacks', async () => {
    const columns = ['query', 'response', 'groundtruth'];
    await expect(setUp(['similarity'], { columns })).rejects.toThrow(/needs "ground_truth".*mean "groundtruth"/);
    await expect(setUp([mapped('groundedness', { context: '{{item.context}}' })], { columns })).rejects.toThrow(
      /no column/,
    );
  });

  it('with the line and column', async () => {
    const yaml =
      'evals:\n  - name: a\n    evaluators:\n      - evaluator: builtin.pii_leak\n        data_mapping:\n          response: "{{item.answer}}"';
    await expect(compileFile(yaml)).rejects.toThrow(/turnmark.yaml:6:11: data_mapping.response/);
  });

  it('a judge with a key but no endpoint', async () => {
    const yaml = 'judge: {model: m, api_key: k}';
    await expect(compileFile(yaml)).rejects.toThrow(/Set judge.base_url .* TURNMARK_JUDGE_BASE_URL/);
  });

  it('an evaluator declared in two ways', async () => {
    await expect(compileFile('evaluators: [{name: a, module: a.ts, source: a.json}]')).rejects.toThrow(/not both/);
  });
});

describe('data_mapping', () => {
  it("takes both spellings, and the article's names, in one call", async () => {
    const { score, judge } = await setUp([
      mapped('relevance', { query: '${data.Input}', response: '${data.Output}' }),
      mapped('coherence', { query: '{{item.query}}', response: '{{sample.output_text}}' }),
      mapped('groundedness', { context: '${data.System}' }),
    ]);
    const outcomes = await score({ ...PLAIN_ROW, system: 'Ferry: 09:00.' });
    expect(Object.values(outcomes).map(({ status }) => status)).toEqual(['scored', 'scored', 'scored']);
    expect(judge.calls).toHaveLength(1);
    expect(judge.calls[0].data).toContain('<context>Ferry: 09:00.</context>');
  });

  it('binds other columns, and skips a row that lacks one', async () => {
    const mapping = { query: '{{item.question}}', response: '{{item.out.text}}', ground_truth: '${data.gold}' };
    const { score, judge } = await setUp([mapped('similarity', mapping), mapped('f1_score', mapping)], {
      columns: ['question', 'out', 'gold'],
    });
    const row = { question: 'Q?', out: { text: 'nine' }, gold: 'nine' };
    expect(await score(row)).toMatchObject({ similarity: { score: 5 }, f1_score: { score: 1 } });
    expect(judge.calls[0].data).toContain('<query>Q?</query>\n<response>nine</response>\n<reference>nine</reference>');
    expect((await score({ ...row, gold: null })).f1_score.reason).toBe('missing_input');
  });
});

it('changes a fingerprint with what can change the score, and only with that', async () => {
  const fingerprint = async (parameters: object, config = {}) =>
    (await setUp([withParameters('relevance', parameters)], { config })).scorer.criteria[0].fingerprint;
  const plain = await fingerprint({});
  expect(await fingerprint({ threshold: 3, model: 'stand-in' }, { concurrency: 2 })).toBe(plain);
  const changed = [
    await fingerprint({ threshold: 4 }),
    await fingerprint({ model: 'b' }),
    await fingerprint({}, { content: 'redact' }),
  ];
  expect(new Set([plain, ...changed]).size).toBe(4);
});

it("reports a metric's pass mark under any of its names", async () => {
  const { scorer } = await setUp([withParameters('rouge_score', { rouge_type: 'rouge1', f1_score_threshold: 0.8 })]);
  expect(scorer.criteria[0].scale.threshold).toBe(0.8);
});

it('skips a criterion that was waiting when its eval changed', async () => {
  const { scorer } = await setUp(['relevance']);
  const [{ outcome }] = await scorer.finish(turnFromRow(FULL_ROW), [{ ...scorer.criteria[0], fingerprint: 'old' }]);
  expect(outcome).toMatchObject({ status: 'skipped', reason: 'eval_changed' });
});
