import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { evalSchema } from '../../src/config/sections/eval.ts';
import { judgeSchema } from '../../src/config/sections/judge.ts';
import { createEvaluators } from '../../src/evaluate/evaluators.ts';
import type { Usage } from '../../src/model/result.ts';
import { turnFromRow } from '../../src/model/row.ts';
import type { Turn } from '../../src/model/turn.ts';
import { logger } from '../../src/telemetry/logger.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { startJudge, type JudgeOptions } from '../support/judge.ts';

logger.level = 'silent';

export const PLAIN_ROW = { query: 'When does the ferry leave?', response: 'It leaves at nine.' };
export const FULL_ROW = {
  ...PLAIN_ROW,
  system: 'You are the ferry desk.',
  context: 'The ferry leaves at 09:00.',
  ground_truth: 'At nine in the morning.',
  tool_calls: [{ tool_call_id: 'c1', name: 'timetable', arguments: { route: 'A' }, tool_result: { leaves: '09:00' } }],
  tool_definitions: [{ name: 'timetable', description: 'Departures.', parameters: { type: 'object' } }],
};

export interface Scenario extends JudgeOptions {
  /** Further keys of `judge`. */
  config?: Record<string, unknown> | ((url: string) => Record<string, unknown>);
  /** Further keys of the eval. */
  eval?: Record<string, unknown>;
  declarations?: any[];
  columns?: string[];
}

/** Compiles an eval against a stand-in judge. A text in `references` is a built-in's name. */
export async function setUp(references: (string | object)[], scenario: Scenario = {}) {
  const judge = await startJudge(scenario);
  const spent: Usage[] = [];
  const config = typeof scenario.config === 'function' ? scenario.config(judge.url) : scenario.config;
  const evaluators = createEvaluators({
    judge: judgeSchema.parse({ ...judge.config, ...config }),
    onUsage: (usage) => spent.push(usage),
  });
  onTestFinished(async () => {
    await evaluators.close();
    await judge.close();
  });
  const definition = evalSchema.parse({
    name: 'test',
    evaluators: references.map((entry) => (typeof entry === 'string' ? { evaluator: `builtin.${entry}` } : entry)),
    ...scenario.eval,
  });
  const declarations = (scenario.declarations ?? []).map((entry) => ({ directory: '.', ...entry }));
  const scorer = await evaluators.compile(definition, { declarations, columns: scenario.columns });

  async function verdicts(
    given: Record<string, unknown> | Turn = PLAIN_ROW,
    options?: Parameters<typeof scorer.finish>[2],
  ) {
    const turn = 'toolCalls' in given ? (given as Turn) : turnFromRow(given);
    const started = scorer.start(turn);
    return [...started.verdicts, ...(await scorer.finish(turn, started.waiting, options))];
  }
  /** Outcomes by result name. */
  async function score(...parameters: Parameters<typeof verdicts>): Promise<Record<string, any>> {
    return Object.fromEntries(
      (await verdicts(...parameters)).map(({ criterion, outcome }) => [criterion.name, outcome]),
    );
  }
  return { judge, evaluators, scorer, spent, verdicts, score };
}

export const withParameters = (name: string, parameters: object, more: object = {}) => ({
  evaluator: `builtin.${name}`,
  initialization_parameters: parameters,
  ...more,
});

/** Rows that differ, so that none is answered from the cache. */
export const distinctRows = (count: number) =>
  Array.from({ length: count }, (_, index) => ({ ...PLAIN_ROW, response: `Answer ${index}.` }));

/** Runs one eval over `rows` through the built command, one judge call at a time, and gives each row's results by name. */
export async function runRows(
  rows: object[],
  evaluators: (string | object)[],
  { config = {} as any, eval: more = {}, dir = tempDir(), args = [] as string[] } = {},
) {
  const references = evaluators.map((entry) => (typeof entry === 'string' ? { evaluator: `builtin.${entry}` } : entry));
  const evals = [{ name: 'test', source: { type: 'local', file: 'rows.jsonl' }, evaluators: references, ...more }];
  const judge = config.judge && { concurrency: 1, ...config.judge };
  writeFileSync(join(dir, 'turnmark.yaml'), JSON.stringify({ ...config, judge, evals }));
  writeFileSync(join(dir, 'rows.jsonl'), rows.map((row) => JSON.stringify(row)).join('\n'));
  const started = await runCli(['eval', 'run', 'start', '-o', 'json', ...args], { cwd: dir });
  const listed = await runCli(['eval', 'run', 'output', 'list', '--output-file', '-'], { cwd: dir });
  if (listed.code !== 0) throw new Error(started.stdout + started.stderr + listed.stderr);
  const results = listed.json().map((item) => Object.fromEntries(item.results.map((result) => [result.name, result])));
  return { code: started.code, run: started.json(), results };
}
