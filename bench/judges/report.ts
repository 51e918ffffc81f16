// Prints what run.ts has gathered, over the rows that every arm has finished: node bench/judges/report.ts RESULTS
import { readFileSync } from 'node:fs';
import { balancedAccuracy, confusionOf, spearman, type Estimate } from '../../src/jobs/runs/calibrate/agreement.ts';
import type { Judgement } from './run.ts';

const PASS_MARK = 3;

const lines = readFileSync(process.argv[2] ?? '.tools/judgements.jsonl', 'utf8')
  .trim()
  .split('\n');
const judgements = lines.map((line): Judgement => JSON.parse(line));

function format(estimate: Estimate | null): string {
  return estimate ? `${estimate.value.toFixed(2)} (${estimate.low.toFixed(2)} to ${estimate.high.toFixed(2)})` : 'none';
}

/** Over the rows that this arm gave a usable score. */
function agreementOf(rows: Judgement[], metric: string): Record<string, string> {
  const usable = rows.flatMap(({ scores, human }) =>
    scores[metric] === null ? [] : [{ score: scores[metric]!, label: human[metric]! }],
  );
  const isBinary = usable.every(({ label }) => label === 0 || label === 1);
  const counts = confusionOf(
    usable.map(({ score, label }) => ({ passed: score >= PASS_MARK, shouldPass: label === 1 })),
  );
  return {
    [`${metric}: rows passed`]: `${counts.truePasses + counts.falsePasses} of ${usable.length}`,
    ...(isBinary && { [`${metric}: balanced accuracy`]: format(balancedAccuracy(counts)) }),
    [`${metric}: Spearman`]: format(
      spearman(
        usable.map(({ score }) => score),
        usable.map(({ label }) => label),
      ),
    ),
  };
}

function columnOf(rows: Judgement[]): Record<string, string> {
  const mean = (key: 'calls' | 'inputTokens' | 'outputTokens'): number =>
    rows.reduce((sum, row) => sum + row[key], 0) / rows.length;
  const scores = rows.flatMap((row) => Object.values(row.scores));
  const labelled = Object.keys(rows[0]!.scores).filter((metric) => metric in rows[0]!.human);
  return {
    ...Object.assign({}, ...labelled.toSorted().map((metric) => agreementOf(rows, metric))),
    'Unusable answers': `${scores.filter((score) => score === null).length} of ${scores.length}`,
    'Calls a row': mean('calls').toFixed(2),
    'Tokens a row, in + out': `${mean('inputTokens').toFixed(0)} + ${mean('outputTokens').toFixed(0)}`,
  };
}

for (const [file, ofFile] of Map.groupBy(judgements, (judgement) => judgement.file)) {
  const arms = ['shared', 'separate', 'foundry'].filter((arm) => ofFile.some((judgement) => judgement.arm === arm));
  const paired = [...Map.groupBy(ofFile, ({ line }) => line).values()].filter(({ length }) => length === arms.length);
  if (paired.length === 0) continue;
  const columns = arms.map((arm) => columnOf(paired.flat().filter((judgement) => judgement.arm === arm)));
  console.log(`\n${file}: ${paired.length} rows\n\n| | ${arms.join(' | ')} |\n|${' --- |'.repeat(arms.length + 1)}`);
  for (const name of Object.keys(columns[0]!))
    console.log(`| ${name} | ${columns.map((column) => column[name]).join(' | ')} |`);
}
