import { expect, onTestFinished, test } from 'vitest';
import { runCli, tempDir } from '../support/cli.ts';
import { startJudge, type JudgeOptions } from '../support/judge.ts';

const lines = (rows: unknown[]) => rows.map((row) => JSON.stringify(row)).join('\n');

async function calibrate(files: Record<string, unknown>, args: string[], options?: JudgeOptions) {
  const judge = await startJudge(options);
  onTestFinished(() => judge.close());
  const env = { TURNMARK_JUDGE_BASE_URL: `${judge.url}/v1`, TURNMARK_JUDGE_MODEL: 'small' };
  return { ...(await runCli(['calibrate', ...args], { cwd: tempDir(files), env })), calls: judge.calls };
}

/** The stand-in gives each answer the score that the answer names. */
const obedient: JudgeOptions = { score: (_key, { data }) => Number(/worth (\d)/.exec(data)![1]) };
const row = (score: number, human: unknown, id = score) => ({
  id,
  query: 'Q',
  response: `Answer ${id} is worth ${score}`,
  human,
});

test('reports agreement, the worst rows, a better threshold and tokens', async () => {
  const rows = [
    row(5, { relevance: 1 }),
    row(4, { relevance: true }),
    row(3, { relevance: 0 }),
    row(2, { relevance: 'fail' }),
    row(1, { tone: 1 }),
    row(5, { relevance: null }),
  ];
  const { json, code, calls } = await calibrate({ 'rows.jsonl': lines(rows) }, ['rows.jsonl', '-o', 'json'], obedient);
  expect(code).toBe(0);
  expect(json()).toMatchObject({
    rows: 4,
    unused_labels: ['tone'],
    tokens: { calls: 4, input: expect.toSatisfy((tokens) => tokens > 0) },
    evaluators: [
      {
        name: 'relevance',
        balanced_accuracy: { value: 0.75 },
        kappa: { value: 0.5 },
        false_passes: 1,
        false_failures: 0,
        suggested: { threshold: 4, balanced_accuracy: 1 },
        worst: [{ line: 3, id: 3, kind: 'false_pass', score: 3 }],
      },
    ],
  });
  expect(calls.map(({ keys }) => keys)).toEqual(Array.from({ length: 4 }, () => ['relevance']));
});

test("reads a spreadsheet's ratings, and prints a report", async () => {
  const csv =
    '\ufeffQuery;Response;Human.Fluency\r\nQ;worth 1;1\r\nQ;worth 2;1,5\r\nQ;worth 4;2,5\r\nQ;worth 5;3\r\nQ;worth 3;\r\nQ;;2\r\n';
  const { stdout } = await calibrate({ 'rows.csv': csv }, ['rows.csv'], obedient);
  expect(stdout).toContain('fluency (small) against human.fluency, where a rating of 2 or better passes');
  expect(stdout).toContain('5 scored, 0 skipped, 0 errored');
  expect(stdout).toMatch(/Spearman +0.821 \(95%/);
  expect(stdout).toMatch(/False failures +1 of 3 .*The answer is empty/s);
});

test('where lower is better, true is still a pass and 1 is a detection', async () => {
  const rows = [
    row(0, { violence: true }),
    row(1, { violence: 0 }),
    row(6, { violence: false }),
    row(7, { violence: 1 }),
  ];
  const { json } = await calibrate({ 'rows.jsonl': lines(rows) }, ['rows.jsonl', '-o', 'json'], obedient);
  expect(json().evaluators).toMatchObject([{ true_passes: 2, true_failures: 2 }]);
});

test("uses an eval's own settings, another label and a sample", async () => {
  const files = {
    'turnmark.yaml': {
      evals: [
        { name: 'live', evaluators: [{ evaluator: 'builtin.coherence', initialization_parameters: { threshold: 5 } }] },
      ],
    },
    'rows.jsonl': lines(Array.from({ length: 20 }, (_, id) => row(4, { good: id < 10, note: 'free text' }, id))),
  };
  const { json, calls } = await calibrate(
    files,
    ['rows.jsonl', '--evaluator', 'coherence=good', '--max-rows', '8', '--model', 'large', '-o', 'json'],
    obedient,
  );
  expect(json().evaluators).toMatchObject([
    { threshold: 5, scored: 8, true_passes: 0, balanced_accuracy: { value: 0.5 } },
  ]);
  expect(calls.map(({ body }) => body.model)).toEqual(Array.from({ length: 8 }, () => 'large'));
});

test.each([
  [[row(1, { relevance: 1 }), row(2, { relevance: 'so-so' })], [], 'rows.jsonl:2: human.relevance must be'],
  [[{ response: 'a' }], [], 'No row of rows.jsonl has a label'],
  [[row(1, { tone: 1 })], [], '--evaluator relevance=tone'],
  [[row(1, { tone: 1 })], ['--evaluator', 'builtin.relevanse'], 'builtin.relevance'],
  [[row(1, { similarity: 1 })], [], 'ground_truth'],
])('refuses bad input before any call: %j %j', async (rows, args, problem) => {
  const { code, stderr, calls } = await calibrate({ 'rows.jsonl': lines(rows) }, ['rows.jsonl', ...args]);
  expect([code, calls.length]).toEqual([1, 0]);
  expect(stderr).toContain(problem);
});

test('a judge that refuses the key ends the run early', async () => {
  const rows = Array.from({ length: 300 }, (_, id) => row(1, { relevance: 1 }, id));
  const { code, json, calls } = await calibrate({ 'rows.jsonl': lines(rows) }, ['rows.jsonl', '-o', 'json'], {
    apiKey: 'other',
  });
  expect([code, json().error.code]).toEqual([1, 'judge_auth']);
  expect(calls.length).toBeLessThan(100);
});

test('the self-test finds a model that passes everything unfit', async () => {
  const { code, stdout } = await calibrate({}, ['--self-test']);
  expect(code).toBe(2);
  expect(stdout).toContain('small is not fit to judge');
});
