import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { assemblySchema } from '../../src/config/sections/assembly.ts';
import { evalSchema } from '../../src/config/sections/eval.ts';
import { checkedPayload } from '../../src/otlp/payload.ts';
import { replayTurns } from '../../src/jobs/runs/sources/replay.ts';
import { replayLeadMs } from '../../src/pipeline/replay.ts';
import { Scheduler, type SchedulerOptions } from '../../src/jobs/schedules/scheduler.ts';
import { ScheduleStore } from '../../src/store/schedules.ts';
import { openStore } from '../../src/store/store.ts';
import { compileTimetable } from '../../src/jobs/schedules/timetable.ts';
import type { ScheduledRun } from '../../src/jobs/schedules/windows.ts';
import { SqliteLog } from '../../src/log/sqlite/sqlite-log.ts';
import { tempDir } from '../support/cli.ts';
import { chatSpans, encodeSpans } from '../support/otlp.ts';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
/** Half an hour before summer time ends in Amsterdam. */
const START = Date.parse('2027-10-31T00:30:00Z');
const assembly = assemblySchema.parse({});
const leadMs = replayLeadMs(assembly);

afterEach(() => void vi.useRealTimers());

async function planned(trigger: object) {
  const definition = evalSchema.parse({ name: 'e', trigger, evaluators: [{ evaluator: 'builtin.pii_leak' }] });
  return { definition, timetable: await compileTimetable(definition.trigger as any, START) };
}

const TRIGGERS = await Promise.all(
  [
    { frequency: 'minute' },
    { frequency: 'minute', interval: 7 },
    { frequency: 'hour' },
    { cron: '*/20 2-3 * * *', time_zone: 'Europe/Amsterdam' },
  ].map(planned),
);

function memoryStore(): SchedulerOptions['store'] {
  const all = new Map<string, Map<string, any>>();
  return {
    progress: async () => new Map(all),
    async changeProgress(name, change) {
      const scopes = new Map(all.get(name));
      change(scopes);
      all.set(name, scopes);
      return scopes;
    },
  };
}

/** A scheduler on a clock that the test sets, whose runs succeed at once. */
function simple(options: Partial<SchedulerOptions> = {}) {
  const rig = { now: START, runs: [] as ScheduledRun[], problems: [] as string[] };
  const scheduler = new Scheduler({
    store: memoryStore(),
    now: () => rig.now,
    startsRuns: () => true,
    turnsPerHour: () => 100,
    historyDelayMs: () => 10 * MINUTE,
    log: { seal() {}, isOverSize: () => false, leadMs },
    execute: async (_definition, run) => (rig.runs.push(run), { runId: 'run', judged: run.judgeLimit! }),
    onFailure: (_name, problem) => rig.problems.push(problem),
    ...options,
  });
  const pass = async (ms: number) => {
    rig.now += ms;
    await scheduler.tick();
    await setImmediate();
  };
  const replace = (all: any[]) => (scheduler.replace(all), scheduler.tick());
  const windows = () => rig.runs.map(({ window }) => [window!.from, window!.to].map((time) => (time - START) / MINUTE));
  return Object.assign(rig, { scheduler, pass, replace, windows });
}

const step = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ wait: fc.constantFrom(1, 99, 5000, 29_000, MINUTE - 50, MINUTE, 20 * MINUTE, 3 * HOUR) }),
  },
  { weight: 4, arbitrary: fc.record({ send: fc.constantFrom('whole', 'call', 'roots', 'again') }) },
  fc.record({ setBack: fc.constantFrom(10, 90_000, 2 * HOUR) }),
  fc.record({ downFor: fc.constantFrom(0, 5 * MINUTE, 2 * DAY) }),
  fc.record({ nextRun: fc.constantFrom('fails', 'hangs') }),
  fc.record({ trigger: fc.nat(TRIGGERS.length - 1) }),
  fc.record({ isOverSize: fc.boolean() }),
);

