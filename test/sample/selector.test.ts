import { expect, test } from 'vitest';
import { evalSchema } from '../../src/config/sections/eval.ts';
import { createTurn } from '../../src/model/turn.ts';
import { compileSelector } from '../../src/sample/selector.ts';

const selectorFor = (settings: object) =>
  compileSelector(evalSchema.parse({ name: 'test', evaluators: [{ evaluator: 'builtin.tool_loop' }], ...settings }));

test('the rate holds on ids that differ in a few bits, and the wire and the turn agree', () => {
  const [tenth, half] = [0.1, 0.5].map((sample_rate) => selectorFor({ sample_rate }));
  const ids = Array.from({ length: 20_000 }, (_, index) => index.toString(16).padStart(32, '0'));
  const chosen = ids.filter((id) => tenth.choosesTrace(Buffer.from(id, 'hex'), 0));
  expect(chosen.length / ids.length).toBeCloseTo(0.1, 2);
  expect(ids.filter((traceId) => tenth.rejection(createTurn({ traceId })) === null)).toEqual(chosen);
  expect(chosen.every((traceId) => half.rejection(createTurn({ traceId })) === null)).toBe(true);
});

test('a conversation is sampled whole', () => {
  const selector = selectorFor({ sample_rate: 0.5, evaluation_level: 'conversation' });
  const verdicts = Array.from({ length: 40 }, (_, index) => {
    const ofTurns = ['11', '22', '33'].map((id) =>
      selector.rejection(createTurn({ traceId: id.repeat(16), conversationId: `c${index}` })),
    );
    return [...new Set(ofTurns)].join();
  });
  expect(new Set(verdicts)).toEqual(new Set(['', 'not_sampled']));
});

const turn = createTurn({
  serviceName: 'shop',
  agentName: 'returns',
  query: 'I want a refund',
  attributes: { tier: 'gold', retries: 2 },
  toolCalls: [{ id: null, name: 'refund', arguments: { amount: 30 }, result: null, failed: false }],
});

test.each([
  [{ service_name: 'shop', agent_name: 'returns' }, null],
  [{ service_name: 'Shop' }, 'service_name'],
  [{ agent_name: 'shop' }, 'agent_name'],
  [{ agent_version: '2' }, 'agent_version'],
  [{ filter: 'query.contains("refund") && attributes["retries"] == 2' }, null],
  [{ filter: 'tool_calls.exists(call, call.name == "refund" && call.arguments.amount > 10)' }, null],
  [{ filter: 'response.matches("(a+)+$")' }, 'filter'],
  [{ filter: 'attributes["absent"] == 1' }, 'filter_error'],
])('%j gives %s', (source, rejection) => {
  expect(selectorFor({ source: { type: 'traces', ...source } }).rejection(turn)).toBe(rejection);
});

test.each([
  ['qeury == "x"', 'Did you mean "query"?'],
  ['query ==', 'not valid CEL'],
])('the filter %s is refused', (filter, message) => {
  expect(() => selectorFor({ source: { type: 'traces', filter } })).toThrow(message);
});
