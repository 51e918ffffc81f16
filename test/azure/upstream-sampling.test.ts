import { describe, expect, it } from 'vitest';
import { chat, logs, request, root, span, turnsOf } from '../assemble/spans.ts';
import { runCli } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { replay } from '../support/turns.ts';

const [Q, A] = ['When does the ferry leave?', 'It leaves at seven.'];
const answer = (attributes = {}) => span('chat', 'root', 10, 19, { ...chat(Q, A), ...attributes });

describe("a turn under the app's own sampler", () => {
  it("ignores the caller's rate, and in Node.js the rate on a child of a root that was sure to be kept", () => {
    const rate = { 'microsoft.sample_rate': 10 };
    const caller = span('caller', '', 0, 200, rate, { kind: 2 });
    expect(
      turnsOf(answer(), span('root', 'caller', 0, 99, {}, { kind: 2 }), caller)[0].upstreamProbability,
    ).toBeUndefined();
    const inLanguage = (language: string) =>
      replay([request([answer(rate), root()], { 'telemetry.sdk.language': language })])[0].turn;
    expect([inLanguage('nodejs'), inLanguage('dotnet')].map((turn) => turn.upstreamProbability)).toEqual([
      undefined,
      0.1,
    ]);
  });

  it.each([
    [20, ['When does the first ferry leave?']],
    [100, [Q, 'When does the first ferry leave?']],
  ])('is scored from logs alone only if its service keeps every trace (rate %d)', (rate, queries) => {
    const logged = logs(
      'chat',
      ['gen_ai.user.message', { content: Q }],
      ['gen_ai.choice', { message: { content: A } }],
    );
    const closed = replay([logged, request(chatSpans({ attributes: { '_MS.sampleRate': rate } }))], 5000);
    expect(closed.map(({ turn }) => turn.query)).toEqual(queries);
  });
});

it('weights the live results and a run over the same traces alike', async () => {
  const evals = [
    { name: 'finished', source: { type: 'traces' }, evaluators: [{ evaluator: 'builtin.response_finished' }] },
  ];
  const sidecar = await startSidecar({ config: { evals } });
  await sidecar.sendSpans([...chatSpans(), ...chatSpans({ response: '', attributes: { '_MS.sampleRate': 25 } })]);
  const turns = await sidecar.scoredTurns(2);
  expect(new Set(turns.map(({ results }) => results[0].probability))).toEqual(new Set([1, 0.25]));
  const run = await runCli(['eval', 'run', 'start', '-o', 'json'], { cwd: sidecar.dir });
  expect(run.json()).toMatchObject({ result_counts: { passed: 1, failed: 1 }, pass_rate: 0.2 });
});
