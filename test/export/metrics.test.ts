import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { keyValues } from '../support/otlp.ts';
import { encodeMetric, startRig } from './harness.ts';

const LONG_AGO = -86_400;
const now = Date.now();
const at = (seconds: number) => `${now + seconds * 1000}000000`;
const point = (start: number, time: number, fields: object) => ({
  startTimeUnixNano: at(start),
  timeUnixNano: at(time),
  ...fields,
});
const counter = (dataPoints: object[], fields = {}) => ({
  sum: { aggregationTemporality: 2, isMonotonic: true, dataPoints, ...fields },
});

async function exported(...metrics: object[]) {
  const rig = await startRig('app_insights');
  for (const metric of metrics) await rig.send('metrics', encodeMetric(metric)).then(rig.drained);
  expect(rig.sink.violations).toEqual([]);
  return rig.sink
    .rows('customMetrics')
    .map((row: any) => ({ ...row, ...row.metrics[0] }))
    .filter(({ name }: any) => name === 'm');
}

const valuesOf = async (...metrics: object[]) => (await exported(...metrics)).map(({ value }: any) => value);

test('a running total becomes increases, through a resend and a reset', async () => {
  const totals = [
    [0, 1, 5],
    [0, 2, 12],
    [0, 2, 12],
    [3, 4, 20],
    [3, 5, 21],
  ];
  expect(await valuesOf(...totals.map(([start, time, asInt]) => counter([point(start, time, { asInt })])))).toEqual([
    5, 7, 20, 1,
  ]);
});

test.each([
  ['a clean stop loses nothing', false, [5, 1, 2]],
  ['a lost memory costs one interval, and counts nothing twice', true, [5, 2]],
])('a first total counts in full, and %s', async (_name, isLost, values) => {
  const rig = await startRig('app_insights');
  const send = (time: number, asInt: number) =>
    rig.send('metrics', encodeMetric(counter([point(LONG_AGO, time, { asInt })]))).then(rig.drained);
  await send(1, 5);
  if (isLost) {
    // The file stays as a crash would leave it, since the stop cannot write beside it.
    mkdirSync(join(rig.dataDir, `.exporter-${rig.config.name.replace('/', '-')}.new`));
  }
  await rig.restart();
  await send(2, 6);
  await send(3, 8);
  const metrics = rig.sink.rows('customMetrics').map((row: any) => row.metrics[0]);
  expect(metrics.filter(({ name }: any) => name === 'm').map(({ value }: any) => value)).toEqual(values);
});

test('series are told apart by their attributes, in any order', async () => {
  const series = (time: number, asInt: number, labels: object) =>
    point(0, time, { asInt, attributes: keyValues(labels) });
  const rows = await exported(
    counter([series(1, 1, { a: 1, b: 2 }), series(1, 10, { a: 2 })]),
    counter([series(2, 3, { b: 2, a: 1 })]),
  );
  expect(rows).toMatchObject([
    { value: 1 },
    { value: 10, properties: { a: '2' } },
    { value: 2, properties: { a: '1', b: '2' } },
  ]);
});

test('levels and deltas pass as they are, at the time of their point', async () => {
  const points = [
    point(0, 1, { asDouble: 0 }),
    point(0, 2, { asDouble: 2.5 }),
    point(0, 3, { asDouble: NaN }),
    point(0, 4, { asDouble: 1, flags: 1 }),
  ];
  for (const metric of [
    { gauge: { dataPoints: points } },
    counter(points, { isMonotonic: false }),
    counter(points, { aggregationTemporality: 1 }),
  ]) {
    const rows = await exported(metric);
    expect(rows.map(({ value, time }: any) => [value, Date.parse(time) - now])).toEqual([
      [0, 1000],
      [2.5, 2000],
    ]);
  }
});

test.each(['histogram', 'exponentialHistogram'])(
  'a cumulative %s gives the sum and count of each interval',
  async (kind) => {
    const total = (time: number, fields: object) => ({
      [kind]: { aggregationTemporality: 2, dataPoints: [point(0, time, fields)] },
    });
    const last = { count: 5, sum: 50, min: 1, max: 30 };
    const rows = await exported(total(1, { count: 2, sum: 10, min: 1, max: 9 }), total(2, last), total(3, last));
    expect(rows.map(({ metrics }: any) => metrics[0])).toEqual([
      { kind: 'Aggregation', name: 'm', value: 10, count: 2, min: 1, max: 9 },
      { kind: 'Aggregation', name: 'm', value: 40, count: 3, max: 30 },
    ]);
  },
);

test('a retry sends the same increase again', async () => {
  const rig = await startRig('app_insights');
  rig.sink.misbehave = () => (rig.sink.requests.length === 1 ? { status: 503 } : undefined);
  await rig.send('metrics', encodeMetric(counter([point(0, 1, { asInt: 5 })]))).then(rig.drained);
  expect(rig.sink.rows('customMetrics')[0].metrics).toMatchObject([{ name: 'm', value: 5 }]);
});
