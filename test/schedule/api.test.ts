import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Validator } from '@cfworker/json-schema';
import { expect, test } from 'vitest';
import { evalSchema } from '../../src/config/sections/eval.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { modulesLoadedBy } from '../support/loaded-modules.ts';
import { chatSpans } from '../support/otlp.ts';
import { judgeForTest, LEAK, RELEVANCE, startWithClient } from './harness.ts';
import { RESOURCE_ID } from './logs-api.ts';

const openapi = JSON.parse(readFileSync('config/openapi.json', 'utf8'));
const fits = (name: string, value: unknown) =>
  new Validator({ components: openapi.components, $ref: `#/components/schemas/${name}` }, '2020-12').validate(value)
    .errors;

test('schedules apply at once, each to its own service, and persist with their switches', async () => {
  const judge = await judgeForTest();
  const config = {
    judge: judge.config,
    evals: [{ name: 'file', evaluators: LEAK }],
    admin: { listen: '127.0.0.1:0', token: 'admin-token' },
  };
  const first = await startWithClient({ config });
  const cli = (...args: string[]) => runCli(['schedule', ...args], { cwd: first.dir });
  const body = { source: { type: 'traces' as const, service_name: 'App-1' }, evaluators: RELEVANCE };
  const created = await first.client.putSchedule({ name: 'one/α', ...body });
  expect(created).toMatchObject({ name: 'one/α', is_enabled: true, state: { origin: 'api', mode: 'continuous' } });
  expect([fits('putScheduleInput', body), fits('putScheduleOutput', created)]).toEqual([[], []]);
  expect(await first.client.putSchedule(created)).toEqual(created);
  expect(await cli('create', 'two', '--service-name', 'App-2', '--evaluator', 'coherence')).toMatchObject({ code: 0 });
  const runsOf = (name: string) => runCli(['eval', 'run', 'list', '--eval', name], { cwd: first.dir });
  expect([await runsOf('two'), await runsOf('tow')]).toMatchObject([{ code: 0, stdout: 'No runs.\n' }, { code: 1 }]);
  expect((await cli('disable', 'file', '-o', 'json')).json()).toMatchObject({ is_enabled: false });

  await first.sendSpans(chatSpans(), { 'service.name': 'App-1' });
  await first.sendSpans(chatSpans(), { 'service.name': 'App-2' });
  expect(await first.resultNames(2)).toEqual([['one/α/relevance'], ['two/coherence']]);
  await first.client.disableSchedule({ name: 'one/α' });
  expect((await first.client.putSchedule({ name: 'one/α', ...body })).is_enabled).toBe(false);
  await first.stop('SIGKILL');

  const second = await startWithClient({ config, dir: first.dir });
  expect((await cli('list')).stdout).toMatch(/file +no +config.*\none\/α +no +api.*\ntwo +yes +api +continuous/);
  await second.client.enableSchedule({ name: 'file' });
  await second.client.deleteSchedule({ name: 'two' });
  await second.sendSpans(chatSpans(), { 'service.name': 'App-2' });
  expect((await second.resultNames(3)).at(-1)).toEqual(['file/pii_leak']);
  await expect(second.client.getSchedule({ name: 'two' })).rejects.toMatchObject({ code: 'not_found' });
  await expect(second.client.putSchedule({ name: 'file', evaluators: LEAK })).rejects.toMatchObject({
    code: 'conflict',
  });
  await second.client.enableSchedule({ name: 'one/α' });
  await second.stop('SIGKILL');

  const withoutJudge = await startWithClient({ dir: first.dir });
  expect((await withoutJudge.client.getSchedule({ name: 'one/α' })).state.problem).toContain('needs a judge');
});

