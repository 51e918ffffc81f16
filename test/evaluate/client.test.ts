import { setTimeout } from 'node:timers/promises';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { splitBaseUrl } from '../../src/evaluate/client/base-url.ts';
import { logger } from '../../src/telemetry/logger.ts';
import { registry } from '../../src/telemetry/metrics.ts';
import { startJudge, type JudgeCall, type JudgeReply } from '../support/judge.ts';
import { until } from '../support/server.ts';
import { distinctRows, PLAIN_ROW, setUp, withParameters } from './support.ts';

const refuse = (message: string, more: object = {}) => ({ status: 400, error: { message, ...more } });
const never = () => new Promise<never>(() => {});

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

describe('adapting to a server', () => {
  const SERVERS: Record<string, (call: JudgeCall) => JudgeReply | undefined> = {
    'refuses temperature': ({ body }) =>
      'temperature' in body ? refuse('Unsupported.', { code: 'unsupported_value', param: 'temperature' }) : undefined,
    'knows only max_tokens': ({ body }) =>
      body.max_tokens ? undefined : refuse('Unrecognized request argument supplied: max_completion_tokens'),
    'forbids extra fields': ({ body }) =>
      'store' in body ? { status: 422, error: { detail: [{ loc: ['body', 'store'], msg: 'Extra' }] } } : undefined,
    'has only JSON mode': ({ body }) =>
      body.response_format.type === 'json_schema' ? refuse("'json_schema' is not supported") : undefined,
    'has no response_format': ({ body }) =>
      body.response_format ? refuse('Unknown field response_format') : undefined,
    'has no system role': ({ body }) =>
      body.messages[0].role === 'system' ? refuse('System role not supported') : undefined,
  };

  it.each(Object.keys(SERVERS))('learns that it %s, and remembers', async (name) => {
    const { score, judge } = await setUp(['relevance'], { reply: SERVERS[name] });
    const [first, second] = distinctRows(2);
    expect((await score(first)).relevance.score).toBe(5);
    const learning = judge.calls.length;
    expect((await score(second)).relevance.score).toBe(5);
    expect(learning).toBeGreaterThan(1);
    expect(judge.calls).toHaveLength(learning + 1);
    expect(judge.calls.at(-1)!.prompt).toContain('## relevance');
  });

  it('learns for each model apart, and lets an evaluator choose its model', async () => {
    const { score, judge, scorer } = await setUp(
      [withParameters('relevance', { deployment_name: 'thinker' }), 'fluency'],
      {
        reply: (call) => (call.body.model === 'thinker' ? SERVERS['refuses temperature'](call) : undefined),
      },
    );
    for (const row of distinctRows(2)) await score(row);
    expect(scorer.criteria.map(({ judgeModel }) => judgeModel)).toEqual(['thinker', 'stand-in']);
    const plain = judge.calls.filter(({ body }) => body.model === 'stand-in');
    expect(plain.map(({ body }) => [body.temperature, body.store])).toEqual([
      [0, false],
      [0, false],
    ]);
  });

  it('forgets a change that did not help', async () => {
    const { score, judge } = await setUp(['relevance'], {
      reply: ({ data }) => (data.includes('Answer 0') ? refuse('Bad input near: the temperature is') : undefined),
    });
    const [bad, good] = distinctRows(2);
    expect((await score(bad)).relevance.cause).toBe('judge_rejected');
    await score(good);
    expect(judge.calls.at(-1)!.body.temperature).toBe(0);
  });

  it('shortens the turn for a small context, says so, and remembers', async () => {
    const { score, judge } = await setUp(['relevance'], {
      reply: ({ prompt }) =>
        prompt.length > 8000 ? refuse('Too long.', { code: 'context_length_exceeded' }) : undefined,
    });
    const long = (word: string) => ({ ...PLAIN_ROW, response: `${word} `.repeat(8000) });
    expect((await score(long('one'))).relevance).toMatchObject({ score: 5, details: { shortened: ['response'] } });
    const learning = judge.calls.length;
    await score(long('two'));
    expect(judge.calls).toHaveLength(learning + 1);
  });
});

