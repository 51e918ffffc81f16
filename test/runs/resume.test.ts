import { expect, test } from 'vitest';
import { spawnCli, tempDir } from '../support/cli.ts';
import { until } from '../support/server.ts';
import { evalIn, jsonl, judgeForTest, numbered, openService, uses } from './support.ts';

/** A run of 30 rows whose judge answers 12 calls, and then none until it is released. */
async function stalledRun(...flags: string[]) {
  let isStalled = true;
  const judge = await judgeForTest({
    reply: (_call, count) => (isStalled && count > 12 ? new Promise(() => {}) : undefined),
  });
  const dir = tempDir({
    'turnmark.yaml': {
      judge: { ...judge.config, concurrency: 4 },
      evals: [{ name: 'e', source: { type: 'local', file: 'rows.jsonl' }, evaluators: uses('relevance') }],
    },
    'rows.jsonl': jsonl(numbered(30, (index) => ({ query: `Question ${index}`, response: 'An answer' }))),
  });
  const { service, config } = await openService({}, dir);
  const cli = spawnCli(['eval', 'run', 'start', ...flags], { cwd: dir });
  const latest = async () => (await service.listRuns({})).items[0];
  await until(async () => (await latest())?.progress.done === 12 && judge.calls.length === 16);
  return { ...cli, judge, config, service, latest, run: evalIn(dir), release: () => (isStalled = false) };
}

test.each(['SIGINT', 'SIGKILL'] as const)(
  'after %s, starting again pays only for the unfinished rows',
  async (signal) => {
    const { child, exited, judge, latest, run, release } = await stalledRun();
    child.kill(signal);
    expect(await exited).toBe(signal === 'SIGINT' ? 1 : null);
    const { id, status } = await latest();
    expect(status).toBe('interrupted');
    release();
    expect((await run('run start -o json')).json()).toMatchObject({
      id,
      status: 'completed',
      result_counts: { total: 30, passed: 30 },
    });
    expect(judge.calls).toHaveLength(16 + 18);
  },
);

test('a run outlives --no-wait, stops when canceled, and resumes only with the same judge', async () => {
  const { exited, judge, config, service, latest, run, release } = await stalledRun('--no-wait');
  expect(await exited).toBe(0);
  const { id } = await latest();
  expect((await run('run cancel -o json')).json()).toMatchObject({ status: 'canceled', progress: { done: 12 } });
  release();
  config.judge.model = 'another';
  await expect(service.resumeRun({ run: id })).rejects.toThrow('have changed since this run began');
  expect((await run('run resume -o json')).json().result_counts.passed).toBe(30);
  expect(judge.calls).toHaveLength(16 + 18);
  expect((await run(`run delete ${id}`)).stderr).toContain('--force');
});

test('resuming a completed run tries its errored rows again, and no others', async () => {
  const judge = await judgeForTest({ reply: (_call, count) => (count === 2 ? { status: 400 } : undefined) });
  const { service, run } = await openService({ judge: judge.config });
  const { id, result_counts } = await run(
    { evaluators: uses('relevance') },
    numbered(3, (index) => ({ query: `Question ${index}`, response: 'An answer' })),
  );
  expect(result_counts).toMatchObject({ passed: 2, errored: 1 });
  expect(await service.resumeRun({ run: id })).toMatchObject({ result_counts: { total: 3, passed: 3 }, unscored: [] });
  expect(judge.calls).toHaveLength(4);
  await expect(service.resumeRun({ run: id })).rejects.toThrow('already completed');
});
