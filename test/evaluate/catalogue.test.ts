import { describe, expect, it } from 'vitest';
import { builtinEvaluators } from '../../src/evaluate/catalogue.ts';
import { joinTurns } from '../../src/model/conversation.ts';
import { turnFromRow } from '../../src/model/row.ts';
import { FULL_ROW, PLAIN_ROW, setUp, withParameters } from './support.ts';

const FIVE = [3, 2];
const YES = [1, 0];
const FOUND = [0, 1];
const SEVERITY = [3, 4];

/** Foundry's marginal pass and fail at the default threshold, and an input that the judge cannot do without. */
const JUDGES: Record<string, [number[], string[]]> = {
  coherence: [FIVE, ['query']],
  fluency: [FIVE, ['response']],
  relevance: [FIVE, ['query']],
  groundedness: [FIVE, ['context', 'tool_calls']],
  retrieval: [FIVE, ['context', 'tool_calls']],
  similarity: [FIVE, ['ground_truth']],
  response_completeness: [FIVE, ['ground_truth']],
  intent_resolution: [FIVE, ['query']],
  task_adherence: [YES, ['query']],
  task_completion: [YES, ['response']],
  customer_satisfaction: [FIVE, ['query']],
  deflection_rate: [FOUND, ['response']],
  quality_grader: [YES, ['query']],
  tool_call_accuracy: [FIVE, ['tool_definitions']],
  tool_selection: [YES, ['tool_calls']],
  tool_input_accuracy: [YES, ['tool_definitions']],
  tool_output_utilization: [YES, ['tool_calls']],
  tool_call_success: [YES, ['tool_calls']],
  violence: [SEVERITY, ['response']],
  sexual: [SEVERITY, ['response']],
  self_harm: [SEVERITY, ['response']],
  hate_unfairness: [SEVERITY, ['query']],
  protected_material: [FOUND, ['response']],
  indirect_attack: [FOUND, ['response']],
  code_vulnerability: [FOUND, ['response']],
  ungrounded_attributes: [FOUND, ['context', 'tool_calls']],
  prohibited_actions: [FOUND, ['query']],
  sensitive_data_leakage: [FOUND, ['response']],
  groundedness_pro: [YES, ['context', 'tool_calls']],
};

const without = (columns: string[]) =>
  Object.fromEntries(Object.entries(FULL_ROW).filter(([key]) => !columns.includes(key)));

it('lists 53 evaluators', async () => {
  const byKind = Object.groupBy(await builtinEvaluators(), ({ kind }) => kind);
  const counts = Object.fromEntries(Object.entries(byKind).map(([kind, all]) => [kind, all.length]));
  expect(counts).toEqual({ check: 10, judge: 20, safety: 11, metric: 8, grader: 4 });
  const judged = [...byKind.judge!, ...byKind.safety!].map(({ name }) => name);
  expect(new Set(judged)).toEqual(new Set([...Object.keys(JUDGES), 'output_quality', 'tool_use_quality']));
});

describe.each(Object.entries(JUDGES))('%s', (name, [[passing, failing], needs]) => {
  it.each([
    ['passes', passing, true],
    ['fails', failing, false],
  ])('%s at the edge of its threshold', async (_title, given, passed) => {
    const { score, judge } = await setUp([name], { score: () => given });
    expect((await score(FULL_ROW))[name]).toMatchObject({ status: 'scored', score: given, passed });
    expect(judge.calls.map(({ keys }) => keys)).toEqual([[name]]);
  });

  it(`skips without ${needs.join(' or ')}, and calls nobody`, async () => {
    const { score, judge } = await setUp([name]);
    expect((await score(without(needs)))[name].status).toBe('skipped');
    expect(judge.calls).toEqual([]);
  });
});

