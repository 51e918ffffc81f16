import { describe, expect, it } from 'vitest';
import { chat, logs, request, root, span, turnsOf } from '../assemble/spans.ts';
import { chatSpans } from '../support/otlp.ts';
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
