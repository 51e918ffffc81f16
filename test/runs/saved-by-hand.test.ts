// Files as editors, Windows and pasting leave them.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { requestsIn } from '../../src/assemble/saved-requests.ts';
import { exportedRun } from '../../src/cli/eval/exported-run.ts';
import { readYamlFile } from '../../src/config/yaml-file.ts';
import { readDataset } from '../../src/jobs/runs/datasets/read.ts';
import { runCli, tempDir } from '../support/cli.ts';

const saved = (name: string, text: string) => join(tempDir({ [name]: text }), name);

test('an azd environment reads alike with a byte-order mark or any line end, and UTF-16 is refused', async () => {
  const evals = [
    {
      name: '${env:FIRST}-${env:SECOND}-${env:SET}',
      source: { type: 'traces' },
      evaluators: [{ evaluator: 'builtin.pii_leak' }],
    },
  ];
  const text = '\ufeffFIRST="a"\r\nSECOND=b\rSET=file\n';
  const cwd = tempDir({
    'evals/azure.eval.yaml': { evals },
    '.azure/dev/.env': text,
    '.azure/wide/.env': Buffer.from(text, 'utf16le'),
  });
  const create = (name: string) => runCli(['eval', 'create', '-e', name], { cwd, env: { SET: 'shell' } });
  expect((await create('dev')).stdout).toContain('a-b-shell');
  expect((await create('wide')).stderr).toContain('save it as UTF-8');
});

test.each([
  ['{\n"items": [\n// old\n]}', /3: This is a comment/],
  ['{\n"items": [\n1,\n]}', /3: This has a comma/],
  ['{\n"items": [\n{"score": Infinity}]}', /3: This has Infinity/],
  ['{\n"items": [\n{"a": 1,},\n2]}', /3: This has a comma/],
  ['{\n"items": ["a: None, b",\n{"passed": True}]}', /3: This has True.* Write true/],
  ['{\n"items": [\n{"score": None}]}', /3: This has None.* Write null/],
  ['{\n"items": [\n{"name": \'a\'}]}', /3: This has the quote '/],
  ['{\n"items": [\n{“name”: 1}]}', /3: This has the quote “/],
  ['{\n"items": [\n1 2]}', /3: The JSON is not valid/],
])('a dataset, an exported run and saved traces all name the line and cause in %j', async (text, cause) => {
  const file = saved('a.json', text);
  await expect(Array.fromAsync(readDataset(file))).rejects.toThrow(cause);
  await expect(exportedRun(file)).rejects.toThrow(cause);
  for (const key of ['batches', 'resourceSpans'])
    expect(() => [...requestsIn(file, Buffer.from(text.replace('items', key)), () => {})]).toThrow(cause);
});

test('a fence around CSV, a comment in a prompt file and a spoilt row of a run are named', async () => {
  const csv = saved('a.csv', '```csv\nquery,response\na,b\n```\n');
  await expect(Array.fromAsync(readDataset(csv))).rejects.toThrow(':4: This is a Markdown code fence');
  expect(() => readYamlFile(saved('p.json', '// Mine\n{\n"type": "prompt"\n}'))).toThrow(':1:1: This is a comment');
  const items = [1, '1'].map((score) => ({ id: 1, datasource_item: {}, results: [{ name: 'a', score }] }));
  await expect(exportedRun(saved('run.json', JSON.stringify({ items })))).rejects.toThrow('Row 2 needs');
});