describe('reading an answer', () => {
  const verdict = (reason: string) => JSON.stringify({ relevance: { reason, score: 4 } });

  it.each([
    ['fenced', `\`\`\`json\n${verdict('Fine.')}\n\`\`\``, 'Fine.'],
    ['valid, quoting a fence', verdict('It has ```json {"a":1}``` in it.'), 'It has ```json {"a":1}``` in it.'],
    ['amid prose', `Here {it} is:\n\`\`\`\n${verdict('Fine.')}\n\`\`\`\nDone {ok}.`, 'Fine.'],
    ['after thinking', `<think>{"relevance":{"score":1}}</think>${verdict('Fine.')}`, 'Fine.'],
    ['without its name, with a quoted score', '{"reason":"Fine.","score":"4"}', 'Fine.'],
  ])('accepts one that is %s', async (_title, content, explanation) => {
    const { score } = await setUp(['relevance'], { reply: () => ({ content }) });
    expect((await score()).relevance).toEqual({ status: 'scored', score: 4, passed: true, explanation });
  });

  it.each([0, 6, 3.5, 'high', '', null, true, [4]])('makes a score of %j an error, and keeps the rest', async (bad) => {
    const { score } = await setUp(['relevance', 'fluency'], { score: (key) => (key === 'relevance' ? bad : 4) });
    const { relevance, fluency } = await score();
    expect(relevance).toEqual({ status: 'errored', cause: 'verdict_invalid', detail: expect.any(String) });
    expect(fluency.score).toBe(4);
  });

  it('asks once more with more room when the answer is cut, and counts both calls', async () => {
    const { verdicts, judge, spent } = await setUp(['relevance'], {
      reply: (_call, count) => (count === 1 ? { content: '{"relevance":{"rea', finish_reason: 'length' } : undefined),
    });
    const [{ outcome, usage }] = await verdicts();
    expect(outcome.status).toBe('scored');
    expect(judge.calls[1].body.max_completion_tokens).toBeGreaterThan(2 * judge.calls[0].body.max_completion_tokens);
    expect(usage!.inputTokens).toBe(spent[0].inputTokens + spent[1].inputTokens);
  });

  const rambling = { content: `{"relevance":{"reason":"${'It is good. '.repeat(100)}`, finish_reason: 'length' };

  it('bounds the reasons of a model that rambles, from then on', async () => {
    const { score, judge } = await setUp(['relevance'], {
      allowsMaxLength: true,
      reply: ({ schema }) => (schema.properties.relevance.properties.reason.maxLength ? undefined : rambling),
    });
    for (const row of distinctRows(2)) expect((await score(row)).relevance.score).toBe(5);
    expect(judge.calls).toHaveLength(3);
  });

  it('keeps its schema where the server refuses that bound', async () => {
    const { score, judge } = await setUp(['relevance'], {
      reply: (_call, count) => (count === 1 ? rambling : undefined),
    });
    for (const row of distinctRows(2)) expect((await score(row)).relevance.score).toBe(5);
    expect(judge.calls.map(({ body }) => body.response_format.type)).toEqual(Array(3).fill('json_schema'));
  });

  it('shortens a turn that fits the context but leaves no room to answer', async () => {
    const full = { content: '{"rel', finish_reason: 'length', usage: { prompt_tokens: 2040, completion_tokens: 8 } };
    const { score } = await setUp(['relevance'], { reply: ({ prompt }) => (prompt.length > 8000 ? full : undefined) });
    const { relevance } = await score({ ...PLAIN_ROW, response: 'word '.repeat(1500) });
    expect(relevance).toMatchObject({ score: 5, details: { shortened: ['response'] } });
  });

  it('keeps the parts that a cut answer had finished', async () => {
    const content = '{"relevance":{"reason":"Has {a: 1}.","score":4},"fluency":{"reason":"Has {b: 2} and';
    const { score } = await setUp(['relevance', 'fluency'], { reply: () => ({ content, finish_reason: 'length' }) });
    expect(await score()).toMatchObject({ relevance: { score: 4 }, fluency: { cause: 'verdict_truncated' } });
  });

  it('gives a model that reasons its room from then on', async () => {
    const usage = { completion_tokens: 300, completion_tokens_details: { reasoning_tokens: 300 } };
    const { score, judge } = await setUp(['relevance'], {
      reply: ({ body }) =>
        body.max_completion_tokens < 2000 ? { content: '', finish_reason: 'length', usage } : undefined,
    });
    for (const row of distinctRows(2)) expect((await score(row)).relevance.score).toBe(5);
    expect(judge.calls).toHaveLength(3);
  });

  it.each<[string, JudgeReply, number]>([
    ['verdict_truncated', { content: '{"rel', finish_reason: 'length' }, 2],
    ['verdict_invalid', { content: 'I would say four.' }, 1],
    ['content_filter', refuse('Filtered.', { code: 'content_filter' }), 1],
    ['content_filter', { content: '', finish_reason: 'content_filter' }, 1],
    ['judge_refused', { refusal: 'No.' }, 1],
    ['judge_auth', { status: 403 }, 1],
    ['judge_rejected', { status: 404 }, 1],
    ['judge_rejected', { status: 200 }, 1],
  ])('ends with %s after %j', async (cause, reply, calls) => {
    const { score, judge } = await setUp(['relevance'], { reply: () => reply });
    expect((await score(PLAIN_ROW, { patienceMs: 60_000 })).relevance).toMatchObject({ status: 'errored', cause });
    expect(judge.calls).toHaveLength(calls);
  });
});

