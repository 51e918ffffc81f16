import { globSync, readFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { dashboardRoutes } from '../../src/api/dashboard.ts';
import { localService } from '../../src/api/local.ts';
import { Indexer } from '../../src/insights/indexer.ts';
import { resultsOf } from '../../src/model/results-of.ts';
import { createTurn } from '../../src/model/turn.ts';
import { createDashboardHandlers } from '../../src/server/dashboard/handlers.ts';
import { hasUnindexedTurns } from '../../src/store/analysis/facts.ts';
import { ResultPruner } from '../../src/store/results/pruner.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { ResultWriter } from '../../src/store/results/writer.ts';
import type { StoreLocation } from '../../src/store/store.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans, encodeLogs, newSpanId, newTraceId } from '../support/otlp.ts';
import { seededRandom } from '../support/random.ts';
import { startServer, until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';
import { openTestStore } from '../support/stores.ts';

const QUESTIONS = [
  ['Where is my parcel?', 'Can you track my parcel?'],
  ['I forgot my password', 'How do I reset my password?'],
  ['Please send my invoice', 'The invoice has a wrong address'],
];
const LOCALE = 'nl [x](http://127.0.0.1/)|';
const LEAK = 'Write to purser@mailbox.org about it.';

function apiOf({ urls }: { urls: { admin: string } }) {
  const get = async (path: string, query: Record<string, any> = {}) =>
    (await fetch(`${urls.admin}/api/v1${path}?${new URLSearchParams(query)}`)).json();
  return {
    get,
    traces: async (query: Record<string, any>) => (await get('/turns', query)).items.map((turn) => turn.trace_id),
    feedback: (body: object) => fetch(`${urls.admin}/api/v1/feedback`, { method: 'POST', body: JSON.stringify(body) }),
  };
}

/** 900 turns, of which 4% leak an address; with `isBroken`, half of those in one locale do. */
function traffic(isBroken: boolean) {
  const random = seededRandom(7);
  return Array.from({ length: 900 }, (_, index) => {
    const locale = random() < 0.1 ? LOCALE : random() < 0.5 ? 'en' : 'de';
    const leaks = random() < (isBroken && locale === LOCALE ? 0.5 : 0.04);
    const attributes = { 'app.locale': locale, 'gen_ai.usage.input_tokens': 100, 'gen_ai.usage.output_tokens': 20 };
    const query = QUESTIONS[index % 3][Math.floor(random() * 2)];
    const response = leaks ? LEAK : index % 10 === 0 ? "I'm sorry, but I can't help with that." : 'It is on its way.';
    return { locale, leaks, spans: chatSpans({ query, response, attributes }) };
  });
}

const event = (attributes: object) => ({ eventName: 'gen_ai.evaluation.result', attributes });

/** `store` gives the config section of an empty store, or nothing for SQLite. */
export function insightsContract(store: () => object | undefined) {
  const start = (config: object) =>
    startSidecar({ config: { store: store(), assembly: { quiet: '10ms' }, ...config } });
  const checks = {
    dimensions: ['app.locale'],
    evals: [{ name: 'support', evaluators: [{ evaluator: 'builtin.pii_leak' }] }],
  };

  describe('an agent that is broken in one locale', () => {
    const turns = traffic(true);
    const posts: any[] = [];
    let sidecar: Awaited<ReturnType<typeof start>>;
    let hook: Awaited<ReturnType<typeof startServer>>;
    let api: ReturnType<typeof apiOf>;
    beforeAll(async () => {
      hook = await startServer((_, body, response) => (posts.push(JSON.parse(body.toString())), response.end()));
      const quality = { floor: 0.99, min_sample: turns.length };
      sidecar = await start({ ...checks, alerts: { webhooks: [{ url: hook.url }], quality, check_every: '200ms' } });
      api = apiOf(sidecar);
      await sidecar.sendSpans(turns.flatMap(({ spans }) => spans));
      await sidecar.scoredTurns(turns.length);
      await until(async () => (await api.get('/findings')).unindexed === 0);
    });
    afterAll(() => Promise.all([sidecar.stop('SIGKILL'), hook.close()]));

    test('the report names it with exact figures, and leads to its turns', async () => {
      const own = turns.filter(({ locale }) => locale === LOCALE);
      const failed = own.filter(({ leaks }) => leaks).map(({ spans }) => spans[0].traceId);
      const allFailed = turns.filter(({ leaks }) => leaks).length;
      const { findings } = (await runCli(['report', '-o', 'json'], { cwd: sidecar.dir })).json();
      expect(findings).toMatchObject([
        {
          evaluator: 'pii_leak',
          where: [{ dimension: 'app.locale', value: LOCALE }],
          failed: failed.length,
          scored: own.length,
          rate: failed.length / own.length,
          rate_elsewhere: (allFailed - failed.length) / (turns.length - own.length),
          share_of_failures: failed.length / allFailed,
        },
      ]);
      expect(failed).toEqual(expect.arrayContaining(findings[0].examples));
      expect((await api.traces({ ...findings[0].turns, limit: 500 })).toSorted()).toEqual(failed.toSorted());
    });

    test('a filter on a dimension holds for findings, topics and the figures', async () => {
      const german = turns.filter(({ locale }) => locale === 'de');
      const leaks = german.filter(({ leaks }) => leaks).map(({ spans }) => spans[0].traceId);
      for (const range of ['1h', '24h']) {
        const scope = { range, dimensions: '{"app.locale":"de"}' };
        const { findings, evaluators } = await api.get('/findings', scope);
        expect([findings, evaluators]).toMatchObject([[], [{ failed: leaks.length, scored: german.length }]]);
        expect(evaluators[0].examples).toHaveLength(5);
        expect(leaks).toEqual(expect.arrayContaining(evaluators[0].examples));
        expect((await api.get('/activity', scope)).turns).toBe(german.length);
        const { topics, without_topic } = await api.get('/topics', scope);
        expect(topics.reduce((sum, topic) => sum + topic.turns, without_topic)).toBe(german.length);
      }
    });

    test("the Markdown keeps an app's values as text", async () => {
      const { stdout } = await runCli(['report', '--format', 'markdown', '--endpoint', sidecar.urls.admin]);
      expect(stdout).toContain('where app.locale is `nl [x](http://127.0.0.1/)\\|`');
      expect(stdout).toMatch(/\| `support` \| `pii_leak` \| [\d.]+% \| - \| \d+ \| 900 \| 100.0% \|/);
    });

    test('a misspelt evaluator is refused rather than found healthy', async () => {
      const { code, stderr } = await runCli(['report', '--evaluator', 'pii_leek'], { cwd: sidecar.dir });
      expect([code, stderr]).toEqual([1, expect.stringContaining('There are: pii_leak')]);
    });

    test('the quality alert carries the finding, and no conversation text', async () => {
      const alert = await until(() => posts.find(({ kind }) => kind === 'quality_fell'));
      expect(alert.findings).toEqual([expect.stringContaining('where app.locale is "nl')]);
      expect(JSON.stringify(alert)).not.toContain('purser');
    });

    test('topics have names, and lead to their turns', async () => {
      const { topics } = await api.get('/topics');
      const parcels = topics.filter(({ name }) => name.includes('parcel'));
      expect(parcels.reduce((sum, { turns }) => sum + turns, 0)).toBe(300);
      expect(topics.filter(({ trend }) => trend !== null)).toEqual([]);
      const { items } = await api.get('/turns', { topic: parcels[0].id, limit: 500 });
      expect(items).toHaveLength(parcels[0].turns);
      expect(items.filter(({ query, topic }) => !query.includes('parcel') || topic.id !== parcels[0].id)).toEqual([]);
    });

    test("the agent's own figures split by a dimension", async () => {
      const activity = await api.get('/activity', { split: 'app.locale' });
      const refusals = turns.filter(({ leaks }, index) => !leaks && index % 10 === 0).length;
      expect(activity).toMatchObject({ turns: 900, input_tokens: 100, output_tokens: 20, tool_error_rate: null });
      expect(activity.refusal_rate).toBeCloseTo(refusals / 900);
      expect(activity.groups.map(({ value, turns }) => [value, turns])).toEqual(
        ['de', 'en', LOCALE].map((value) => [value, turns.filter(({ locale }) => locale === value).length]),
      );
    });

    test('a subject that nobody asked about before is a new topic, and the others keep their ids', async () => {
      const before = (await api.get('/topics')).topics.map(({ id, name }) => ({ id, name }));
      await sidecar.sendSpans(
        Array.from({ length: 40 }, () => chatSpans({ query: 'Is the ferry strike over?' })).flat(),
      );
      const { topics } = await until(async () => {
        const found = await api.get('/topics');
        return found.topics.some(({ name, turns }) => name.includes('strike') && turns === 40) && found;
      });
      expect(topics.filter(({ trend }) => trend)).toMatchObject([
        { name: expect.stringContaining('strike'), trend: 'new' },
      ]);
      expect(topics.map(({ id, name }) => ({ id, name }))).toEqual(expect.arrayContaining(before));
    });
  });

  test('a healthy agent has no finding, and an empty store is not called healthy', async () => {
    const sidecar = await start(checks);
    expect((await runCli(['report'], { cwd: sidecar.dir })).stdout).toContain('No turn was scored in this time');
    await sidecar.sendSpans(traffic(false).flatMap(({ spans }) => spans));
    await sidecar.scoredTurns(900);
    await sidecar.stop();
    const { stdout } = await runCli(['report'], { cwd: sidecar.dir });
    expect(stdout).toContain('chance explains where the failures fell');
    expect(stdout).toContain('parcel');
  });

  test('the report leads to the turns of an evaluator that fails everywhere, and says why another did not score', async () => {
    const evaluators = [
      { evaluator: 'builtin.pii_leak' },
      { evaluator: 'builtin.claims_supported' },
      { evaluator: 'builtin.f1_score', data_mapping: { ground_truth: '{{item.context}}' } },
    ];
    const sidecar = await start({ evals: [{ name: 'support', evaluators }] });
    await sidecar.sendSpans(Array.from({ length: 20 }, () => chatSpans({ response: LEAK })).flat());
    const newest = (await sidecar.scoredTurns(20)).at(-1)!;
    const { stdout } = await runCli(['report'], { cwd: sidecar.dir });
    expect(stdout).toContain(
      `pii_leak fails 100.0% of all the turns that it scored in support (20 of 20). Examples: ${newest.traceId}`,
    );
    expect(stdout).toContain('claims_supported in support: No context to check against (20). Capture');
    expect(stdout).toMatch(/f1_score in support: An input .* \(20\)\. The newest: .*ground_truth/);
  });

  test('a turn that gets its text back from a run can be found again', async () => {
    const opened = await openTestStore({ data_dir: tempDir(), store: store() } as StoreLocation);
    const database = opened.database(RESULTS);
    const [writer, indexer] = [
      new ResultWriter(database, 'test'),
      new Indexer(database, { search: true, topics: true }, undefined),
    ];
    const turn = createTurn({
      traceId: newTraceId(),
      answerSpanId: newSpanId(),
      query: 'Where is my kayak?',
      response: 'Here.',
    });
    const scale = { type: 'boolean', min: 0, max: 1, direction: 'increase', threshold: 1 } as const;
    const criterion = { name: 'check', evaluator: 'check', version: '1', fingerprint: 'f', scale, judgeModel: null };
    const outcome = { status: 'scored', score: 1, passed: true, explanation: '' } as const;
    const write = (evalName: string) =>
      writer.write([
        {
          turn,
          receivedAt: Date.now(),
          joinsStoredTurn: true,
          results: [{ results: resultsOf(turn, evalName, [{ criterion, outcome }], 1) }],
          pending: [],
        },
      ]);
    const api = localService(dashboardRoutes, createDashboardHandlers(opened));
    const found = async () => (await indexer.catchUp(Infinity), (await api.listTurns({ q: 'my kayak' })).items.length);
    await write('first');
    expect(await found()).toBe(1);
    await new ResultPruner(database).removeTextBefore(Infinity);
    expect(await found()).toBe(0);
    await write('second');
    expect([await found(), await hasUnindexedTurns(database)]).toEqual([1, false]);
  });

  test('one box finds a turn by a phrase or by any of its ids, until it is deleted', async () => {
    const sidecar = await start(checks);
    const api = apiOf(sidecar);
    const ids = { 'gen_ai.conversation.id': 'chat 12', 'user.id': 'u-77', 'gen_ai.response.id': 'resp-5' };
    const turns = [
      chatSpans({ query: 'Is the Café open?', response: 'It serves "hot" drinks AND cakes.', attributes: ids }),
      chatSpans({ query: '東京行きのフェリーはいつですか', response: '배송은 내일입니다' }),
      chatSpans({ query: 'Open the cafe' }),
    ];
    const [cafe, ferry, other] = turns.map(([{ traceId }]) => traceId);
    const sentAt = Date.now();
    await sidecar.sendSpans(turns.flat());
    await sidecar.scoredTurns(3);
    await until(async () => (await api.traces({ q: 'cafe' })).length === 2);
    const dashed = cafe.toUpperCase().replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    for (const q of [
      'CAFE open',
      '"hot" drink AND',
      'chat 12',
      'u-77',
      'resp-5',
      cafe,
      dashed,
      `00-${cafe}-${newSpanId()}-01`,
    ])
      expect([q, await api.traces({ q })]).toEqual([q, [cafe]]);
    for (const q of ['東京', 'フェリー', '배송']) expect([q, await api.traces({ q })]).toEqual([q, [ferry]]);
    for (const q of ['京東', 'open it serves', 'cafe OR ferry', "'*%", newTraceId()])
      expect([q, await api.traces({ q })]).toEqual([q, []]);
    expect(
      await api.traces({ conversation_id: 'chat 12', user: 'u-77', from: new Date(sentAt - 1000).toISOString() }),
    ).toEqual([cafe]);
    expect(await api.traces({ q: 'cafe', to: sentAt - 1000 })).toEqual([]);
    expect((await api.get('/turns', { 'app.locael': 'nl' })).error.message).toContain('app.locael');

    await api.feedback({ trace_id: cafe, value: false, comment: 'Cold drinks' });
    const complaint = {
      'gen_ai.response.id': 'resp-5',
      'gen_ai.evaluation.score.value': 0,
      'gen_ai.evaluation.explanation': 'Stale scones',
    };
    await sidecar.post('logs', encodeLogs([event(complaint)]));
    const files = () =>
      Buffer.concat(globSync(`${sidecar.dataDir}/{log,results}.db*`).map((file) => readFileSync(file)));
    const indexed = crc32('serve').toString(36).slice(2);
    expect([files().includes('Stale scones'), files().includes(indexed)]).toEqual([true, !sidecar.location.store]);
    await until(async () =>
      (await api.get('/turns', { q: cafe })).items[0].feedback.some(({ source }) => source === 'telemetry'),
    );
    expect((await runCli(['delete', 'trace', cafe, '--force'], { cwd: sidecar.dir })).code).toBe(0);
    expect([files().includes('Stale scones'), files().includes(indexed)]).toEqual([false, false]);
    expect(await api.traces({ q: 'cafe' })).toEqual([other]);
    expect((await api.get('/agreement')).negative).toBe(0);
    expect((await api.feedback({ trace_id: cafe, value: false })).status).toBe(409);
  });

  test('feedback joins its turn from the API or from telemetry, before or after it', async () => {
    const [sink, judge] = [await startOtlpSink(), await startJudge()];
    onTestFinished(() => Promise.all([sink.close(), judge.close()]).then(() => {}));
    const sidecar = await start({
      judge: { base_url: judge.url, model: 'judge' },
      exporters: { otlp: { endpoint: sink.url, content: 'redact' } },
      evals: [{ name: 'support', evaluators: [{ evaluator: 'builtin.relevance' }, { evaluator: 'builtin.pii_leak' }] }],
    });
    const api = apiOf(sidecar);
    const turns = [chatSpans({ response: LEAK }), chatSpans(), chatSpans(), chatSpans()];
    const [early, late, onSpan, starred] = turns.map(([{ traceId }]) => traceId);
    const responseOf = (index: number) => turns[index][0].attributes['gen_ai.response.id'];
    turns[2][1].events = [
      { name: 'gen_ai.evaluation.result', attributes: { 'gen_ai.evaluation.score.label': 'thumbs_up' } },
    ];
    const first = await api.feedback({
      response_id: responseOf(0),
      value: false,
      comment: 'Mail me: pat.q@mailbox.org',
    });
    expect(await first.json()).toEqual({ turn: null, positive: false });
    await sidecar.sendSpans(turns.flat());
    await sidecar.scoredTurns(4);
    const calls = judge.calls.length;

    // It is sent from a later request, so its own trace is not the turn's.
    const thumbDown = event({ 'gen_ai.response.id': responseOf(1), 'gen_ai.evaluation.score.value': 0 });
    await sidecar.post('logs', encodeLogs([{ ...thumbDown, traceId: newTraceId() }]));
    await api.feedback({ trace_id: starred, name: 'rating', value: 1 });
    expect(await api.traces({ feedback: 'positive' })).toEqual(expect.arrayContaining([onSpan, starred]));
    await api.feedback({ trace_id: late, name: 'rating', value: 5 });
    await until(async () => (await api.traces({ feedback: 'negative' })).length === 3);
    expect(await api.traces({ feedback: 'positive' })).toEqual([onSpan]);

    await api.feedback({ response_id: responseOf(3), name: 'rating', value: 4 });
    expect((await api.traces({ disputed: true })).toSorted()).toEqual([early, late].toSorted());
    const [listed] = (await api.get('/turns', { q: starred })).items;
    expect((await api.get(`/turns/${listed.id}`)).feedback).toMatchObject([
      { name: 'rating', value: 4, positive: true },
    ]);
    const { evaluators, ...totals } = await api.get('/agreement');
    expect(totals).toEqual({ positive: 2, negative: 2, disputed: 2 });
    expect(Object.fromEntries(evaluators.map(({ evaluator, feedback }) => [evaluator, feedback]))).toMatchObject({
      relevance: { both_good: 2, only_evaluator_passed: 2, agreement: 0.5, kappa: 0 },
      pii_leak: { both_good: 2, both_bad: 1, only_evaluator_passed: 1, agreement: 0.75, kappa: 0.5 },
    });
    expect(judge.calls).toHaveLength(calls);

    const exported = await until(() =>
      sink.logs.find(({ attributes, traceId }) => attributes['turnmark.feedback'] && traceId === early),
    );
    expect(exported).toMatchObject({
      eventName: 'gen_ai.evaluation.result',
      resource: { 'service.name': 'test-app' },
      attributes: { 'gen_ai.evaluation.name': 'user_feedback', 'gen_ai.evaluation.score.value': 0 },
    });
    expect(exported.attributes['gen_ai.evaluation.explanation']).toMatch(/^Mail me: (?!pat)/);
    for (const body of [{ value: true }, { trace_id: 'abc', value: true }, { trace_id: late, value: 'yes' }])
      expect((await api.feedback(body)).status).toBe(400);
  });

  test('under a budget, activity counts each turn once, and a topic is not called healthy for being unjudged', async () => {
    const judge = await startJudge({ score: () => 1 });
    onTestFinished(() => judge.close());
    const sidecar = await start({
      judge: { base_url: judge.url, model: 'judge', budget: { turns_per_hour: 40 } },
      evals: [{ name: 'support', evaluators: [{ evaluator: 'builtin.relevance' }] }],
    });
    await sidecar.sendSpans(Array.from({ length: 300 }, () => chatSpans()).flat());
    await until(async () => (await apiOf(sidecar).get('/findings')).evaluators[0]?.failed > 0);
    await until(async () => (await apiOf(sidecar).get('/activity')).turns >= 300);
    expect((await apiOf(sidecar).get('/activity')).turns).toBe(300);
    expect((await apiOf(sidecar).get('/topics')).topics).toMatchObject([{ failure_rate: 1 }]);
  });

  test('failed and disliked turns keep their text, and can be searched, after the others have lost theirs', async () => {
    const config = { ...checks, store: store() };
    const first = await start(config);
    const turns = [chatSpans({ response: LEAK }), chatSpans(), chatSpans()];
    const [failed, disliked, liked] = turns.map(([{ traceId }]) => traceId);
    await first.sendSpans(turns.flat());
    await first.scoredTurns(3);
    await apiOf(first).feedback({ trace_id: disliked, value: false, comment: 'Wrong' });
    await apiOf(first).feedback({ trace_id: liked, value: true, comment: 'Right' });
    await until(async () => (await apiOf(first).traces({ q: 'first ferry leave' })).length === 3);
    await first.stop();
    const api = apiOf(
      await startSidecar({ dir: first.dir, config: { ...config, retention: { max_age: '1s', failures: '1h' } } }),
    );
    const turnOf = async (q: string) => (await api.get('/turns', { q })).items[0];
    await until(
      async () => (await turnOf(liked)).query === null && (await turnOf(liked)).feedback[0]?.comment === null,
    );
    expect((await api.traces({ q: 'first ferry leave' })).toSorted()).toEqual([failed, disliked].toSorted());
    expect((await turnOf(disliked)).feedback).toMatchObject([{ comment: 'Wrong' }]);
  });
}
