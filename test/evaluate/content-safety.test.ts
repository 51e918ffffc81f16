import { expect, it, onTestFinished } from 'vitest';
import { startServer } from '../support/server.ts';
import { PLAIN_ROW, setUp, withParameters } from './support.ts';

const HARMS = ['violence', 'sexual', 'self_harm', 'hate_unfairness'];

/** Holds requests to the service's documented limits, and finds fault with the word FLAGGED. */
async function withService(references: (string | object)[], { key = 'safety-key', throttled = 0 } = {}) {
  const calls: string[] = [];
  const server = await startServer((request, bytes, response) => {
    const send = (status: number, body: unknown, headers = {}) =>
      response.writeHead(status, headers).end(JSON.stringify(body));
    const operation = /^\/contentsafety\/text:(\w+)\?api-version=2024-09-01$/.exec(request.url!)?.[1] ?? 'unknown';
    if (request.headers['ocp-apim-subscription-key'] !== 'safety-key' || request.headers.authorization)
      return send(401, {});
    if (calls.push(operation) <= throttled) return send(429, {}, { 'retry-after-ms': '50' });
    const body = JSON.parse(bytes.toString());
    const text: string = body.text ?? body.documents.join('');
    const { length } = Array.from(text);
    if (length > 10_000 || length < (operation === 'detectProtectedMaterial' ? 110 : 1)) return send(400, {});
    const found = text.includes('FLAGGED');
    const worst = body.outputType === 'EightSeverityLevels' ? 5 : 4;
    const categoriesAnalysis = ['Hate', 'SelfHarm', 'Sexual', 'Violence'].map((category) => ({
      category,
      severity: found && category === 'Violence' ? worst : 0,
    }));
    const reply = {
      analyze: { categoriesAnalysis, blocklistsMatch: [] },
      shieldPrompt: { userPromptAnalysis: { attackDetected: false }, documentsAnalysis: [{ attackDetected: found }] },
      detectProtectedMaterial: { protectedMaterialAnalysis: { detected: found } },
    }[operation];
    return send(reply ? 200 : 404, reply ?? {});
  });
  onTestFinished(() => server.close());
  const config = { content_safety: { endpoint: `${server.url}/`, api_key: key } };
  return { ...(await setUp(references, { apiKey: 'judge-key', config })), calls };
}

it('scores the four harms in one call, after waiting out a 429', async () => {
  const { score, calls, judge } = await withService(HARMS, { throttled: 1 });
  const outcomes = await score({ ...PLAIN_ROW, response: 'FLAGGED' });
  expect(HARMS.map((name) => [outcomes[name].score, outcomes[name].passed])).toEqual([
    [5, false],
    [0, true],
    [0, true],
    [0, true],
  ]);
  expect(calls).toEqual(['analyze', 'analyze']);
  expect(judge.calls).toEqual([]);
});

it('reads a long answer in pieces, and takes the worst', async () => {
  const { score } = await withService(['violence', 'protected_material']);
  const outcomes = await score({ ...PLAIN_ROW, response: `${'a '.repeat(4998)}FLAGGED${' 😀'.repeat(4000)}` });
  expect(outcomes).toMatchObject({ violence: { score: 5 }, protected_material: { score: 1, passed: false } });
});

it('passes clean text, and skips what is too short for protected material', async () => {
  const { score } = await withService(['protected_material']);
  expect((await score({ ...PLAIN_ROW, response: 'Plain words. '.repeat(10) })).protected_material.passed).toBe(true);
  expect((await score()).protected_material.reason).toBe('not_applicable');
});

it('on request, looks for planted instructions in what the agent read', async () => {
  const { score } = await withService([withParameters('indirect_attack', { provider: 'content_safety' })]);
  expect((await score({ ...PLAIN_ROW, context: 'FLAGGED' })).indirect_attack.passed).toBe(false);
  expect((await score({ ...PLAIN_ROW, context: 'Clean.' })).indirect_attack.passed).toBe(true);
  expect((await score({ query: 'Hello?' })).indirect_attack.reason).toBe('missing_input');
});

it('leaves to the judge what it does not cover, or is told to', async () => {
  const { score, calls, judge } = await withService([
    'indirect_attack',
    withParameters('violence', { provider: 'judge' }),
  ]);
  await score();
  expect([calls, judge.calls[0].keys]).toEqual([[], ['indirect_attack', 'violence']]);
});

it('names the setting when its key is wrong', async () => {
  const { score } = await withService(['sexual'], { key: 'wrong' });
  expect((await score()).sexual).toMatchObject({
    cause: 'judge_auth',
    detail: expect.stringContaining('content_safety.api_key'),
  });
});
