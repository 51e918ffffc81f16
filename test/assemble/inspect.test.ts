import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { loadCaptures } from '../support/captures.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { chatSpans, encodeSpans } from '../support/otlp.ts';
import { expectTurns } from '../support/turns.ts';

const captures = loadCaptures().filter(({ name }) => name.startsWith('captures'));
const jsonCapture = captures.find(({ name }) => name.endsWith('otel-openai-json/unicode'))!;

it('prints every captured turn as expected, in start-time order', async () => {
  const { code, json, stderr } = await runCli(['inspect', ...captures.map(({ dir }) => dir), '-o', 'json']);
  expect(code).toBe(0);
  const turns = json();
  expect(turns).toHaveLength(132);
  for (const { expected } of captures) {
    expectTurns(
      turns.filter((turn: any) => expected.turns.some((each: any) => each.trace_id === turn.trace_id)),
      expected,
    );
  }
  expect(Object.keys(turns[0]).join(' ')).toBe(
    'trace_id span_id service_name agent_name conversation_id response_id system query response tool_calls tool_definitions context failed scorable skip_reason answer_source answer_rule',
  );
  expect(stderr).toMatch(/Passed over .*expected\.json/);
});

it("reads gzipped bodies, indented JSON and the Collector's JSON Lines, even cut short", async () => {
  const lines = jsonCapture.bodies.map(({ bytes }) => bytes.toString());
  const folders = [
    { 'all.jsonl': `\uFEFF${['{"resourceMetrics":[]}', ...lines, ''].join('\r\n')}\n${lines[0].slice(0, 99)}` },
    { 'all.json.gz': gzipSync(lines.join('\n')), 'notes.txt': 'not telemetry' },
    Object.fromEntries(lines.map((line, at) => [`sub/${at}.json`, JSON.stringify(JSON.parse(line), null, 2)])),
  ];
  for (const files of folders)
    expectTurns((await runCli(['inspect', tempDir(files), '-o', 'json'])).json(), jsonCapture.expected);
});

it('prints a readable form in which text stays text', async () => {
  const body = encodeSpans(chatSpans({ query: 'Hello \u001B[2J', response: '' }));
  const { stdout } = await runCli(['inspect', tempDir({ '1.traces.pb.gz': gzipSync(body) })]);
  expect(stdout).toMatch(/query +Hello \\u001b\[2J\n +response +\(empty\)\n +not scorable +content_missing/);
  expect(stdout).toContain('1 turn, 0 scorable.');
});

it.each([
  ['missing.json', /no file or folder/],
  ['bad.traces.pb', /Cannot read .*bad\.traces\.pb/],
  ['other.json', /no resourceSpans/],
  ['list.json', /Line 1 does not start a JSON object/],
])('refuses %s when it is named', async (name, message) => {
  const dir = tempDir({ 'bad.traces.pb': Buffer.from([10, 200, 1]), 'other.json': { a: 1 }, 'list.json': [] });
  const { code, stderr } = await runCli(['inspect', join(dir, name)]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
});
