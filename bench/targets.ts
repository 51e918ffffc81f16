// Measures runs that call a target, through the built CLI: node bench/targets.ts
import { chatSpans, encodeSpans } from '../test/support/otlp.ts';
import { runCli, tempDir } from '../test/support/cli.ts';
import { startServer } from '../test/support/server.ts';

/** As an OpenTelemetry SDK has them by default. */
const BATCH = { delayMs: 5000, size: 512 };
const START_MS = 3000;

async function timeRun(label: string, target: object, rows: object[], settings: object = {}): Promise<void> {
  const source = { type: 'local', file: 'rows.jsonl' };
  const evals = [{ name: 'e', source, target: { name: 'bot' }, evaluators: [{ evaluator: 'builtin.pii_leak' }] }];
  const cwd = tempDir({
    'turnmark.yaml': { ...settings, targets: { bot: target }, evals },
    'rows.jsonl': rows.map((row) => JSON.stringify(row)).join('\n'),
  });
  const start = performance.now();
  const { code, stdout, stderr } = await runCli(['eval', 'run', 'start', '--fail-on', 'any-failure'], { cwd });
  if (code !== 0) throw new Error(stdout + stderr);
  console.log(`${label}: ${((performance.now() - start) / 1000).toFixed(1)} s`);
}

const questions = (count: number): string[] => Array.from({ length: count }, (_, index) => `Question ${index}?`);
const singleRows = (count: number): object[] => questions(count).map((query) => ({ query }));

const slowStarter = `setTimeout(async () => {
  for await (const line of require('node:readline').createInterface({ input: process.stdin }))
    console.log('{"response": "At seven."}');
}, ${START_MS})`;
for (const keep_alive of [false, true]) {
  const target = { command: [process.execPath, '-e', slowStarter], keep_alive };
  await timeRun(`40 rows, a command that takes 3 s to start, keep_alive ${keep_alive}`, target, singleRows(40));
}

const reserved = await startServer(() => {});
await reserved.close();
const unsent: object[] = [];
function flush(): void {
  if (unsent.length === 0) return;
  const request = { method: 'POST', headers: { 'content-type': 'application/x-protobuf' } };
  void fetch(`${reserved.url}/v1/traces`, { ...request, body: encodeSpans(unsent.splice(0)) });
}
const timer = setInterval(flush, BATCH.delayMs);
const agent = await startServer(({ headers }, body, response) => {
  const traceId = String(headers.traceparent).split('-')[1];
  unsent.push(...chatSpans({ traceId, query: JSON.parse(body.toString()).query, response: 'At seven.' }));
  if (unsent.length >= BATCH.size) flush();
  response.end('At seven.');
});
const traced = { url: agent.url, body: { query: '{{item.query}}', id: '{{conversation_id}}' }, telemetry: 'otlp' };
const settings = { receivers: { http: { listen: `127.0.0.1:${reserved.port}` }, grpc: false } };
for (const count of [500, 5000]) await timeRun(`${count} rows from telemetry`, traced, singleRows(count), settings);
const scripts = questions(50).map(() => ({ turns: questions(10) }));
await timeRun('50 scripts of 10 turns from telemetry', traced, scripts, settings);
clearInterval(timer);
await agent.close();
