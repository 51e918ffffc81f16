// Has one model judge labelled rows in three ways, and appends the scores to a file that report.ts reads.
// It can be stopped at any time and carries on where it was. See "Agreement with people" in docs/evaluators.md.
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import type { JsonObject } from '../../src/model/json.ts';
import { readDataset } from '../../src/jobs/runs/datasets/read.ts';
import { ARMS, type Scores } from './arms.ts';
import { startMeter, type Spending } from './meter.ts';

export interface Judgement extends Spending {
  file: string;
  line: number;
  arm: string;
  human: Record<string, number>;
  scores: Scores;
}

const { values, positionals: files } = parseArgs({
  allowPositionals: true,
  options: {
    server: { type: 'string', default: 'http://127.0.0.1:8080' },
    model: { type: 'string', default: 'local' },
    python: { type: 'string', default: '.tools/foundry/bin/python' },
    results: { type: 'string', default: '.tools/judgements.jsonl' },
    arms: { type: 'string', default: Object.keys(ARMS).join() },
    rows: { type: 'string', default: 'Infinity' },
  },
});
if (files.length === 0) throw new Error('Name one or more JSONL files whose rows have a `human` object of labels.');

const earlier = existsSync(values.results) ? readFileSync(values.results, 'utf8').split('\n').filter(Boolean) : [];
const done = new Set(
  earlier.map((text): Judgement => JSON.parse(text)).map(({ file, line, arm }) => `${file} ${line} ${arm}`),
);

/** The judges that the rows have labels for. A call can be shared only by two, so fluency joins one that is alone. */
function metricsOf(row: JsonObject): string[] {
  const labelled = ['groundedness', 'relevance', 'coherence', 'fluency'].filter(
    (metric) => metric in (row.human as JsonObject),
  );
  return labelled.length > 1 ? labelled : [...labelled, labelled[0] === 'fluency' ? 'coherence' : 'fluency'];
}

async function judgeFile(file: string): Promise<void> {
  // A fixed shuffle, so that any first part of the rows is a fair sample.
  const place = (line: number): string => createHash('sha256').update(String(line)).digest('hex');
  const rows = (await Array.fromAsync(readDataset(file))).toSorted((a, b) =>
    place(a.line).localeCompare(place(b.line)),
  );
  const metrics = metricsOf(rows[0]!.row);
  const arms = await Promise.all(
    values.arms.split(',').map(async (name) => {
      const meter = await startMeter(values.server);
      return {
        name,
        meter,
        arm: await ARMS[name]!({ baseUrl: meter.baseUrl, model: values.model, python: values.python, metrics }),
      };
    }),
  );
  for (const { row, line } of rows.slice(0, Number(values.rows))) {
    const pending = arms.filter(({ name }) => !done.has(`${file} ${line} ${name}`));
    await Promise.all(
      pending.map(async ({ name, meter, arm }) => {
        const scores = await arm.score(row);
        const judgement: Judgement = {
          file,
          line,
          arm: name,
          human: row.human as Judgement['human'],
          scores,
          ...meter.take(),
        };
        appendFileSync(values.results, `${JSON.stringify(judgement)}\n`);
      }),
    );
  }
  for (const { arm, meter } of arms) {
    await arm.close();
    meter.close();
  }
}

for (const file of files) await judgeFile(file);
