import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { judgeForTest, LEAK, RELEVANCE, startWithClient } from './harness.ts';

const evalsNamed = (name: string) => ({ evals: [{ name, evaluators: LEAK }] });

test('each way of saving applies new evals, an invalid edit changes nothing, and no request is dropped', async () => {
  const dir = tempDir({
    '..1/evals.yaml': evalsNamed('mounted'),
    'entry.yaml': { name: 'referenced', evaluators: LEAK },
  });
  const at = (name: string) => join(dir, name);
  symlinkSync('..1', at('..data'));
  symlinkSync('..data/evals.yaml', at('evals.yaml'));
  const sidecar = await startWithClient({ dir, config: { evals_file: 'evals.yaml' } });
  const settings = JSON.parse(readFileSync(at('turnmark.yaml'), 'utf8'));
  const save = (file: string, changes: object) =>
    writeFileSync(at(file), JSON.stringify({ ...settings, ...changes }, null, 1));
  const names = async () => (await sidecar.client.listSchedules()).items.map(({ name }) => name).join();
  let sent = 0;
  const becomes = (expected: string) =>
    until(async () => {
      await sidecar.sendSpans(chatSpans());
      sent++;
      return (await names()) === expected;
    });
  const logs = (text: string) => until(() => sidecar.output.stderr.includes(text));

  save('turnmark.yaml', evalsNamed('in-place'));
  await becomes('in-place,mounted');

  save('turnmark.yaml~', { ...evalsNamed('renamed'), retention: { max_age: '1h' } });
  renameSync(at('turnmark.yaml~'), at('turnmark.yaml'));
  await becomes('renamed,mounted');
  await logs('A restart is needed to apply retention.max_age"');

  mkdirSync(at('..2'));
  writeFileSync(at('..2/evals.yaml'), JSON.stringify({ evals: [{ $ref: at('entry.yaml') }] }));
  symlinkSync('..2', at('..data_tmp'));
  renameSync(at('..data_tmp'), at('..data'));
  rmSync(at('..1'), { recursive: true });
  await becomes('renamed,referenced');

  writeFileSync(at('entry.yaml'), JSON.stringify({ name: 'signalled', evaluators: LEAK }));
  sidecar.child.kill('SIGHUP');
  await becomes('renamed,signalled');

  save('turnmark.yaml', { evals: [{ name: 'bad', evaluators: [{ evaluator: 'builtin.nope' }] }] });
  await logs('Unknown evaluator');
  expect(sidecar.output.stderr).toMatch(/turnmark\.yaml:\d+:\d+: Unknown evaluator/);
  writeFileSync(at('turnmark.yaml'), '\n');
  await logs('is empty');
  await becomes('renamed,signalled');
  const results = await sidecar.resultNames(sent);
  expect([results.length, results.at(-1)!.toSorted()]).toEqual([sent, ['renamed/pii_leak', 'signalled/pii_leak']]);
});

const azd = (evaluator: string) => ({
  datasets: [{ name: 'golden' }],
  evaluators: [{ name: 'registered' }],
  evals: [
    {
      name: 'ci',
      dataset: 'golden',
      evaluators: [{ evaluator, data_mapping: { ground_truth: '{{item.expected}}' } }, { evaluator: 'registered' }],
    },
    { name: 'recent', source: { type: 'traces', max_traces: 20 }, evaluators: RELEVANCE },
  ],
});

test('an azd file is checked at start, needs no judge to load, and spends nothing', async () => {
  const config = { evals_file: 'azure.eval.yaml' };
  const dirWith = (evaluator: string) => tempDir({ 'azure.eval.yaml': azd(evaluator) });
  await expect(startWithClient({ config, dir: dirWith('builtin.similarty') })).rejects.toThrow(
    /azure\.eval\.yaml:\d+:\d+: Unknown evaluator/,
  );
  const withoutJudge = await startWithClient({ config, dir: dirWith('builtin.similarity') });
  expect((await withoutJudge.client.listSchedules()).items.map(({ state }) => state.mode)).toEqual([
    'on_request',
    'on_request',
  ]);

  const judge = await judgeForTest();
  const sidecar = await startWithClient({
    config: { ...config, ...evalsNamed('live'), judge: judge.config },
    dir: dirWith('builtin.similarity'),
  });
  await sidecar.sendSpans(chatSpans());
  expect(await sidecar.resultNames(1)).toEqual([['live/pii_leak']]);
  await sidecar.stop();
  expect(judge.calls).toEqual([]);
});
