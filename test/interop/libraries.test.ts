import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startSidecar } from '../support/sidecar.ts';
import { environmentDir } from './agents/environments.ts';
import { byProcess, casesOf, idOf, RECIPES } from './agents/fixtures.ts';
import { expectStored, runCases, sendingTo, storedTurns, turnsOf } from './agents/live.ts';

/** Longer than the SDKs' batch delay, and shorter than the default so that turns without content close sooner. */
const LATE_WAIT_MS = 10_000;

// Settings that change what is exported are tried over HTTP alone.
const RUNS = RECIPES.flatMap((recipe) => {
  const [main, ...others] = byProcess(casesOf(recipe));
  return [
    { name: `${idOf(recipe)} over HTTP`, recipe, cases: main, isGrpc: false },
    ...(recipe.httpOnly ? [] : [{ name: `${idOf(recipe)} over gRPC`, recipe, cases: main, isGrpc: true }]),
    ...others.map((cases) => ({ name: `${idOf(recipe)}, ${cases[0].name}`, recipe, cases, isGrpc: false })),
  ];
});

describe('real libraries with their default batching, all on one sidecar', () => {
  let sidecar: Awaited<ReturnType<typeof startSidecar>>;
  let seen = 0;

  beforeAll(async () => {
    for (const { environment } of RECIPES) environmentDir(environment);
    sidecar = await startSidecar({ config: { assembly: { late_wait: `${LATE_WAIT_MS}ms` } } });
  });
  afterAll(() => sidecar.stop());

  it.concurrent.for(RUNS.map((run, index) => [run.name, run, `run-${index}`] as const))('%s', async ([, run, id]) => {
    const expected = turnsOf(run.cases);
    const isOfThisRun = (turn: any) => turn.serviceName === id || turn.resource['test.run'] === id;
    await runCases(run.recipe, run.cases, {
      env: {
        ...(run.isGrpc ? sendingTo(sidecar.urls.grpc, 'grpc') : sendingTo(sidecar.urls.http, 'http/protobuf')),
        OTEL_SERVICE_NAME: id,
        OTEL_RESOURCE_ATTRIBUTES: `test.run=${id}`,
      },
      whileUp: async () => {
        const stored = await storedTurns(sidecar, expected.length, isOfThisRun);
        seen += stored.length;
        expectStored(stored, expected);
        for (const { turn, results } of stored.filter(({ skipReason }) => skipReason === null)) {
          const finished = results.find(({ criterion }) => criterion.evaluator === 'builtin.response_finished');
          expect(finished?.outcome, turn!.query!).toMatchObject({ status: 'scored', passed: true });
          // The scripted refunds agent promises a number of days that nothing gave it, so failing that claim is right.
          const isInvented = ({ name }) => name === 'claims_supported' && turn!.response!.endsWith('in three days.');
          const failed = results.filter(({ outcome }) => outcome.status === 'scored' && !outcome.passed);
          expect(failed.filter(({ criterion }) => !isInvented(criterion))).toEqual([]);
        }
      },
    });
  });

  it('makes no further turn from what is left over', async () => {
    await setTimeout(LATE_WAIT_MS + 1000);
    expect(sidecar.turns()).toHaveLength(seen);
  });
});
