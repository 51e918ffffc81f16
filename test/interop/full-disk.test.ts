import { spawnSync } from 'node:child_process';
import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, type TestContext } from 'vitest';
import { checkInvariants } from '../faults/invariants.ts';
import { startRig, type Rig } from '../faults/rig.ts';
import { fillUntilRefused, MIB } from '../faults/space.ts';
import { bulk } from '../faults/traffic.ts';
import { tempDir } from '../support/cli.ts';
import { chatSpans, encodeSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { countInSums } from '../support/stored-turns.ts';

const DISK_MIB = 96;

async function onSmallDisk(context: TestContext) {
  const disk = mountDisk(context, DISK_MIB);
  return { disk, rig: await startRig({ config: { data_dir: join(disk, 'data') } }) };
}

function mountDisk({ skip }: TestContext, mebibytes: number) {
  const disk = tempDir();
  const mounted = spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${mebibytes}m`, 'tmpfs', disk]);
  if (mounted.status !== 0) skip('This user may not mount a tmpfs.');
  onTestFinished(() => void spawnSync('umount', [disk]));
  return disk;
}

async function sendMore(rig: Rig, mebibytes: number) {
  for (let sent = 0; sent < mebibytes; sent++) await rig.send(bulk(MIB));
}

function takeTheRest(disk: string) {
  expect(() => writeFileSync(join(disk, 'other'), Buffer.alloc(DISK_MIB * MIB))).toThrow('ENOSPC');
}

test('on a disk smaller than retention.max_size, delivered telemetry gives way', async (context) => {
  const { rig } = await onSmallDisk(context);
  const finish = rig.load({ senders: 1 });
  await sendMore(rig, 2 * DISK_MIB);
  await finish();
  await checkInvariants(rig);
  expect(rig.sidecar.output.stderr).toContain('removed early');
  expect(rig.sidecar.output.stderr).not.toMatch(/Cannot/);
});

test('a disk full of undelivered telemetry refuses more, starts again, and empties itself', async (context) => {
  const { rig, disk } = await onSmallDisk(context);
  rig.otlp.misbehave = () => ({ status: 503, headers: { 'retry-after': '1' } });
  const finish = rig.load({ senders: 1 });
  await fillUntilRefused(rig, /disk is full/, MIB);
  await sleep(2000);
  await fillUntilRefused(rig, /disk is full/, MIB / 16);
  expect(statfsSync(disk).bavail).toBeGreaterThan(0);
  await rig.stop('SIGKILL');
  await rig.start();
  rig.otlp.misbehave = undefined;
  await sendMore(rig, DISK_MIB);
  await finish();
  await checkInvariants(rig);
});

test('when something else takes the last byte, retention makes room by itself', async (context) => {
  const { rig, disk } = await onSmallDisk(context);
  await sendMore(rig, DISK_MIB / 2);
  const finish = rig.load({ senders: 2 });
  await rig.moreTurns(48);
  takeTheRest(disk);
  const sent = { isDone: false };
  void sendMore(rig, DISK_MIB / 4).then(() => (sent.isDone = true));
  await until(() => sent.isDone);
  await finish();
  await checkInvariants(rig);
});

test('with nothing of its own to remove, it waits for space and needs no restart', async (context) => {
  const { rig, disk } = await onSmallDisk(context);
  const finish = rig.load({ senders: 2 });
  await rig.moreTurns(48);
  takeTheRest(disk);
  await until(() => rig.retries > 20);
  expect((await fetch(`${rig.sidecar.urls.admin}/readyz`)).status).toBe(503);
  await sleep(3000);
  rmSync(join(disk, 'other'));
  await rig.moreTurns(48);
  await finish();
  await checkInvariants(rig);
});

test('on a disk that scores alone would fill, the oldest give way, their sums stay, and it starts again', async (context) => {
  const config = { data_dir: join(mountDisk(context, 32), 'data') };
  const sidecar = await startSidecar({ config });
  const turns = 20_000;
  for (let sent = 500; sent <= turns; sent += 500) {
    const body = encodeSpans(Array.from({ length: 500 }, () => chatSpans()).flat());
    await until(async () => (await sidecar.post('traces', body)).ok);
    await until(async () => (await sidecar.metric('turnmark_time_to_score_seconds_count')) >= sent - 500);
  }
  await until(async () => (await sidecar.metric('turnmark_time_to_score_seconds_count')) === turns);
  const results = await sidecar.metric('turnmark_results_total');
  await sidecar.stop('SIGKILL');
  const again = await startSidecar({ config, dir: sidecar.dir });
  await until(async () => (await again.post('traces', encodeSpans([{ name: 'plain' }]))).ok);
  expect(again.turns().length).toBeLessThan(turns);
  expect(await countInSums(again.location)).toBe(results);
});
