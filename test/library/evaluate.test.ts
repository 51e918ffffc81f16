import { join } from 'node:path';
import { expect, test } from 'vitest';
import { evaluate } from '../../src/index.ts';
import '../../src/vitest.ts';
import { judgeForTest, openService } from '../runs/support.ts';
import { tempDir } from '../support/cli.ts';

const good = {
  query: 'How many packets?',
  response: 'You may borrow 6 packets.',
  context: 'Members may borrow 6 packets.',
};
const bad = { ...good, response: 'You may borrow 40 packets.' };
const failureOf = (assertion: Promise<void>) => assertion.then(() => 'It passed.', String);

test('scores a row with checks and a judge', async () => {
  const judge = await judgeForTest({ score: (_key, { data }) => (data.includes('40') ? 2 : 5) });
  const evaluators = [
    'claims_supported',
    { evaluator: 'builtin.groundedness', initialization_parameters: { threshold: 4 } },
  ];
  expect(await evaluate(good, evaluators, { judge: judge.config })).toMatchObject({ passed: true, status: 'passed' });
  const { passed, summary } = await evaluate(bad, evaluators, { judge: judge.config });
  expect(passed).toBe(false);
  expect(summary).toMatch(/claims_supported failed.*40[^]*groundedness failed \(2.*threshold 4\): The stand-in's/);
});

test("uses the config's judges and the evals file's evaluators, on each turn of a conversation", async () => {
  const judge = await judgeForTest();
  const definition = { type: 'assert', expression: '!response.contains("40")' };
  const dir = tempDir({
    'turnmark.yaml': { judges: { strong: judge.config } },
    'evals/azure.eval.yaml': { evaluators: [{ name: 'limit', definition }] },
  });
  const options = { config: join(dir, 'turnmark.yaml'), judge: 'strong' };
  const { summary } = await evaluate({ turns: [bad, good] }, ['relevance', 'limit'], options);
  expect(summary).toMatch(/^limit failed.*Turn 1.*\nrelevance passed/);
});

test('the matcher gives the reason', async () => {
  await expect(good).toPassEvals(['claims_supported']);
  await expect(bad).not.toPassEvals(['claims_supported']);
  expect(await failureOf(expect(bad).toPassEvals(['claims_supported']))).toMatch(
    /The row failed:\nclaims_supported.*40/,
  );
  expect(await failureOf(expect({ ...good, response: ' ' }).toPassEvals(['tool_loop']))).toContain(
    'The answer is blank',
  );
});

test.each<[string, object, string[], RegExp]>([
  ['no context', { ...good, context: undefined }, ['claims_supported', 'pii_leak'], /claims_supported skipped/],
  ['no reference', good, ['f1_score', 'pii_leak'], /f1_score skipped.*ground_truth/],
  ['no answer', { query: 'Why?' }, ['pii_leak'], /pii_leak skipped/],
  ['no tool calls', good, ['tool_call_valid', 'pii_leak'], /tool_call_valid skipped/],
  ['no verdict', good, ['relevance', 'pii_leak'], /could not be scored:\nrelevance errored/],
])('with %s, neither the matcher nor its negation holds', async (_kind, row, evaluators, message) => {
  const options = { judge: (await judgeForTest({ reply: () => ({ status: 400 }) })).config };
  expect(await failureOf(expect(row).toPassEvals(evaluators, options))).toMatch(message);
  expect(await failureOf(expect(row).not.toPassEvals(evaluators, options))).toMatch(message);
});

test('an evaluator that does not apply can be allowed, but never passes a row alone', async () => {
  await expect(good).toPassEvals(['tool_call_valid', 'pii_leak'], { allow_inapplicable: true });
  expect((await evaluate(good, ['tool_call_valid'], { allow_inapplicable: true })).passed).toBe(false);
});

test.each<[any, any, RegExp]>([
  [good, [], /evaluators/],
  [good, ['relevanse'], /Did you mean "builtin.relevance"/],
  [good, ['relevance'], /needs a judge/],
  ['text', ['pii_leak'], /row/],
  [{ turns: ['Hello'] }, ['pii_leak'], /no answers/],
])('rejects a mistake (%#)', async (row, evaluators, message) => {
  await expect(evaluate(row, evaluators)).rejects.toThrow(message);
});

test('the API also knows registered evaluators', async () => {
  const { service } = await openService();
  await service.publishEvaluator({
    name: 'limit',
    definition: { type: 'assert', expression: '!response.contains("40")' },
  });
  expect((await service.evaluateRow({ row: good, evaluators: ['limit'] })).passed).toBe(true);
  expect((await service.evaluateRow({ row: bad, evaluators: ['limit'] })).status).toBe('failed');
});
