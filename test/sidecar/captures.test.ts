import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { loadCaptures } from '../support/captures.ts';
import { until } from '../support/server.ts';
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
  ['in order', bodies],
  ['repeated and shuffled', shuffled],
])('every capture gives its turns through the live receiver, %s', async (_name, requests) => {
  // The waits outlast the sending, however slow the machine, and a restart with short ones then closes everything.
  const waits = (time: string) => ({ assembly: { quiet: time, late_wait: time, tool_wait: time } });
  const first = await startSidecar({ config: waits('1h') });
  const sentFrom = Date.now();
  for (const { signal, isJson, bytes } of requests) {
    const response = await first.post(signal, bytes, isJson ? { 'content-type': 'application/json' } : {});
    expect(response.status).toBe(200);
  }
  await first.stop('SIGKILL');
  const sendingMs = Date.now() - sentFrom;
  const sidecar = await startSidecar({ dir: first.dir, config: waits(`${sendingMs}ms`) });

  const count = captures.reduce((sum, { expected }) => sum + expected.turns.length, 0);
  await until(() => sidecar.turns().length >= count, 110_000);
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
