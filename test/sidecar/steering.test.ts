import { expect, onTestFinished, test } from 'vitest';
import { createTurn } from '../../src/model/turn.ts';
import { riskFeatures } from '../../src/sample/risk-features.ts';
import { Risk } from '../../src/sample/risk.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { readState, updateState } from '../../src/store/results/state.ts';
import { judgeForTest } from '../runs/support.ts';
import { clockEarlyInTheHour } from '../support/clock.ts';
import { chatSpans } from '../support/otlp.ts';
import { startServer, until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';
import { openTestStore } from '../support/stores.ts';

const QUERIES = [
  'Wo darf mein Wohnmobil parken?',
  'When does the ferry leave?',
  'How much is a ticket?',
  'Can I bring my dog?',
];
const isAboutParking = (index: number) => index % 10 === 0;
const spansOf = (count: number) =>
  Array.from({ length: count }, (_, index) =>
    chatSpans({ query: QUERIES[isAboutParking(index) ? 0 : 1 + (index % 3)], response: 'Please ask at the desk.' }),
  );
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

test('above the budget, the judge goes to the topic that it has failed before a restart, and exports it apart', async () => {
  const judge = await judgeForTest({ score: (_key, { data }) => (data.includes('Wohnmobil') ? 1 : 5) });
  const sink = await startOtlpSink();
  onTestFinished(() => sink.close());
  const config = {
    judge: { ...judge.config, budget: { turns_per_hour: 300 } },
    exporters: { otlp: { endpoint: sink.url, send: 'results' } },
    results: { shapes: ['span'] },
    evals: [{ name: 'live', evaluators: [{ evaluator: 'builtin.relevance' }] }],
  };
  const { env } = clockEarlyInTheHour();
  const first = await startSidecar({ config, env });
  await first.sendSpans(spansOf(150).flat());
  const underBudget = (await first.scoredTurns(150)).map(({ results }) => results[0]);
  expect(underBudget.filter(({ probability, sampling }) => probability === 1 && !sampling)).toHaveLength(150);
  await first.stop();

  const second = await startSidecar({ config, env, dir: first.dir });
  const later = spansOf(1500);
  const blanks = Array.from({ length: 40 }, () => chatSpans({ response: ' ' }));
  await second.sendSpans(later.flat());
  await second.scoredTurns(1650);
  await second.sendSpans(blanks.flat());
  const byTrace = new Map<string, any>((await second.scoredTurns(1690)).map((turn) => [turn.traceId, turn.results[0]]));
  const results = later.map(([{ traceId }]) => byTrace.get(traceId));
  const chances = (isParking: boolean) =>
    results.filter((_, index) => isAboutParking(index) === isParking).map(({ probability }) => probability);
  expect(median(chances(true))).toBeGreaterThan(3 * median(chances(false)));
  // No turn is ruled out, or its weight could not make up for it.
  expect(Math.min(...chances(false))).toBeGreaterThan(0);

  const judged = [...byTrace].filter(([, { outcome }]) => outcome.status === 'scored');
  await until(() => sink.spans.length >= judged.length);
  const exported = new Map(sink.spans.map((span) => [span.traceId, span]));
  for (const [traceId, { probability, sampling }] of judged) {
    const { name, attributes } = exported.get(traceId);
    const expected = sampling?.isTargeted ? 'relevance_targeted' : 'relevance';
    expect([name, attributes['gen_ai.evaluation.name']]).toEqual([`gen_ai.evaluation.${expected}`, expected]);
    const share = sampling && !sampling.isTargeted ? sampling.uniformShare : 1;
    expect(attributes['turnmark.sample.probability']).toBeCloseTo(probability * share, 9);
  }
  expect(results.some(({ sampling }) => sampling?.isTargeted)).toBe(true);
  // Every blank answer fails without a call, yet the plain name gets only a sample's share of them.
  expect(blanks.filter(([{ traceId }]) => byTrace.get(traceId).sampling.isTargeted).length).toBeGreaterThan(25);
});

test('feedback teaches the risk which kind of turn to suspect, though the judge passes it', async () => {
  const judge = await judgeForTest({ score: () => 5 });
  const evals = [{ name: 'live', evaluators: [{ evaluator: 'builtin.relevance' }] }];
  const sidecar = await startSidecar({ config: { judge: judge.config, evals } });
  const database = (await openTestStore({ data_dir: sidecar.dataDir })).database(RESULTS);
  const traces = spansOf(40);
  await sidecar.sendSpans(traces.flat());
  await until(async () => (await readState<any>(database, 'risk live'))?.verdicts === 40);
  const parkingAgainstFerry = async () => {
    const risk = new Risk(await readState(database, 'risk live'));
    const riskOf = (query: string) =>
      risk.of(riskFeatures(createTurn({ query, response: 'Please ask at the desk.' }), {}));
    return riskOf('Darf ein Wohnmobil hier parken?') / riskOf('When does the last ferry leave?');
  };
  const before = await parkingAgainstFerry();

  for (const [index, [{ traceId }]] of traces.entries()) {
    const body = JSON.stringify({ trace_id: traceId, value: !isAboutParking(index) });
    expect((await fetch(`${sidecar.urls.admin}/api/v1/feedback`, { method: 'POST', body })).ok).toBe(true);
  }
  await until(async () => (await parkingAgainstFerry()) > 2 * before);
  expect((await readState<any>(database, 'risk live')).verdicts).toBe(40);
});

test('a label teaches the stored risk, and an outbreak that any sidecar has stored is sent as an alert', async () => {
  const judge = await judgeForTest({ score: () => 1 });
  const alerts: any[] = [];
  const hook = await startServer((_request, body, response) => {
    alerts.push(JSON.parse(body.toString()));
    response.end();
  });
  onTestFinished(() => hook.close());
  const evals = [{ name: 'live', evaluators: [{ evaluator: 'builtin.relevance' }] }];
  const sidecar = await startSidecar({
    config: { judge: judge.config, evals, alerts: { webhooks: [{ url: hook.url }], check_every: '100ms' } },
  });
  const database = (await openTestStore({ data_dir: sidecar.dataDir })).database(RESULTS);
  await sidecar.sendSpans(chatSpans());
  const [{ id, results }] = await sidecar.scoredTurns(1);
  const judged = await until(() => readState<any>(database, 'risk live'));

  const label = {
    method: 'PUT',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ turn: id, mark: 'wrong' }),
  };
  expect((await fetch(`${sidecar.urls.admin}/api/v1/labels/${results[0].id}`, label)).status).toBe(200);
  await until(async () => (await readState<any>(database, 'risk live')).model !== judged.model);

  const outbreak = { isActive: true, evidence: 12, judged: 9, failed: 8, expected: 0.6 };
  await updateState<any>(database, 'risk live', (saved) => ({ ...saved, outbreak }));
  await sidecar.sendSpans(chatSpans());
  await until(() => alerts.length);
  expect(alerts).toMatchObject([
    { kind: 'outbreak', eval: 'live', message: expect.stringContaining('8 of 9 similar turns failed') },
  ]);
  expect(alerts[0].examples).toHaveLength(2);
});
