import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { codeScorer } from '../support/scoring.ts';

/** azure-ai-evaluation's values, made by scripts/metric-reference/make.py. */
const reference = (name: string): any[] =>
  readFileSync(new URL(`reference/${name}.jsonl`, import.meta.url), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const closeTo = (values: Record<string, number>) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, expect.closeTo(value, 6)]));

// Foundry scores 0 against a blank reference, where Turnmark skips.
const pairs = reference('text').filter(({ ground_truth }) => ground_truth.trim() !== '');

async function gaps(name: string, groups: string[]) {
  const score = await (name.startsWith('rouge') ? codeScorer('rouge_score', { rouge_type: name }) : codeScorer(name));
  return pairs
    .filter(({ group }) => groups.includes(group))
    .map((pair) => Math.abs(score(pair).score - pair.expected[name]));
}

test.each(['f1_score', 'rouge1', 'rouge2', 'rouge3', 'rouge4', 'rouge5', 'rougeL'])(
  "%s is Foundry's on Latin text",
  async (name) => {
    const all = await gaps(name, ['ascii', 'accented']);
    expect(all).toHaveLength(518);
    expect(Math.max(...all)).toBeLessThan(1e-6);
  },
);

// NLTK decides by a trained model whether an abbreviation ends a sentence. docs/metrics.md states these bounds.
test.each(['bleu_score', 'gleu_score', 'meteor_score'])("%s is Foundry's but for a few abbreviations", async (name) => {
  expect(Math.max(...(await gaps(name, ['accented', 'spaced'])))).toBeLessThan(1e-6);
  const english = await gaps(name, ['ascii']);
  expect(english.filter((gap) => !(gap < 1e-6)).length).toBeLessThanOrEqual(8);
  expect(Math.max(...english)).toBeLessThan(0.084);
});

test("document_retrieval is Foundry's", async () => {
  const score = await codeScorer('document_retrieval');
  for (const row of reference('retrieval')) expect(score(row).details).toMatchObject(closeTo(row.expected));
});

test("task_navigation_efficiency is Foundry's", async () => {
  for (const row of reference('navigation')) {
    const { score, details } = (await codeScorer('task_navigation_efficiency', { matching_mode: row.matching_mode }))(
      row,
    );
    expect({ score, ...details }).toEqual(closeTo(row.expected));
  }
});
