import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadEvalsFile } from '../../src/config/evals-file.ts';
import { readDataset } from '../../src/jobs/runs/datasets/read.ts';
import { tempDir } from '../support/cli.ts';

const read = (name: string, content: string | Buffer) =>
  Array.fromAsync(readDataset(join(tempDir({ [name]: content }), name)));

describe('datasets', () => {
  const rows = [
    { query: 'Wie spät, bitte?', ground_truth: 'Um 7;\n"pünktlich"' },
    { query: '007', ground_truth: '' },
  ];

  test.each([
    ['a.jsonl', `\ufeff${JSON.stringify(rows[0])}\r\n\r\n  {"Query": "007", "Ground Truth": ""}`],
    ['a.csv', 'query,ground_truth\n"Wie spät, bitte?","Um 7;\n""pünktlich"""\n007,\n'],
    ['a.CSV', '\ufeff\r\n Query ;GROUND TRUTH;\r\nWie spät, bitte?;"Um 7;\r\n""pünktlich""";\r\n;;\r\n007\r\n'],
    ['a.csv', 'sep=;\nquery;groundTruth\nWie spät, bitte?;"Um 7;\n""pünktlich"""\n007;'],
    ['a.csv', ',query,ground_truth\n0,"Wie spät, bitte?","Um 7;\n""pünktlich"""\n1,007,\n'],
    ['a.csv', 'query, ground_truth\n"Wie spät, bitte?", "Um 7;\n""pünktlich"""\n007, \n'],
    ['a.tsv', 'query\tground_truth\nWie spät, bitte?\t"Um 7;\n""pünktlich"""\n007\t\n'],
  ])('%s reads the same however it was saved (%#)', async (name, content) => {
    expect((await read(name, content)).map(({ row }) => row)).toEqual(rows);
  });

  test('a CSV cell holds lists as JSON, and an answer that is JSON stays text', async () => {
    const [{ row }] = await read('a.csv', 'response,context,tool_calls\n"[1, 2]","[""a""]","[{""name"":""f""}]"');
    expect(row).toEqual({ response: '[1, 2]', context: ['a'], tool_calls: [{ name: 'f' }] });
  });

  test.each([
    ['a.jsonl', '{"query":"a"}\n\n{"query":"secret', /a.jsonl:3: This is not a complete JSON object[^"]*$/],
    ['a.json', '[\n{"query":"a",}]', /a.json:2: This has a comma with nothing after it/],
    ['a.jsonl', '{"query":"a"}\n// later\n', /:2: This is a comment/],
    ['a.json', '```json\n[{"query":"a"}]\n```', /:1: This is a Markdown code fence/],
    ['a.jsonl', '{"query":"a"}\r{"query":"b"}', /carriage return alone/],
    ['a.jsonl', '{}', /:1: The row is empty/],
    ['a.jsonl', Buffer.from('{"query":"spät"}', 'latin1'), /not UTF-8/],
    ['a.csv', 'query,response\n"a\nb",c\n\nd,e,f\n', /a.csv:5: The row has more cells/],
    ['a.csv', 'query,response\na,b\n"c,d\ne,f\n', /a.csv:3: A quote/],
    ['a.csv', 'id,query,response\n1,a,b\nTotal,,\n', /:3: The row has no query/],
    ['a.csv', 'query,response,human.fluency\na,b,4\nTotal,,4\n', /:3: This is a line of totals/],
    ['a.csv', 'query,Query\na,b\n', /:1: Two columns are named "query"/],
    ['a.csv', 'query,messages\na,oops\n', /:2: "messages" is not a list of messages/],
  ])('a bad row of %s is named by its line (%#)', async (name, content, message) => {
    await expect(read(name, content)).rejects.toThrow(message);
  });
});

describe('the evals file', () => {
  const load = (files: Record<string, unknown>, root?: string[]) => {
    const dir = tempDir(files);
    const loaded = loadEvalsFile(join(dir, Object.keys(files)[0]), {}, root);
    if (loaded.refused[0]) throw loaded.refused[0].error;
    return { dir, ...loaded };
  };
  const oneEval = (keys: string) => ({
    'e.yaml': `evals:\n  - name: e\n    evaluators: [{evaluator: x}]\n    ${keys}`,
  });

  test('takes both spellings of a path, and follows $ref from the file that it is written in', () => {
    const { dir, datasets, evaluators, evals } = load({
      'e.yaml': `
        datasets: [{name: old, source: a.jsonl, version: 2}, {$ref: sub/new.yaml}]
        evaluators: [{name: direct, $ref: sub/r.json}, {name: inline, definition: {$ref: sub/r.json, pass_threshold: 0.9}}]
        evals: [{$ref: sub/eval.yaml, name: mine}]`,
      'sub/new.yaml': '{name: new, file: b.jsonl}',
      'sub/r.json': { pass_threshold: 0.5, dimensions: [] },
      'sub/eval.yaml': `{name: theirs, source: {$ref: source.yaml}, evaluators: [{evaluator: x, initialization_parameters: {schema: {$ref: "#/a"}}}]}`,
      'sub/source.yaml': '{type: local, file: c.csv}',
    });
    expect(datasets).toEqual([
      { name: 'old', file: join(dir, 'a.jsonl'), version: '2' },
      { name: 'new', file: join(dir, 'sub/b.jsonl') },
    ]);
    expect(evaluators).toMatchObject([
      { source: join(dir, 'sub/r.json') },
      { definition: { pass_threshold: 0.9, dimensions: [] } },
    ]);
    expect(evals).toMatchObject([
      {
        name: 'mine',
        source: { file: join(dir, 'sub/c.csv') },
        evaluators: [{ initialization_parameters: { schema: { $ref: '#/a' } } }],
      },
    ]);
  });

  test('may sit inside a service of azure.yaml', () => {
    const service = { host: 'azure.ai.eval', evals: [{ name: 'e', evaluators: [{ evaluator: 'x' }] }] };
    expect(load({ 'azure.yaml': { services: { quality: service } } }, ['services', 'quality']).evals).toHaveLength(1);
  });

  test.each([
    [oneEval('simulation: {model: a/b}'), /e.yaml:4:5: .*simulation: A simulated user needs a `target`/],
    [oneEval('datset: d'), /e.yaml:4:5: Unknown key "datset".*"dataset"/],
    [oneEval('dataset: d\n    source: {type: traces}'), /not both/],
    [oneEval('source: {type: traces, start_time: 2027-01-02T00:00:00Z, end_time: 2027-01-01T00:00:00Z}'), /later than/],
    [oneEval('source: {$ref: "https://example.test/s.yaml"}'), /path of a local file/],
    [{ ...oneEval('source: {$ref: s.yaml}'), 's.yaml': '$ref: s.yaml' }, /s.yaml:1:1: .*back to itself/],
    [{ ...oneEval('source: {$ref: s.yaml}'), 's.yaml': 'type: traces\nmax_trace: 1' }, /s.yaml:2:1: Unknown key/],
    [{ 'e.yaml': 'datasets: [{name: a}, {name: a}]' }, /"a" is in `datasets` twice/],
  ])('refuses a mistake where it is written (%#)', (files, message) => {
    expect(() => load(files)).toThrow(message);
  });
});
