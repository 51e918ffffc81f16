// Measures `turnmark eval` through the built CLI: node bench/eval.ts [rows] [judged] [help]
import { appendFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { runCli, tempDir } from '../test/support/cli.ts';
import { startJudge } from '../test/support/judge.ts';

const [ROWS, JUDGED_ROWS, LATENCY_MS, CONCURRENCY, HELP_RUNS] = [100_000, 1000, 1000, 32, 21];
const REPORT_USAGE = 'process.on("exit", () => console.error("\\n" + JSON.stringify(process.resourceUsage())))';
const WORDS =
  `the a of to and in is for with your order refund ferry ticket leaves harbour morning evening price seat cabin
  booking changed cancelled weather delay luggage bicycle children weekend timetable island return single card`.split(
    /\s+/,
  );

let seed = 1;
function sentence(length: number): string {
  const word = (): string => WORDS[(seed = (seed * 48_271) % 2_147_483_647) % WORDS.length]!;
  return `${Array.from({ length }, word).join(' ')}.`;
}

function project(rows: number, evaluators: string[], judge: object = {}): string {
  const evals = [
    { name: 'bench', dataset: 'rows', evaluators: evaluators.map((name) => ({ evaluator: `builtin.${name}` })) },
  ];
  const dir = tempDir({
    'turnmark.yaml': { judge },
    'evals/azure.eval.yaml': { datasets: [{ name: 'rows', file: 'rows.jsonl' }], evals },
  });
  const row = (): string =>
    `${JSON.stringify({ query: sentence(15), response: sentence(50), ground_truth: sentence(40) })}\n`;
  for (let written = 0; written < rows; written += 1000) {
    appendFileSync(join(dir, 'evals/rows.jsonl'), Array.from({ length: 1000 }, row).join(''));
  }
  return dir;
}

async function measure(
  args: string[],
  cwd: string,
): Promise<{ seconds: number; cpu: number; megabytes: number; stdout: string }> {
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(REPORT_USAGE)}` };
  const started = performance.now();
  const { code, stdout, stderr } = await runCli(args, { cwd, env });
  const seconds = (performance.now() - started) / 1000;
  if (code !== 0) throw new Error(stdout + stderr);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1)!);
  return { seconds, cpu: (userCPUTime + systemCPUTime) / 1e6, megabytes: (maxRSS * 1024) / 1e6, stdout };
}

/** From a file that was never registered to the summary, so importing it counts too. */
async function runAll(dir: string, rows: number): ReturnType<typeof measure> {
  const measured = await measure(['eval', 'run', 'start', '-o', 'json'], dir);
  const { passed, failed } = JSON.parse(measured.stdout).result_counts;
  if (passed + failed !== rows) throw new Error(`Only ${passed + failed} of ${rows} rows were scored.`);
  return measured;
}

const parts: Record<string, () => Promise<string>> = {
  async rows() {
    const { seconds, cpu, megabytes } = await runAll(project(ROWS, ['f1_score', 'bleu_score', 'gleu_score']), ROWS);
    const rates = `${Math.round(ROWS / seconds)} rows/s, ${Math.round(ROWS / cpu)} rows per CPU-second`;
    return `${ROWS} rows with F1, BLEU and GLEU: ${rates}, ${megabytes.toFixed(0)} MB at peak (goal: 5000 rows/s, 300 MB)`;
  },
  async judged() {
    const judge = await startJudge({ reply: () => setTimeout(LATENCY_MS) });
    const dir = project(JUDGED_ROWS, ['relevance'], { ...judge.config, concurrency: CONCURRENCY });
    const { seconds, cpu } = await runAll(dir, JUDGED_ROWS).finally(() => judge.close());
    const ideal = (JUDGED_ROWS * LATENCY_MS) / 1000 / CONCURRENCY;
    const excess = `${((seconds / ideal - 1) * 100).toFixed(1)}% over ${ideal} s`;
    return `${JUDGED_ROWS} judged rows at ${LATENCY_MS} ms, ${CONCURRENCY} at once: ${seconds.toFixed(1)} s, ${excess}, ${cpu.toFixed(1)} s of CPU (goal: 10% over)`;
  },
  async help() {
    const runs: Awaited<ReturnType<typeof measure>>[] = [];
    while (runs.length < HELP_RUNS) runs.push(await measure(['eval', 'run', 'start', '--help'], tempDir()));
    const median = (key: 'seconds' | 'cpu'): string =>
      (runs.map((run) => run[key]).toSorted((a, b) => a - b)[HELP_RUNS >> 1]! * 1000).toFixed(0);
    return `--help, median of ${HELP_RUNS}: ${median('seconds')} ms, ${median('cpu')} ms of CPU (goal: 150 ms)`;
  },
};

console.log(
  `${cpus()[0]?.model}, ${availableParallelism()} cores, load ${loadavg()[0]!.toFixed(1)}, Node ${process.version}`,
);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts))
  console.log(await parts[name]!());
