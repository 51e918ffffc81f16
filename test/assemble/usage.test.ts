import { expect, it } from 'vitest';
import { loadCaptures } from '../support/captures.ts';
import { recordsOf, replay } from '../support/turns.ts';
import { agent, chat, span, turnsOf } from './spans.ts';

const captures = loadCaptures();

// The scripted model reports 40 and 12 tokens for each call, and these runs make three.
it.each(['python/agent-framework', 'python/langgraph', 'js/vercel-ai', 'js/langfuse-openai', 'other/livekit-py'])(
  'counts the tokens of each call once in %s',
  (folder) => {
    const { bodies } = captures.find(({ name }) => name === `${folder}/tools`)!;
    expect(replay(bodies.map(recordsOf))[0].turn.usage).toEqual({ inputTokens: 120, outputTokens: 36 });
  },
);

it("takes the agent's total where its calls report none", () => {
  const around = span('agent', '', 0, 9, {
    ...agent('desk'),
    'gen_ai.usage.input_tokens': 7,
    'gen_ai.usage.output_tokens': 2,
  });
  expect(turnsOf(span('call', 'agent', 1, 8, chat('Open?', 'Yes.')), around)[0].usage).toEqual({
    inputTokens: 7,
    outputTokens: 2,
  });
});