test('each turn is in exactly one window, through restarts, failures, edits, retention and clock changes', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const property = fc.asyncProperty(fc.array(step, { minLength: 15, maxLength: 40 }), async (steps: any[]) => {
    vi.setSystemTime(START);
    const dataDir = tempDir();
    const [sent, scored, windows, roots] = [[], [], [], []] as any[][];
    const state: any = { trigger: 0, isOverSize: false };
    let elapsed = 0;
    let reading: Promise<unknown> = Promise.resolve();

    async function start() {
      const log = new SqliteLog(dataDir, {
        maxBacklogBytes: 2 ** 30,
        clock: { wall: () => Date.now(), monotonic: () => elapsed },
      });
      const store = await openStore({ data_dir: dataDir });
      const scheduler = new Scheduler({
        store: new ScheduleStore(store),
        now: () => Date.now(),
        startsRuns: () => true,
        turnsPerHour: () => 100,
        historyDelayMs: () => 0,
        log: {
          seal: (time) => log.seal(time),
          isOverSize: () => state.isOverSize,
          leadMs,
        },
        async execute(_definition, { window }, signal) {
          const fate = state.nextRun;
          state.nextRun = undefined;
          if (fate === 'hangs') await new Promise((resolve) => signal.addEventListener('abort', resolve));
          if (fate) throw new Error(fate);
          const closed = await (reading = Array.fromAsync(replayTurns({ data_dir: dataDir, assembly }, window!)));
          scored.push(...(closed as any[]).map(({ turn }) => turn.traceId));
          windows.push(window);
          return { runId: 'run', judged: 0 };
        },
        onFailure() {},
      });
      scheduler.replace([TRIGGERS[state.trigger]]);
      await scheduler.tick();
      return { log, store, scheduler };
    }
    let sidecar = await start();
    const stop = async () => {
      await sidecar.scheduler.stop();
      await sidecar.store[Symbol.asyncDispose]();
      await sidecar.log.close();
    };
    const send = (spans: any[]) => sidecar.log.append(checkedPayload('traces', Buffer.from(encodeSpans(spans))));
    async function tick() {
      await sidecar.scheduler.tick();
      await reading;
      await setImmediate();
      // Retention at its most eager.
      while (sidecar.log.pruner.removeBefore(sidecar.scheduler.keepFrom(), Infinity));
    }

    for (const { wait = 0, setBack = 0, downFor, send: what, ...change } of steps) {
      Object.assign(state, change);
      if (downFor !== undefined) await stop();
      vi.setSystemTime(Date.now() + wait - setBack + (downFor ?? 0));
      elapsed += wait;
      if (downFor !== undefined) sidecar = await start();
      if ('trigger' in change) sidecar.scheduler.replace([TRIGGERS[state.trigger]]);
      if (what === 'whole' || what === 'call') {
        const [call, root] = chatSpans();
        sent.push(call.traceId);
        if (what === 'call') roots.push(root);
        await send((state.last = what === 'call' ? [call] : [call, root]));
        state.lastAt = Date.now();
      } else if (what === 'roots' && roots.length > 0) await send(roots.splice(0));
      else if (what === 'again' && Math.abs(Date.now() - state.lastAt) < 10 * MINUTE && !state.wasSetBack)
        await send(state.last);
      state.wasSetBack ||= setBack > 0;
      await tick();
    }
    await stop();
    state.nextRun = undefined;
    vi.setSystemTime(Date.now() + 10 * DAY);
    sidecar = await start();
    await tick();
    await tick();
    await stop();

    expect(scored.toSorted((a, b) => a.localeCompare(b))).toEqual(sent.toSorted((a, b) => a.localeCompare(b)));
    expect(windows.map(({ from }) => from)).toEqual([START, ...windows.slice(0, -1).map(({ to }) => to)]);
  });
  await fc.assert(property, { seed: 7, numRuns: 30 });
});

test('missed windows are one run, after which the timetable goes on as before', async () => {
  const rig = simple();
  await rig.replace([TRIGGERS[2]]);
  for (const minutes of [59, 2, 200, 39]) await rig.pass(minutes * MINUTE);
  expect(rig.windows()).toEqual([
    [0, 60],
    [60, 261],
    [261, 300],
  ]);
});

test('the time that a schedule was disabled is in no window, and holds nothing back', async () => {
  const rig = simple();
  await rig.replace([TRIGGERS[2]]);
  expect(rig.scheduler.keepFrom()).toBe(START - leadMs);
  await rig.replace([]);
  await rig.pass(5 * HOUR);
  expect(rig.scheduler.keepFrom()).toBe(Infinity);
  await rig.replace([TRIGGERS[2]]);
  await rig.pass(HOUR);
  expect(rig.windows()).toEqual([[300, 360]]);
});

