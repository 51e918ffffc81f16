import { expect, test } from 'vitest';
import { tempDir } from '../support/cli.ts';
import { agentForTest, chatReply, evalIn, jsonl, judgeForTest, numbered, openService, uses } from './support.ts';

const questions = numbered(4, (index) => ({ query: `Question ${index}?` }));
const relevance = { evaluator: 'builtin.relevance', initialization_parameters: { model: 'stand-in' } };

test("another judge scores a run's own answers, and the comparison has agreement and cost", async () => {
  const usual = await judgeForTest({ score: (_key, { data }) => (data.includes('Question 0') ? 1 : 5) });
  const strong = await judgeForTest({ score: (_key, { data }) => (/Question [01]/.test(data) ? 1 : 5) });
  const agent = await agentForTest(() => chatReply(`Answer ${agent.requests.length}.`));
  const priced = (input: number) => ({ budget: { prices: { input, output: input } } });
  const cli = evalIn(
    tempDir({
      'turnmark.yaml': {
        judge: { ...usual.config, ...priced(100) },
        judges: { strong: { ...strong.config, model: 'large', ...priced(1000) } },
        targets: { desk: { api: 'chat', base_url: agent.url, model: 'a' } },
        evals: [
          {
            name: 'desk',
            source: { type: 'local', file: 'rows.jsonl' },
            target: { name: 'desk' },
            evaluators: [relevance],
          },
        ],
      },
      'rows.jsonl': jsonl(questions),
    }),
  );
  await cli('run start');
  const { comparison } = (await cli('run start --judge strong --rescore previous -o json')).json();
  expect(agent.requests).toHaveLength(4);
  const seenBy = ({ calls }: typeof usual) => calls.map(({ data }) => data).toSorted();
  expect(seenBy(strong)).toEqual(seenBy(usual));
  expect(comparison.evaluators).toMatchObject([{ agreement: 0.75, kappa: 0.5, regressed: 1 }]);
  expect(comparison.cost.candidate).toMatchObject({ judge: 'strong', judge_models: ['large'] });
  expect(comparison.cost.candidate.usage.usd).toBeCloseTo(10 * comparison.cost.baseline.usage.usd);
  expect(comparison.notes.join()).not.toContain('afresh');

  const { stdout } = await cli('run start --judge-model small');
  expect(usual.calls.slice(4).map(({ body }) => body.model)).toEqual(numbered(4, () => 'small'));
  expect(stdout).toMatch(/answered each run afresh[^]*AGREEMENT[^]*75/);
  // The config's prices are another model's.
  expect(stdout).toMatch(/candidate's judge \(small\) used [\d,]+ input and \d+ output tokens\./);
  expect((await cli('run start --judge strng')).stderr).toContain('Did you mean "judges.strong"');
});

test('--repeat finds the rows that an agent answers well only sometimes', async () => {
  let asked = 0;
  const agent = await agentForTest(({ messages: [{ content }] }) =>
    chatReply(content.includes('0') || (content.includes('1') && asked++ === 1) ? 'No idea' : 'Six packets'),
  );
  const cli = evalIn(
    tempDir({
      'turnmark.yaml': {
        targets: { desk: { api: 'chat', base_url: agent.url, model: 'a' } },
        evals: [
          {
            name: 'desk',
            source: { type: 'local', file: 'rows.jsonl' },
            target: { name: 'desk' },
            evaluators: uses('f1_score'),
          },
        ],
      },
      'rows.jsonl': jsonl(questions.map((row) => ({ ...row, ground_truth: 'Six packets' }))),
    }),
  );
  const { stdout } = await cli('run start --repeat 3');
  expect(agent.requests).toHaveLength(12);
  expect(stdout).toMatch(/2 passed every time \(50(\.0)?%\), 1 flaky, 1 never passed/);
  expect(stdout).toContain('Flaky: row 2 passed 2 of 3 times (items 4 to 6).');
});

test('a repeat asks the judge again, survives a resume, and does not narrow the interval', async () => {
  let isDown = true;
  const judge = await judgeForTest({
    reply: ({ data }) => (isDown && data.includes('Question 3') ? { status: 400 } : undefined),
    score: (_key, call) => (call === judge.calls.find(({ data }) => data.includes('Question 2')) ? 1 : 5),
  });
  const { service } = await openService({ judge: judge.config });
  const { id } = await service.registerEval({ definition: { name: 'desk', evaluators: [relevance] } });
  const upload = await service.uploadRows({ rows: questions.map((row) => ({ ...row, response: 'Six.' })) });
  const run = await service.startRun({ eval: id, ...upload, repeat: 5 });
  expect(run.repeats).toMatchObject({ always_passed: 2, flaky: 1, undecided: 1, always_pass_rate: 0.5 });
  isDown = false;
  const resumed = await service.resumeRun({ run: run.id });
  expect(resumed.repeats).toMatchObject({ rows: 4, always_passed: 3, flaky_rows: [{ row: 3, passed: 4, failed: 1 }] });
  // Nineteen of twenty separate rows would give 0.76.
  expect(resumed.interval!.low).toBeLessThan(0.5);
});
