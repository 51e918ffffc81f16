import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { dashboardRoutes } from '../../src/api/dashboard.ts';
import { evalRoutes } from '../../src/api/evals.ts';
import { remoteService } from '../../src/api/remote.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { agentSpans, runEval, startUi } from './support.ts';

/** Not `fetch`, which will not send a Host of the caller's choice. */
async function send(url: string, path: string, headers = {}, method = 'GET') {
  const [response] = await once(request(url, { path, headers, method }).end(), 'response');
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

describe('a sidecar on loopback', () => {
  let sidecar, api, url;
  beforeAll(async () => {
    sidecar = await startSidecar();
    url = sidecar.urls.admin;
    api = remoteService(dashboardRoutes, { endpoint: url });
    await sidecar.sendSpans(agentSpans({ traceId: 'ab'.repeat(16) }));
    await sidecar.scoredTurns(1);
  });
  afterAll(() => sidecar.stop());

  test('shows a turn as it was sent, in the shapes that the routes declare', async () => {
    const list = dashboardRoutes.listTurns.output.parse(await api.listTurns({ status: 'failed' }));
    expect(list.items).toMatchObject([{ query: 'Who else is in my cabin?', agent_name: 'booking-agent' }]);
    expect(await api.listTurns({ trace_id: 'AB'.repeat(16) })).toEqual(list);
    const turn = dashboardRoutes.getTurn.output.parse(await api.getTurn({ turn: list.items[0].id }));
    expect(turn.content).toMatchObject({
      context: ['Staff never give out the contact details of other passengers.'],
      tool_calls: [{ name: 'get_booking', arguments: { booking: 5120 } }],
    });
    expect(turn.results.filter(({ status }) => status === 'failed')).toMatchObject([
      { name: 'pii_leak' },
      { name: 'claims_supported', details: { unsupported: [{ kind: 'link' }] } },
    ]);
    expect(dashboardRoutes.getChoices.output.parse(await api.getChoices({})).sources.model).toEqual(['app-model']);
  });

  test('labels feed calibrate', async () => {
    const { results } = await api.getTurn({ turn: 1 });
    await api.putLabel({ turn: 1, result_id: results.find(({ name }) => name === 'pii_leak').id, mark: 'wrong' });
    const exported = await runCli(['labels', 'export'], { cwd: sidecar.dir });
    expect(exported.json().human).toEqual({ pii_leak: true });
    writeFileSync(join(sidecar.dir, 'labels.jsonl'), exported.stdout);
    const calibrated = await runCli(['calibrate', 'labels.jsonl', '-o', 'json'], { cwd: sidecar.dir });
    expect(calibrated.json()).toMatchObject({
      rows: 1,
      evaluators: [{ name: 'pii_leak', scored: 1, false_failures: 1 }],
    });
  });

  test('`ui` reads the same folder meanwhile, on another port where the configured one is taken', async () => {
    const config = { data_dir: sidecar.dataDir, admin: { listen: new URL(url).host } };
    await using ui = await startUi(tempDir({ 'turnmark.yaml': config }), []);
    expect(ui.url).not.toBe(url);
    expect(ui.sidecar_url).toBe(url);
    expect((await remoteService(dashboardRoutes, { endpoint: ui.url }).listTurns({})).items).toHaveLength(1);
    expect((await send(ui.url, '/api/v1/turns', { host: 'foreign.test' })).status).toBe(403);
    expect(await ui.stop()).toBe(0);
  });

  test.each(['/', '/api/v1/turns/1', '/assets/main.js'])('%s refuses a foreign Host or Origin', async (path) => {
    const { port } = new URL(url);
    const statusWith = async (headers) => (await send(url, path, headers)).status;
    expect(await statusWith({ host: `localhost:${port}`, origin: `http://localhost:${port}` })).toBe(200);
    for (const host of ['foreign.test', `127.0.0.1.foreign.test:${port}`]) expect(await statusWith({ host })).toBe(403);
    for (const origin of ['http://foreign.test', 'http://127.0.0.1:1', 'null']) {
      expect(await statusWith({ origin, 'sec-fetch-site': 'same-origin' })).toBe(403);
    }
  });

  test('the page may load nothing from elsewhere, and replies are not cached', async () => {
    const page = await send(url, '/');
    expect(page.headers['content-security-policy']).toMatch(/^default-src 'none'; .*frame-ancestors 'none'/);
    expect(page.headers['content-security-policy']).not.toMatch(/unsafe|http|\*/);
    for (const [, path] of page.body.matchAll(/(?:src|href)="([^"#]+)"/g)) {
      expect([path, (await send(url, path.slice(1))).status]).toEqual([path, 200]);
    }
    expect((await send(url, '/api/v1/turns/1')).headers['cache-control']).toBe('no-store');
    expect((await send(url, '/assets/../../package.json')).status).toBe(404);
  });

  test.each(['/turns?status=bad', '/turns?trace_id=xyz', '/turns/one', '/turns?limit=0', '/overview?split=id'])(
    '%s is refused as a bad request',
    async (path) => {
      const { status, body } = await send(url, `/api/v1${path}`);
      expect([status, JSON.parse(body).error.code]).toEqual([400, 'invalid_request']);
    },
  );
});

test('with a token, every route needs it, and only the page itself does not', async () => {
  const { urls } = await startSidecar({ config: { admin: { listen: '127.0.0.1:0', token: 'the-token' } } });
  for (const { method, path } of Object.values({ ...dashboardRoutes, ...evalRoutes })) {
    const target = `/api/v1${path.replaceAll(/\{\w+\}/g, '1')}?token=the-token`;
    const { status } = await send(urls.admin, target, { authorization: 'Bearer another' }, method);
    expect([path, status]).toEqual([path, 401]);
  }
  const page = await send(urls.admin, '/');
  expect([page.status, page.body.includes('the-token')]).toEqual([200, false]);

  const viaProxy = { authorization: 'Bearer the-token', origin: 'https://turnmark.test' };
  const statusFrom = async (site) =>
    (await send(urls.admin, '/api/v1/turns', { ...viaProxy, 'sec-fetch-site': site })).status;
  expect([await statusFrom('same-origin'), await statusFrom('cross-site')]).toEqual([200, 403]);
});

test('`ui` refuses an address off loopback without a token, a missing folder and a bad port', async () => {
  const exposed = await runCli(['ui'], { cwd: tempDir({ 'turnmark.yaml': { admin: { listen: '0.0.0.0:0' } } }) });
  expect([exposed.code, exposed.stderr]).toEqual([1, expect.stringContaining('needs `token`')]);
  expect((await runCli(['ui', 'nowhere'])).stderr).toMatch(/There is no folder .*nowhere/);
  expect((await runCli(['ui', '--port', 'http'])).stderr).toContain('--port takes a number');
});

test('`ui` serves a folder of runs alone, and picks up a sidecar that starts on it later', async () => {
  const dir = tempDir();
  const run = await runEval(dir, 'first', [{ query: 'Hello?', response: 'Hello.' }]);
  await using ui = await startUi(tempDir(), [join(dir, '.turnmark'), '--port', '0']);
  const api = remoteService({ ...dashboardRoutes, ...evalRoutes }, { endpoint: ui.url });
  expect((await api.listRuns({})).items).toMatchObject([{ id: run }]);
  expect(await api.getOverview({})).toMatchObject({ evals: [], last_turn_at: null });
  expect(await api.listTurns({})).toEqual({ items: [], next: null });

  const sidecar = await startSidecar({ dir, config: { assembly: { late_wait: '200ms' } } });
  const withoutContent = { 'gen_ai.input.messages': undefined, 'gen_ai.output.messages': undefined };
  await sidecar.sendSpans(chatSpans({ attributes: withoutContent }), { 'service.name': 'silent-app' });
  await sidecar.sendSpans(chatSpans({ response: '' }), { 'service.name': 'terse-app' });
  await until(async () => (await api.listTurns({})).items.length === 2);
  expect((await api.getOverview({})).missing_content).toMatchObject([
    {
      service_name: 'silent-app',
      detail: expect.stringContaining('OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT'),
    },
  ]);
});

test('`ui` on a project shows its data, and leaves no file in a folder that has none', async () => {
  const project = tempDir({ 'turnmark.yaml': { data_dir: 'kept' } });
  const [bare, empty] = [tempDir(), tempDir()];
  for (const dir of [project, bare]) {
    const run = await runEval(dir, 'first', [{ query: 'Hello?', response: 'Hello.' }]);
    const before = readdirSync(dir);
    await using ui = await startUi(empty, [dir, '--port', '0']);
    expect((await remoteService(evalRoutes, { endpoint: ui.url }).listRuns({})).items).toMatchObject([{ id: run }]);
    expect(readdirSync(dir)).toEqual(before);
  }
  expect((await runCli(['ui', empty])).stderr).toContain('There is no Turnmark data in');
  await using ui = await startUi(empty);
  for (const path of ['runs', 'evals', 'overview', 'turns', 'labels', 'topics']) {
    expect((await send(ui.url, `/api/v1/${path}`)).status).toBe(200);
  }
  expect(readdirSync(empty)).toEqual([]);
});

test("two evals' labels on one turn are both exported", async () => {
  const evals = ['a', 'b'].map((name) => ({ name, evaluators: [{ evaluator: 'builtin.pii_leak' }] }));
  const sidecar = await startSidecar({ config: { evals } });
  await sidecar.sendSpans(agentSpans());
  await sidecar.scoredTurns(1);
  const api = remoteService(dashboardRoutes, { endpoint: sidecar.urls.admin });
  for (const { id, eval: name } of (await api.getTurn({ turn: 1 })).results) {
    await api.putLabel({ turn: 1, result_id: id, mark: name === 'a' ? 'right' : 'wrong' });
  }
  const { stdout } = await runCli(['labels', 'export'], { cwd: sidecar.dir });
  const rows = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(Object.fromEntries(rows.map((row) => [row.eval, row.human.pii_leak]))).toEqual({ a: false, b: true });
});
