import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { runCli, tempDir } from '../support/cli.ts';

const load = (text: string | Buffer, env = {}) =>
  loadConfig(join(tempDir({ 'turnmark.yaml': text }), 'turnmark.yaml'), env);
const EVAL = 'evals:\n  - name: live\n    evaluators:\n      - evaluator: ';

test.each([
  ['judge:\n  modle: small', /yaml:2:3: Unknown key "modle" in judge. Did you mean "model"\?/],
  ['receivers:\n  http: {lisen: "127.0.0.1:1"}', /yaml:2:10: Unknown key "lisen".*"listen"/],
  [
    'judge:\n  api_key: ${env:JUDGE_KYE}',
    /yaml:2:12: The environment variable JUDGE_KYE is not set. Did you mean "JUDGE_KEY"/,
  ],
  ['retention: {max_age: 24}', /yaml:1:13: retention.max_age: Expected a number and a unit/],
  ['admin: {listen: "0.0.0.0:4380"}', /needs `token`/],
  ['receivers: {grpc: {listen: ":4317"}}', /needs `token`/],
  ['exporters: {otlp: {endpoint: "http://localhost:4318"}}', /own receiver/],
  ['judge: {budget: {usd_per_day: 5}}', /needs `prices/],
  ['evals:\n  - name: live', /yaml:2:5: evals\[0\].evaluators is required/],
  ['judge: [', /yaml:1:\d+: /],
])('%j is refused with its place', (text, message) => {
  expect(() => load(text, { JUDGE_KEY: 'secret' })).toThrow(message);
});

test('only ${env:...} expands, as text, and numbers may come from it', () => {
  const env = { MODEL: 'a: [b', EMPTY: '', WORKERS: '4' };
  const { judge, data_dir, directory } = load(
    'data_dir: ${env:EMPTY:-data}/$HOME\njudge:\n  model: ${env:MODEL}\n  concurrency: ${env:WORKERS}',
    env,
  );
  expect([judge.model, judge.concurrency, data_dir]).toEqual(['a: [b', 4, join(directory, 'data/$HOME')]);
});

test('a file as Windows saves it, and one with empty sections, read like a clean one', () => {
  expect(load('\ufeff# settings\r\njudge:\r\n  model: small\r\n').judge.model).toBe('small');
  expect(load('judge:\n  # model: small\nexporters:\n').exporters).toEqual([]);
  expect(() => load(Buffer.from('\ufeffjudge: {}', 'utf16le'))).toThrow('save it as UTF-8');
  expect(() => load('```yaml\njudge: {}\n```')).toThrow(':1:1: This is a Markdown code fence');
  expect(() => load('data_dir:\u00a0data\njudge: {}')).toThrow(':1:10: This is a no-break space');
  expect(load('# settings\rjudge:\r  model: small\r').judge.model).toBe('small');
});

test('variables meant for the app switch nothing on, and a key stays with its endpoint', () => {
  const stray = load('', { OPENAI_API_KEY: 'key', OTEL_EXPORTER_OTLP_ENDPOINT: 'http://localhost:4318' });
  expect([stray.judge.api_key, stray.exporters, stray.evals[0].evaluators.length]).toEqual([undefined, [], 7]);
  const env = {
    TURNMARK_JUDGE_BASE_URL: 'https://one.example/v1',
    TURNMARK_JUDGE_MODEL: 'small',
    TURNMARK_JUDGE_API_KEY: 'key',
  };
  expect(load('', env).judge.api_key).toBe('key');
  expect(load('', env).evals[0].evaluators.length).toBe(11);
  expect(load('judge: {base_url: "https://two.example/v1"}', env).judge.api_key).toBeUndefined();
});

test.each([
  [`${EVAL}builtin.pii_leek`, /turnmark.yaml:4:9: .*builtin.pii_leak/],
  [
    `${EVAL}builtin.pii_leak\n        data_mapping: {response: "{{item.respnse}}"}`,
    /turnmark.yaml:5:\d+: .*"response"/,
  ],
  [`${EVAL}builtin.relevance`, /judge/],
])('`serve` refuses the eval in %j', async (text, message) => {
  const { code, stderr } = await runCli(['serve'], { cwd: tempDir({ 'turnmark.yaml': text }) });
  expect(stderr).toMatch(message);
  expect(code).toBe(1);
});

const uses = [{ evaluator: 'builtin.f1_score' }];
const [onTraces, onRows] = [
  { name: 'live', evaluators: uses },
  { name: 'rows', source: { type: 'local', file: 'rows.jsonl' }, evaluators: uses },
];

test.each([
  ['no evals', {}, 'checks and judges'],
  ['only an eval on rows', { evals: [onRows] }, 'checks'],
  ['only an evals file of tests', { evals_file: 'tests.yaml' }, 'checks'],
  ['an eval on traces', { evals: [onRows, onTraces] }, 'nothing'],
  ['an eval on traces, where it is asked for', { evals: [onTraces], default_eval: true }, 'checks and judges'],
  ['an empty list', { evals: [], evals_file: 'tests.yaml' }, 'nothing'],
  ['an eval on rows, where it is switched off', { evals: [onRows], default_eval: false }, 'nothing'],
])('what the default eval runs beside %s', (_case, settings, expected) => {
  const judge = { base_url: 'http://127.0.0.1:1', model: 'small' };
  const dir = tempDir({ 'turnmark.yaml': { judge, ...settings }, 'tests.yaml': { evals: [onRows] } });
  const found = loadConfig(join(dir, 'turnmark.yaml'), {}).evals.find(({ name }) => name === 'default');
  const runs = (name: string) => found?.evaluators.some(({ evaluator }) => evaluator === `builtin.${name}`);
  const parts = [runs('pii_leak') && runs('secret_leak') && 'checks', runs('groundedness') && 'judges'];
  expect(parts.filter(Boolean).join(' and ') || 'nothing').toBe(expected);
});

test('an exporter without a connection string names the variable that would give one', () => {
  const suggestion = expect.stringContaining('APPLICATIONINSIGHTS_CONNECTION_STRING');
  expect(() => load('exporters: {app_insights: {send: results}}')).toThrow(expect.objectContaining({ suggestion }));
});
