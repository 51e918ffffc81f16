import { expect, test } from 'vitest';
import { generatingModel, judgeForTest, numbered, openService, uses } from './support.ts';

const answers = (...texts: string[]) => texts.map((response) => ({ query: 'When?', response }));

test('versions follow content, and a run keeps the rows that it used', async () => {
  const { service, run } = await openService();
  const publish = async (rows: any[], version?: string) =>
    service.publishDataset({ name: 'd', version, ...(await service.uploadRows({ rows })) });
  expect(await publish(answers('a', 'b'))).toMatchObject({ version: '1', changed: true, row_count: 2 });
  const { upload_id } = await service.uploadRows({ rows: answers('a'), is_last: false });
  await expect(service.publishDataset({ name: 'd', upload_id })).rejects.toThrow('lacks its last piece');
  await service.uploadRows({ upload_id, rows: answers('b') });
  expect(await service.publishDataset({ name: 'd', upload_id })).toMatchObject({ version: '1', changed: false });
  await expect(service.uploadRows({ upload_id, rows: answers('c') })).rejects.toThrow('already has its last piece');
  await expect(publish(answers('c'), '1')).rejects.toThrow('versions never change');

  const first = await run({ dataset: 'd', evaluators: uses('pii_leak') });
  await service.deleteAsset({ kind: 'datasets', name: 'd' });
  expect((await publish(answers('c'))).version).toBe('2');
  expect((await service.getRunItem({ run: first.id, item: '2' })).datasource_item.response).toBe('b');
  expect(await service.getRun({ run: first.id })).toMatchObject({ dataset_version: '1' });
});

test('a change to what an eval measures gives a new id, and its name keeps the whole history', async () => {
  const { service, run } = await openService();
  const ids = [];
  for (const change of [{}, { description: 'New words', max_samples: 1 }, { evaluators: uses('secret_leak') }, {}]) {
    ids.push((await run({ evaluators: uses('pii_leak'), ...change }, answers('a'))).eval_id);
  }
  expect(ids.map((id) => id === ids[0])).toEqual([true, true, false, true]);
  expect((await service.listEvals({})).items).toMatchObject([{ id: ids[0] }]);
  expect((await service.listRuns({ eval: ids[2] })).total_count).toBe(1);
  const page = await service.listRuns({ eval: 'test', limit: 3 });
  expect(await service.listRuns({ eval: 'test', after: page.continuation_token })).toMatchObject({
    count: 1,
    total_count: 4,
    continuation_token: null,
  });
  await service.deleteEval({ eval: 'test' });
  expect((await service.listRuns({})).count).toBe(0);
});

test('a rubric follows its latest version unless it is pinned', async () => {
  const judge = await judgeForTest({ score: () => 4 });
  const { service, run } = await openService({ judge: judge.config });
  const dimensions = [{ id: 'polite', description: 'Is polite.', always_applicable: true }];
  for (const pass_threshold of [0.5, 0.5, 0.9])
    await service.publishEvaluator({ name: 'r', definition: { dimensions, pass_threshold } });
  const scored = async (version?: string) =>
    (await run({ evaluators: [{ evaluator: 'r', version }] }, answers('a'))).per_testing_criteria_results;
  expect(await scored()).toMatchObject([{ evaluator_version: '2', failed: 1 }]);
  expect(await scored('1')).toMatchObject([{ evaluator_version: '1', passed: 1 }]);
});

test('a preview counts what the judge would see, and calls nothing', async () => {
  const judge = await judgeForTest();
  const { service } = await openService({ judge: judge.config, evals: [{ name: 'e', evaluators: uses('relevance') }] });
  const upload = await service.uploadRows({ rows: answers('a', '', 'b', 'c') });
  expect(await service.previewRun({ eval: 'e', ...upload, max_samples: 3 })).toMatchObject({
    turns: 3,
    judged_turns: 2,
  });
  expect([judge.calls, (await service.listRuns({})).items]).toEqual([[], []]);
});

test('1,000 generated rows hold no repeats', async () => {
  const judge = await judgeForTest({ reply: generatingModel() });
  const { service } = await openService({ judge: judge.config });
  const { id } = await service.startJob({
    kind: 'dataset',
    name: 'd',
    target: 'bot',
    instruction: 'Tracks orders',
    max_samples: 1000,
  });
  const { rows } = (await service.getJob({ job: id, with_artifact: true })).artifact;
  expect(new Set(rows.map(({ query }) => String(query).toLowerCase().replace('?', ''))).size).toBe(1000);
  expect(new Set(rows.map(({ topic }) => topic)).size).toBe(50);
});

test('a model that only repeats itself is not paid for ever', async () => {
  const cases = numbered(10, () => ({ query: 'Hello', expected_behavior: 'Greets.' }));
  const judge = await judgeForTest({ reply: ({ keys }) => (keys[0] === 'cases' ? { content: { cases } } : undefined) });
  const job = await (
    await openService({ judge: judge.config })
  ).service.startJob({
    kind: 'dataset',
    name: 'd',
    target: 'bot',
    instruction: 'x',
  });
  expect(job).toMatchObject({ progress: { done: 1 }, notes: [expect.stringContaining('Only 1 of 15')] });
  expect(judge.calls).toHaveLength(5);
});
