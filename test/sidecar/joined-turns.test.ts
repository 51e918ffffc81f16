import { expect, test } from 'vitest';
import { chatSpans } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';

test('a conversation does not pass on the turns around one that was cut off, or before a blank answer', async () => {
  const evals = [{ name: 'whole', evaluation_level: 'conversation', evaluators: [{ evaluator: 'builtin.pii_leak' }] }];
  const sidecar = await startSidecar({ config: { evals, conversations: { idle: '500ms' } } });
  const cutOff = { 'gen_ai.output.messages': '[{"role":"assistant","parts":[{"type":"text","content":"Her number is' };
  const conversations = { healthy: [{}, {}], cut: [{}, { attributes: cutOff }, {}], blank: [{}, { response: '' }] };
  const start = Date.now();
  await sidecar.sendSpans(
    Object.entries(conversations).flatMap(([id, turns]) =>
      turns.flatMap((turn: any, index) =>
        chatSpans({
          ...turn,
          start: start + 20 * index,
          attributes: { ...turn.attributes, 'gen_ai.conversation.id': id },
        }),
      ),
    ),
  );
  const joined = (await sidecar.scoredTurns(10)).filter(({ level }) => level === 'conversation');
  expect(
    Object.fromEntries(joined.map(({ conversationId, results }) => [conversationId, results[0].outcome])),
  ).toMatchObject({
    healthy: { status: 'scored', passed: true },
    cut: { status: 'skipped', reason: 'content_truncated' },
    blank: { status: 'skipped', reason: 'content_missing' },
  });
});
