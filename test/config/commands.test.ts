// The config as a command meets it: in a second terminal, in CI, in the wrong folder, or under another name.
import { expect, test } from 'vitest';
import { runCli, tempDir } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { startServer } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';

const ROWS = '{"query": "Open?", "response": "At nine."}\n';
const RUN = ['eval', 'run', 'start', '--eval', 'default', '--dataset', 'rows.jsonl'];

test.each([
  ['exporters: {app_insights: {send: results}}', 'connection_string is required'],
  ['exporters: {otlp/backup: {endpoint: "${env:BACKUP_URL}"}}', 'BACKUP_URL is not set'],
  ['alerts: {webhooks: [{url: "${env:PAGER_URL}"}]}', 'PAGER_URL is not set'],
  ['self_tracing: {endpoint: "${env:TRACING_URL}"}', 'TRACING_URL is not set'],
])('only `serve` and `doctor` need the variable of %s', async (config, problem) => {
  const cwd = tempDir({ 'turnmark.yaml': config, 'rows.jsonl': ROWS });
  for (const args of [RUN, ['report'], ['labels', 'export'], ['models', 'list']])
    expect(await runCli(args, { cwd })).toMatchObject({ code: 0 });
  expect(await runCli(['serve'], { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining(problem) });
  expect(await runCli(['doctor'], { cwd })).toMatchObject({ code: 1, stdout: expect.stringContaining(problem) });
});

test("`explain` covers a running sidecar's exporter without its variable", async () => {
  const collector = await startServer((_request, _body, response) => response.end());
  const config = { exporters: { otlp: { endpoint: '${env:COLLECTOR_URL}' } } };
  const sidecar = await startSidecar({ config, env: { COLLECTOR_URL: collector.url } });
  const spans = chatSpans();
  await sidecar.sendSpans(spans);
  await sidecar.scoredTurns(1);
  const { stdout } = await runCli(['explain', spans[0].traceId], { cwd: sidecar.dir });
  await collector.close();
  expect(stdout).toContain('Export to otlp: originals');
});

test.each([
  ['judge: {api_key: "${env:KEY}"}', /:1:18: The environment variable KEY is not set/],
  ['self_tracing: {headers: &shared {key: "${env:KEY}"}}\njudge: {headers: *shared}', /:1:39: .* KEY is not set/],
  ['exporters: {otlp: {endpont: "http://127.0.0.1:1"}}', /Unknown key "endpont"/],
  ['dimensions: [*.locale]', /:1:14: This starts with \*/],
  ['evals:\n  - name: e\n    dataset:\n    evaluators: [{evaluator: x}]', /:3:5: evals\[0\].dataset has no value/],
  ['# A comment\rjudge:\r  modle: small\r', /:3:3: Unknown key "modle"/],
])('a command names the line and cause in %j', async (config, problem) => {
  const refusal = await runCli(['report'], { cwd: tempDir({ 'turnmark.yaml': config }) });
  expect(refusal).toMatchObject({ code: 1, stderr: expect.stringMatching(problem) });
});

test.each(['turnmark.yml', 'turnmark.yaml.txt'])('%s is not silently replaced by the defaults', async (name) => {
  const cwd = tempDir({ [name]: 'data_dir: elsewhere' });
  const refusal = await runCli(['report'], { cwd });
  expect(refusal).toMatchObject({ code: 1, stderr: expect.stringContaining(`give --config ${name}`) });
  expect((await runCli(['report', '--config', name], { cwd })).stderr).toMatch(/no Turnmark data in \S+elsewhere\./);
});

test('a dataset that Python printed is refused with its cause, which is never a NaN', async () => {
  const cwd = tempDir({ 'rows.jsonl': `${ROWS}{"query": "Shut?", "context": NaN, "response": None}\n` });
  expect((await runCli(RUN, { cwd })).stderr).toContain('rows.jsonl:2: This has None');
});
