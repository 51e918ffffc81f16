// CPU time of the default checks for one turn, through the scorer that the sidecar uses: node bench/checks.ts
import { Assembler } from '../src/assemble/assembler.ts';
import { loadConfig } from '../src/config/load.ts';
import { createEvaluators } from '../src/evaluate/evaluators.ts';
import { turnFromRow } from '../src/model/row.ts';
import type { Turn } from '../src/model/turn.ts';
import { decodeSpans } from '../src/otlp/decode.ts';
import { requests } from './sidecar/workload.ts';

const PROSE =
  'Thanks for waiting. Your replacement left our warehouse this morning and should reach you within 3 working days. ' +
  'If nobody is at home, the courier leaves it at the nearest pickup point, where it stays for 14 days. ';
const FIGURES =
  'Order 1029384756 of 2027-01-14 came to $1,249.99; see https://shop.example/orders/status?lang=en for details. ';
const JAPANESE = 'お待たせいたしました。交換品は本日倉庫から発送され、3営業日以内にお届けする予定です。';
const TOOL = {
  tool_definitions: [
    {
      name: 'find_order',
      parameters: {
        type: 'object',
        properties: { id: { type: 'string' }, items: { type: 'boolean' } },
        required: ['id'],
      },
    },
  ],
  tool_calls: [{ name: 'find_order', arguments: { id: 'A-17', items: true }, result: { status: 'sent' } }],
};
const DESCRIBED = { type: 'string', description: 'What the customer asked for, in their own words.' };
const TOOLBOX = {
  tool_definitions: Array.from({ length: 20 }, (_, index) => ({
    name: `tool_${index}`,
    parameters: { type: 'object', properties: Object.fromEntries('abcdefgh'.split('').map((key) => [key, DESCRIBED])) },
  })),
  tool_calls: [0, 1, 2, 3].map((index) => ({ name: `tool_${index}`, arguments: { a: 'ferry', b: 'Monday' } })),
};

const fill = (text: string, length: number): string => text.repeat(Math.ceil(length / text.length)).slice(0, length);
const ROWS = {
  'prose, 0.7 kB': { response: fill(PROSE, 700) },
  'prose, 0.7 kB, one tool call': { response: fill(PROSE, 700), ...TOOL },
  'prose, 0.7 kB, four calls among 20 tools': { response: fill(PROSE, 700), ...TOOLBOX },
  'order number, date, price and URL, 0.7 kB': { response: FIGURES + fill(PROSE, 700 - FIGURES.length) },
  'leaked address and phone, 0.7 kB': { response: `Ask ann@contoso.com or +31 6 12345678. ${fill(PROSE, 660)}` },
  'prose, 0.7 kB, with 4 kB of documents': { response: fill(PROSE, 700), context: fill(PROSE + FIGURES, 4000) },
  'prose, 0.7 kB, with 1 MB of documents': { response: fill(PROSE, 700), context: fill(PROSE + FIGURES, 1e6) },
  'Japanese, 0.7 kB': { response: fill(JAPANESE, 233) },
  'prose and figures, 1 MB': { response: fill(FIGURES + PROSE, 1e6) },
  'phone numbers only, 1 MB': {
    response: Array.from({ length: 62_500 }, (_, index) => `+31 6 ${10_000_000 + index}, `).join(''),
  },
};

const config = loadConfig(undefined, {});
const evaluators = createEvaluators({ judge: config.judge });
const scorer = await evaluators.compile(config.evals[0]!, { declarations: [] });

function measure(name: string, turns: Turn[]): void {
  const rounds = Array.from({ length: 21 }, () => {
    // A copy of each turn, since the last reading of one is remembered.
    const start = process.cpuUsage();
    for (const turn of turns) scorer.start({ ...turn });
    const { user, system } = process.cpuUsage(start);
    return (user + system) / turns.length;
  });
  const median = rounds.toSorted((a, b) => a - b)[10]!;
  console.log(`${name.padEnd(45)}${median.toFixed(1).padStart(10)} µs`);
}

const assembler = new Assembler({ limits: config.assembly });
requests()
  .take(32)
  .forEach(({ body }, offset) => assembler.add({ spans: decodeSpans(body) }, { offset, now: 0 }));
measure(
  "the sidecar benchmark's turns",
  assembler.closeAll().map(({ turn }) => turn),
);
for (const [name, row] of Object.entries(ROWS)) {
  // Through JSON, so that the texts are flat strings, as they are from the wire.
  const turnOf = (response: string): Turn =>
    turnFromRow(
      JSON.parse(
        JSON.stringify({ system: fill(PROSE, 1200), query: fill('Where is my parcel? ', 600), ...row, response }),
      ),
    );
  // Two answers take turns, since what was found in the last one is remembered.
  const turns = [row.response, `${row.response}.`].map(turnOf);
  measure(
    name,
    Array.from({ length: JSON.stringify(row).length > 100_000 ? 2 : 500 }, (_, index) => turns[index % 2]!),
  );
}
await evaluators.close();
