// What a reader of the guides has: a shell, `turnmark`, a model, and Azure. All of it is on loopback.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { BIN, tempDir } from '../../support/cli.ts';
import { startServer, until } from '../../support/server.ts';
import { INSTRUMENTATION_KEY, startAppInsights } from '../../support/sinks.ts';
import { NOT_CALLING_HOME } from './switches.ts';

assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'A distro runs only in a namespace that has only loopback.');

export const azure = await startAppInsights();

/** The strict stand-in's rules are for Turnmark's envelopes. Those of Microsoft's own exporters are taken as they come. */
const ingestion = await startServer(async (request, body, response) => {
  if (request.url!.endsWith('/appId')) return response.end(INSTRUMENTATION_KEY);
  if (!body.includes('"ai.internal.sdkVersion"')) {
    const headers = { 'content-type': request.headers['content-type']! };
    const reply = await fetch(azure.url + request.url!, { method: 'POST', headers, body });
    return response.writeHead(reply.status, { 'content-type': 'application/json' }).end(await reply.text());
  }
  const envelopes = body
    .toString()
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line));
  azure.envelopes.push(...envelopes);
  const reply = { itemsReceived: envelopes.length, itemsAccepted: envelopes.length, errors: [] };
  return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
});

/** The Live Metrics service, with someone watching. It keeps what was posted. */
export const liveMetrics: string[] = [];
const live = await startServer((request, body, response) => {
  if (request.url!.includes('/post')) liveMetrics.push(body.toString());
  response.writeHead(200, { 'x-ms-qps-subscribed': 'true', 'content-type': 'application/json' }).end('{}');
});

/** A question that holds this word gets an answer that is cut off. */
export const HARD = 'hard';
const model = await startServer((_request, body, response) => {
  const isCut = JSON.stringify(JSON.parse(body.toString()).messages.at(-1)).includes(HARD);
  const message = { role: 'assistant', content: isCut ? 'It leaves at' : 'It leaves at seven.' };
  response.writeHead(200, { 'content-type': 'application/json' }).end(
    JSON.stringify({
      id: `chatcmpl-${crypto.randomUUID()}`,
      object: 'chat.completion',
      created: 1,
      model: 'gpt-4.1-mini',
      choices: [{ index: 0, message, finish_reason: isCut ? 'length' : 'stop' }],
      usage: { prompt_tokens: 20, completion_tokens: 5, total_tokens: 25 },
    }),
  );
});

/** The folder of the installed packages that this walk needs. */
export const tools = process.argv[2];
export const home = tempDir();
export const save = (name: string, content: string) => writeFileSync(join(home, name), content);

const env = {
  PATH: `${tools}/bin:${process.env.PATH}`,
  HOME: home,
  TMPDIR: home,
  MODEL_URL: model.url,
  APPLICATIONINSIGHTS_CONNECTION_STRING: `InstrumentationKey=${INSTRUMENTATION_KEY};IngestionEndpoint=${ingestion.url}/;LiveEndpoint=${live.url}/;ProfilerEndpoint=${live.url}/;SnapshotEndpoint=${live.url}/`,
  ...NOT_CALLING_HOME,
};

// There is no registry here, so an install only checks that its packages were installed beforehand.
const PRELUDE = `set -e
turnmark() { "${process.execPath}" "${BIN}" "$@"; }
pip() { shift; for name; do python -c "import importlib.metadata as m; m.version('$name')"; done; }
npm() { shift; command npm ls --prefix "${tools}" "$@" >/dev/null; }
`;

function shell(script: string) {
  return spawn('bash', ['-c', PRELUDE + script], { cwd: home, env, stdio: ['ignore', 'pipe', 2], detached: true });
}

/** Runs commands to their end, and gives what they printed. */
export async function run(script: string) {
  const child = shell(script);
  const [output, [code]] = await Promise.all([text(child.stdout!), once(child, 'exit')]);
  assert.equal(code, 0, `${script}\n${output}`);
  return output;
}

const answers = (url: string) =>
  fetch(url).then(
    () => true,
    () => false,
  );

/** Runs commands whose last one is a server at `url`. Gives the function that stops it. */
async function start(script: string, url: string) {
  const child = shell(script);
  child.stdout!.pipe(process.stderr, { end: false });
  await until(async () => (assert.equal(child.exitCode, null, script), answers(url)), 180_000);
  return async () => {
    process.kill(-child.pid!, 'SIGKILL');
    await until(async () => !(await answers(url)));
  };
}

export const startTurnmark = (script: string) => start(script, 'http://127.0.0.1:4380/readyz');
export const startApp = (script: string) => start(script, 'http://127.0.0.1:8000/');

export async function ask(query: string) {
  const values = new URLSearchParams({ query, conversation_id: 'conv-1', user_id: 'user-1', locale: 'nl' });
  const response = await fetch(`http://127.0.0.1:8000/chat?${values}`);
  assert.equal(response.status, 200, await response.text());
}

/** Asks `count` questions, up to 80 a second, where a distro keeps five. */
export async function askQuickly(count: number, queryOf: (index: number) => string = () => 'When?') {
  const indexes = Array(count).keys();
  await Promise.all(
    Array.from({ length: 8 }, async () => {
      for (const index of indexes) await Promise.all([ask(queryOf(index)), setTimeout(100)]);
    }),
  );
}

export const api = async (path: string): Promise<any> => (await fetch(`http://127.0.0.1:4380/api/v1/${path}`)).json();

process.on('exit', (code) => {
  const counts = { envelopes: azure.envelopes.length, liveMetrics: liveMetrics.length };
  if (code !== 0) console.error(counts, new Set(azure.violations));
});
