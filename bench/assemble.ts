// The assembler's own cost, without decoding: node bench/assemble.ts
import { Assembler } from '../src/assemble/assembler.ts';
import { assemblySchema } from '../src/config/sections/assembly.ts';
import { decodeSpans } from '../src/otlp/decode.ts';
import { encodeSpans, newSpanId, newTraceId } from '../test/support/otlp.ts';
import { TRACES } from './interfaces-inputs.ts';
import { requests, type Shape } from './sidecar/workload.ts';

const MEASURED_MICROS = 1e6;
const limits = assemblySchema.parse({ max_open_size: '1GiB' });

function cpuMicros(): number {
  const { user, system } = process.threadCpuUsage();
  return user + system;
}

function measure(name: string, bodies: Buffer[], gapMs: number): void {
  let [micros, turns, spans] = [0, 0, 0];
  // The first round warms up.
  for (let round = 0; round < 2 || micros < MEASURED_MICROS; round++) {
    if (round === 1) [micros, turns, spans] = [0, 0, 0];
    const assembler = new Assembler({ limits });
    const decoded = bodies.map((body) => ({ spans: decodeSpans(body) }));
    const start = cpuMicros();
    decoded.forEach((records, offset) => {
      assembler.add(records, { offset, now: offset * gapMs });
      turns += assembler.closeDue((offset + 1) * gapMs).length;
      spans += records.spans.length;
    });
    turns += assembler.closeAll().length;
    micros += cpuMicros() - start;
  }
  console.log(
    `${name.padEnd(40)} ${(micros / turns).toFixed(0).padStart(7)} µs a turn ${(micros / spans).toFixed(1).padStart(8)} µs a span`,
  );
}

const workload = (count: number, shape?: Shape): Buffer[] =>
  requests(shape)
    .take(count)
    .map(({ body }) => body)
    .toArray();
const said = (role: string, content: string): object => ({ role, parts: [{ type: 'text', content }] });
const chat = (input: object[], output: object): object => ({
  'gen_ai.operation.name': 'chat',
  'gen_ai.input.messages': JSON.stringify(input),
  'gen_ai.output.messages': JSON.stringify([output]),
});

/** One agent run whose steps arrive one by one. */
function longRun(steps: number): Buffer[] {
  const [traceId, parentSpanId] = [newTraceId(), newSpanId()];
  const bodies = Array.from({ length: steps }, (_, at) => {
    const result = { role: 'tool', parts: [{ type: 'tool_call_response', id: `call_${at - 1}`, response: at }] };
    const call = {
      role: 'assistant',
      parts: [{ type: 'tool_call', id: `call_${at}`, name: 'step', arguments: { at } }],
    };
    const attributes = chat(
      [at === 0 ? said('user', 'Go on.') : result],
      at < steps - 1 ? call : said('assistant', 'Done.'),
    );
    return encodeSpans([{ traceId, parentSpanId, start: at * 10, attributes }]);
  });
  return [
    ...bodies,
    encodeSpans([{ traceId, spanId: parentSpanId, attributes: { 'gen_ai.operation.name': 'invoke_agent' } }]),
  ];
}

const single = (input: object[], answer: string): Buffer[] =>
  Array.from({ length: 20 }, () =>
    encodeSpans([{ traceId: newTraceId(), attributes: chat(input, said('assistant', answer)) }]),
  );

measure('Benchmark workload', workload(100), 110);
for (const count of [16, 160]) measure(`${count * 73} traces open at once`, workload(count, { rootless: true }), 1);
for (const steps of [500, 5000]) measure(`One run of ${steps} calls, 5 s apart`, longRun(steps), 5000);
for (const name of ['5,000 spans', '30,000 attributes']) {
  measure(`A tenth of ${name}`, [encodeSpans(TRACES[name]!(0.1))], 110);
  measure(name, [encodeSpans(TRACES[name]!(1))], 110);
}
const history = Array.from({ length: 201 }, (_, at) => said(at % 2 ? 'assistant' : 'user', `${at} words `.repeat(50)));
measure('History of 200 messages', single(history, 'Yes.'), 110);
measure('Japanese answer of 1 MB', single([said('user', 'Why?')], '灯台ではありません。'.repeat(33_000)), 110);