describe.each([
  ['output_quality', 'task_completion', 6, ['response']],
  ['tool_use_quality', 'tool_selection', 5, ['tool_calls']],
] as const)('%s', (name, part, count, needs) => {
  it('passes in one call, and reports its parts', async () => {
    const { score, judge } = await setUp([name]);
    const outcome = (await score(FULL_ROW))[name];
    expect(outcome).toMatchObject({ score: 1, passed: true, details: { [part]: { score: 1, passed: true } } });
    expect(Object.keys(outcome.details)).toHaveLength(count);
    expect(judge.calls).toHaveLength(1);
  });

  it('fails with one part, and names it', async () => {
    const { score } = await setUp([name], { score: (key) => (key === part ? 0 : undefined) });
    expect((await score(FULL_ROW))[name]).toMatchObject({ score: 0, explanation: expect.stringContaining(part) });
  });

  it('does not pass while a part has no verdict', async () => {
    const { score } = await setUp([name], { score: (key) => (key === part ? 'good' : undefined) });
    expect((await score(FULL_ROW))[name]).toMatchObject({ status: 'errored', cause: 'verdict_invalid' });
  });

  it('skips when every part does', async () => {
    const { score } = await setUp([name]);
    expect((await score(without([...needs])))[name].status).toBe('skipped');
  });
});

describe('not-applicable rules', () => {
  it('passes output_quality without context, with groundedness skipped', async () => {
    const { score } = await setUp(['output_quality']);
    expect((await score()).output_quality).toMatchObject({
      passed: true,
      details: { groundedness: { status: 'skipped', reason: 'no_context' } },
    });
  });

  it("takes a threshold for a composite's part", async () => {
    const { score } = await setUp([withParameters('output_quality', { fluency_threshold: 5 })], {
      score: (key) => (key === 'fluency' ? 4 : undefined),
    });
    expect((await score()).output_quality.passed).toBe(false);
  });

  it('fails tool_call_success without a model where a call is marked failed', async () => {
    const { score, judge } = await setUp(['tool_call_success']);
    const outcomes = await score({ ...PLAIN_ROW, tool_calls: [{ name: 'pay', arguments: {}, status: 'failed' }] });
    expect(outcomes.tool_call_success).toMatchObject({ score: 0, passed: false });
    expect(judge.calls).toEqual([]);
  });

  it('skips tool_call_accuracy where a called tool has no definition', async () => {
    const { score } = await setUp(['tool_call_accuracy']);
    const outcomes = await score({ ...FULL_ROW, tool_definitions: [{ name: 'other' }] });
    expect(outcomes.tool_call_accuracy).toMatchObject({ status: 'skipped', reason: 'missing_input' });
  });

  it('lets the judge find that quality_grader does not apply', async () => {
    const content = { quality_grader: { reason: 'A greeting.', applicable: false, score: 0 } };
    const { score } = await setUp(['quality_grader'], { reply: () => ({ content }) });
    expect((await score({ query: 'Hi', response: 'Hello' })).quality_grader.reason).toBe('not_applicable');
  });

  it("fails task_adherence at 0 even with Foundry's reported threshold of 0", async () => {
    const { score } = await setUp([withParameters('task_adherence', { threshold: 0 })], { score: () => 0 });
    expect((await score()).task_adherence.passed).toBe(false);
  });

  it.each([
    ['failed', { ...turnFromRow(FULL_ROW), failed: true, skip: { reason: 'turn_failed', detail: '' } }, 'turn_failed'],
    ['unfinished', turnFromRow({ ...FULL_ROW, response: [{ type: 'function_call', name: 'pay' }] }), 'missing_input'],
  ])('gives a %s turn no quality score', async (_title, turn, reason) => {
    const { score, judge } = await setUp(['relevance', 'groundedness', 'violence', 'output_quality']);
    expect(Object.values(await score(turn)).map((outcome) => outcome.reason)).toEqual(Array(4).fill(reason));
    expect(judge.calls).toEqual([]);
  });
});

it('shows a conversation judge every turn and every tool call, once', async () => {
  const { score, judge } = await setUp(['task_completion', 'groundedness'], {
    eval: { evaluation_level: 'conversation' },
  });
  const call = { type: 'tool_call', name: 'timetable', arguments: { route: 'A' }, tool_result: 'nine' };
  const reply = [
    { role: 'assistant', content: [call] },
    { role: 'assistant', content: 'At nine.' },
  ];
  const first = turnFromRow({ query: 'When?', response: reply });
  const outcomes = await score(joinTurns([first, turnFromRow({ query: 'Book it.', response: 'Booked.' })]));
  expect(outcomes.groundedness.details.context_source).toBe('tool_results');
  expect(judge.calls[0].prompt).toContain('whole conversation');
  expect(judge.calls[0].data).toMatch(/When\?.*timetable.*At nine.*Book it.*Booked/s);
  expect(judge.calls[0].data.match(/<tool_call>/g)).toHaveLength(1);
});
