import { expect, test } from 'vitest';
import type { Signal, TelemetryLog } from '../../src/model/log.ts';
import { checkedPayload } from '../../src/otlp/payload.ts';
import { encodeSpans, readRecords } from '../support/otlp.ts';
import { until } from '../support/server.ts';

const TRACE = 'ab'.repeat(16);

export const payloadNamed = (name: string, traceId = TRACE) =>
  checkedPayload('traces', encodeSpans([{ traceId, name }]));

/** Reads without committing, and notes each span's name with the means to commit behind it. */
export function follow(log: TelemetryLog, name: string, signal: Signal = 'traces') {
  const seen: { name: string; cursor: object; commit: () => void }[] = [];
  const reader = log.read({ name, onFull: 'refuse' }, async (cursor) => {
    while (!cursor.signal.aborted) {
      for (const { offset, payload } of await cursor.next(1000)) {
        for (const span of readRecords(signal, payload.plain()))
          seen.push({ name: span.name, cursor, commit: () => cursor.commit(offset + 1) });
      }
    }
  });
  return { seen, reader, names: () => seen.map((entry) => entry.name) };
}

/** What every implementation of the log must do. `create` gives a way to open one new log, again and again. */
export function logContract(create: () => Promise<() => Promise<TelemetryLog>>) {
  test('each reader gets a trace’s entries in order, at its own pace', async () => {
    const log = await (await create())();
    const [first, second] = [follow(log, 'first'), follow(log, 'second')];
    for (const name of ['a', 'b', 'c']) await log.append(payloadNamed(name));
    await until(() => first.seen.length === 3 && second.seen.length === 3);
    expect([first.names(), second.names()]).toEqual([
      ['a', 'b', 'c'],
      ['a', 'b', 'c'],
    ]);
    first.seen[2].commit();
    await until(() => first.reader.backlog().bytes === 0);
    expect(second.reader.backlog().bytes).toBeGreaterThan(0);
    await Promise.all([first.reader.stop(), second.reader.stop()]);
    await log.close();
  });

  test('after a restart a reader resumes behind its last commit', async () => {
    const open = await create();
    let log = await open();
    const before = follow(log, 'reader');
    for (const name of ['a', 'b', 'c']) await log.append(payloadNamed(name));
    await until(() => before.seen.length === 3);
    before.seen[0].commit();
    await before.reader.stop();
    await log.close();

    log = await open();
    const after = follow(log, 'reader');
    await log.append(payloadNamed('d'));
    await until(() => after.names().includes('d'));
    expect(after.names()).toEqual(['b', 'c', 'd']);
    await after.reader.stop();
    await log.close();
  });

  test('all the records of a trace reach one cursor', async () => {
    const log = await (await create())();
    const { seen, reader } = follow(log, 'reader');
    const traces = Array.from({ length: 12 }, (_, index) => (index + 17).toString(16).repeat(16));
    const batch = () => checkedPayload('traces', encodeSpans(traces.map((traceId) => ({ traceId, name: traceId }))));
    await Promise.all([log.append(batch()), log.append(batch())]);
    await until(() => seen.length === 24);
    for (const [, entries] of Map.groupBy(seen, (entry) => entry.name))
      expect(new Set(entries.map((entry) => entry.cursor)).size).toBe(1);
    await reader.stop();
    await log.close();
  });
}
