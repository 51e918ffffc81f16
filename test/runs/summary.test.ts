import { expect, test } from 'vitest';
import { byExplanation } from '../../src/api/run-coverage.ts';
import { addRow, emptyTotals } from '../../src/jobs/runs/totals.ts';
import { skipped } from '../../src/model/result.ts';
import { tempDir } from '../support/cli.ts';
import { evalIn, jsonl, uses } from './support.ts';

test("a run's summary gives each evaluator's own reason for not applying", async () => {
  const skip =
    "export default { scale: { type: 'boolean' }, evaluate: ({ query }) => ({ skip: `No ${query} here.` }) };";
  const evaluators = [...uses('tool_loop'), { evaluator: 'mine' }];
  const dir = tempDir({
    'turnmark.yaml': {
      evaluators: [{ name: 'mine', module: 'mine.mjs' }],
      evals: [{ name: 'e', source: { type: 'local', file: 'rows.jsonl' }, evaluators }],
    },
    'mine.mjs': skip,
    'rows.jsonl': jsonl(['refund', 'refund', 'parcel'].map((query) => ({ query, response: 'Hi', tool_calls: [] }))),
  });
  const { stdout } = await evalIn(dir)('run start');
  expect(stdout).toMatch(/Results of tool_loop skipped as not_applicable: 3\. .*tool/);
  expect(stdout).toContain('Results of mine skipped as not_applicable: 2. No refund here.');
  expect(stdout).toContain('Results of mine skipped as not_applicable: 1. No parcel here.');
});

test('explanations that differ for every row are counted, but few are kept', () => {
  const totals = emptyTotals(1);
  for (let row = 0; row < 100; row++)
    addRow(totals, { outcomes: [skipped('not_applicable', `Row ${row}.`)], isBlank: false });
  expect(byExplanation(totals.evaluators[0]!.unscored).map(({ count }) => count)).toEqual([1, 1, 1, 1, 96]);
});
