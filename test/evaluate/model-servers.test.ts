import { expect, onTestFinished, test, vi } from 'vitest';
import { judgeTrouble } from '../../src/evaluate/client/health.ts';
import { evalIn, generatingModel, judgeForTest } from '../runs/support.ts';
import { tempDir } from '../support/cli.ts';
import { startServer, until } from '../support/server.ts';
import { distinctRows, PLAIN_ROW, runRows, setUp } from './support.ts';

const long = (topic: string, sentences = 600) => ({
  ...PLAIN_ROW,
  response: `${topic}. ${'The ferry leaves the harbour at nine. '.repeat(sentences)}`,
});
const about = (topic: string) => ({ ...PLAIN_ROW, response: `${topic}.` });
const DAY_LONG = { status: 429, headers: { 'retry-after': '86400' } };

test("a run gets a true verdict, or a named cause, from each of real servers' habits", async () => {
  let hasRefusedOnce = false;
  const judge = await judgeForTest({
    reply({ data, prompt, body }) {
      if (data.includes('Quota') && prompt.length > 10_000) return DAY_LONG;
      if (data.includes('Proxy') && !hasRefusedOnce) return ((hasRefusedOnce = true), { status: 413 });
      if (data.includes('Room') && body.max_completion_tokens < 2000) {
        const message = 'Could not finish the message because max_tokens or model output limit was reached.';
        return { status: 400, error: { message } };
      }
      if (data.includes('Preamble')) {
        return { content: '<reasoning>Say {"score": 1}?</reasoning>{"relevance":{"reason":"Fine.","score":4}}' };
      }
      if (data.includes('Draft')) return { content: '<think>{"relevance":{"reason":"Maybe.","score":5}}' };
      if (data.includes('Retired')) return { status: 410 };
    },
  });
  const rows = [about('Room'), long('Quota'), long('Proxy', 100), about('Preamble'), about('Draft'), about('Retired')];
  const { results } = await runRows([...rows, long('Whole')], ['relevance'], { config: { judge: judge.config } });
  const [room, quota, proxy, preamble, draft, retired, whole] = results.map(({ relevance }) => relevance);
  for (const result of [quota, proxy])
    expect(result).toMatchObject({ score: 5, reason: expect.stringContaining('shortened: response') });
  expect([room.score, preamble.score, draft.code]).toEqual([5, 4, 'verdict_invalid']);
  expect(retired.reason).toContain('the model is retired');
  expect(whole.score).toBe(5);
  expect(whole.reason).not.toContain('shortened');
});

test.each([2048, 3000])('a server that cuts the front of a prompt at %i tokens has no score kept', async (context) => {
  const judge = await judgeForTest({
    reply({ prompt }) {
      if (prompt.length / 4 <= context) return { content: { relevance: { reason: 'Off topic.', score: 1 } } };
      return { usage: { prompt_tokens: context, completion_tokens: 20 } };
    },
  });
  const rows = [long('Far over'), long('A little over', context / 9)];
  const { results } = await runRows(rows, ['relevance'], { config: { judge: judge.config } });
  expect(results.map(({ relevance }) => relevance.score)).toEqual([1, 1]);
});

test('an endless reply is an error of its turn, whatever its status', async () => {
  const server = await startServer((_request, body, response) => {
    response.writeHead(body.includes('Answer 0') ? 200 : 400, { 'content-type': 'application/json' });
    const write = () => response.destroyed || response.write(Buffer.alloc(65_536, ' '), write);
    write();
  });
  onTestFinished(() => server.close());
  const judge = { base_url: `${server.url}/v1`, model: 'endless' };
  const { results } = await runRows(distinctRows(2), ['relevance'], { config: { judge } });
  expect(results.map(({ relevance }) => relevance.code)).toEqual(['verdict_invalid', 'judge_rejected']);
  expect(results[0].relevance.reason).toContain('over 2 MiB');
});

test('generate works on a server that ignores response_format', async () => {
  const generate = generatingModel()!;
  const judge = await judgeForTest({
    reply: (call, count) =>
      call.prompt.includes(JSON.stringify(call.schema)) ? generate(call, count) : { content: 'Here are some ideas.' },
  });
  const dir = tempDir({ 'turnmark.yaml': { judge: judge.config } });
  const { code, stderr } = await evalIn(dir)('generate --target desk --max-samples 15 --agent-instruction', 'Helps.');
  expect(code, stderr).toBe(0);
});

