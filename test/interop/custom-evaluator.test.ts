import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runCli, tempDir } from '../support/cli.ts';

test("the manual's Python evaluator scores rows through the CLI", async () => {
  const rows = [
    { response: 'Drei Tage [1], in Köln [2].', context: ['a', 'b'], human: { cites_source: true } },
    { response: 'Three days [1] [7].', context: ['a'], human: { cites_source: false } },
    { response: 'Hello!', human: { cites_source: true } },
  ];
  const cwd = tempDir({
    'cites_source.py': readFileSync(new URL('../../docs/examples/cites_source.py', import.meta.url)),
    'turnmark.yaml': {
      evaluators: [
        { name: 'cites_source', command: ['python3', 'cites_source.py'], scale: { threshold: 1 }, timeout: '60s' },
      ],
    },
    'rows.jsonl': rows.map((row) => JSON.stringify(row)).join('\n'),
  });
  const { json } = await runCli(['calibrate', 'rows.jsonl', '-o', 'json'], { cwd });
  expect(json().evaluators).toMatchObject([
    { true_passes: 1, true_failures: 1, errored: 0, unscored: [{ detail: 'Nothing was retrieved.', rows: 1 }] },
  ]);
});
