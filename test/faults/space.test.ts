import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { testClock } from '../support/clock.ts';
import { until } from '../support/server.ts';
import { checkInvariants, missingFrom } from './invariants.ts';
import { startRig } from './rig.ts';
import { bytesIn, fillUntilRefused, MIB } from './space.ts';
import { bulk, exchangeOf } from './traffic.ts';

const busy = () => ({ status: 503, headers: { 'retry-after': '1' } });

test('a full backlog refuses requests, does not run out a turn’s wait, and recovers', async () => {
  const config = { backlog: { max_size: '1MiB' }, assembly: { late_wait: '1m', tool_wait: '1m' } };
  const clock = testClock();
  const rig = await startRig({ config, env: clock.env });
  rig.otlp.misbehave = busy;
  const { turns, requests } = exchangeOf(6);
  await rig.send(requests[0]);
  await until(() => missingFrom(rig, 'app_insights').length === 0);
  // The client keeps trying for 80 s.
  for (let attempt = 0; attempt < 4; attempt++) {
    await fillUntilRefused(rig, /backlog is full: export\/otlp/);
    clock.advance(20_000);
  }
  rig.otlp.misbehave = undefined;
  await rig.sendExchange({ turns, requests: requests.slice(1) });
  await checkInvariants(rig);
});

test('drop_oldest refuses nothing, counts what it gives up, and costs the other exporter nothing', async () => {
  const exporters = { otlp: { on_full: 'drop_oldest', concurrency: 1 } };
  const rig = await startRig({ config: { backlog: { max_size: '2MiB' }, exporters } });
  rig.otlp.misbehave = busy;
  for (let round = 0; round < 24; round++) {
    await rig.send(bulk(MIB / 4));
    await rig.sendExchange(exchangeOf(3));
    await until(() => missingFrom(rig, 'app_insights').length === 0);
  }
  rig.otlp.misbehave = undefined;
  await checkInvariants(rig, { mayDrop: ['otlp'] });
  expect(rig.retries).toBe(0);
  // Of 6 MiB, at most the 2 MiB of the backlog and what the exporter had in hand can have been kept.
  expect(missingFrom(rig, 'otlp').length).toBeGreaterThan(
    [...rig.acknowledged].flatMap(({ records }) => records).length / 3,
  );
  expect(rig.sidecar.output.stderr).toContain('backlog_full');
});

const hasPrlimit = spawnSync('prlimit', ['--version']).status === 0;

test.runIf(hasPrlimit)(
  'when writes fail, requests are refused and results are held until they work again',
  async () => {
    const rig = await startRig();
    const limitFiles = (size: unknown) =>
      execFileSync('prlimit', [`--pid=${rig.sidecar.child.pid}`, `--fsize=${String(size)}:`]);
    rig.judgeFault = () => sleep(300);
    const finish = rig.load();
    await rig.moreTurns(48);
    await until(() => rig.sidecar.metric('turnmark_pending_results'));
    limitFiles(4096);
    await fillUntilRefused(rig, /cannot be written/);
    // The limit may fall between a result's two writes.
    await until(() => /Cannot (store|log) results/.test(rig.sidecar.output.stderr));
    // The verdicts that were under way arrive while nothing can be written.
    await until(() => rig.judge.load.now === 0);
    limitFiles('unlimited');
    await rig.moreTurns(24);
    await finish();
    const { turns } = await checkInvariants(rig);
    expect(rig.judge.calls.length).toBe(turns);
  },
);

test('retention keeps what is undelivered however old, and gives the space back once it is delivered', async () => {
  const rig = await startRig({ config: { retention: { max_age: '1s', max_size: '1MiB' } } });
  rig.otlp.misbehave = busy;
  await rig.sendExchange(exchangeOf(12));
  for (let sent = 0; sent < 12; sent++) await rig.send(bulk(MIB));
  await until(() => rig.sidecar.turns().length === 12 && rig.sidecar.turns().every(({ turn }) => turn === null));
  // Each pass of retention does the log first, so a later turn that loses its text shows that one has met all 12 MiB.
  await rig.sendExchange(exchangeOf(1));
  await until(() => rig.sidecar.turns()[12]?.turn === null);
  expect(bytesIn(rig.sidecar.dataDir)).toBeGreaterThan(9 * MIB);
  await rig.stop('SIGKILL');
  rig.otlp.misbehave = undefined;
  await rig.start();
  await checkInvariants(rig);
  await until(() => bytesIn(rig.sidecar.dataDir) < 2 * MIB);
});

test('the folder is private, and refuses a second process and a newer format without harm', async () => {
  const rig = await startRig();
  const { dir, dataDir } = rig.sidecar;
  const finish = rig.load({ senders: 1 });
  const second = await runCli(['serve'], { cwd: dir });
  expect([second.code, second.stderr]).toEqual([1, expect.stringContaining(`Another Turnmark is using ${dataDir}`)]);
  const paths = [dataDir, ...readdirSync(dataDir, { recursive: true }).map((name) => join(dataDir, String(name)))];
  expect(paths).toContain(join(dataDir, 'log.db-wal'));
  expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);

  await rig.stop('SIGKILL');
  for (const file of ['log.db', 'results.db']) {
    using database = new DatabaseSync(join(dataDir, file));
    const { user_version: version } = database.prepare('PRAGMA user_version').get()!;
    database.exec('PRAGMA user_version = 99');
    const { code, stderr } = await runCli(['serve'], { cwd: dir });
    expect([code, stderr]).toEqual([1, expect.stringContaining(`${file} was written by a newer Turnmark`)]);
    database.exec(`PRAGMA user_version = ${Number(version)}`);
  }
  await rig.start();
  await finish();
  await checkInvariants(rig);
});
