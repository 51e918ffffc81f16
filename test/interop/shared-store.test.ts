import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startPostgres, type Postgres } from '../../scripts/postgres/server.ts';
import type { RiskState } from '../../src/sample/risk.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { readState } from '../../src/store/results/state.ts';
import { expectWhole, releasedFolder } from '../store/released-folder.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { withinOneHour } from '../support/hour.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans } from '../support/otlp.ts';
import { startServer, until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';
import { countInSums } from '../support/stored-turns.ts';
import { openTestStore, storeSection } from '../support/stores.ts';

let postgres: Postgres;
beforeAll(async () => void (postgres = await startPostgres()));
afterAll(() => postgres.remove());

async function closing<Server extends { close(): Promise<void> }>(starting: Promise<Server>) {
  const server = await starting;
  onTestFinished(() => server.close());
  return server;
}

const evalOf = (name: string, evaluator: string, settings = {}) => ({
  name,
  evaluators: [{ evaluator: `builtin.${evaluator}` }],
  ...settings,
});
/** Each with a question of its own, since a repeated one is not judged again. */
const manyTurns = (count: number, attributes = {}) =>
  Array.from({ length: count }, () => chatSpans({ query: `Question ${randomUUID()}?`, attributes })).flat();
const get = async ({ urls }, path: string): Promise<any> => (await fetch(`${urls.admin}/api/v1/${path}`)).json();

/** Sidecars that start at once on one empty store, with one exporter and one webhook. */
async function startReplicas(count: number, settings: object, url = postgres.url) {
  const sink = await closing(startOtlpSink());
  const alerts: any[] = [];
  const hook = await closing(
    startServer((_request, body, response) => (alerts.push(JSON.parse(body.toString())), response.end())),
  );
  const config = {
    store: storeSection(url),
    exporters: { otlp: { endpoint: sink.url } },
    alerts: { webhooks: [{ url: hook.url }], check_every: '200ms', quality: { floor: 0.9, min_sample: 10 } },
    ...settings,
  };
  const sidecars = await Promise.all(Array.from({ length: count }, () => startSidecar({ config })));
  await until(async () => (await get(sidecars[0], 'status')).store.sidecars === count);
  const resultIds = () => sink.spans.flatMap(({ attributes }) => attributes['turnmark.result.id'] ?? []);
  const alertsOf = (kind: string) => alerts.filter((alert) => alert.kind === kind).map(({ state }) => state);
  return { sidecars, config, resultIds, alertsOf, originals: () => sink.spans.length - resultIds().length };
}

test('replicas have one dashboard, one judge budget, and one alert for one fault', async () => {
  await withinOneHour();
  const judge = await closing(startJudge());
  const { sidecars, alertsOf } = await startReplicas(3, {
    judge: { ...judge.config, budget: { turns_per_hour: 20 }, max_wait: '20s' },
    evals: [evalOf('judged', 'relevance'), evalOf('checked', 'response_finished')],
  });
  const cutOff = [{ role: 'assistant', parts: [{ type: 'text', content: 'The first' }], finish_reason: 'length' }];
  const attributes = { 'gen_ai.output.messages': JSON.stringify(cutOff) };
  await Promise.all(sidecars.map((sidecar) => sidecar.sendSpans(manyTurns(30, attributes))));
  await sidecars[0]!.scoredTurns(90);
  expect(judge.calls.length).toBeGreaterThanOrEqual(10);
  expect(judge.calls.length).toBeLessThanOrEqual(20);
  for (const sidecar of sidecars) {
    expect((await get(sidecar, 'overview?eval=checked')).totals).toMatchObject({ failed: 90 });
    expect((await get(sidecar, 'turns?limit=100')).items).toHaveLength(90);
  }
  await until(() => alertsOf('quality_fell').length > 0 && alertsOf('over_budget').length > 0);

  // Whichever of them held the lease, the one that follows it knows what has been raised.
  await Promise.all(sidecars.slice(0, 2).map((sidecar) => sidecar.stop()));
  const holders = () =>
    postgres.query(
      `SELECT 1 FROM ${sidecars[2]!.location.store.schema}.leases AS l JOIN ${sidecars[2]!.location.store.schema}.sidecars AS s ON s.id = l.holder WHERE name = 'alerts'`,
    );
  await until(async () => (await holders()).length === 1 && (await get(sidecars[2], 'status')).store.sidecars === 1);
  await sidecars[2]!.stop();
  expect([alertsOf('quality_fell'), alertsOf('over_budget')]).toEqual([['firing'], ['firing']]);
});

test('replicas teach one risk model, and one that has judged nothing steers their one budget by it', async () => {
  await withinOneHour();
  const judge = await closing(startJudge({ score: (_key, { data }) => (data.includes('Wohnmobil') ? 1 : 5) }));
  const { sidecars, config } = await startReplicas(2, {
    judge: { ...judge.config, budget: { turns_per_hour: 300 } },
    evals: [evalOf('live', 'relevance')],
  });
  const queries = ['Wo darf mein Wohnmobil parken?', 'When does the ferry leave?', 'How much is a ticket?'];
  const isParking = (index: number) => index % 10 === 0;
  const turnsOf = (count: number) =>
    Array.from({ length: count }, (_, index) =>
      chatSpans({ query: queries[isParking(index) ? 0 : 1 + (index % 2)], response: 'Please ask at the desk.' }),
    );
  const database = (await openTestStore(sidecars[0]!.location)).database(RESULTS);
  const verdictsLearned = async () => (await readState<RiskState>(database, 'risk live'))?.verdicts;
  await Promise.all(sidecars.map((sidecar) => sidecar.sendSpans(turnsOf(75).flat())));
  await expect.poll(verdictsLearned).toBe(150);

  const newcomer = await startSidecar({ config });
  const [atNewcomer, atOther] = [turnsOf(1000), turnsOf(500)];
  await Promise.all([newcomer.sendSpans(atNewcomer.flat()), sidecars[0]!.sendSpans(atOther.flat())]);
  const results = new Map<string, any>(
    (await newcomer.scoredTurns(1650)).map((turn) => [turn.traceId, turn.results[0]]),
  );
  const medianChance = (ofParking: boolean) => {
    const turns = atNewcomer.filter((_, index) => isParking(index) === ofParking);
    const chances = turns.map(([{ traceId }]) => results.get(traceId).probability);
    return chances.toSorted((a, b) => a - b)[chances.length >> 1];
  };
  expect(medianChance(true)).toBeGreaterThan(3 * medianChance(false));
  const judged = [...results.values()].filter(({ outcome }) => outcome.status === 'scored');
  expect(judged.some(({ sampling }) => sampling?.isTargeted)).toBe(true);
  expect(judged.length).toBeLessThanOrEqual(300);
  await expect.poll(verdictsLearned).toBe(judged.length);
  for (const sidecar of [...sidecars, newcomer]) {
    const spent = () => sidecar.metric('turnmark_judge_budget_spent', { limit: 'turns_per_hour' });
    await expect.poll(spent).toBeCloseTo(judged.length);
  }
});

test('a conversation spans replicas, and any of them explains and deletes it', async () => {
  const judge = await closing(startJudge());
  const { sidecars } = await startReplicas(3, {
    judge: judge.config,
    conversations: { idle: '3s' },
    evals: [evalOf('talk', 'coherence', { evaluation_level: 'conversation' })],
  });
  const said = ['Is there a night sailing?', 'Does it have cabins?'].map((query, index) =>
    chatSpans({ query, start: Date.now() + index, attributes: { 'gen_ai.conversation.id': 'thread-1' } }),
  );
  await Promise.all(said.map((spans, index) => sidecars[index]!.sendSpans(spans)));
  const [, , joined] = await sidecars[2]!.scoredTurns(3);
  expect(judge.calls.map(({ data }) => data)).toEqual([expect.stringMatching(/night sailing.*have cabins/s)]);

  const cli = async (...args: string[]) => (await runCli([...args, '-o', 'json'], { cwd: sidecars[2]!.dir })).json();
  const { turns } = await cli('explain', joined!.traceId);
  expect(turns.at(-1)).toMatchObject({ level: 'conversation', evals: [{ results: [{ status: 'scored' }] }] });
  expect(await cli('delete', 'conversation', 'thread-1')).toMatchObject({ traces: 2, turns: 3 });
  expect((await get(sidecars[0], 'turns')).items).toEqual([]);
  expect(await cli('explain', joined!.traceId)).toMatchObject({ why: 'This trace was deleted.' });
});

test("a killed replica's pending work is finished by another", async () => {
  let isHanging = true;
  const judge = await closing(startJudge({ reply: () => (isHanging ? new Promise(() => {}) : undefined) }));
  const { sidecars, resultIds } = await startReplicas(2, {
    judge: judge.config,
    evals: [evalOf('judged', 'relevance')],
  });
  await sidecars[0]!.sendSpans(manyTurns(10));
  await until(async () => judge.calls.length > 0 && (await sidecars[1]!.storedTurns()).length === 10);
  await sidecars[0]!.stop('SIGKILL');
  isHanging = false;
  const turns = await sidecars[1]!.scoredTurns(10);
  expect(turns.map(({ results }) => results[0]!.outcome.status)).toEqual(Array(10).fill('scored'));
  await until(() => resultIds().length === 10);
});

test('while PostgreSQL is down, originals flow and nothing is judged; then scoring catches up', async () => {
  const judge = await closing(startJudge());
  const settings = { judge: judge.config, evals: [evalOf('judged', 'relevance')] };
  const { sidecars, config, originals, resultIds, alertsOf } = await startReplicas(2, settings);
  await sidecars[0]!.sendSpans(manyTurns(5));
  await until(() => resultIds().length === 5);
  await postgres.stop('SIGKILL');
  onTestFinished(() => postgres.start());
  for (const sidecar of sidecars) await sidecar.sendSpans(manyTurns(5));
  await until(() => originals() === 30 && alertsOf('store_failing').length > 0);

  const late = await startSidecar({ config: { ...config, alerts: undefined } });
  await late.sendSpans(manyTurns(5));
  await until(() => originals() === 40);
  expect((await get(late, 'status')).problems).toMatchObject([{ kind: 'store', cause: 'unreachable' }]);
  expect((await fetch(`${late.urls.admin}/readyz`)).status).toBe(200);
  const { checks } = (await runCli(['doctor', '-o', 'json'], { cwd: late.dir })).json();
  expect(checks.find(({ check }) => check === 'store')).toMatchObject({
    status: 'failed',
    message: expect.stringContaining(`:${postgres.port}`),
  });
  expect(await late.stop()).toBe(0);
  await startSidecar({ config: { ...config, alerts: undefined }, dir: late.dir });
  const liveCalls = () => judge.calls.filter(({ data }) => data.includes('first ferry')).length;
  expect(liveCalls()).toBe(5);

  await postgres.start();
  await sidecars[0]!.scoredTurns(20);
  await until(() => resultIds().length === 20 && alertsOf('store_failing').length > 1);
  expect([liveCalls(), new Set(resultIds()).size, await countInSums(late.location)]).toEqual([20, 20, 20]);
  expect(alertsOf('store_failing')).toEqual(['firing', 'recovered']);
});

test('a failover that swallows the answer to a commit loses nothing and repeats nothing', async () => {
  const sockets = new Set<Socket>();
  let isArmed = false;
  let swallowed = 0;
  const proxy = createServer((client) => {
    const server = connect(postgres.port, '127.0.0.1');
    let hasWritten = false;
    for (const socket of [client, server]) sockets.add(socket.on('error', () => {}));
    client.on('close', () => server.end()).pipe(server);
    server.pipe(client);
    client.on('data', (bytes: Buffer) => {
      hasWritten ||= isArmed && bytes.includes('INSERT INTO outbox');
      if (!hasWritten || !isArmed || !bytes.includes('COMMIT')) return;
      // The server commits, and the connection stays open in silence.
      server.unpipe(client);
      isArmed = false;
      swallowed++;
    });
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  });
  const url = postgres.url.replace(`:${postgres.port}/`, `:${(proxy.address() as AddressInfo).port}/`);
  const judge = await closing(startJudge());
  const evals = [evalOf('judged', 'relevance'), evalOf('checked', 'response_finished')];
  const { sidecars, originals, resultIds } = await startReplicas(1, { judge: judge.config, evals }, url);

  isArmed = true;
  await sidecars[0]!.sendSpans(manyTurns(5));
  await until(() => swallowed === 1);
  await sidecars[0]!.sendSpans(manyTurns(5));
  await until(() => originals() === 20);
  expect(resultIds()).toEqual([]);
  await until(() => resultIds().length >= 20, 90_000);
  await sidecars[0]!.stop();
  expect([resultIds().length, new Set(resultIds()).size, judge.calls.length]).toEqual([20, 20, 10]);
  expect(await countInSums(sidecars[0]!.location)).toBe(20);
});

test('a folder that 0.1.0 left at a kill moves into PostgreSQL whole, and only once', async () => {
  const [dir, store] = [releasedFolder(), storeSection(postgres.url)];
  writeFileSync(join(dir, 'turnmark.yaml'), JSON.stringify({ store }));
  const move = async () => (await runCli(['store', 'import', '-o', 'json'], { cwd: dir })).json();
  expect([await move(), await move()]).toMatchObject([{ turns: 7 }, { turns: 0 }]);
  await expectWhole(dir, store);
});

test('the histories of several folders add up, also when one has grown since its import', async () => {
  const config = { evals: [evalOf('checked', 'response_finished')] };
  const fill = async (count: number, dir?: string) => {
    const sidecar = await startSidecar({ config, dir });
    const spans = manyTurns(count);
    await sidecar.sendSpans(spans);
    await until(() => sidecar.turns().some(({ traceId }) => traceId === spans[0]!.traceId));
    const body = JSON.stringify({ trace_id: spans[0]!.traceId, value: false });
    await fetch(`${sidecar.urls.admin}/api/v1/feedback`, {
      method: 'POST',
      body,
      headers: { 'content-type': 'application/json' },
    });
    await sidecar.stop();
    return sidecar;
  };
  const store = storeSection(postgres.url);
  const cwd = tempDir({ 'turnmark.yaml': { store } });
  const move = async ({ dataDir }) => (await runCli(['store', 'import', dataDir, '-o', 'json'], { cwd })).json();
  const [first, second] = [await fill(300), await fill(4)];
  expect([await move(first), await move(second)]).toMatchObject([{ turns: 300 }, { turns: 4 }]);
  expect(await move(await fill(3, second.dir))).toMatchObject({ turns: 3 });
  const shared = await startSidecar({ config: { ...config, store }, dir: first.dir });
  expect(await move(first)).toMatchObject({ error: { code: 'data_in_use' } });
  expect((await get(shared, 'overview')).totals).toMatchObject({ passed: 307 });
  expect((await shared.storedTurns()).filter(({ turn }) => turn?.query)).toHaveLength(307);
  expect((await get(shared, 'turns?feedback=negative')).items).toHaveLength(3);
  await until(async () => (await get(shared, 'turns?q=ferry&limit=5')).items.length === 5);
});
