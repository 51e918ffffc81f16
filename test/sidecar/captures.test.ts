import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { loadCaptures } from '../support/captures.ts';
import { testClock } from '../support/clock.ts';
import { newTraceId } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { expectTurns, inspectionOf } from '../support/turns.ts';

const captures = loadCaptures();
const bodies = captures.flatMap((capture) => capture.bodies);
const twice = [...bodies, ...bodies];
const shuffled = twice
  .map((body, index) => ({ body, key: hash('sha1', String(index)) }))
  .toSorted((a, b) => a.key.localeCompare(b.key))
  .map(({ body }) => body);

test.each([
  ['in order', bodies, 1],
  ['repeated and shuffled', shuffled, 32],
])('every capture gives its turns through the live receiver, %s', async (_name, requests, atOnce) => {
  // The waits outlast the sending, however slow the machine.
  const clock = testClock();
  const assembly = { quiet: '10m', late_wait: '10m', tool_wait: '10m' };
  const evals = [{ name: 'live', evaluators: [{ evaluator: 'builtin.response_finished' }] }];
  const sidecar = await startSidecar({ config: { assembly, evals }, env: clock.env });
  const unsent = requests.values();
  const send = async () => {
    for (const { signal, isJson, bytes } of unsent) {
      const response = await sidecar.post(signal, bytes, isJson ? { 'content-type': 'application/json' } : {});
      expect(response.status).toBe(200);
    }
  };
  await Promise.all(Array.from({ length: atOnce }, send));
  clock.advance(3_600_000);
  // Any further request closes the turns whose time is up.
  await sidecar.sendSpans([{ traceId: newTraceId() }]);

  const count = captures.reduce((sum, { expected }) => sum + expected.turns.length, 0);
  await sidecar.scoredTurns(count);
  await sidecar.stop();
  const turns = sidecar
    .turns()
    .map(({ turn }) => turn!)
    .toSorted((a, b) => a.startTime - b.startTime);
  expect(turns.length).toBe(count);
  for (const { expected } of captures) {
    const ids = new Set(expected.turns.map((turn) => turn.trace_id));
    expectTurns(turns.filter(({ traceId }) => ids.has(traceId)).map(inspectionOf), expected);
  }
});
