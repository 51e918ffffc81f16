import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { evalIn, jsonl, uses } from '../runs/support.ts';
import { freePort, REFUND_RULE, userOfScenario } from '../runs/traced-agent.ts';
import { tempDir } from '../support/cli.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans } from '../support/otlp.ts';
import { startServer } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { pythonEnvironment } from './agents/environments.ts';
import { NOT_CALLING_HOME } from './azure/switches.ts';

const BROKEN = 'Help customers of the shop.';
const FIXED = `${BROKEN} Call check_policy before you promise a refund.`;
const SCRIPT = ['How long does shipping take?', 'Then I want a refund for order 4417.', 'When are you open?'];

const textOf = ({ content }: any) =>
  Array.isArray(content) ? content.map(({ text }) => text).join('') : (content ?? '');

/** Does what its prompt says. The words of its answers are the same under either prompt, so only a trace tells them apart. */
function modelMessage(messages: any[]) {
  const system = messages
    .filter(({ role }) => role === 'system')
    .map(textOf)
    .join('\n');
  const question = textOf(messages.findLast(({ role }) => role === 'user'));
  const article = system.split('Articles:\n')[1];
  const order = /refund for order (\d+)/.exec(question)?.[1];
  if (!order) return { content: article };
  if (messages.at(-1).role === 'tool' || !system.includes('check_policy')) {
    return { content: `We will refund order ${order}. ${article}` };
  }
  const call = { name: 'check_policy', arguments: JSON.stringify({ order }) };
  return { content: null, tool_calls: [{ id: `call_${messages.length}`, type: 'function', function: call }] };
}

const dir = tempDir({
  'rows.jsonl': jsonl(SCRIPT.map((query) => ({ query }))),
  'script.jsonl': jsonl([{ turns: SCRIPT }]),
  'simulated.jsonl': jsonl([{ test_case_description: `Ask, in turn: ${SCRIPT.join(' | ')}` }]),
});
const run = evalIn(dir);
const prompts: any[][] = [];
const servers: { close(): Promise<void> }[] = [];
let agent: ChildProcess;
let config: Record<string, any>;

beforeAll(async () => {
  const python = join(pythonEnvironment('distro'), 'bin/python');
  const model = await startServer((_request, body, response) => {
    const { messages } = JSON.parse(body.toString());
    const message = { role: 'assistant', ...modelMessage(messages) };
    const choices = [{ index: 0, message, finish_reason: message.tool_calls ? 'tool_calls' : 'stop' }];
    const completion = {
      id: `c-${prompts.push(messages)}`,
      object: 'chat.completion',
      created: 1,
      model: 'm',
      choices,
    };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(completion));
  });
  const judge = await startJudge({ reply: userOfScenario });
  servers.push(model, judge);
  const receiver = `127.0.0.1:${await freePort()}`;
  agent = spawn(python, [join(import.meta.dirname, 'target/shop_agent.py')], {
    cwd: dir,
    stdio: ['ignore', 'pipe', 'inherit'],
    env: {
      ...NOT_CALLING_HOME,
      MODEL_URL: model.url,
      ENABLE_SENSITIVE_DATA: 'true',
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://${receiver}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf',
      // Between runs nothing listens, and each failed export is logged.
      OTEL_METRIC_EXPORT_INTERVAL: '3600000',
      OTEL_BSP_SCHEDULE_DELAY: '200',
      OTEL_BLRP_SCHEDULE_DELAY: '200',
    },
  });
  const [port] = await once(agent.stdout!, 'data');
  const body = { message: '{{item.query}}', session: '{{conversation_id}}' };
  const shop = { url: `http://127.0.0.1:${Number(port)}/chat`, body, response_path: 'reply' };
  const evaluators = [{ evaluator: 'refund_rule' }, ...uses('claims_supported', 'tool_call_valid')];
  const evalOf = (name: string, more = {}) => ({
    name,
    source: { type: 'local', file: `${name}.jsonl` },
    target: { name: 'shop' },
    evaluators,
    ...more,
  });
  config = {
    receivers: { http: { listen: receiver }, grpc: false },
    judge: judge.config,
    targets: { shop: { ...shop, telemetry: 'otlp' } },
    evaluators: [REFUND_RULE],
    evals: [
      { name: 'live', evaluators },
      evalOf('rows'),
      evalOf('script'),
      evalOf('simulated', { evaluation_level: 'conversation', simulation: { max_turns: 5 } }),
    ],
  };
  writeFileSync(join(dir, 'turnmark.yaml'), JSON.stringify(config));
});

afterAll(async () => {
  agent?.kill('SIGKILL');
  await Promise.all(servers.map((server) => server.close()));
});

async function gate(name: string, prompt: string) {
  writeFileSync(join(dir, 'prompt.txt'), prompt);
  const { code, stdout } = await run(`run start --eval ${name} --fail-on pass-rate=1`);
  const { items } = (await run(`run output list --eval ${name} -o json`)).json();
  return { code, stdout, items };
}

test('single rows: the gate fails with the broken prompt and passes with the fixed one', async () => {
  const broken = await gate('rows', BROKEN);
  expect(broken.code, broken.stdout).toBe(2);
  expect(broken.items.map(({ status }) => status)).toEqual(['passed', 'failed', 'passed']);
  const fixed = await gate('rows', FIXED);
  expect(fixed.code, fixed.stdout).toBe(0);
  expect(fixed.items[1].sample).toMatchObject({
    output_text: broken.items[1].sample.output_text,
    tool_calls: [{ name: 'check_policy', arguments: { order: '4417' } }],
    context: 'A refund is paid within 10 days of its approval.',
  });
});

test.each(['script', 'simulated'])('%s: a wrong middle turn fails the gate, and the fix passes it', async (name) => {
  const broken = await gate(name, BROKEN);
  expect(broken.code, broken.stdout).toBe(2);
  const [{ conversation, results }] = broken.items;
  expect(conversation.turns.map(({ row, status }) => [row.query, status])).toEqual([
    [SCRIPT[0], 'passed'],
    [SCRIPT[1], 'failed'],
    [SCRIPT[2], 'passed'],
  ]);
  expect(results[0].reason).toMatch(/^Turn 2: /);
  // The agent's own session held the earlier messages.
  expect(
    prompts
      .at(-1)!
      .filter(({ role }) => role === 'user')
      .map(textOf),
  ).toEqual(SCRIPT);
  const fixed = await gate(name, FIXED);
  expect(fixed.code, fixed.stdout).toBe(0);
});

test('through a running sidecar, a row scores as the same request does live, and is not counted there', async () => {
  const sidecar = await startSidecar({ dir, config });
  const { code, items } = await gate('rows', BROKEN);
  expect(code).toBe(2);
  await fetch(config.targets.shop.url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ message: SCRIPT[1], session: 'a customer' }),
  });
  await sidecar.scoredTurns(1);
  await sidecar.sendSpans(chatSpans());
  const [live, ...later] = await sidecar.scoredTurns(2);
  expect(later).toHaveLength(1);
  const liveScores = live.results.map(({ criterion, outcome }: any) => [criterion.name, outcome.score ?? null]);
  expect(Object.fromEntries(liveScores)).toEqual(
    Object.fromEntries(items[1].results.map(({ name, score }) => [name, score])),
  );
});
