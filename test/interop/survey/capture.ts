// Runs libraries beyond the documented recipes, and saves what they export with the turns that it should give.
//   node test/interop/survey/capture.ts FOLDER [genkit | genkit/tools]...
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jsonToProtobuf } from '../../../src/otlp/from-json.ts';
import { tempDir } from '../../support/cli.ts';
import { readRecords } from '../../support/otlp.ts';
import { startServer } from '../../support/server.ts';
import { type Report, startCommand } from '../agents/app.ts';
import { installed, pythonEnvironment, run } from '../agents/environments.ts';
import { asksOf, checkRun, expectedTurns } from '../agents/expected.ts';
import { startModel } from '../agents/model.ts';
import { request as requestOf, type Scenario } from '../agents/plan.ts';
import { type Body, save } from '../agents/save.ts';
import { inProtocol } from './protocols.ts';
import { type Survey, SURVEY_SCENARIOS, SURVEYS } from './recipes.ts';

const here = (path: string) => join(import.meta.dirname, path);

function commandOf({ environment, app }: Survey) {
  if (environment === 'java') {
    const dir = installed(`java-survey-${app}`, readFileSync(here(`java/${app}/pom.xml`), 'utf8'), (target) => {
      const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';
      run('mvn', ['-q', '-B', '-f', here(`java/${app}/pom.xml`), goal, `-DoutputDirectory=${target}`]);
    });
    const [classes, sources] = [tempDir(), [here('java/Harness.java'), here(`java/${app}/App.java`)]];
    run('javac', ['-parameters', '-proc:none', '-encoding', 'UTF-8', '-cp', `${dir}/*`, '-d', classes, ...sources]);
    return ['java', '-Dfile.encoding=UTF-8', '-cp', `${classes}:${dir}/*`, 'App'];
  }
  if (environment !== 'js') {
    const dir = pythonEnvironment(`survey-${environment}`, here(`python/${environment}.txt`));
    return [join(dir, 'bin/python'), '-B', here('python/app.py'), app];
  }
  const dir = installed('js-survey', readFileSync(here('js/package.json'), 'utf8'), (target) => {
    mkdirSync(target, { recursive: true });
    cpSync(here('js/package.json'), join(target, 'package.json'));
    run('npm', ['install', '--legacy-peer-deps', '--ignore-scripts', '--no-audit', '--no-fund'], target);
  });
  cpSync(here('js'), dir, { recursive: true });
  for (const file of ['harness.mjs', 'strands-agent.mjs']) cpSync(here(`../agents/js/${file}`), join(dir, file));
  return [process.execPath, '--import', join(dir, 'setup.mjs'), join(dir, 'app.mjs'), app];
}

function isModelCall({ attributes, name }: any) {
  if (name === 'anthropic.messages.create') return 'gen_ai.input.messages' in attributes;
  return (
    /^(chat|generate_content|call_llm)$/.test(attributes['gen_ai.operation.name']) ||
    attributes['openinference.span.kind'] === 'LLM'
  );
}

/** Some libraries scatter one request over several traces. A turn is expected in the one that has its model call. */
function withTraceIds(plan: Scenario, reports: Report[], records: any[]) {
  const spans = records
    .filter((record) => record.startTimeUnixNano)
    .toSorted((a, b) => a.startTimeUnixNano - b.startTimeUnixNano);
  const ids = [...new Set((spans.some(isModelCall) ? spans.filter(isModelCall) : spans).map(({ traceId }) => traceId))];
  return asksOf(plan)
    .filter(({ side }) => !side)
    .map(({ url }, at) => ({ ...reports.find((report) => report.url === url)!, traceId: ids[at] ?? ids[0] }));
}

function scenarioOf({ protocol, inRequest }: Survey, name: string): Scenario {
  const scenario = protocol ? inProtocol(SURVEY_SCENARIOS[name], protocol) : SURVEY_SCENARIOS[name];
  const steps = scenario.steps.map((step) => (inRequest && step.op === 'ask' ? requestOf(step) : step));
  return { ...scenario, steps };
}

async function capture(folder: string, survey: Survey, names: string[]) {
  const received: Body[] = [];
  const receiver = await startServer((request, bytes, response) => {
    const signal = request.url!.replace('/v1/', '');
    const type = request.headers['content-type']!;
    const isJson = type.includes('json');
    if (signal === 'traces' || signal === 'logs')
      received.push({ signal, bytes: isJson ? Buffer.from(jsonToProtobuf(signal, bytes.toString())) : bytes });
    response.writeHead(200, { 'content-type': type }).end(isJson ? '{}' : '');
  });
  const model = await startModel(Object.fromEntries(names.map((name) => [name, scenarioOf(survey, name)])));
  const app = startCommand(survey.name, commandOf(survey), {
    HOME: tempDir(),
    INSTRUMENT: survey.instrument,
    OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf',
    OTEL_METRICS_EXPORTER: 'none',
    PYTHONPATH: here('../agents/python'),
    ...survey.env,
    ...(SURVEY_SCENARIOS[names[0]].contentOff && survey.contentOff),
  });
  for (const [name, plan] of Object.entries(model.plans)) {
    const reports = await app.run({ name, ...plan, flush: true });
    const bodies = received.splice(0);
    try {
      assert.deepEqual(model.faults.splice(0), []);
      checkRun(plan, reports, model.exchangesOf);
      const records = bodies.flatMap(({ signal, bytes }) => readRecords(signal, bytes));
      assert.ok(records.length > 0, 'nothing was exported');
      const turns = expectedTurns(plan, withTraceIds(plan, reports, records), model.exchangesOf, records);
      save(join(folder, survey.name, name), bodies, { turns });
    } catch (error) {
      console.error(`${survey.name}/${name}: ${(error as Error).message}`);
      process.exitCode = 1;
    }
  }
  app.kill();
  await Promise.all([receiver.close(), model.close()]);
}

const [folder, ...wanted] = process.argv.slice(2);
for (const survey of SURVEYS) {
  const names = survey.scenarios.filter(
    (name) => wanted.length === 0 || wanted.some((prefix) => `${survey.name}/${name}/`.startsWith(`${prefix}/`)),
  );
  for (const group of Map.groupBy(names, (name) => SURVEY_SCENARIOS[name].contentOff).values())
    await capture(folder, survey, group);
}
