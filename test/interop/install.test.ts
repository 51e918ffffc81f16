import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { tempDir } from '../support/cli.ts';
import { until } from '../support/server.ts';

const CHECKOUT = join(import.meta.dirname, '../..');
const run = (cwd: string, command: string, ...args: string[]) =>
  promisify(execFile)(command, args, { cwd, maxBuffer: 1e8 });

const APP = `
import { trace } from '@opentelemetry/api';
import { NodeSDK } from '@opentelemetry/sdk-node';
const sdk = new NodeSDK({ autoDetectResources: false, metricReaders: [], logRecordProcessors: [] });
sdk.start();
const say = (role, content) => JSON.stringify([{ role, parts: [{ type: 'text', content }] }]);
const attributes = {
  'gen_ai.operation.name': 'chat',
  'gen_ai.input.messages': say('user', 'Who do I ask?'),
  'gen_ai.output.messages': say('assistant', 'Write to purser@mailbox.org.'),
};
trace.getTracer('app').startSpan('chat', { attributes }).end();
await sdk.shutdown();`;

const EVALUATOR = `
import { defineEvaluator } from 'turnmark';
export default defineEvaluator({ scale: { type: 'boolean' }, evaluate: ({ response }) => response.length < 20 });`;

const CLIENT = `
import { createClient, type Schedule } from 'turnmark';
export async function names(endpoint: string): Promise<string[]> {
  const { items } = await createClient({ endpoint }).listSchedules({});
  // @ts-expect-error There is no such field, and the types must know it.
  void items[0]?.nmae;
  return items.map((item: Schedule) => item.name);
}`;

const FREE_PORT = { listen: '127.0.0.1:0' };
const FILES = {
  'package.json': { type: 'module', private: true },
  'tsconfig.json': {
    compilerOptions: { module: 'nodenext', strict: true, noEmit: true },
    files: ['brevity.ts', 'client.ts'],
  },
  'turnmark.yaml': { receivers: { http: FREE_PORT, grpc: FREE_PORT }, admin: FREE_PORT },
  'app.js': APP,
  'brevity.ts': EVALUATOR,
  'client.ts': CLIENT,
  'evals/rows.jsonl':
    '{"query": "When?", "response": "At seven."}\n{"query": "Why?", "response": "Because the tide is out until then."}\n',
  'evals/azure.eval.yaml': {
    datasets: [{ name: 'rows', file: 'rows.jsonl' }],
    evaluators: [{ name: 'brevity', module: '../brevity.ts' }],
    evals: [{ name: 'short', dataset: 'rows', evaluators: [{ evaluator: 'brevity' }] }],
  },
};

async function tarball() {
  const folder = tempDir();
  // The suite has just built dist/, and other tests are running from it.
  const { stdout } = await run(CHECKOUT, 'npm', 'pack', '--ignore-scripts', '--json', '--pack-destination', folder);
  return join(folder, JSON.parse(stdout)[0].filename);
}

test.each([
  ["npm pack's tarball", tarball],
  ['a git URL', async () => `git+${pathToFileURL(CHECKOUT).href}`],
])('installed from %s, everything that a new user tries works', async (_name, source) => {
  const dir = tempDir(FILES);
  await run(dir, 'npm', 'install', '--no-audit', '--no-fund', await source());
  const bin = join(dir, 'node_modules/.bin/turnmark');

  const demo = JSON.parse((await run(tempDir(), bin, 'demo', '--once', '-o', 'json')).stdout);
  expect(demo.evaluators.secret_leak.failed).toBe(1);

  const sidecar = spawn(bin, ['serve', '-o', 'json'], { cwd: dir, env: { PATH: process.env.PATH } });
  onTestFinished(() => void sidecar.kill());
  const { urls } = JSON.parse((await once(sidecar.stdout, 'data'))[0]);
  await promisify(execFile)(process.execPath, ['app.js'], {
    cwd: dir,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: urls.http },
  });
  const get = async (path: string) => (await fetch(new URL(path, urls.admin))).text();
  await until(async () => /evaluator="pii_leak",outcome="failed".* 1\n/.test(await get('/metrics')));

  const assets = [...(await get('/')).matchAll(/(?:src|href)="([^"#]+\.(?:js|css))"/g)].map((match) => match[1]);
  expect(assets.length).toBeGreaterThan(1);
  for (const asset of assets) expect((await fetch(new URL(asset, urls.admin))).status).toBe(200);
  expect(await get('/api/v1/turns')).toContain('Who do I ask?');

  const gate = (rate: number) =>
    run(dir, bin, 'eval', 'run', 'start', '--fail-on', `pass-rate=${rate}`).then(
      () => 0,
      ({ code }) => code,
    );
  expect([await gate(0.5), await gate(0.8)]).toEqual([0, 2]);

  await run(dir, join(CHECKOUT, 'node_modules/.bin/tsc'));
  const script = `console.log(JSON.stringify(await (await import('./client.ts')).names('${urls.admin}')))`;
  expect(JSON.parse((await run(dir, process.execPath, '--input-type=module', '-e', script)).stdout)).toEqual([
    'default',
  ]);
});
