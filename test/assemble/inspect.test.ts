import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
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

it('reads the exports of Tempo and Jaeger, and a list of requests', async () => {
  const tempo = JSON.parse(readFileSync('test/fixtures/saved/tempo.json', 'utf8'));
  const inBase64 = JSON.stringify({ trace: { resourceSpans: tempo.batches } }, (key, value) =>
    /(trace|span)Id$/i.test(key) ? Buffer.from(value, 'hex').toString('base64') : value,
  );
  const tags = (values: object) => Object.entries(values).map(([key, value]) => ({ key, type: 'string', value }));
  const times = { traceID: 'abc', startTime: 1_798_000_000_000_000, duration: 900, processID: 'p1' };
  const event = (name: string, content: string) => ({
    timestamp: times.startTime,
    fields: tags({ event: name, content }),
  });
  const spans = [
    { ...times, spanID: '1', operationName: 'POST', tags: tags({ 'span.kind': 'server', 'session.id': 'talk-1' }) },
    {
      ...times,
      spanID: '2',
      operationName: 'chat',
      references: [{ refType: 'CHILD_OF', traceID: 'abc', spanID: '1' }],
      tags: tags({ 'gen_ai.operation.name': 'chat' }),
      logs: [event('gen_ai.user.message', 'Is it open?'), event('gen_ai.choice', 'Until six.')],
    },
  ];
  const dir = tempDir({
    'v2.json': inBase64,
    'jaeger.json': { data: [{ spans, processes: { p1: { serviceName: 'desk' } } }] },
  });
  const files = ['array', 'tempo', 'tempo-key-renamed'].map((name) => `test/fixtures/saved/${name}.json`);
  const inspect = async (file: string) => (await runCli(['inspect', resolve(file), '-o', 'json'])).json();
  for (const turns of await Promise.all([...files, join(dir, 'v2.json')].map(inspect)))
    expect(turns).toMatchObject([
      { service_name: 'seed-desk', response: 'You may borrow six packets this season.', scorable: true },
    ]);
  expect(await inspect(join(dir, 'jaeger.json'))).toMatchObject([
    {
      trace_id: 'abc'.padStart(32, '0'),
      service_name: 'desk',
      conversation_id: 'talk-1',
      query: 'Is it open?',
      response: 'Until six.',
    },
  ]);
});

it('names the keys of a span that made no turn, and reads them once they are mapped', async () => {
  const attributes = { 'app.question': 'Is the café open?', 'app.answer': 'It is open until six.' };
  const dir = tempDir({
    '1.traces.pb': encodeSpans([{ traceId: 'a1'.repeat(16), name: 'handle_chat', attributes }]),
    'mapped.yaml':
      'assembly: {mappings: [{span: handle_chat, query: app.question, response: app.answer}, {span: chta, query: q}]}',
  });
  const file = join(dir, '1.traces.pb');
  const [before, after] = await Promise.all([
    runCli(['inspect', file]),
    runCli(['inspect', file, '--config', join(dir, 'mapped.yaml')]),
  ]);
  expect(before.stderr).toMatch(/"handle_chat" made no turn.*app\.question, app\.answer.*assembly\.mappings/);
  expect(after.stdout).toMatch(/response +It is open until six\.\n +found +Stated in the attribute/);
  expect(after.stderr).toMatch(/No span matches the mapping for "chta"/);
});

it('prints a readable form in which text stays text', async () => {
  const body = encodeSpans(chatSpans({ query: 'Hello \u001B[2J', response: '' }));
  const { stdout } = await runCli(['inspect', tempDir({ '1.traces.pb.gz': gzipSync(body) })]);
  expect(stdout).toMatch(/query +Hello \\u001b\[2J\n +response +\(empty\)\n.*\n +not scorable +content_missing/);
  expect(stdout).toContain('1 turn, 0 scorable.');
});

it.each([
  ['missing.json', /no file or folder/],
  ['bad.traces.pb', /Cannot read .*bad\.traces\.pb/],
  ['other.json', /no resourceSpans/],
  ['list.json', /no resourceSpans/],
  ['fenced.json', /Line 1 does not start a JSON object/],
])('refuses %s when it is named', async (name, message) => {
  const dir = tempDir({
    'bad.traces.pb': Buffer.from([10, 200, 1]),
    'other.json': { a: 1 },
    'list.json': [],
    'fenced.json': '```json\n{}',
  });
  const { code, stderr } = await runCli(['inspect', join(dir, name)]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
});
