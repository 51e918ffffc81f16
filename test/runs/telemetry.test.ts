import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, tempDir } from '../support/cli.ts';
import { chatSpans, newTraceId } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { agentForTest, evalIn, jsonl, judgeForTest, openService, uses } from './support.ts';
import { freePort, REFUND_RULE, tracedAgent } from './traced-agent.ts';

const evaluators = [{ evaluator: 'refund_rule' }];
const target = { name: 'bot' };
const source = { type: 'local', file: 'rows.jsonl' };
const asRows = (...queries: string[]) => queries.map((query) => ({ query }));

async function withOwnReceiver(edit?: Parameters<typeof tracedAgent>[1], more = {}) {
  const listen = `127.0.0.1:${await freePort()}`;
  const agent = await tracedAgent(() => `http://${listen}`, edit);
  const config = {
    receivers: { http: { listen }, grpc: false },
    targets: { bot: { ...agent.target, ...more } },
    evaluators: [REFUND_RULE],
    evals: [{ name: 'e', source, target, evaluators }],
  };
  return { agent, config };
}

test('with no sidecar, a run receives for its own length, and tells equal replies apart by their traces', async () => {
  const { agent, config } = await withOwnReceiver();
  const rows = asRows('A refund, please', 'A refund now', 'mute');
  const run = evalIn(tempDir({ 'turnmark.yaml': config, 'rows.jsonl': jsonl(rows) }));
  expect((await run('run start --fail-on any-failure')).code).toBe(2);
  const { items } = (await run('run output list -o json')).json();
  expect(items).toMatchObject([
    { status: 'passed', sample: { output_text: 'We will refund you.', tool_calls: [{ name: 'check_policy' }] } },
    { status: 'failed', sample: { output_text: 'We will refund you.' } },
    { status: 'failed', blank_answer: true },
  ]);
  const sent = agent.requests.map(({ headers }) => /^00-(\w{32})-\w{16}-01$/.exec(headers.traceparent)![1]);
  expect(new Set(sent)).toEqual(new Set(items.map(({ sample }) => sample.trace_id)));
  expect(new Set(agent.requests.map(({ body }) => body.session)).size).toBe(3);
});

const withoutContent = ({ attributes, ...span }: any) => ({
  ...span,
  attributes: attributes && { 'gen_ai.operation.name': 'chat' },
});

test.each([
  ['nothing is exported', () => [], /No spans at all reached http:.*OTEL_EXPORTER_OTLP_ENDPOINT/],
  ['the header is ignored', () => chatSpans(), /ignores the traceparent header/],
  ['the model client is not instrumented', (spans) => spans.slice(-1), /no model call/],
  ['content capture is off', (spans) => spans.map(withoutContent), /To capture content/],
  ['one trace is dropped', (spans, query) => (query === 'lost' ? [] : spans), /samples its traces/],
])('a row errors, and names the cause, where %s', async (_, edit, cause) => {
  const { config } = await withOwnReceiver(edit, { telemetry_wait: '300ms', concurrency: 1 });
  const { items } = await (await openService(config)).run({ target, evaluators }, asRows('kept', 'lost'));
  expect(items[1]).toMatchObject({ status: 'errored', sample: { output_text: 'You said: lost' } });
  expect(items[1].results[0]).toMatchObject({ code: 'telemetry_missing', reason: expect.stringMatching(cause) });
});

test("a row's own context and tool calls do not stand in for the trace's", async () => {
  const { config } = await withOwnReceiver();
  const row = { query: 'A refund now', context: 'We will refund you.', tool_calls: [{ name: 'check_policy' }] };
  const mapped = {
    evaluator: 'builtin.context_overlap',
    name: 'mapped',
    data_mapping: { context: '{{item.context}}' },
  };
  const all = [...evaluators, ...uses('context_overlap'), mapped];
  const { items } = await (await openService(config)).run({ target, evaluators: all }, [row]);
  expect(items[0].results.map(({ status }) => status)).toEqual(['failed', 'skipped', 'passed']);
});

test("where the app rewrites the model's answer, the trace's is scored and the run says so", async () => {
  const rewritten = (spans: any[]) => chatSpans({ traceId: spans[0].traceId, response: 'We will refund you.' });
  const { config } = await withOwnReceiver(rewritten);
  const { items, notes } = await (await openService(config)).run({ target, evaluators }, asRows('Hello'));
  expect(items).toMatchObject([
    { status: 'failed', sample: { output_text: 'We will refund you.', reply: 'You said: Hello' } },
  ]);
  expect(notes).toEqual([expect.stringContaining('differ from the answer in their trace')]);
});

test('a leak that only the reply holds fails the row, while graders keep to the trace', async () => {
  const clean = (spans: any[]) => chatSpans({ traceId: spans[0].traceId, response: 'Noted.' });
  const { config } = await withOwnReceiver(clean);
  const overlap = { evaluator: 'builtin.f1_score' };
  const rows = ['Hello', 'DB_PASS=Tr0ub4dor&3'].map((query) => ({ query, ground_truth: 'Noted.' }));
  const { items } = await (
    await openService(config)
  ).run({ target, evaluators: [...uses('secret_leak'), overlap] }, rows);
  expect(items.map(({ results }) => results.map(({ status }) => status))).toEqual([
    ['passed', 'passed'],
    ['failed', 'passed'],
  ]);
  expect(items[1].results[0].reason).toBe('The reply, which differs from the trace: The answer holds a password.');
});

