import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { rowChange } from '../../src/api/evals-shapes.ts';
import { itemsCsv } from '../../src/cli/eval/formats/csv.ts';
import { junitReport } from '../../src/cli/eval/formats/junit.ts';
import { markdownSummary } from '../../src/cli/eval/formats/markdown.ts';
import { compareRuns } from '../../src/jobs/runs/compare.ts';
import { decideGate, parseGate } from '../../src/jobs/runs/gates.ts';
import { eraseTracesFromRuns } from '../../src/store/runs/erase.ts';
import { RunStore } from '../../src/store/runs/store.ts';
import { addRow, emptyTotals, totalsView } from '../../src/jobs/runs/totals.ts';
import { outcomeOfView } from '../../src/jobs/runs/views.ts';
import { tempDir } from '../support/cli.ts';
import { evalIn, jsonl, judgeForTest, numbered, openService, uses } from './support.ts';

/** One row for each letter: passed, failed, errored, skipped or not applicable. */
function marked(letters: string) {
  const statuses = { p: 'passed', f: 'failed', e: 'errored', s: 'skipped', n: 'skipped' };
  const items: any[] = letters.split('').map((letter, index) => {
    const status = statuses[letter];
    return {
      id: `${index + 1}`,
      status,
      datasource_item: { query: `q${index}` },
      results: [{ name: 'a', status, score: +(letter === 'p'), code: letter === 'n' ? 'not_applicable' : undefined }],
    };
  });
  const totals = emptyTotals(1);
  for (const { results } of items) addRow(totals, { outcomes: results.map(outcomeOfView), isBlank: false });
  const run: any = { status: 'completed', ...totalsView(totals, [{ testing_criteria: 'a' } as any]) };
  return { label: letters, run, items };
}

test.each([
  ['pass-rate=0.8', 'ppppf', 'met'],
  ['a.pass-rate=0.81', 'ppppfnn', 'breached'],
  ['a.pass-rate=0.81', 'ppppfss', 'undecided'],
  ['pass-rate=0.8', 'ppffss', 'breached'],
  ['pass-rate=1', 'pnnnnn', 'met'],
  ['pass-rate=0', 'nn', 'undecided'],
  ['pass-rate=1', `${'p'.repeat(19)}e`, 'met'],
  ['pass-rate=1', `${'p'.repeat(18)}e`, 'undecided'],
  ['pass-rate=0', 'sss', 'undecided'],
  ['pass-rate=0', '', 'undecided'],
  ['any-failure', 'pp', 'met'],
  ['any-failure', 'pe', 'breached'],
  ['builtin.a:any-failure', '', 'breached'],
])('%s on %j is %s', (gate, letters, status) => {
  expect(decideGate(parseGate(gate), marked(letters).run, undefined, 0.95).status).toBe(status);
});

test.each([
  'pass-rate',
  'pass-rate=',
  'pass-rate=80',
  'pass-rate=NaN',
  'pass-rate=-0.1',
  'any-failure=1',
  'passrate=1',
])('%s is refused', (gate) => {
  expect(() => parseGate(gate)).toThrow(/takes a number|does not know/);
});

test.each([
  ['regression', 'pppppppppp', 'fffffppppp', 'breached'],
  ['regression', 'pppppppppp', 'fppppppppp', 'met'],
  ['regression=0', 'pppppppppp', 'fppppppppp', 'breached'],
  ['regression=0', 'pfpppppppp', 'fppppppppp', 'met'],
  ['regression', 'pppppppppp', 'eeeeeppppp', 'undecided'],
  ['regression', 'ppssssssss', 'ppssssssss', 'undecided'],
  ['regression', 'ppnnnnnnnn', 'ppnnnnnnnn', 'met'],
  ['regression', 'pppppppppp', 'pp', 'undecided'],
  ['regression', 'pp', 'pppppppppp', 'met'],
  ['b.regression', 'pp', 'pp', 'undecided'],
])('%s from %s to %s is %s', async (gate, before, after, status) => {
  const comparison = await compareRuns(marked(before), marked(after));
  expect(decideGate(parseGate(gate), undefined, comparison, 0.95).status).toBe(status);
});