describe('paying once', () => {
  it('shares a call between identical turns, in flight or afterwards', async () => {
    const { verdicts, judge, spent } = await setUp(['relevance', 'fluency', 'coherence']);
    const all = [...(await Promise.all([verdicts(), verdicts(), verdicts()])), await verdicts()].flat();
    expect(judge.calls).toHaveLength(1);
    expect(all.every(({ outcome }) => outcome.status === 'scored')).toBe(true);
    for (const key of ['inputTokens', 'outputTokens'] as const) {
      expect(all.reduce((sum, { usage }) => sum + (usage?.[key] ?? 0), 0)).toBe(spent[0][key]);
    }
  });

  it('does not keep a bad answer', async () => {
    const { score, judge } = await setUp(['relevance'], { score: () => (judge.calls.length === 1 ? 9 : 4) });
    expect((await score()).relevance.status).toBe('errored');
    expect((await score()).relevance.score).toBe(4);
  });

  it('rejects for the caller that aborts, and still answers the one who shared its call', async () => {
    const { score, judge } = await setUp(['relevance'], {
      reply: (_call, count) => (count === 1 ? never() : undefined),
    });
    const stop = new AbortController();
    const [first, second] = [score(PLAIN_ROW, { signal: stop.signal }), score()];
    await until(() => judge.calls.length);
    stop.abort(new Error('stopped'));
    await expect(first).rejects.toThrow('stopped');
    expect((await second).relevance.score).toBe(5);
  });

  it('counts calls and tokens', async () => {
    registry.resetMetrics();
    const usage = { prompt_tokens: 1200, completion_tokens: 30, prompt_tokens_details: { cached_tokens: 1024 } };
    const { score, spent } = await setUp(['relevance'], { reply: () => ({ usage }) });
    await score();
    expect(spent).toEqual([{ inputTokens: 1200, cachedInputTokens: 1024, outputTokens: 30 }]);
    expect(await registry.metrics()).toContain('turnmark_judge_calls_total{service="judge",outcome="answered"} 1');
    expect(await registry.metrics()).toContain('turnmark_judge_tokens_total{type="input"} 1200');
  });
});

