import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { testClock } from '../support/clock.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';

const HOUR = 3_600_000;
const YEAR = 365 * 24 * HOUR;

test('scoring goes on when the wall clock is set back or was a year ahead, also across a restart', async () => {
  const clock = testClock();
  const sink = await startOtlpSink();
  const options = {
    env: clock.env,
    config: {
      exporters: { otlp: { endpoint: sink.url } },
      results: { shapes: ['event'] },
      retention: { max_age: '1000d', scores: '1000d' },
      evals: [{ name: 'live', evaluators: [{ evaluator: 'builtin.pii_leak' }] }],
    },
  };
  let sidecar = await startSidecar(options);
  let sent = 0;
  // Each turn is open while the clock is set, and must neither time out nor wait for the clock.
  async function turnAcross(step: () => unknown) {
    const [call, root] = chatSpans();
    await sidecar.sendSpans([call]);
    await step();
    await sidecar.sendSpans([root]);
    sent++;
    await until(() => sink.logs.some(({ traceId }) => traceId === call.traceId));
    expect(await sidecar.metric('turnmark_turns_closed_total', { cause: 'timeout' })).toBe(0);
  }
  const restartAt = (shift: number) => async () => {
    await sidecar.stop('SIGKILL');
    clock.setWall(shift);
    sidecar = await startSidecar({ ...options, dir: sidecar.dir });
  };
  await turnAcross(() => clock.setWall(-HOUR));
  await turnAcross(() => clock.setWall(YEAR));
  await turnAcross(() => clock.setWall(-HOUR));
  await turnAcross(() => clock.setWall(YEAR));
  await turnAcross(restartAt(-2 * HOUR));
  await sidecar.stop();
  await sink.close();

  // Nothing is left dated in the future, where a run over past traces would not find it.
  const run = await runCli(['eval', 'run', 'start', '--eval', 'live', '-o', 'json'], { cwd: sidecar.dir });
  expect(run.json().result_counts, run.stderr).toMatchObject({ total: sent, passed: sent });
});
