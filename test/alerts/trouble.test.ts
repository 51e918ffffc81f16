import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { clockEarlyInTheHour } from '../support/clock.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans } from '../support/otlp.ts';
import { startServer, until } from '../support/server.ts';
import { startSidecar, type SidecarOptions } from '../support/sidecar.ts';

const turns = (count: number, fields = {}) => Array.from({ length: count }, () => chatSpans(fields)).flat();

async function watch({
  judge = {},
  evaluator = 'relevance',
  trigger = 'continuous',
  ...options
}: { judge?: object; evaluator?: string; trigger?: unknown } & SidecarOptions = {}) {
  const alerts: any[] = [];
  const hook = await startServer((_request, body, response) => {
    alerts.push(JSON.parse(body.toString()));
    response.end();
  });
  onTestFinished(() => hook.close());
  const config = {
    judge,
    assembly: { late_wait: '200ms' },
    evals: [{ name: 'live', trigger, evaluators: [{ evaluator: `builtin.${evaluator}` }] }],
    alerts: { webhooks: [{ url: hook.url }], check_every: '100ms' },
  };
  const sidecar = await startSidecar({ config, ...options });
  const get = async (path: string): Promise<any> => (await fetch(`${sidecar.urls.admin}/api/v1/${path}`)).json();
  const alertsOf = (kind: string) => alerts.filter((alert) => alert.kind === kind);
  return { sidecar, get, alertsOf };
}

test.each([
  ['answers 503', { status: 503 }, 'judge_unavailable'],
  ['answers 401', { status: 401 }, 'judge_auth'],
  ['says nothing', 'silence', 'judge_timeout'],
])('a judge that %s is named in the status, coverage and an alert, until it is back', async (_, reply, cause) => {
  let isDown = true;
  const judge = await startJudge({
    reply: () => (isDown ? (reply === 'silence' ? new Promise(() => {}) : (reply as any)) : undefined),
  });
  onTestFinished(() => judge.close());
  const { sidecar, get, alertsOf } = await watch({ judge: { ...judge.config, timeout: '500ms' } });
  await sidecar.sendSpans(turns(4));
  await until(() => alertsOf('judge_failing').length === 1);
  const { problems } = await get('status');
  expect(problems).toMatchObject([
    { kind: 'judge', subject: 'judge', cause, message: expect.stringMatching(/check /i) },
  ]);
  expect(alertsOf('judge_failing')).toMatchObject([{ state: 'firing', cause, message: problems[0].message }]);
  const { totals, evals } = await get('overview');
  expect(totals.coverage).toBe(0);
  expect(evals[0].evaluators[0].pending + totals.errored).toBe(4);
  expect(await sidecar.metric('turnmark_problems', { kind: 'judge' })).toBe(1);

  isDown = false;
  await sidecar.sendSpans(turns(1));
  await until(() => alertsOf('judge_failing').length === 2);
  expect(alertsOf('judge_failing')[1].state).toBe('recovered');
  expect((await get('status')).problems).toEqual([]);
});

test.each([{ turns_per_hour: 2 }, { tokens_per_day: 10 }])(
  'a budget of %o is named until it is raised',
  async (budget) => {
    const judge = await startJudge();
    onTestFinished(() => judge.close());
    const { env } = clockEarlyInTheHour();
    const first = await watch({ judge: { ...judge.config, budget }, env });
    await first.sidecar.sendSpans(turns(12));
    await first.sidecar.scoredTurns(12);
    await until(() => first.alertsOf('over_budget').length === 1);
    const subject = `judge.budget.${Object.keys(budget)[0]}`;
    expect(first.alertsOf('over_budget')[0].message).toContain(subject);
    expect((await first.get('status')).problems).toMatchObject([{ kind: 'budget', subject }]);
    expect((await first.get('overview')).totals.coverage).toBeLessThan(0.5);
    const cli = (...args: string[]) => runCli(args, { cwd: first.sidecar.dir });
    const [doctor, explain] = await Promise.all([cli('doctor'), cli('explain', first.sidecar.turns()[0].traceId)]);
    expect(doctor.stdout).toMatch(new RegExp(`warn +sidecar: .*${subject}`));
    expect(explain.stdout).toMatch(new RegExp(`Right now: .*${subject}`));
    await first.sidecar.stop();

    const second = await watch({ judge: judge.config, dir: first.sidecar.dir, env });
    await second.sidecar.sendSpans(turns(1));
    await until(() => second.alertsOf('over_budget').length === 1);
    expect(second.alertsOf('over_budget')[0].state).toBe('recovered');
    expect((await second.sidecar.scoredTurns(13)).at(-1)!.results).toMatchObject([{ outcome: { status: 'scored' } }]);
  },
);

test('turns without content raise an alert and a warning, and content ends both', async () => {
  const { sidecar, get, alertsOf } = await watch({ evaluator: 'pii_leak' });
  const attributes = { 'gen_ai.input.messages': '', 'gen_ai.output.messages': '' };
  await sidecar.sendSpans(turns(10, { attributes }));
  await until(() => alertsOf('coverage_low').length === 1);
  expect(alertsOf('coverage_low')[0]).toMatchObject({
    cause: 'content_missing',
    message: expect.stringMatching(/^0 of the last 10/),
  });
  expect((await get('overview')).missing_content).toHaveLength(1);

  await sidecar.sendSpans(turns(1), { 'service.name': 'another' });
  await sidecar.scoredTurns(11);
  expect((await get('overview')).missing_content).toHaveLength(1);
  await sidecar.sendSpans(turns(80));
  await until(() => alertsOf('coverage_low').length === 2);
  expect((await get('overview')).missing_content).toEqual([]);
});

test('a judge that only a schedule uses is named at the start, and so is its trouble', async () => {
  let isDown = true;
  const judge = await startJudge({ reply: () => (isDown ? { status: 401 } : undefined) });
  onTestFinished(() => judge.close());
  const { sidecar, get, alertsOf } = await watch({ judge: judge.config, trigger: { cron: '* * * * * *' } });
  expect(JSON.parse(sidecar.output.stdout).judge).toMatchObject({ model: 'stand-in' });
  await sidecar.sendSpans(turns(1));
  await until(() => alertsOf('schedule_failing').length === 1);
  expect(alertsOf('schedule_failing')[0].message).toContain('judge.api_key');
  expect((await get('status')).problems).toMatchObject([{ kind: 'schedule', subject: 'evals.live' }]);

  isDown = false;
  await sidecar.sendSpans(turns(1));
  await until(() => alertsOf('schedule_failing').length === 2);
  expect(judge.calls).toHaveLength(2);
});
