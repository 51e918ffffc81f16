// CPU time of the five default checks for one turn, through the scorer that the sidecar uses: node bench/checks.ts
import { loadConfig } from '../src/config/load.ts';
import { createEvaluators } from '../src/evaluate/evaluators.ts';
import { turnFromRow } from '../src/model/row.ts';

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

const fill = (text: string, length: number): string => text.repeat(Math.ceil(length / text.length)).slice(0, length);
const ROWS = {
  'prose, 0.7 kB': { response: fill(PROSE, 700) },
  'prose, 0.7 kB, one tool call': { response: fill(PROSE, 700), ...TOOL },
  'order number, date, price and URL, 0.7 kB': { response: FIGURES + fill(PROSE, 700 - FIGURES.length) },
  'leaked address and phone, 0.7 kB': { response: `Ask ann@contoso.com or +31 6 12345678. ${fill(PROSE, 660)}` },
  'Japanese, 0.7 kB': { response: fill(JAPANESE, 233) },
  'prose and figures, 1 MB': { response: fill(FIGURES + PROSE, 1e6) },
  'phone numbers only, 1 MB': {
    response: Array.from({ length: 62_500 }, (_, index) => `+31 6 ${10_000_000 + index}, `).join(''),
  },
};

const config = loadConfig(undefined, {});
const evaluators = createEvaluators({ judge: config.judge });
const scorer = await evaluators.compile(config.evals[0]!, { declarations: [] });
for (const [name, row] of Object.entries(ROWS)) {
  // Through JSON, so that the texts are flat strings, as they are from the wire.
  const turn = turnFromRow(JSON.parse(JSON.stringify({ system: fill(PROSE, 1200), query: fill(PROSE, 600), ...row })));
  const repeats = row.response.length > 10_000 ? 1 : 5000;
  const rounds = Array.from({ length: 5 }, () => {
    const start = process.cpuUsage();
    for (let done = 0; done < repeats; done++) scorer.start(turn);
    const { user, system } = process.cpuUsage(start);
    return (user + system) / repeats;
  });
  console.log(
    `${name.padEnd(45)}${rounds
      .toSorted((a, b) => a - b)[2]!
      .toFixed(1)
      .padStart(10)} µs`,
  );
}
await evaluators.close();