describe('a judge in trouble', () => {
  it('keeps to the concurrency limit', async () => {
    const { score, judge } = await setUp(['relevance'], {
      config: { concurrency: 3 },
      reply: () => until(() => judge.load.peak >= 3).then(() => setTimeout(10)),
    });
    await Promise.all(distinctRows(12).map((row) => score(row)));
    expect(judge.load.peak).toBe(3);
  });

  it("makes every turn wait out the server's delay", async () => {
    const { score, judge } = await setUp(['relevance'], {
      config: { concurrency: 1 },
      reply: (_call, count) => (count === 1 ? { status: 429, headers: { 'retry-after-ms': '600' } } : undefined),
    });
    const outcomes = await Promise.all(distinctRows(5).map((row) => score(row)));
    expect(outcomes.map(({ relevance }) => relevance.score)).toEqual([5, 5, 5, 5, 5]);
    expect(judge.calls).toHaveLength(6);
    expect(judge.calls[1].at - judge.calls[0].at).toBeGreaterThanOrEqual(595);
  });

  it.each<[string, JudgeReply]>([
    ['judge_throttled', { status: 429, headers: { 'retry-after': '120' } }],
    ['judge_quota', { status: 429, error: { type: 'insufficient_quota' } }],
  ])('gives %s without calling again where the pause outlasts its patience', async (cause, reply) => {
    const { score, judge } = await setUp(['relevance'], { reply: () => reply });
    for (const row of distinctRows(4)) expect((await score(row, { patienceMs: 30_000 })).relevance.cause).toBe(cause);
    expect(judge.calls).toHaveLength(1);
  });

  it('probes a failing server with one call at a time, however many turns wait', async () => {
    const { score, judge } = await setUp(['relevance'], { config: { concurrency: 4 }, reply: () => ({ status: 503 }) });
    const outcomes = await Promise.all(distinctRows(60).map((row) => score(row, { patienceMs: 3000 })));
    expect(new Set(outcomes.map(({ relevance }) => relevance.cause))).toEqual(new Set(['judge_unavailable']));
    expect(judge.calls.length).toBeLessThan(12);
  });

  it('scores what waited once a server that was down is back', async () => {
    const gone = await startJudge();
    await gone.close();
    const { score } = await setUp(['relevance'], { config: gone.config });
    const failedCalls = async () =>
      Number(
        /judge_calls_total\{service="judge",outcome="judge_unavailable"\} (\d+)/.exec(await registry.metrics())?.[1] ??
          0,
      );
    const failedBefore = await failedCalls();
    const waiting = Promise.all(distinctRows(8).map((row) => score(row, { patienceMs: 60_000 })));
    await until(async () => (await failedCalls()) > failedBefore);
    const back = await startJudge({ port: gone.port });
    onTestFinished(() => back.close());
    expect((await waiting).map(({ relevance }) => relevance.score)).toEqual(Array(8).fill(5));
    expect(back.calls).toHaveLength(8);
  });

  it('does not let one turn that breaks the server cost the others', async () => {
    const { score } = await setUp(['relevance'], {
      reply: ({ data }) => (data.includes('Answer 0') ? { status: 500 } : undefined),
    });
    const [bad, ...rest] = await Promise.all(
      distinctRows(6).map((row, index) => score(row, { patienceMs: index ? 60_000 : 2000 })),
    );
    expect(bad.relevance.cause).toBe('judge_unavailable');
    expect(rest.map(({ relevance }) => relevance.score)).toEqual([5, 5, 5, 5, 5]);
  });

  it('tries again after a call that hangs', async () => {
    const { score } = await setUp(['relevance'], {
      config: { timeout: '1s' },
      reply: (_call, count) => (count === 1 ? never() : undefined),
    });
    expect((await score(PLAIN_ROW, { patienceMs: 60_000 })).relevance.score).toBe(5);
  });

  it('ends every turn at its deadline, queued or not', async () => {
    const { score } = await setUp(['relevance'], { config: { concurrency: 1 }, reply: never });
    const outcomes = await Promise.all(distinctRows(3).map((row) => score(row, { patienceMs: 1000 })));
    expect(outcomes.map(({ relevance }) => relevance.cause)).toEqual(Array(3).fill('judge_timeout'));
  });
});