test('a process that only receives runs nothing', async () => {
  const rig = simple({ startsRuns: () => false });
  await rig.replace([TRIGGERS[2]]);
  await rig.pass(2 * HOUR);
  expect(rig.runs).toEqual([]);
});

test('a clock that was a year ahead does not stop a schedule for a year', async () => {
  const rig = simple();
  await rig.replace([TRIGGERS[2]]);
  await rig.pass(365 * DAY);
  await rig.pass(-365 * DAY);
  await rig.pass(HOUR);
  expect(rig.windows().at(-1)).toEqual([0, 60]);
});

test('history is read only once its window is older than the delay', async () => {
  const rig = simple();
  const source = { type: 'app_insights' as const, resource_id: 'resource' };
  await rig.replace([{ ...TRIGGERS[2], definition: { ...TRIGGERS[2].definition, source } }]);
  await rig.pass(69 * MINUTE);
  expect(rig.runs).toEqual([]);
  await rig.pass(MINUTE);
  expect(rig.windows()).toEqual([[0, 60]]);
  expect(rig.scheduler.keepFrom()).toBe(Infinity);
});

test("however short the windows, the judge sees the hourly budget and one hour's savings", async () => {
  const rig = simple();
  await rig.replace([TRIGGERS[0]]);
  for (let minute = 0; minute < 180; minute++) await rig.pass(MINUTE);
  const limits = rig.runs.map(({ judgeLimit }) => judgeLimit!);
  expect(limits[0]).toBe(100);
  expect(limits.reduce((sum, limit) => sum + limit)).toBe(398);
});

test('a failed window is retried with growing pauses, and the next waits for it', async () => {
  const attempts: number[] = [];
  const rig = simple({
    async execute(_definition, { window }) {
      attempts.push((rig.now - window!.to) / 1000);
      throw new Error('No access.');
    },
  });
  await rig.replace([TRIGGERS[0]]);
  for (let second = 0; second < 200; second++) await rig.pass(1000);
  expect(attempts).toEqual([0, 5, 15, 35, 75]);
  expect(rig.scheduler.progress('e')).toMatchObject({ problem: 'No access.', pending: { window: { from: START } } });
});

async function endsOf(trigger: object, from: string, count: number) {
  const { timetable } = await planned(trigger);
  let time = Date.parse(from);
  return Array.from({ length: count }, () =>
    new Date((time = timetable.next(time, Date.parse(from)))).toISOString().slice(0, 16),
  );
}

test.each([
  [{ frequency: 'month' }, '2028-01-31T06:00Z', ['2028-02-29T06:00', '2028-03-31T06:00', '2028-04-30T06:00']],
  [{ frequency: 'month', interval: 5 }, '2027-09-30T06:00Z', ['2028-02-29T06:00', '2028-07-30T06:00']],
  [{ frequency: 'week', interval: 2 }, '2027-01-01T00:00Z', ['2027-01-15T00:00', '2027-01-29T00:00']],
  [
    { frequency: 'Day', start_time: '2030-01-01T03:00:00+01:00' },
    '2027-01-01T12:00Z',
    ['2027-01-02T02:00', '2027-01-03T02:00'],
  ],
  [{ cron: '5/30 * * * *' }, '2027-01-01T12:00Z', ['2027-01-01T12:05', '2027-01-01T12:35']],
  // 02:30 does not exist on the first of these nights, and happens twice on the second.
  [
    { cron: '30 2 * * *', time_zone: 'Europe/Amsterdam' },
    '2027-03-27T12:00Z',
    ['2027-03-28T01:00', '2027-03-29T00:30'],
  ],
  [
    { cron: '30 2 * * *', time_zone: 'Europe/Amsterdam' },
    '2027-10-30T12:00Z',
    ['2027-10-31T00:30', '2027-11-01T01:30'],
  ],
])('%j from %s', async (trigger, from, ends) => {
  expect(await endsOf(trigger, from, ends.length)).toEqual(ends);
});

test('a window always ends after it starts', () => {
  fc.assert(
    fc.property(fc.nat(TRIGGERS.length - 1), fc.integer({ min: -2 * HOUR, max: 3 * HOUR }), (index, offset) => {
      expect(TRIGGERS[index].timetable.next(START + offset, START)).toBeGreaterThan(START + offset);
    }),
    { seed: 7, numRuns: 500 },
  );
});
