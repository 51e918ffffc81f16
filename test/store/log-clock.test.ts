import { expect, onTestFinished, test } from 'vitest';
import { assemblySchema } from '../../src/config/sections/assembly.ts';
import { Feed } from '../../src/log/kafka/feed.ts';
import { retainedPartitions } from '../../src/log/retained.ts';
import { readRetained } from '../../src/log/sqlite/retained.ts';
import { SqliteLog } from '../../src/log/sqlite/sqlite-log.ts';
import { checkedPayload } from '../../src/otlp/payload.ts';
import { replayWindow } from '../../src/pipeline/replay.ts';
import { tempDir } from '../support/cli.ts';
import { chatSpans, encodeSpans } from '../support/otlp.ts';

const START = 1_800_000_000_000;
const MINUTE = 60_000;

function logOnClock() {
  const dir = tempDir();
  const time = { wall: START, monotonic: 0 };
  const open = () =>
    new SqliteLog(dir, { maxBacklogBytes: 1e9, clock: { wall: () => time.wall, monotonic: () => time.monotonic } });
  const rig = {
    time,
    log: open(),
    pass: (ms: number) => Object.assign(time, { wall: time.wall + ms, monotonic: time.monotonic + ms }),
    send: (spans: any[] = chatSpans()) => rig.log.append(checkedPayload('traces', encodeSpans(spans))),
    async downFor(ms: number) {
      await rig.log.close();
      rig.pass(ms);
      rig.log = open();
    },
    stamps(from = 0) {
      const entries = [...readRetained(dir, { from })];
      return entries.map(({ receivedAt, uptime }) => [receivedAt - START, uptime - entries[0].uptime]);
    },
    async replayed(window: { from: number; to: number }) {
      const { value: entries } = await retainedPartitions({ data_dir: dir } as any, 0).next();
      return Array.fromAsync(replayWindow(entries, { limits: assemblySchema.parse({}) }, window));
    },
  };
  onTestFinished(() => rig.log.close());
  return rig;
}

test('uptime leaves out restarts and refusals, but for their first quarter of a second', async () => {
  const rig = logOnClock();
  await rig.send();
  await rig.downFor(MINUTE);
  await rig.send();
  rig.log.uptime.refused();
  rig.pass(20_000);
  rig.log.uptime.accepted();
  rig.pass(1000);
  await rig.send();
  expect(rig.stamps()).toEqual([
    [0, 0],
    [MINUTE, 250],
    [MINUTE + 21_000, 1500],
  ]);
});

test('an entry from a clock that was ahead is re-dated, and uptime knows of neither step', async () => {
  const rig = logOnClock();
  for (const step of [0, 1e10, -1e10]) {
    rig.time.wall += step;
    await rig.send();
    rig.pass(1000);
  }
  expect(rig.stamps()).toEqual([
    [0, 0],
    [2000, 1000],
    [2000, 2000],
  ]);
  expect(rig.stamps(START + 1)).toHaveLength(2);
});

test('a replay keeps a turn whole over an outage, as live scoring did, and gives it to one window', async () => {
  const rig = logOnClock();
  const [call, root] = chatSpans();
  await rig.send([call]);
  await rig.downFor(10 * MINUTE);
  await rig.send([root]);
  const end = START + 5 * MINUTE;
  expect(await rig.replayed({ from: START, to: end })).toEqual([]);
  expect(await rig.replayed({ from: end, to: end + 10 * MINUTE })).toMatchObject([{ cause: 'complete' }]);
});

test("in Kafka, a step of the broker's clock moves uptime neither back nor ahead", () => {
  const feed = new Feed({ topic: 'telemetry', partition: 0, position: 0, end: 2 }, () => {});
  const times = [START, START + MINUTE, START + 1e10, START - 1e10];
  const records = times.map((time, offsetDelta) => ({ offsetDelta, timestampDelta: BigInt(time), headers: [] }));
  feed.fill([{ firstOffset: 0n, lastOffsetDelta: 3, attributes: 0, firstTimestamp: 0n, records } as any]);
  const [first, second, ahead, back] = feed.take(Infinity).map(({ uptime }) => uptime);
  expect([first, second, back]).toEqual([0, 250, ahead]);
  expect(ahead).toBeGreaterThanOrEqual(second);
  expect(ahead).toBeLessThanOrEqual(feed.now());
});