test('a bad schedule is refused with its reason, and none reaches beyond the config', async () => {
  const [judge, other] = [await judgeForTest(), await judgeForTest()];
  const { client, dataDir, idle } = await startWithClient({
    config: { judge: judge.config },
    env: { PRIVATE: 'value' },
  });
  const foundry = (model_config: object) => ({ r: { id: 'builtin.relevance', init_params: { model_config } } });
  const history = { type: 'app_insights', resource_id: RESOURCE_ID };
  const cases: [object, string][] = [
    [{ evaluators: [{ evaluator: 'builtin.relevence' }] }, 'Did you mean "builtin.relevance"'],
    [{ evaluators: [{ evaluator: 'builtin.relevence' }], trigger: { frequency: 'day' } }, 'Unknown evaluator'],
    [{ sampel_rate: 1 }, 'Did you mean "sample_rate"'],
    [{ trigger: { frequency: 'week' } }, 'retention.max_age to 168h'],
    [{ trigger: { cron: '* * * * 1' } }, 'retention.max_age'],
    [{ trigger: { cron: '61 * * * *' } }, 'not a cron expression'],
    [{ trigger: { cron: '0 0 30 2 *' } }, 'no time that recurs'],
    [{ trigger: { cron: '0 * * * *', time_zone: 'Mars/Olympus' } }, 'IANA time zone'],
    [{ source: history, trigger: 'continuous' }, 'cannot be read continuously'],
    [{ source: { ...history, filter: 'nope(' } }, 'filter'],
    [{ evaluators: [{ evaluator: './mine.ts' }] }, 'Unknown evaluator'],
    [{ evaluators: [{ evaluator: 'mine', module: 'mine.ts' }] }, 'Unknown key "module"'],
    [{ evaluators: [{ evaluator: 'mine', command: ['true'] }] }, 'Unknown key "command"'],
    [{ evaluators: [{ $ref: 'other.yaml' }] }, 'Unknown key "$ref"'],
    [{ source: { type: 'local', file: 'rows.jsonl' } }, 'traces or app_insights'],
    [{ evaluators: foundry({ azure_endpoint: other.url }) }, 'judge.base_url'],
    [{ source: { ...history, endpoint: other.url } }, 'Unknown key "endpoint"'],
    [{ source: { ...history, resource_id: `${RESOURCE_ID}/../x` } }, 'Expected /subscriptions'],
  ];
  for (const [change, reason] of cases) {
    await expect(client.putSchedule({ name: 'bad', evaluators: LEAK, ...change })).rejects.toThrow(reason);
  }
  expect(await client.listSchedules()).toEqual({ items: [] });

  const evaluators = foundry({ azure_endpoint: `${judge.url}/?key=model-key`, api_key: 'model-key' });
  const saved = await client.putSchedule({ name: 'ok', description: '${env:PRIVATE}', evaluators, data: history });
  expect(saved).toMatchObject({
    description: '${env:PRIVATE}',
    state: { problem: expect.stringContaining('Add `history') },
  });
  await client.runSchedule({ name: 'ok' });
  await idle('ok');
  expect((await client.listRuns()).items).toMatchObject([{ status: 'failed', error: { code: 'invalid_config' } }]);
  expect(JSON.stringify(saved) + readFileSync(join(dataDir, 'schedules.db-wal'), 'latin1')).not.toContain('model-key');
  expect(other.calls).toEqual([]);
});

test.each([
  ['azureml://registries/azureml-staging/models/Relevance-Evaluator/versions/4', 'relevance'],
  ['azureml://registries/azureml/models/Self-Harm-Related-Content-Evaluator/versions/3', 'self_harm'],
  ['azureml://registries/azureml/models/F1Score-Evaluator/labels/latest', 'f1_score'],
  ['azureml://registries/azureml/models/Bleu-Score-Evaluator/versions/3', 'bleu_score'],
  ['azureai://built-in/evaluators/coherence', 'coherence'],
])('%s is builtin.%s', (id, name) => {
  expect(evalSchema.parse({ name: 'e', evaluators: { mine: { id } } }).evaluators).toMatchObject([
    { name: 'mine', evaluator: `builtin.${name}` },
  ]);
});

test('a mistake in a schedule file is reported with its line', async () => {
  const cwd = tempDir({
    'eval.yaml': 'name: e\nevaluators: [{evaluator: builtin.pii_leak}]\ntrigger:\n  frequency: daily\n',
  });
  const { code, stderr } = await runCli(['schedule', 'create', '--file', 'eval.yaml'], { cwd });
  expect([code, stderr]).toEqual([1, expect.stringContaining('eval.yaml:4:3: trigger.frequency')]);
});

test('importing the package loads no dependency', () => {
  const loaded = modulesLoadedBy(`(await import('turnmark')).createClient();`);
  expect(loaded).toContain('src/api/client.ts');
  expect(loaded).not.toContain('node_modules');
});
