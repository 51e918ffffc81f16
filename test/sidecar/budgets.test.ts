import { join } from 'node:path';
import { writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { jsonl, judgeForTest, numbered } from '../runs/support.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { startServer, until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';

const RELEVANCE = [{ evaluator: 'builtin.relevance' }];
const USAGE = { prompt_tokens: 900, completion_tokens: 100 };
const evalFor = (name: string, more = {}) => ({
  name,
  source: { type: 'traces', service_name: name },
  evaluators: RELEVANCE,
  ...more,
});

async function start(config: object, dir?: string) {
  const sidecar = await startSidecar({ config, dir });
  let sent = 0;
  return {
    ...sidecar,
    status: async (): Promise<any> => (await fetch(`${sidecar.urls.admin}/api/v1/status`)).json(),
    send: (service: string, count: number) =>
      sidecar.sendSpans(numbered(count, () => chatSpans({ response: `Answer ${++sent}.` })).flat(), {
        'service.name': service,
      }),
    scored: (evalName: string) =>
      sidecar
        .turns()
        .flatMap(({ results }) => results)
        .filter((result) => result.evalName === evalName && result.outcome.status === 'scored').length,
  };
}

test('a flood from staging leaves production its share of the day', async () => {
  const judge = await judgeForTest({ reply: () => ({ usage: USAGE }) });
  const budget = { turns_per_hour: 10_000, tokens_per_day: 100_000 };
  const sidecar = await start({
    judge: { ...judge.config, budget },
    evals: [evalFor('staging'), evalFor('production')],
  });
  await sidecar.send('staging', 300);
  await sidecar.scoredTurns(300);
  await sidecar.send('production', 15);
  await until(() => sidecar.scored('production') === 15);
  expect((await sidecar.status()).problems).toMatchObject([{ subject: 'judge.budget.tokens_per_day' }]);
});

test('an eval has its own judge, gateway headers, budget, floor and webhook', async () => {
  const [usual, strong] = [await judgeForTest({ score: () => 1 }), await judgeForTest({ score: () => 1 })];
  const alerts: any[] = [];
  const hooks = await startServer(({ url }, body, response) => {
    alerts.push({ url, ...JSON.parse(body.toString()) });
    response.end();
  });
  onTestFinished(() => hooks.close());
  const config = {
    judge: usual.config,
    judges: { strong: { ...strong.config, model: 'large', headers: { 'Ocp-Apim-Subscription-Key': 'gate\n' } } },
    alerts: {
      webhooks: ['pager', 'chat'].map((name) => ({ name, url: `${hooks.url}/${name}` })),
      quality: { min_sample: 3 },
      check_every: '100ms',
    },
    evals: [
      evalFor('staging'),
      evalFor('production', {
        judge: 'strong',
        budget: { turns_per_hour: 20 },
        alerts: { relevance: { floor: 0.95, to: 'pager' } },
      }),
    ],
  };
  const sidecar = await start(config);
  await sidecar.send('staging', 4);
  await sidecar.send('production', 5);
  await sidecar.scoredTurns(9);
  expect([usual.calls.length, strong.calls.length]).toEqual([4, 5]);
  expect(strong.calls[0]).toMatchObject({ body: { model: 'large' }, headers: { 'ocp-apim-subscription-key': 'gate' } });
  expect(usual.calls[0].headers['ocp-apim-subscription-key']).toBeUndefined();
  expect((await sidecar.status()).judge.other_budgets).toContainEqual({
    of: 'evals.production',
    name: 'turns_per_hour',
    limit: 20,
    spent: expect.any(Number),
  });
  writeFileSync(
    join(sidecar.dir, 'rows.jsonl'),
    jsonl([{ query: 'When?', response: 'Now.', human: { relevance: 1 } }]),
  );
  const calibration = await runCli(['calibrate', 'rows.jsonl', '--eval', 'production'], { cwd: sidecar.dir });
  expect(calibration.stdout).toContain('relevance (large)');
  const doctor = await runCli(['doctor'], { cwd: sidecar.dir });
  expect(doctor.stdout).toMatch(/judges\.strong.*large is not fit to judge/);
  await until(() => alerts.length);
  await sidecar.stop();
  expect(alerts).toMatchObject([{ url: '/pager', kind: 'quality_fell', eval: 'production' }]);
});

test.each([
  [{ judge: 'strnog' }, 'There is no judges.strnog. Did you mean'],
  [{ alerts: { relevanse: { floor: 0.9 } } }, 'no result named "relevanse"'],
  [{ alerts: { relevance: { to: 'pagr' } } }, 'No entry of alerts.webhooks is named "pagr"'],
  [{ budget: { usd_per_day: 1 } }, 'needs judge.budget.prices'],
])('an eval with %j is refused', async (more, problem) => {
  const judge = { base_url: 'http://127.0.0.1:9/v1', model: 'unused' };
  const alerts = { webhooks: [{ name: 'pager', url: 'http://127.0.0.1:9/' }] };
  await expect(start({ judge, judges: { strong: judge }, alerts, evals: [evalFor('live', more)] })).rejects.toThrow(
    problem,
  );
});

test('what was spent counts live turns, runs and calibration, in tokens and in dollars', async () => {
  const judge = await judgeForTest({ reply: () => ({ usage: USAGE }) });
  const rows = numbered(3, (index) => ({ query: 'When?', response: `At ${index}.`, human: { relevance: index + 2 } }));
  const offline = { name: 'offline', source: { type: 'local', file: 'rows.jsonl' }, evaluators: RELEVANCE };
  const sidecar = await start(
    { judge: { ...judge.config, budget: { prices: { input: 1, output: 11 } } }, evals: [evalFor('live'), offline] },
    tempDir({ 'rows.jsonl': jsonl(rows) }),
  );
  await sidecar.send('live', 2);
  await sidecar.scoredTurns(2);
  const run = await runCli(['eval', 'run', 'start', '--eval', 'offline'], { cwd: sidecar.dir });
  const calibration = await runCli(['calibrate', 'rows.jsonl'], { cwd: sidecar.dir });
  expect(judge.calls).toHaveLength(8);
  for (const { stdout } of [run, calibration]) expect(stdout).toContain('$0.006');
  const { budget, judges } = await until(async () => {
    const status = await sidecar.status();
    return status.judge.judges[0].tokens_today === 8000 && status.judge;
  });
  expect(budget).toContainEqual({ name: 'tokens_per_day', limit: 10_000_000, spent: 8000 });
  expect(judges[0].usd_today).toBeCloseTo(0.016, 9);
});

test("a custom evaluator that hangs holds up no other eval's", async () => {
  const dir = tempDir({ 'quick.mjs': 'export default { evaluate: () => 1 };' });
  writeFileSync(join(dir, 'hangs.mjs'), 'export default { evaluate: () => new Promise(() => {}) };');
  const evaluators = ['hangs', 'quick'].map((name) => ({ name, module: `${name}.mjs`, concurrency: 1, timeout: '5m' }));
  const evals = evaluators.map(({ name }) => evalFor(name, { evaluators: [{ evaluator: name }] }));
  const sidecar = await start({ judge: { max_waiting: 30 }, evaluators, evals }, dir);
  await sidecar.send('hangs', 60);
  await until(() => sidecar.turns().length === 60);
  await sidecar.send('quick', 10);
  await until(() => sidecar.scored('quick') === 10);
  expect(sidecar.scored('hangs')).toBe(0);
});
