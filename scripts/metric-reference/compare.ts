// Prints how far the text metrics are from azure-ai-evaluation's values: node scripts/metric-reference/compare.ts [FILE]
import { readFileSync } from 'node:fs';
import { METRICS } from '../../src/evaluate/metrics/index.ts';
import { turnFromRow } from '../../src/model/row.ts';

interface Reference {
  group: string;
  response: string;
  ground_truth: string;
  expected: Record<string, number>;
}

const lines = readFileSync(process.argv[2] ?? 'test/metrics/reference/text.jsonl', 'utf8')
  .trim()
  .split('\n');
// A blank reference is skipped, and so has no score to compare.
const rows = lines.map((line): Reference => JSON.parse(line)).filter(({ ground_truth }) => ground_truth.trim() !== '');
const table = [];
for (const name of Object.keys(rows[0]!.expected)) {
  const isRouge = name.startsWith('rouge');
  const metric = METRICS.find((candidate) => candidate.name === (isRouge ? 'rouge_score' : name))!;
  const score = await metric.prepare(metric.parameters.parse(isRouge ? { rouge_type: name } : {}), undefined);
  for (const [group, members] of Map.groupBy(rows, (row) => row.group)) {
    const gaps = members.map(({ response, ground_truth, expected }) => {
      const outcome = score(turnFromRow({ response, ground_truth }));
      return outcome.status === 'scored' ? Math.abs(outcome.score - expected[name]!) : Number.NaN;
    });
    table.push({
      metric: name,
      group,
      pairs: gaps.length,
      'within 1e-6': gaps.filter((gap) => gap <= 1e-6).length,
      'mean gap': Number((gaps.reduce((sum, gap) => sum + gap) / gaps.length).toFixed(4)),
      'largest gap': Number(Math.max(...gaps).toFixed(4)),
    });
  }
}
console.table(table);