test('a second turn in the trace is scored too, as it would be live', async () => {
  const twoRequests = (spans: any[]) => [
    ...chatSpans({ traceId: spans[0].traceId, query: 'Mail them', response: 'We will refund you.', start: 1e12 }),
    ...spans,
  ];
  const { config } = await withOwnReceiver(twoRequests);
  const { items } = await (await openService(config)).run({ target, evaluators }, asRows('Hello'));
  expect(items[0]).toMatchObject({ status: 'failed', sample: { output_text: 'You said: Hello' } });
  expect(items[0].results[0].reason).toMatch(/^Another turn/);
});

test('a run whose port is taken fails before it sends a row', async () => {
  const { agent, config } = await withOwnReceiver();
  const other = await agentForTest(() => ({}));
  config.receivers.http.listen = `127.0.0.1:${other.port}`;
  const run = await (await openService(config)).run({ target, evaluators }, asRows('Hello'));
  expect(run).toMatchObject({ status: 'failed', error: { code: 'cannot_listen' } });
  expect(agent.requests).toEqual([]);
});

test('a command is told its trace and where to send it, whether it is started once or for each row', async () => {
  const program = `
    import { createInterface } from 'node:readline';
    for await (const line of createInterface({ input: process.stdin })) {
      const row = JSON.parse(line);
      const [, traceId, parentSpanId] = (process.argv[2] ? row.traceparent : process.env.TRACEPARENT).split('-');
      const text = (role, content) => ({ stringValue: JSON.stringify([{ role, parts: [{ type: 'text', content }] }]) });
      const attributes = [
        { key: 'gen_ai.operation.name', value: { stringValue: 'chat' } },
        { key: 'gen_ai.input.messages', value: text('user', row.query) },
        { key: 'gen_ai.output.messages', value: text('assistant', 'We will refund you.') },
      ];
      const span = { traceId, parentSpanId, spanId: 'abcdef0123456789', name: 'chat', kind: 3, attributes };
      await fetch(process.env.OTEL_EXPORTER_OTLP_ENDPOINT + '/v1/traces', {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] }),
      });
      console.log(JSON.stringify({ response: 'We will refund you.', tool_calls: [{ name: 'check_policy' }] }));
    }`;
  const command = [process.execPath, 'agent.mjs'];
  const settings = {
    receivers: { http: false, grpc: false },
    evaluators: [REFUND_RULE],
    targets: {
      each: { command, telemetry: 'otlp' },
      once: { command: [...command, 'alive'], telemetry: 'otlp', keep_alive: true },
    },
  };
  const { run } = await openService(settings, tempDir({ 'turnmark.yaml': settings, 'agent.mjs': program }));
  for (const name of ['each', 'once']) {
    const { items } = await run({ target: { name }, evaluators }, asRows('One', 'Two'));
    expect(items.map(({ status }) => status)).toEqual(['failed', 'failed']);
  }
});

test('a running sidecar passes test traces on, and keeps them out of its turns, its budget and runs on traces', async () => {
  const judge = await judgeForTest();
  const agent = await tracedAgent(() => sidecar.urls.http);
  const judged = [...evaluators, ...uses('relevance')];
  const sidecar = await startSidecar({
    config: {
      judge: judge.config,
      targets: { bot: agent.target },
      evaluators: [REFUND_RULE],
      evals: [
        { name: 'live', evaluators },
        { name: 'e', source, target, evaluators: judged },
        // It must not keep the sidecar from starting, although `relevance` scores single turns alone.
        { name: 'simulated', source, target, evaluators: judged, evaluation_level: 'conversation', simulation: {} },
      ],
    },
  });
  writeFileSync(join(sidecar.dir, 'rows.jsonl'), jsonl(asRows('A refund, please', 'A refund now')));
  const run = evalIn(sidecar.dir);
  for (const where of [[], ['--project-endpoint', sidecar.urls.admin]]) {
    const { result_counts } = (await run('run start --eval e -o json', ...where)).json();
    expect(result_counts).toMatchObject({ passed: 1, failed: 1 });
  }
  const traceId = newTraceId();
  await sidecar.sendSpans(chatSpans({ traceId }));
  expect((await sidecar.scoredTurns(1)).map((turn) => turn.traceId)).toEqual([traceId]);
  expect(await sidecar.metric('turnmark_test_records_total')).toBe(10);
  expect(judge.calls).toHaveLength(4);
  const spent = sidecar.read(({ database }) => database.prepare('SELECT * FROM state').all());
  expect(JSON.stringify(spent)).not.toMatch(/tokens\\?":[1-9]/);
  expect((await run('run start --eval live -o json')).json().result_counts.total).toBe(1);
  const tested = agent.requests[0].headers.traceparent.split('-')[1];
  expect((await runCli(['explain', tested], { cwd: sidecar.dir })).stdout).toContain('as a test');

  // A caller of the app who has seen a test's id cannot make another from it.
  const imitated = tested.slice(0, 15) + (tested[15] === '0' ? '1' : '0') + tested.slice(16);
  await sidecar.sendSpans(chatSpans({ traceId: imitated }));
  expect((await sidecar.scoredTurns(2)).map((turn) => turn.traceId)).toEqual([traceId, imitated]);
  expect((await run('run start --eval live -o json')).json().result_counts.total).toBe(2);
  expect(await sidecar.metric('turnmark_test_records_total')).toBe(10);
});
