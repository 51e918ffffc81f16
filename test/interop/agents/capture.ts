// Runs the real libraries and saves what they export as fixtures.
//   node test/interop/agents/capture.ts [python | js/mastra | python/langgraph/tools]...
import assert from 'node:assert/strict';
import { readRecords } from '../../support/otlp.ts';
import { startServer } from '../../support/server.ts';
import { startApp } from './app.ts';
import { emitterOf } from './environments.ts';
import { checkRun, expectedTurns } from './expected.ts';
import { byProcess, type Case, casesOf, idOf, RECIPES } from './fixtures.ts';
import { startModel } from './model.ts';
import type { Recipe } from './recipe.ts';
import { type Body, save } from './save.ts';

async function capture(recipe: Recipe, cases: Case[]) {
  const received: Body[] = [];
  const receiver = await startServer((request, bytes, response) => {
    const signal = request.url!.replace('/v1/', '');
    if (signal === 'traces' || signal === 'logs') received.push({ signal, bytes });
    response.writeHead(200, { 'content-type': 'application/x-protobuf' }).end();
  });
  const model = await startModel(Object.fromEntries(cases.map(({ name, scenario }) => [name, scenario])));
  const [{ scenario: first }] = cases;
  const destination = { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf' };
  const app = startApp(recipe, { ...first, env: { ...first.env, ...destination } });
  for (const { name, folder, scenario } of cases) {
    const plan = model.plans[name];
    const reports = await app.run({ name, ...plan, flush: true });
    const bodies = received.splice(0);
    try {
      assert.deepEqual(model.faults.splice(0), []);
      checkRun(plan, reports, model.exchangesOf);
      const records = bodies.flatMap(({ signal, bytes }) => readRecords(signal, bytes));
      const turns = expectedTurns(plan, reports, model.exchangesOf, records);
      const isSilent = turns.some(({ response, failed }) => response === null && !failed);
      assert.ok(scenario.contentOff || !isSilent, 'the recipe exported no answer');
      save(`test/fixtures/${folder}`, bodies, { emitter: emitterOf(recipe), note: scenario.note, turns });
    } catch (error) {
      console.error(`${folder}: ${(error as Error).message}`);
      process.exitCode = 1;
    }
  }
  await app.stop();
  await Promise.all([receiver.close(), model.close()]);
}

const wanted = process.argv.slice(2);
for (const recipe of RECIPES) {
  const isWanted = ({ name }: { name: string }) =>
    wanted.length === 0 || wanted.some((prefix) => `${idOf(recipe)}/${name}/`.startsWith(`${prefix}/`));
  for (const cases of byProcess(casesOf(recipe).filter(isWanted))) await capture(recipe, cases);
}
