import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { until } from '../../support/server.ts';
import type { startSidecar } from '../../support/sidecar.ts';
import { expectTurns, inspectionOf, withoutTextsOfFailures } from '../../support/turns.ts';
import { startApp } from './app.ts';
import { checkRun } from './expected.ts';
import type { Case } from './fixtures.ts';
import { startModel } from './model.ts';
import type { Recipe } from './recipe.ts';

type Sidecar = Awaited<ReturnType<typeof startSidecar>>;

/** What the scripts of these cases send, in order. A new run has new trace ids. */
export function turnsOf(cases: Case[]) {
  const turns = cases.flatMap(
    ({ folder }) => JSON.parse(readFileSync(`test/fixtures/${folder}/expected.json`, 'utf8')).turns,
  );
  return turns.map(({ trace_id: _traceId, ...turn }) => turn);
}

export function sendingTo(endpoint: string, protocol: string) {
  return { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: protocol };
}

/**
 * Runs cases that share a process. The app stays up until `whileUp` returns, so that its own timers do the exporting,
 * or, where a plan holds a span open, until `onHold` returns.
 */
export async function runCases(
  recipe: Recipe,
  cases: Case[],
  {
    env,
    whileUp,
    onHold,
  }: { env: Record<string, string>; whileUp?: () => Promise<unknown>; onHold?: () => Promise<unknown> },
) {
  const model = await startModel(Object.fromEntries(cases.map(({ name, scenario }) => [name, scenario])));
  const [{ scenario }] = cases;
  const app = startApp(recipe, { ...scenario, env: { ...scenario.env, ...env } });
  try {
    for (const [name, plan] of Object.entries(model.plans)) {
      const reports = await app.run({ name, ...plan }, onHold);
      expect(model.faults).toEqual([]);
      checkRun(plan, reports, model.exchangesOf);
    }
    await whileUp?.();
    await app.stop();
  } finally {
    app.kill();
    await model.close();
  }
}

/** Waits for `count` stored turns with no result pending, and gives them in the order in which they began. */
export async function storedTurns(sidecar: Sidecar, count: number, isWanted = (_turn: any) => true) {
  const read = () => sidecar.turns().filter(({ turn }) => isWanted(turn));
  const isDone = (stored: ReturnType<typeof read>) =>
    stored.length >= count &&
    stored.every(({ results }) => results.every(({ outcome }) => outcome.status !== 'pending'));
  // What is missing after the limit shows best in the caller's comparison.
  await until(() => setTimeout(400).then(() => isDone(read()))).catch(() => {});
  return read().toSorted((a, b) => a.turn!.startTime - b.turn!.startTime);
}

/** A failed turn closes without waiting for its logged messages, so its texts are not compared. */
export function expectStored(stored: { turn: any }[], turns: object[]) {
  expectTurns(
    stored.map(({ turn }) => inspectionOf(turn)),
    { turns: withoutTextsOfFailures(turns) },
  );
}