test('thinking that only total_tokens shows is counted', async () => {
  const usage = { prompt_tokens: 300, completion_tokens: 40, total_tokens: 1340 };
  const judge = await judgeForTest({ reply: () => ({ usage }) });
  const { run } = await runRows([PLAIN_ROW], ['relevance'], { config: { judge: judge.config } });
  expect(JSON.stringify(run)).toMatch(/"(?:output|completion)_tokens":1040/);
});

test('a quota that is spent for every prompt shortens none, and is asked about again within a minute', async () => {
  let isSpent = true;
  const { score, judge } = await setUp(['relevance'], { reply: () => (isSpent ? DAY_LONG : undefined) });
  expect((await score(long('First'), { patienceMs: 1000 })).relevance.cause).toBe('judge_throttled');
  expect(judge.calls).toHaveLength(2);
  isSpent = false;
  const later = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 59_000);
  onTestFinished(() => later.mockRestore());
  const { relevance } = await score(long('First'), { patienceMs: 1000 });
  expect([relevance.score, relevance.details]).toEqual([5, undefined]);
});

test('a context that has grown is found again', async () => {
  let most = 8000;
  const tooLong = { status: 400, error: { code: 'context_length_exceeded' } };
  const { score } = await setUp(['relevance'], { reply: ({ prompt }) => (prompt.length > most ? tooLong : undefined) });
  await score(long('First'));
  most = Infinity;
  for (let index = 0; index < 20; index++) await score(long(`Turn ${index}`));
  expect((await score(long('Last'))).relevance.details).toBeUndefined();
});

test.each([
  ['judge_auth', { status: 401 }, /judge\.api_key/],
  ['judge_unavailable', { status: 503 }, /Check the server/],
  ['judge_timeout', undefined, /has not answered for 3\d s/],
])('%s is known while turns still wait, and clears with an answer', async (cause, refusal, fix) => {
  const mended = Promise.withResolvers<void>();
  let isBroken = true;
  const { score, judge } = await setUp(['relevance'], {
    reply: () => (isBroken ? (refusal ?? mended.promise) : undefined),
  });
  const [first, second] = distinctRows(2);
  expect(judgeTrouble()).toEqual([]);
  const waiting = score(first, { patienceMs: 60_000 });
  await until(() => judge.calls.length);
  const trouble = await until(() => judgeTrouble(Date.now() + 31_000).find((found) => found.cause === cause));
  expect(trouble).toMatchObject({ service: 'judge', message: expect.stringMatching(fix) });
  isBroken = false;
  mended.resolve();
  await Promise.all([waiting, score(second)]);
  expect(judgeTrouble(Date.now() + 31_000)).toEqual([]);
});

test('a long run loses tool results before steps, and keeps every failed or repeated call', async () => {
  const call = (index: number) => ({
    name: 'read',
    arguments: { file: index % 90 === 50 ? 'again' : `file${index}` },
    tool_result: index === 133 ? 'Error: no such file' : `Line of file ${index}. `.repeat(200),
    ...(index === 101 && { status: 'failed' }),
  });
  const row = (count: number) => ({ ...PLAIN_ROW, tool_calls: Array.from({ length: count }, (_, at) => call(at)) });
  const judge = await judgeForTest();
  await runRows([row(60), row(300)], ['task_adherence'], {
    config: { judge: { ...judge.config, max_input_tokens: 4000 } },
  });
  const [few, many] = judge.calls
    .map(({ data }) => data)
    .toSorted((a, b) => +a.includes('items omitted') - +b.includes('items omitted'));
  expect(few.match(/<tool_call>read \{[^<]*\}<\/tool_call>/g)).toHaveLength(60);
  expect(many).toContain('items omitted');
  expect(many.match(/"again"/g)).toHaveLength(3);
  for (const kept of ['"file101"} (failed)', '"file133"', 'Error: no such file']) expect(many).toContain(kept);
  expect(many.length).toBeLessThan(4000 * 5);
});