describe('keys', () => {
  it("ignores the app's OPENAI_* variables", async () => {
    const other = await startJudge();
    onTestFinished(() => other.close());
    vi.stubEnv('OPENAI_BASE_URL', other.baseUrl);
    for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID']) vi.stubEnv(`OPENAI_${name}`, 'stray');
    vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'x-extra: stray\nnot a header: stray');
    const { score, judge } = await setUp(['relevance']);
    expect((await score()).relevance.score).toBe(5);
    expect(JSON.stringify(judge.calls[0].headers)).not.toMatch(/stray|authorization/);
    expect(other.calls).toEqual([]);
    expect(process.env.OPENAI_API_KEY).toBe('stray');
  });

  it('follows no redirect', async () => {
    const other = await startJudge();
    onTestFinished(() => other.close());
    const headers = { location: `${other.baseUrl}/chat/completions` };
    const { score } = await setUp(['relevance'], { apiKey: 'the-key', reply: () => ({ status: 307, headers }) });
    expect((await score()).relevance).toMatchObject({
      cause: 'judge_rejected',
      detail: expect.stringMatching(/redirect/),
    });
    expect(other.calls).toEqual([]);
  });

  it.each([400, 401, 422, 500])("keeps a provider's words after HTTP %i out of results and logs", async (status) => {
    const warn = vi.spyOn(logger, 'warn');
    vi.spyOn(Date, 'now').mockImplementation(() => performance.timeOrigin + performance.now() + status * 3_600_000);
    const { score } = await setUp(['relevance'], {
      apiKey: 'the-key',
      reply: ({ prompt }) => ({ status, error: { code: 'the-key', message: `the-key ${prompt}` } }),
    });
    const { relevance } = await score(PLAIN_ROW, { patienceMs: 2000 });
    expect(relevance.detail).toContain(`HTTP ${status}`);
    expect(warn).toHaveBeenCalled();
    expect(JSON.stringify([relevance, warn.mock.calls])).not.toMatch(/the-key|ferry/);
  });

  it("speaks Azure's versioned route", async () => {
    const route = '/openai/deployments/judge/chat/completions?api-version=2024-10-21';
    const { score, judge } = await setUp(['relevance'], {
      apiKey: 'the-key',
      config: (url) => ({ base_url: url + route }),
    });
    expect((await score()).relevance.score).toBe(5);
    expect(judge.calls[0]).toMatchObject({ url: route, headers: { 'api-key': 'the-key' } });
  });

  const RESOURCE = 'https://name.openai.azure.com';
  it.each([
    [`${RESOURCE}/`, `${RESOURCE}/openai/v1`],
    [`${RESOURCE}/openai?api-version=2024-10-21`, `${RESOURCE}/openai/v1`],
    [`${RESOURCE}/openai/responses?api-version=2025-04-01-preview`, `${RESOURCE}/openai/v1`],
    [`${RESOURCE}/openai/v1/responses`, `${RESOURCE}/openai/v1`],
    [`${RESOURCE}/openai/deployments/judge`, `${RESOURCE}/openai/v1`],
    ['https://name.services.ai.azure.com/api/projects/support', 'https://name.services.ai.azure.com/openai/v1'],
    ['https://westeurope.api.cognitive.microsoft.com/', 'https://westeurope.api.cognitive.microsoft.com/openai/v1'],
    ['https://api.openai.com', 'https://api.openai.com/v1'],
    ['http://localhost:8080', 'http://localhost:8080'],
  ])('reads %s', (pasted, expected) => {
    const { baseURL, query } = splitBaseUrl(pasted);
    expect([baseURL, query]).toEqual([expected, {}]);
  });

  it("asks for a token of the resource's own cloud", () => {
    expect(splitBaseUrl('https://name.openai.azure.us').scope).toBe('https://cognitiveservices.azure.us/.default');
  });

  it("sends an evaluator's own model to that deployment of a versioned route", async () => {
    const { score, judge } = await setUp(['relevance', withParameters('fluency', { model: 'other' })], {
      config: (url) => ({ base_url: `${url}/openai/deployments/usual/chat/completions?api-version=2024-10-21` }),
    });
    await score();
    expect(judge.calls.map(({ url }) => url).toSorted()).toEqual(
      ['other', 'usual'].map((name) => `/openai/deployments/${name}/chat/completions?api-version=2024-10-21`),
    );
  });
});

it('estimates the tokens that a server does not report', async () => {
  const content = JSON.stringify({ relevance: { reason: 'It answers what was asked. '.repeat(5), score: 5 } });
  const { score, spent, judge } = await setUp(['relevance'], { reply: () => ({ usage: {}, content }) });
  await score();
  // English has about four characters to a token.
  expect(judge.calls[0].prompt.length / spent[0].inputTokens).toSatisfy((ratio) => ratio > 3 && ratio < 5);
  expect(content.length / spent[0].outputTokens).toSatisfy((ratio) => ratio > 3 && ratio < 5);
});

it('waits out a rate limit that speaks of too many tokens, and shortens nothing', async () => {
  const throttled = {
    status: 429,
    error: { message: 'Too many tokens, please wait.' },
    headers: { 'retry-after-ms': '10' },
  };
  const { score, judge } = await setUp(['relevance'], {
    reply: (_call, count) => (count === 1 ? throttled : undefined),
  });
  await score({ query: 'Why?', response: 'A long answer. '.repeat(500) });
  expect(judge.calls[1].prompt).toBe(judge.calls[0].prompt);
});

describe('complete', () => {
  const schema = {
    type: 'object',
    properties: { title: { type: 'string' } },
    required: ['title'],
    additionalProperties: false,
  };
  const request = { system: 'Write.', user: 'A title.', schema, maxTokens: 50 };

  it('gives a fresh value each time', async () => {
    const { evaluators, judge } = await setUp(['tool_loop']);
    await evaluators.complete(request);
    const { value, usage } = await evaluators.complete(request);
    expect(value).toEqual({ title: expect.any(String) });
    expect(usage.outputTokens).toBe(Math.ceil(JSON.stringify(value).length / 4));
    expect(judge.calls).toHaveLength(2);
  });

  it('throws an error for the user', async () => {
    const { evaluators } = await setUp(['tool_loop'], { reply: () => ({ status: 401 }) });
    await expect(evaluators.complete(request)).rejects.toMatchObject({ code: 'judge_auth' });
  });
});
