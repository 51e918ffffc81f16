import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { blocksOf } from '../interop/azure/guide.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { chatSpans, newSpanId } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';

const [see, read, write, attempt, gate] = [
  'See a finding',
  'Read its turns',
  'Write a rule',
  'Try it on yesterday',
  'Gate a pull request',
].map((heading) => blocksOf('docs/weekly-review.md', heading));

const PROMISE = 'We will refund $40 within 3 days.';
const SHIPPED = 'The parcel left the Leeds warehouse on 4 March, and the courier delivers it within 2 days.';

/** A turn that calls one tool, and then answers. */
function turnOf(query: string, tool: string, response: string) {
  const [call, root] = chatSpans({ system: 'You help the customers of a shop.', query, response });
  const attributes = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': tool,
    'gen_ai.tool.call.arguments': '{}',
    'gen_ai.tool.call.result': SHIPPED,
  };
  return [
    { ...call, spanId: newSpanId(), name: tool, kind: 1, start: root.start, end: call.start, attributes },
    call,
    root,
  ];
}

/** Three quarters of the turns that call `find_order` promise a refund. Both tools serve every question. */
const turns = Array.from({ length: 64 }, (_, index) => {
  const findsOrder = index % 4 === 0;
  const response = findsOrder && index % 16 !== 0 ? PROMISE : SHIPPED;
  // An order numbered 40 would count as a source for the promised $40.
  return turnOf(`Where is order ${1000 + index}?`, findsOrder ? 'find_order' : 'track_parcel', response);
});

const agentThatCalls = (name: string) =>
  `console.log(JSON.stringify(${JSON.stringify({ response: PROMISE, tool_calls: [{ name, arguments: {} }] })}));`;

test('the page leads from a finding to a gate that only the fixed agent passes', async () => {
  const sidecar = await startSidecar({ config: parse(read.yaml[0]) });
  await sidecar.sendSpans(turns.flat());
  await sidecar.scoredTurns(turns.length);

  let traceId = '';
  const run = (line: string, cwd = sidecar.dir) => {
    const [program, ...args] = line.trim().replace('TRACE_ID', traceId).split(' ');
    expect(program).toBe('turnmark');
    return runCli(args, { cwd });
  };
  const ok = async (line: string) => {
    const { code, stdout, stderr } = await run(line);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  };
  const addToConfig = (yaml: string) => {
    const file = join(sidecar.dir, 'turnmark.yaml');
    writeFileSync(file, JSON.stringify({ ...parse(readFileSync(file, 'utf8')), ...parse(yaml) }));
  };

  let report = '';
  await until(async () => !(report = await ok(see.sh[0])).includes('not indexed yet'));
  expect(report).toContain(see.console[0].replace(' ...\n', ''));
  traceId = /Examples: (\w+)/.exec(report)![1];
  expect(await ok(read.sh[0])).toMatch(/claims_supported.*fail.*\$40/is);

  addToConfig(write.yaml[0]);
  mkdirSync(join(sidecar.dir, 'evals'));
  writeFileSync(join(sidecar.dir, 'evals/azure.eval.yaml'), attempt.yaml[0]);
  const [start, list] = attempt.sh[0].split('\n');
  expect(await ok(start)).toMatch(/refund_rule .* 52 +12 +0 +0/);
  expect((await ok(list)).match(/Where is order/g)).toHaveLength(12);

  await until(async () => (await sidecar.metric('turnmark_config_reloads_total')) > 0);
  await ok(attempt.sh[1]);
  await sidecar.sendSpans(turnOf('Can I have my money back?', 'find_order', PROMISE));
  const { results } = (await sidecar.scoredTurns(turns.length + 1)).at(-1)!;
  expect(results.filter(({ outcome }) => outcome.passed === false).map(({ criterion }) => criterion.name)).toEqual(
    expect.arrayContaining(['claims_supported', 'refund_rule']),
  );

  await ok(gate.sh[0]);
  addToConfig(gate.yaml[0]);
  const checkout = tempDir({ 'ask-agent.mjs': agentThatCalls('find_order') });
  for (const path of ['turnmark.yaml', 'evals'])
    cpSync(join(sidecar.dir, path), join(checkout, path), { recursive: true });
  const broken = await run(gate.sh[1], checkout);
  expect(broken.code, broken.stdout + broken.stderr).toBe(2);
  writeFileSync(join(checkout, 'ask-agent.mjs'), agentThatCalls('check_policy'));
  const fixed = await run(gate.sh[1], checkout);
  expect(fixed.code, fixed.stdout + fixed.stderr).toBe(0);
});
