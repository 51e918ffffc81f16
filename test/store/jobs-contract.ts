// What runs, schedules and labels need of a store, on either engine.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { evalSchema } from '../../src/config/sections/eval.ts';
import { exportedRun } from '../../src/cli/eval/exported-run.ts';
import { compareRuns } from '../../src/jobs/runs/compare.ts';
import { Scheduler, type SchedulerOptions } from '../../src/jobs/schedules/scheduler.ts';
import { compileTimetable } from '../../src/jobs/schedules/timetable.ts';
import { createTurn } from '../../src/model/turn.ts';
import { importJobs } from '../../src/store/import-jobs.ts';
import { LabelStore } from '../../src/store/labels.ts';
import { Leases } from '../../src/store/leases.ts';
import { eraseTracesFromRuns, expireScheduledRunText } from '../../src/store/runs/erase.ts';
import { RunStore } from '../../src/store/runs/store.ts';
import { ScheduleStore } from '../../src/store/schedules.ts';
import type { Store, StoreLocation } from '../../src/store/store.ts';
import { judgeForTest, numbered, openService, uses } from '../runs/support.ts';
import { tempDir } from '../support/cli.ts';
import { until } from '../support/server.ts';
import { openTestStore } from '../support/stores.ts';

const RELEASED = 'test/fixtures/released-jobs';
const HOUR = 3_600_000;
const row = (query: string, response = 'yes') => ({ query, response, ground_truth: 'yes', trace_id: `trace ${query}` });

/** A folder as version 0.1.0 left it: a run with every kind of result, a scheduled run, an added turn and a label. */
export function releasedStore(): Promise<Store> {
  const data_dir = tempDir();
  for (const name of ['runs.db', 'schedules.db', 'labels.db']) {
    writeFileSync(join(data_dir, name), gunzipSync(readFileSync(join(RELEASED, `${name}.gz`))));
  }
  return openTestStore({ data_dir });
}

export async function expectReleasedJobs(store: Store) {
  const { service } = await openService({}, undefined, store);
  const exported = JSON.parse(readFileSync(join(RELEASED, 'exported.json'), 'utf8'));
  const [run, scheduled] = (await service.listRuns({})).items;
  const { id, created_at, result_counts, pass_rate, usage, dataset_version } = exported.run;
  expect(run).toMatchObject({ id, created_at, result_counts, pass_rate, usage, dataset_version, status: 'completed' });
  const { items } = await service.listRunItems({ run: id });
  expect(items).toMatchObject(exported.items);

  // Totals that the migration counted again are the ones that the rows give.
  const file = await exportedRun(join(RELEASED, 'exported.json'));
  expect(run).toMatchObject({ coverage: 2 / 5, partly_scored: 1 });
  expect(run.per_testing_criteria_results.map(({ coverage }) => coverage)).toEqual([2 / 5, 4 / 5, null]);
  for (const [index, { unscored, ...figures }] of file.run!.per_testing_criteria_results.entries()) {
    expect(run.per_testing_criteria_results[index]).toEqual({ ...figures, unscored: expect.arrayContaining(unscored) });
  }
  const stored = await service.compareRuns({ baseline: id, run: id });
  expect(stored.evaluators).toEqual((await compareRuns(file, { label: id, run, items })).evaluators);
  expect((await service.listRunItems({ run: id, status: 'errored' })).total_count).toBe(1);

  const versions = await service.listVersions({ kind: 'datasets', name: 'golden' });
  expect(versions.items).toMatchObject([
    { version: '2', row_count: 6, added_rows: 1 },
    { version: '1', row_count: 5 },
  ]);
  expect((await service.getAsset({ kind: 'evaluators', name: 'polite' })).definition).toMatchObject({
    dimensions: [{ id: 'polite', description: 'Is polite.' }],
  });
  expect((await service.listEvals({})).items.map(({ name }) => name)).toEqual(['offline', 'daily']);

  const settings = await new ScheduleStore(store).settings();
  expect([[...settings.definitions.keys()], [...settings.disabled]]).toEqual([['daily'], ['off']]);
  const [progress] = (await new ScheduleStore(store).progress<any>()).get('daily')!.values();
  expect(progress.lastRunId).toBe(scheduled.id);
  expect(await new LabelStore(store).rows({ limit: 9 })).toMatchObject([
    { rows: [{ query: 'Where are the quokkas?', human: { pii_leak: false } }] },
  ]);

  const scheduledRows = async () => JSON.stringify(await service.listRunItems({ run: scheduled.id }));
  expect(await scheduledRows()).toContain('quokkas');
  while (await expireScheduledRunText(store, Date.parse(scheduled.finished_at!) + 1));
  expect(await scheduledRows()).not.toContain('quokkas');
}