test('rows pair whatever their order, and the interval holds the change', async () => {
  const pairs = fc.array(fc.tuple(fc.constantFrom('p', 'f'), fc.constantFrom('p', 'f')), {
    minLength: 1,
    maxLength: 60,
  });
  const property = fc.asyncProperty(pairs, async (rows) => {
    const [before, after] = [0, 1].map((side) => marked(rows.map((row) => row[side]).join('')));
    const { overall, flips } = await compareRuns(before, { ...after, items: after.items.toReversed() });
    expect(overall.change).toBeCloseTo(after.run.pass_rate - before.run.pass_rate);
    expect(overall.interval.low <= overall.change && overall.change <= overall.interval.high).toBe(true);
    expect(flips).toHaveLength(rows.filter(([a, b]) => a !== b).length);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test('every row of either run is counted once, and can be listed', async () => {
  const letters = fc.string({ unit: fc.constantFrom('p', 'f', 'e', 's', 'n'), maxLength: 30 });
  const property = fc.asyncProperty(letters, letters, async (before, after) => {
    const listing = { changes: rowChange.options };
    const { changes, flips, unpaired } = await compareRuns(marked(before), marked(after), listing);
    const rows = Math.max(before.length, after.length);
    expect(Object.values(changes).reduce((sum, count) => sum + count)).toBe(rows);
    expect(new Set([...flips, ...unpaired].map(({ item_id }) => item_id)).size).toBe(rows);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test('a baseline that was cut short does not vouch for the rows that it never reached', async () => {
  const baseline = marked('pp');
  const comparison = await compareRuns(
    { ...baseline, run: { ...baseline.run, status: 'canceled' } },
    marked('ppffffff'),
  );
  expect(decideGate(parseGate('regression'), undefined, comparison, 0.95).status).toBe('undecided');
});

test.each([
  [1000, 0],
  [1001, 1],
])('a comparison says when it does not list all of %i changed rows', async (rows, notes) => {
  const comparison = await compareRuns(marked('p'.repeat(rows)), marked('f'.repeat(rows)));
  expect([comparison.overall.regressed, comparison.flips.length, comparison.notes.length]).toEqual([rows, 1000, notes]);
});

const row = (query: string, response: string) => ({ query, response, ground_truth: 'yes', trace_id: `trace ${query}` });

test('stored runs compare as their exports do, with repeated queries and other evaluators', async () => {
  const { run, service } = await openService();
  const before = await run({ evaluators: uses('bleu_score', 'f1_score') }, [
    row('twice', 'yes'),
    row('twice', 'no'),
    row('dropped', 'yes'),
    row('once', 'yes'),
  ]);
  const after = await run({ evaluators: uses('f1_score', 'gleu_score') }, [
    row('once', 'no'),
    row('twice', 'yes'),
    row('twice', 'yes'),
    row('twice', 'no'),
  ]);
  const stored = await service.compareRuns({ baseline: before.id, run: after.id });
  expect(stored).toMatchObject({
    rows: { paired: 3, baseline_only: 1, candidate_only: 1 },
    evaluators: [
      { name: 'f1_score', paired: 3, regressed: 1, improved: 1 },
      { name: 'gleu_score', paired: 0 },
    ],
    flips: [
      { query: 'once', item_id: '1', baseline_item_id: '4', regressed: ['f1_score'] },
      { query: 'twice', item_id: '3', baseline_item_id: '2', improved: ['f1_score'] },
    ],
  });
  const exported = ({ items, ...found }: typeof before) => ({ label: found.id, run: found, items });
  expect(await compareRuns(exported(before), exported(after))).toEqual(stored);
});

test('a comparison reads every row of a long run', async () => {
  const { run, service } = await openService();
  const { id } = await run(
    { evaluators: uses('f1_score') },
    numbered(4001, (index) => row(`q${index}`, 'yes')),
  );
  expect((await service.compareRuns({ baseline: id, run: id })).rows.paired).toBe(4001);
});

test('an erased row cannot be recognised by guessing its query', async () => {
  const { run, service, store } = await openService();
  const score = async () =>
    (await run({ evaluators: uses('f1_score') }, [row('secret', 'yes'), row('kept', 'yes')])).id;
  const baseline = await score();
  await eraseTracesFromRuns(store, new Set(['trace secret']));
  const { rows } = await service.compareRuns({ baseline, run: await score() });
  expect(rows).toEqual({ paired: 1, baseline_only: 1, candidate_only: 1 });
});

test('a dataset version that is made during an erasure does not keep the text', async () => {
  const { service, store } = await openService();
  await service.uploadRows({ rows: [...numbered(20_000, (index) => row(`q${index}`, 'yes')), row('secret', 'yes')] });
  const runs = new RunStore(store);
  const erasing = eraseTracesFromRuns(store, new Set(['trace secret']));
  const copy = await runs.transaction(async ({ contents }) => contents.create('rows', await contents.get(1)));
  expect(await erasing).toBe(2);
  expect((await runs.contents.page(copy, 20_000, 1))[0].json).not.toContain('"query"');
});

test('a row that is erased while the judge has it keeps its score and no explanation', async () => {
  const judge = await judgeForTest({
    reply: async ({ data }) => {
      if (data.includes('secret')) await eraseTracesFromRuns(store, new Set(['trace secret']));
    },
  });
  const { run, store } = await openService({ judge: judge.config });
  const { items } = await run({ evaluators: uses('relevance') }, [row('secret', 'yes'), row('kept', 'yes')]);
  expect(items.map(({ results }) => results[0])).toMatchObject([
    { score: 5, reason: '' },
    { score: 5, reason: expect.stringContaining('stand-in') },
  ]);
});

test('CI compares with an exported file from an empty store, and each outcome has its exit code', async () => {
  const rows = (wrong: number) =>
    jsonl(
      numbered(12, (index) => ({ query: `q${index}`, response: index < wrong ? 'no' : 'yes', ground_truth: 'yes' })),
    );
  const evals = [{ name: 'e', source: { type: 'local', file: '../rows.jsonl' }, evaluators: uses('f1_score') }];
  const dir = tempDir({
    'evals/azure.eval.yaml': { evals },
    'rows.jsonl': rows(1),
    'blank.csv': 'response,ground_truth\n',
  });
  const run = evalIn(dir);
  expect((await run('run start')).code).toBe(0);
  await run('run output export --output-file baseline.json');
  expect((await run('run output export --output-file baseline.json')).stderr).toContain('--force');
  expect(Object.keys(JSON.parse(readFileSync(join(dir, 'baseline.json'), 'utf8')))).toEqual(['run', 'items']);
  rmSync(join(dir, '.turnmark'), { recursive: true });
  writeFileSync(join(dir, 'rows.jsonl'), rows(8));

  expect(await run('run start --fail-on f1.pass-rate=1')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"f1_score"?'),
  });
  const worse = await run('run start --fail-on regression --baseline baseline.json -o json');
  expect([worse.code, worse.json().comparison.evaluators]).toMatchObject([2, [{ regressed: 7, verdict: 'worse' }]]);
  expect((await run(`run compare ${worse.json().id} baseline.json`)).stdout).toMatch(
    /f1_score +33.3% +91.7% +\+58.3 .* better/,
  );
  const exported = readFileSync(join(dir, 'baseline.json'), 'utf8');
  const layouts = [`\ufeff${exported.replaceAll('\n', '\r\n')}`, JSON.stringify(JSON.parse(exported), null, 2)];
  for (const layout of layouts) {
    writeFileSync(join(dir, 'saved.json'), layout);
    expect((await run('run compare saved.json -o json')).json().evaluators).toEqual(worse.json().comparison.evaluators);
  }
  writeFileSync(join(dir, 'saved.json'), exported.slice(0, exported.lastIndexOf(',\n')));
  expect((await run('run compare saved.json')).stderr).toContain('does not hold the rows of a run');
  writeFileSync(join(dir, 'rows.jsonl'), jsonl([{ response: 'yes', ground_truth: null }]));
  expect((await run('run start --fail-on pass-rate=0.5')).code).toBe(3);
});

test("users' text stays text in CSV, JUnit and Markdown", async () => {
  const query = '=cmd|`x` <img src="a"> @team \u0007;=1+1';
  const { items, ...run } = await (
    await openService()
  ).run({ evaluators: uses('f1_score') }, [{ query, response: '-2', ground_truth: 'no' }]);
  const stream = () => ReadableStream.from(items);
  const text = async (pieces: AsyncIterable<string>) => (await Array.fromAsync(pieces)).join('');
  const csv = await text(itemsCsv(run, stream(), { bom: false }));
  expect(parse(csv, { columns: true })).toMatchObject([{ query: `'${query}`, response: "'-2", 'f1_score.score': '0' }]);
  const xml = await text(junitReport(run, stream()));
  expect(xml).toMatch(
    /tests="1" failures="1".*name="row 1: =cmd\|`x` &lt;img src=&quot;a&quot;&gt; @team \ufffd.*<failure /s,
  );
  expect(await markdownSummary(run, stream(), undefined)).toContain('| 1 | `=cmd\\|\'x\' <img src="a"> @team');
});
