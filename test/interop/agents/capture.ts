// Runs the real libraries and saves what they export as fixtures.
//   node test/interop/agents/capture.ts [python | js/mastra | python/langgraph/tools]...
import assert from 'node:assert/strict';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, hostname } from 'node:os';
import { readRecords, REFERENCE_TYPES } from '../../support/otlp.ts';
import { startServer } from '../../support/server.ts';
import { startApp } from './app.ts';
import { emitterOf } from './environments.ts';
import { checkRun, expectedTurns } from './expected.ts';
import { byProcess, type Case, casesOf, idOf, RECIPES } from './fixtures.ts';
import { startModel } from './model.ts';
import type { Recipe } from './recipe.ts';

type Body = { signal: 'traces' | 'logs'; bytes: Buffer };

/** Stack traces, `code.*` attributes and user agents describe the machine. */
function scrub(text: string) {
  const clean = text
    .replaceAll(/\/[\w./-]*\/(site-packages|node_modules|lib\/python3[\d.]*(?!.*site-packages))\//g, '$1/')
    .replaceAll(/\/[\w./-]*\/(interop\/agents\/python|js-agents)\//g, 'app/')
    .replaceAll(/\(Linux-[^)]*\)/g, '(Linux)');
  for (const path of [process.cwd(), `${homedir()}/`, '/.tools'])
    assert.ok(!clean.includes(path), `${path} is left in ${clean}`);
  assert.ok(!clean.split(/[^\w.-]/).includes(hostname()), `the host name is left in ${clean}`);
  return clean;
}

function scrubbed({ signal, bytes }: Body): Buffer {
  const type = REFERENCE_TYPES[signal];
  const request = type.decode(bytes);
  const visit = (node: any) => {
    for (const [key, value] of Object.entries(node)) {
      if (typeof value === 'string') node[key] = scrub(value);
      else if (typeof value === 'object' && value && !(value instanceof Uint8Array)) visit(value);
    }
  };
  visit(request);
  return Buffer.from(type.encode(request).finish());
}

function save(folder: string, bodies: Body[], expected: object) {
  const dir = `test/fixtures/${folder}`;
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir, { recursive: true });
  for (const [index, body] of bodies.entries()) {
    writeFileSync(`${dir}/${String(index + 1).padStart(3, '0')}.${body.signal}.pb`, scrubbed(body));
  }
  writeFileSync(`${dir}/expected.json`, `${JSON.stringify(expected, null, 2)}\n`);
}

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
      save(folder, bodies, { emitter: emitterOf(recipe), note: scenario.note, turns });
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
