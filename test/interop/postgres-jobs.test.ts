import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startPostgres, type Postgres } from '../../scripts/postgres/server.ts';
import { evalIn, jsonl, judgeForTest, numbered, uses } from '../runs/support.ts';
import { LEAK, startWithClient } from '../schedule/harness.ts';
import { jobsContract } from '../store/jobs-contract.ts';
import { tempDir } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { newLocation, storeSection } from '../support/stores.ts';

let postgres: Postgres;
beforeAll(async () => void (postgres = await startPostgres()));
afterAll(() => postgres.remove());

describe('jobs', () => jobsContract(() => newLocation(postgres.url)));

test('two sidecars have one list of schedules and runs, and a scheduled run covers the traffic of both', async () => {
  const config = { store: storeSection(postgres.url) };
  const [one, other] = await Promise.all([startWithClient({ config }), startWithClient({ config })]);
  await one.client.putSchedule({ name: 'daily', trigger: { frequency: 'day' }, evaluators: LEAK });
  expect((await other.client.listSchedules()).items).toMatchObject([{ name: 'daily', is_enabled: true }]);
  await other.client.putSchedule({ name: 'live', evaluators: LEAK });
  await one.client.getSchedule({ name: 'live' });
  await one.sendSpans(chatSpans());
  await other.sendSpans([...chatSpans(), ...chatSpans({ response: 'Write to ann@harbour.io' })]);
  await until(async () => (await one.client.listTurns({})).items.length === 3);

  expect((await one.run('daily')).problem).toBeNull();
  const { items } = await other.client.listRuns();
  expect(items.map(({ result_counts: { total, failed } }) => `${failed} of ${total}`).toSorted()).toEqual([
    '0 of 1',
    '1 of 2',
  ]);
  await other.client.disableSchedule({ name: 'daily' });
  expect(await one.client.getSchedule({ name: 'daily' })).toMatchObject({
    is_enabled: false,
    state: { scored_until: null },
  });
});

test('a run outlasts a server that is killed under it, and pays for no row twice', async () => {
  const judge = await judgeForTest({
    async reply(_call, count) {
      if (count !== 10) return;
      await postgres.stop('SIGKILL');
      await postgres.start();
    },
  });
  const evals = [{ name: 'e', source: { type: 'local', file: 'rows.jsonl' }, evaluators: uses('relevance') }];
  const dir = tempDir({
    'turnmark.yaml': { store: storeSection(postgres.url), judge: { ...judge.config, concurrency: 2 }, evals },
    'rows.jsonl': jsonl(numbered(40, (index) => ({ query: `q${index}`, response: 'Yes.' }))),
  });
  const run = await evalIn(dir)('run start --fail-on any-failure -o json');
  expect([run.code, run.json().result_counts?.passed, judge.calls.length]).toEqual([0, 40, 40]);
});
