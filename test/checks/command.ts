import { runCli, tempDir } from '../support/cli.ts';

/** Scores `rows` with the built command, and gives each row's results by name. */
export async function scoreByCommand(
  rows: object[],
  evaluators: unknown[],
  more: { declared?: object[]; env?: Record<string, string> } = {},
) {
  const cwd = tempDir({
    'evals/azure.eval.yaml': {
      datasets: [{ name: 'rows', file: 'rows.jsonl' }],
      evaluators: more.declared ?? [],
      evals: [
        {
          name: 'checked',
          dataset: 'rows',
          evaluators: evaluators.map((evaluator) => (typeof evaluator === 'string' ? { evaluator } : evaluator)),
        },
      ],
    },
    'evals/rows.jsonl': rows.map((row) => JSON.stringify({ query: 'Hello', ...row })).join('\n'),
  });
  const run = await runCli(['eval', 'run', 'start', '-o', 'json'], { cwd, env: more.env });
  if (run.json().error) throw new Error(run.json().error.message);
  const listed = await runCli(['eval', 'run', 'output', 'list', '-o', 'json'], { cwd });
  return listed
    .json()
    .items.map(({ results }: any) => Object.fromEntries(results.map((result: any) => [result.name, result])));
}

/** The names of the evaluators that failed each row. */
export const failuresOf = (scored: any[]) =>
  scored.map((row) => Object.keys(row).filter((name) => row[name].passed === false));
