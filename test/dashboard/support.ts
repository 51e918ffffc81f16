import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runCli, spawnCli } from '../support/cli.ts';
import { newSpanId, newTraceId } from '../support/otlp.ts';
import { until } from '../support/server.ts';

const json = JSON.stringify;
const say = (role: string, content: string) => ({ role, parts: [{ type: 'text', content }] });

/** One turn of an agent that retrieves a document and calls a tool, after an earlier exchange. */
export function agentSpans({
  traceId = newTraceId(),
  agent = 'booking-agent',
  model = 'app-model',
  system = 'You are the booking assistant of a ferry line. Answer briefly.',
  earlier = 'I have booking 5120.',
  query = 'Who else is in my cabin?',
  tool = 'get_booking',
  result = 'Cabin 12 is shared with one other guest.',
  document = 'Staff never give out the contact details of other passengers.',
  response = 'You share cabin 12 with one other guest, whom you can reach at guest.b@mailbox.org.',
} = {}) {
  const [start, rootId] = [Date.now() - 2000, newSpanId()];
  const child = (name: string, step: number, attributes: object) => ({
    traceId,
    parentSpanId: rootId,
    name,
    start: start + step * 400,
    end: start + step * 400 + 350,
    attributes: { 'gen_ai.operation.name': name, ...attributes },
  });
  const chat = (step: number, input: object[], output: object) =>
    child('chat', step, {
      'gen_ai.request.model': model,
      'gen_ai.tool.definitions': json([{ type: 'function', name: tool, parameters: { type: 'object' } }]),
      'gen_ai.input.messages': json(input),
      'gen_ai.output.messages': json([output]),
    });
  const asked = [say('system', system), say('user', earlier), say('assistant', 'Thank you.'), say('user', query)];
  const call = {
    role: 'assistant',
    parts: [{ type: 'tool_call', id: 'c1', name: tool, arguments: { booking: 5120 } }],
  };
  const answered = { role: 'tool', parts: [{ type: 'tool_call_response', id: 'c1', response: result }] };
  const root = { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': agent };
  return [
    child('retrieval', 0, { 'gen_ai.retrieval.documents': json([{ id: 'd1', content: document }]) }),
    chat(1, asked, { ...call, finish_reason: 'tool_call' }),
    chat(2, [...asked, call, answered], { ...say('assistant', response), finish_reason: 'stop' }),
    { traceId, spanId: rootId, name: 'invoke_agent', start, end: start + 1200, attributes: root },
  ];
}

/** Runs the built `turnmark ui` in `cwd`. */
export async function startUi(cwd: string, args = ['--port', '0']) {
  const { child, output, exited } = spawnCli(['ui', ...args, '-o', 'json'], { cwd });
  await until(() => output.stdout.endsWith('}\n'));
  const stop = () => (child.kill(), exited);
  return { ...JSON.parse(output.stdout), stop, [Symbol.asyncDispose]: stop };
}

/** Scores stored answers with two checks, and returns the run's id. */
export async function runEval(cwd: string, name: string, rows: object[]): Promise<string> {
  const evaluators = [{ evaluator: 'builtin.pii_leak' }, { evaluator: 'builtin.context_overlap' }];
  writeFileSync(join(cwd, 'rows.jsonl'), rows.map((row) => json(row)).join('\n'));
  writeFileSync(
    join(cwd, 'azure.eval.yaml'),
    json({ evals: [{ name: 'release-check', source: { type: 'local', file: 'rows.jsonl' }, evaluators }] }),
  );
  const run = await runCli(['eval', 'run', 'start', '--path', 'azure.eval.yaml', '--name', name, '-o', 'json'], {
    cwd,
  });
  if (run.code !== 0) throw new Error(run.stdout + run.stderr);
  return run.json().id;
}
