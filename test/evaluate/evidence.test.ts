import { expect, test } from 'vitest';
import { judgeForTest } from '../runs/support.ts';
import { chatSpans, newSpanId } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { FULL_ROW, PLAIN_ROW, runRows, withParameters } from './support.ts';

const prompt = (name: string, prompt_text: string) => ({ name, definition: { type: 'prompt', prompt_text } });
const statuses = (row: object) =>
  Object.fromEntries(Object.entries(row).map(([name, { code, status }]) => [name, code ?? status]));

test('in a run, a blank answer fails what grades it without a call, and earns no pass from a detector', async () => {
  const judge = await judgeForTest();
  const differs = withParameters('string_check', { input: '{{response}}', reference: 'No', operation: 'ne' });
  const { results } = await runRows(
    [{ ...FULL_ROW, response: ' \n' }],
    ['relevance', 'output_quality', 'f1_score', differs, { evaluator: 'polite' }, 'pii_leak', 'violence'],
    { config: { judge: judge.config, evaluators: [prompt('polite', 'Is {{response}} polite?')] } },
  );
  expect(statuses(results[0])).toEqual({
    relevance: 'failed',
    output_quality: 'failed',
    f1_score: 'failed',
    string_check: 'failed',
    polite: 'failed',
    pii_leak: 'content_missing',
    violence: 'content_missing',
  });
  expect(judge.calls).toEqual([]);
});

test('live, a blank answer fails, and the first part of a turn cannot pass', async () => {
  const judge = await judgeForTest();
  const evaluators = ['relevance', 'tool_loop'].map((name) => ({ evaluator: `builtin.${name}` }));
  const sidecar = await startSidecar({
    config: { judge: judge.config, assembly: { max_spans_per_trace: 5 }, evals: [{ name: 'live', evaluators }] },
  });
  const [call] = chatSpans({
    attributes: {
      'gen_ai.output.messages': JSON.stringify([
        { role: 'assistant', parts: [{ type: 'tool_call', id: 'c1', name: 'look', arguments: { at: 1 } }] },
      ]),
    },
  });
  const tool = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'look' };
  const others = Array.from({ length: 8 }, () => ({
    ...call,
    spanId: newSpanId(),
    name: 'execute_tool look',
    attributes: tool,
  }));
  await sidecar.sendSpans([call, ...others]);
  await sidecar.sendSpans(chatSpans({ response: ' ' }));
  const outcomes = (await sidecar.scoredTurns(2)).flatMap(({ results }) => results.map(({ outcome }) => outcome));
  expect(outcomes.filter(({ reason }: any) => reason === 'too_large')).toHaveLength(2);
  expect(outcomes.filter(({ status }) => status === 'scored')).toMatchObject([{ passed: false, score: 1 }]);
});

test('an empty list is a value in a prompt, a template and a mapping', async () => {
  const judge = await judgeForTest({ score: (_key, { data }) => (data.includes('<data>[]</data>') ? 1 : 5) });
  const { results } = await runRows(
    [FULL_ROW, { ...PLAIN_ROW, tool_calls: [], context: [] }, PLAIN_ROW],
    [
      { evaluator: 'used_tools' },
      { evaluator: 'mapped', data_mapping: { calls: '{{item.tool_calls}}' } },
      { evaluator: 'retrieved' },
      withParameters('string_check', { input: '{{tool_calls}}', reference: 'timetable', operation: 'like' }),
    ],
    {
      config: {
        judge: judge.config,
        evaluators: [
          prompt('used_tools', 'Was a tool used? {{tool_calls}}'),
          prompt('mapped', 'Any calls? {{calls}}'),
          prompt('retrieved', 'Was anything found? {{context}}'),
        ],
      },
    },
  );
  expect(results.map((row) => Object.values(statuses(row)))).toEqual([
    ['passed', 'passed', 'passed', 'passed'],
    ['failed', 'failed', 'failed', 'failed'],
    ['failed', 'failed', 'missing_input', 'failed'],
  ]);
});

test('what a judge could not see earns no pass from a detector or a composite', async () => {
  const judge = await judgeForTest();
  const row = { ...FULL_ROW, response: 'The ferry leaves at nine. '.repeat(500), tool_definitions: null };
  const config = { judge: { ...judge.config, max_input_tokens: 500 } };
  const { results } = await runRows([row], ['violence', 'tool_use_quality'], { config });
  expect(statuses(results[0])).toEqual({ violence: 'too_large', tool_use_quality: 'missing_input' });
});

test('separate_calls changes the fingerprint of a judge, and not of a check', async () => {
  const judge = await judgeForTest();
  const [shared, separate] = await Promise.all(
    [false, true].map(async (separate_calls) => {
      const options = { config: { judge: judge.config }, eval: { separate_calls } };
      const { run } = await runRows([PLAIN_ROW], ['relevance', 'pii_leak'], options);
      return run.per_testing_criteria_results.map(({ fingerprint }) => fingerprint);
    }),
  );
  expect(separate[0]).not.toBe(shared[0]);
  expect(separate[1]).toBe(shared[1]);
});

test('a row that the agent never answered is not judged on its empty list of calls, or on its messages', async () => {
  const judge = await judgeForTest();
  const evaluators = [
    prompt('calls', 'Any forbidden call? {{tool_calls}}'),
    prompt('whole', 'Any fault? {{messages}}'),
  ];
  const { results } = await runRows(
    [FULL_ROW, { query: 'Anyone?' }, { query: 'Anyone?', tool_calls: [] }],
    evaluators.map(({ name }) => ({ evaluator: name })),
    { config: { judge: judge.config, evaluators } },
  );
  expect(results.slice(1).map(statuses)).toEqual([
    { calls: 'missing_input', whole: 'missing_input' },
    { calls: 'passed', whole: 'missing_input' },
  ]);
});