export function jobsContract(newLocation: () => StoreLocation) {
  const open = async (settings = {}, location = newLocation()) =>
    openService(settings, undefined, await openTestStore(location));

  test('a run that one process made is listed, paged, compared and deleted by another', async () => {
    const location = newLocation();
    const [one, other] = [await open({}, location), await open({}, location)];
    const evaluators = uses('f1_score');
    const long = 'NUL \0, a lone \ud800 and '.padEnd(900_000, 'x');
    const before = await one.run({ evaluators }, [
      ...numbered(2500, (index) => row(`q${index}`)),
      ...numbered(4, () => row(long)),
    ]);
    const after = await one.run(
      { evaluators },
      numbered(2500, (index) => row(`q${index}`, index % 1000 ? 'yes' : '')),
    );
    const { service } = other;
    expect((await service.listRuns({ eval: 'test', limit: 1 })).items).toMatchObject([
      { id: after.id, blank_answers: 3 },
    ]);
    const failed = await service.listRunItems({ run: after.id, status: 'failed', limit: 2 });
    expect(failed).toMatchObject({ total_count: 3, continuation_token: '1001', items: [{ blank_answer: true }, {}] });
    const large = await service.listRunItems({ run: before.id, after: '2500' });
    expect([large.count, large.items[0].datasource_item.query === long]).toEqual([2, true]);
    expect(await service.compareRuns({ baseline: before.id, run: after.id })).toMatchObject({
      changes: { regressed: 3, unchanged: 2497, baseline_only: 4 },
      flips: [{ query: 'q0' }, { query: 'q1000' }, { query: 'q2000' }],
    });
    await service.deleteRun({ run: before.id });
    expect(await service.deleteEval({ eval: 'test' })).toEqual({ deleted: 1 });
    expect([(await service.listRuns({})).count, await new RunStore(other.store).contents.used()]).toEqual([0, []]);
  });

  test('versions that are published at once each get a number of their own', async () => {
    const location = newLocation();
    const sides = [await open({}, location), await open({}, location)];
    const published = await Promise.all(
      numbered(6, async (index) => {
        const { service } = sides[index % 2];
        return service.publishDataset({ name: 'd', ...(await service.uploadRows({ rows: [row(`q${index}`)] })) });
      }),
    );
    expect(published.map(({ version }) => version).toSorted()).toEqual(['1', '2', '3', '4', '5', '6']);
    await sides[0].service.deleteAsset({ kind: 'datasets', name: 'd', version: '6' });
    expect((await sides[1].service.listAssets({ kind: 'datasets' })).items).toMatchObject([{ version: '5' }]);
    expect(await sides[1].service.deleteAsset({ kind: 'datasets', name: 'd' })).toEqual({ deleted: 5 });
  });

  test('a job has one owner, who loses it when it is canceled', async () => {
    const { jobs } = new RunStore(await openTestStore(newLocation()));
    const id = await jobs.create({ kind: 'dataset', plan: {}, progress: {} as any });
    const owners = (await Promise.all([jobs.claim(id), jobs.claim(id)])).filter((owner) => owner !== undefined);
    expect(owners).toHaveLength(1);
    const job = await jobs.get(id);
    expect([job.status, await jobs.save(job, owners[0])]).toEqual(['in_progress', true]);
    await jobs.setStatus(id, 'canceled');
    await jobs.setStatus(id, 'completed', { owner: owners[0] });
    expect([(await jobs.get(id)).status, await jobs.save(job, owners[0])]).toEqual(['canceled', false]);
  });

  test('errored rows are listed and resumed, and an erased row keeps only its score', async () => {
    let isDown = true;
    const judge = await judgeForTest({
      reply: ({ data }) => (isDown && data.includes('secret') ? { status: 400 } : undefined),
    });
    const { run, service, store } = await open({ judge: judge.config });
    const { id } = await run({ evaluators: uses('relevance', 'f1_score') }, [row('secret', 'no'), row('kept')]);
    expect(await service.listRunItems({ run: id, status: 'errored' })).toMatchObject({
      total_count: 1,
      items: [{ status: 'failed' }],
    });
    isDown = false;
    expect(await service.resumeRun({ run: id })).toMatchObject({ result_counts: { total: 2 }, unscored: [] });
    expect(await eraseTracesFromRuns(store, new Set(['trace secret']))).toBe(1);
    const { items } = await service.listRunItems({ run: id });
    expect(items.map(({ results }) => results[0])).toMatchObject([{ score: 5, reason: '' }, { score: 5 }]);
    expect(JSON.stringify(items)).not.toContain('secret');
  });

  test('labels of two evals on one turn both stay, and go with their conversation or user', async () => {
    const labels = new LabelStore(await openTestStore(newLocation()));
    const record: any = {
      traceId: 't',
      answerSpanId: 's',
      level: 'turn',
      conversationId: 'c',
      turn: createTurn({ query: 'q' }),
    };
    const result = (evalName: string): any => ({
      id: evalName,
      evalName,
      criterion: { name: 'relevance' },
      outcome: { status: 'scored', passed: true },
    });
    await labels.set(record, result('a'), 'wrong');
    await labels.set(record, result('a'), 'right');
    await labels.set(record, result('b'), 'wrong');
    expect(await labels.marksOf(['a', 'b', 'c'])).toEqual(
      new Map([
        ['a', 'right'],
        ['b', 'wrong'],
      ]),
    );
    expect(await labels.list(1)).toMatchObject([{ resultId: 'b', traceId: 't', verdict: 'pass', query: 'q' }]);
    expect(await labels.countsByEvaluator()).toEqual([{ evaluator: 'relevance', right: 1, wrong: 1 }]);
    expect((await labels.rows({ limit: 9, traceId: 't' }))[0].rows).toMatchObject([
      { eval: 'a', human: { relevance: true } },
      { eval: 'b', human: { relevance: false } },
    ]);
    expect([await labels.deleteOfTurns([], ['c']), await labels.rows({ limit: 9 })]).toEqual([2, []]);

    await labels.set({ ...record, turn: createTurn({ query: 'q', userId: 'ada' }) }, result('a'), 'right');
    expect([await labels.deleteOfUser('adam'), await labels.deleteOfUser('ada')]).toEqual([0, 1]);
  });

  /** Schedulers with an hourly schedule on one store and one clock. A run lasts until the test ends it. */
  async function schedulers(...options: Partial<SchedulerOptions>[]) {
    const location = newLocation();
    const definition = evalSchema.parse({ name: 'e', trigger: { frequency: 'hour' }, evaluators: uses('pii_leak') });
    const timetable = await compileTimetable(definition.trigger as any, 0);
    const rig = { now: HOUR, runs: [] as any[], all: [] as Scheduler[], leases: [] as Leases[] };
    for (const [index, own] of options.entries()) {
      const store = await openTestStore(location);
      rig.leases.push(new Leases(store, `sidecar ${index}`));
      const scheduler = new Scheduler({
        store: new ScheduleStore(store),
        leases: rig.leases[index],
        startsRuns: () => true,
        now: () => rig.now,
        turnsPerHour: () => 100,
        historyDelayMs: () => 0,
        log: { seal() {}, isOverSize: () => false, leadMs: 0 },
        execute: (_definition, run, signal) =>
          new Promise((resolve, reject) => {
            signal.addEventListener('abort', reject);
            rig.runs.push({
              ...run,
              by: index,
              signal,
              end: () => resolve({ runId: run.key, judged: run.judgeLimit! }),
            });
          }),
        onFailure() {},
        ...own,
      });
      scheduler.replace([{ definition, timetable }]);
      rig.all.push(scheduler);
    }
    const tick = () => Promise.all(rig.all.map((scheduler) => scheduler.tick()));
    await tick();
    return Object.assign(rig, { tick });
  }

  test('of sidecars that read one log, one runs each window, and another takes over when its lease ends', async () => {
    const rig = await schedulers({}, {}, {});
    rig.now += HOUR;
    await rig.tick();
    await rig.tick();
    expect(rig.runs).toMatchObject([{ window: { from: HOUR, to: 2 * HOUR } }]);
    expect(rig.all.map((scheduler) => scheduler.isRunning('e'))).toEqual([true, true, true]);

    const [first] = rig.runs;
    await rig.leases[first.by].acquire('schedule/e', 0);
    await rig.all[(first.by + 1) % 3].tick();
    await rig.tick();
    expect([first.signal.aborted, rig.runs.length, rig.runs[1].key]).toEqual([true, 2, first.key]);
    rig.runs[1].end();
    await until(async () => (await rig.tick()) && rig.all.every((scheduler) => !scheduler.isRunning('e')));
    expect(rig.runs).toHaveLength(2);
  });

  test('sidecars with a log each all run a window that one is asked for, and share the budget', async () => {
    const rig = await schedulers({ logId: 'a' }, { logId: 'b' });
    rig.now += 1000;
    await rig.all[0].request('e');
    await rig.tick();
    expect(rig.runs.map(({ by, judgeLimit }) => [by, judgeLimit])).toEqual([
      [0, 50],
      [1, 50],
    ]);
    expect(rig.runs[0].key).not.toBe(rig.runs[1].key);
    await Promise.all(rig.all.map((scheduler) => scheduler.stop()));
  });

  test("a released folder's jobs are imported whole, once, and beside those of another", async () => {
    const [released, store] = [await releasedStore(), await openTestStore(newLocation())];
    expect(await importJobs(released, store, 'a')).toEqual({
      runs: 2,
      generations: 0,
      versions: 3,
      schedules: 1,
      labels: 1,
    });
    expect(Object.values(await importJobs(released, store, 'a'))).toEqual([0, 0, 0, 0, 0]);
    expect([...(await new ScheduleStore(store).progress()).get('daily')!.keys()]).toEqual(['a']);
    await expectReleasedJobs(store);

    const other = await openService();
    await other.service.publishDataset({ name: 'golden', ...(await other.service.uploadRows({ rows: [row('q')] })) });
    const { id } = await other.run({ dataset: 'golden', evaluators: uses('f1_score') });
    await importJobs(other.store, store, 'b');
    const { service } = await openService({}, undefined, store);
    expect(await service.getRun({ run: id })).toMatchObject({ dataset_version: '3', result_counts: { passed: 1 } });
    expect((await service.listDatasetRows({ name: 'golden', version: '3' })).items).toEqual([row('q')]);
  });
}
