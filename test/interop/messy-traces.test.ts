import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { startJudge } from '../support/judge.ts';
import { startSidecar } from '../support/sidecar.ts';
import { environmentDir } from './agents/environments.ts';
import { casesOf, recipeNamed } from './agents/fixtures.ts';
import { expectStored, runCases, sendingTo, storedTurns, turnsOf } from './agents/live.ts';
import { NOTES } from './agents/scenarios.ts';

const SHORT_DELAYS = { OTEL_BSP_SCHEDULE_DELAY: '200', OTEL_BLRP_SCHEDULE_DELAY: '200' };

function pick(id: string, ...names: string[]) {
  const recipe = recipeNamed(id);
  return [recipe, casesOf(recipe).filter(({ name }) => names.includes(name))] as const;
}

beforeAll(() => void environmentDir('frameworks'));

it('scores twenty turns while their WebSocket span is still open', async () => {
  const sidecar = await startSidecar();
  const [recipe, cases] = pick('python/genai-openai', 'websocket');
  let stored: any[] = [];
  await runCases(recipe, cases, {
    env: { ...sendingTo(sidecar.urls.http, 'http/protobuf'), ...SHORT_DELAYS },
    onHold: async () => (stored = await storedTurns(sidecar, 20)),
  });
  expectStored(stored, turnsOf(cases));
  expect(stored.map(({ turn }) => turn.history.length)).toEqual(stored.map((_, index) => 2 * index));
  expect(stored.every(({ results }) => results.some(({ outcome }: any) => outcome.status === 'scored'))).toBe(true);
});

it('names the length limit that cut a message', async () => {
  const sidecar = await startSidecar({ config: { assembly: { late_wait: '2s' } } });
  await runCases(...pick('python/genai-openai', 'truncated'), { env: sendingTo(sidecar.urls.http, 'http/protobuf') });
  const [{ turn, results }] = await storedTurns(sidecar, 1);
  expect(turn!.skip).toEqual({
    reason: 'content_truncated',
    detail: expect.stringContaining('ATTRIBUTE_VALUE_LENGTH_LIMIT'),
  });
  expect(results.filter(({ outcome }) => outcome.status !== 'skipped')).toEqual([]);
});

it.for([
  ['python/genai-openai', 'rag-system-prompt', 'the system prompt'],
  ['python/agent-framework', 'rag-tool-result', 'tool results'],
  ['python/agent-framework', 'file-search', 'retrieved documents'],
  ['python/langgraph', 'retrieval', 'retrieved documents'],
])('grounds %s/%s in %s, and says so', async ([id, name, source]) => {
  const judge = await startJudge();
  onTestFinished(() => judge.close());
  const evals = [{ name: 'rag', source: { type: 'traces' }, evaluators: [{ evaluator: 'builtin.groundedness' }] }];
  const sidecar = await startSidecar({ config: { judge: judge.config, evals } });
  await runCases(...pick(id, name), { env: sendingTo(sidecar.urls.http, 'http/protobuf') });

  const [{ results }] = await storedTurns(sidecar, 1);
  expect(results).toMatchObject([{ outcome: { status: 'scored', explanation: expect.stringContaining(source) } }]);
  expect(judge.calls).toHaveLength(1);
  for (const note of NOTES) expect(judge.calls[0].data).toContain(note);
});
