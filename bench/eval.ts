// Measures `turnmark eval` through the built CLI: node bench/eval.ts [rows] [judged] [fast] [compare] [commands] [help]
import { once } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { runCli, spawnCli, tempDir } from '../test/support/cli.ts';
import { startJudge, type JudgeCall, type JudgeReply } from '../test/support/judge.ts';
import { cpuSecondsOf, REPEATS, requestCpu } from './request-cpu.ts';

const [ROWS, COMPARED_ROWS, JUDGED_ROWS, CONCURRENCY, HELP_RUNS] = [100_000, 50_000, 1000, 32, 21];
const TEXT_METRICS = ['f1_score', 'bleu_score', 'gleu_score'];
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

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]!;

/** Each call writes the same queries with new answers. */
function writeRows(dir: string, rows: number): void {
  const file = join(dir, 'evals/rows.jsonl');
  const row = (index: number): string => {
    const query = `Booking ${index}: which ferry leaves the harbour in the morning, and what is the price of a cabin?`;
    return `${JSON.stringify({ query, response: sentence(50), ground_truth: sentence(40) })}\n`;
  };
  writeFileSync(file, '');
  for (let written = 0; written < rows; written += 1000) {
    appendFileSync(file, Array.from({ length: 1000 }, (_, index) => row(written + index)).join(''));
  }
}

function project(rows: number, evaluators: string[], judge: object = {}): string {
  const evals = [
    { name: 'bench', dataset: 'rows', evaluators: evaluators.map((name) => ({ evaluator: `builtin.${name}` })) },
  ];
  const dir = tempDir({
    'turnmark.yaml': { judge },
    'evals/azure.eval.yaml': { datasets: [{ name: 'rows', file: 'rows.jsonl' }], evals },
  });
  writeRows(dir, rows);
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

async function judged(latencyMs: number): Promise<string> {
  const judge = await startJudge({ reply: () => setTimeout(latencyMs) });
  const dir = project(JUDGED_ROWS, ['relevance'], { ...judge.config, concurrency: CONCURRENCY });
  const { seconds, cpu } = await runAll(dir, JUDGED_ROWS).finally(() => judge.close());
  const ideal = (JUDGED_ROWS * latencyMs) / 1000 / CONCURRENCY;
  const excess = `${((seconds / ideal - 1) * 100).toFixed(1)}% over ${ideal} s`;
  return `${JUDGED_ROWS} judged rows at ${latencyMs} ms, ${CONCURRENCY} at once: ${seconds.toFixed(1)} s, ${excess}, ${cpu.toFixed(1)} s of CPU (goal: 10% over)`;
}

async function compare(): Promise<string> {
  const dir = project(COMPARED_ROWS, [...TEXT_METRICS, 'response_finished']);
  const baseline = JSON.parse((await runAll(dir, COMPARED_ROWS)).stdout).id;
  writeRows(dir, COMPARED_ROWS);
  const run = JSON.parse((await runAll(dir, COMPARED_ROWS)).stdout).id;
  const { cpu } = await measure(['eval', 'run', 'compare', baseline, run], dir);
  const ui = spawnCli(['ui', '--port', '0', '-o', 'json'], { cwd: dir });
  const lines = [`Two runs of ${COMPARED_ROWS} rows and four evaluators. \`run compare\`: ${cpu.toFixed(2)} s of CPU`];
  try {
    const { url } = JSON.parse((await once(ui.child.stdout, 'data'))[0]);
    for (const path of ['', `/${run}`, `/${run}/items`, `/${run}/comparison?baseline=${baseline}`]) {
      const ms = await requestCpu(`${url}/api/v1/runs${path}`, () => cpuSecondsOf(ui.child.pid!));
      lines.push(`  /runs${path}, mean of ${REPEATS}: ${ms} ms of CPU (goal: 200 ms)`);
    }
  } finally {
    ui.child.kill();
    await ui.exited;
  }
  return lines.join('\n');
}

function generated({ keys, data }: JudgeCall): JudgeReply | undefined {
  if (keys[0] === 'topics') return { content: { topics: WORDS } };
  if (keys[0] !== 'cases') return undefined;
  const cases = JSON.parse(data).wanted.map(() => ({ query: sentence(15), expected_behavior: sentence(12) }));
  return { content: { cases } };
}

/** Milliseconds of CPU for each command, on 2,000 rows, 100 generated rows and a rubric of 2 dimensions, all times `scale`. */
async function timeCommands(scale: number): Promise<Record<string, number>> {
  const judge = await startJudge({ reply: generated });
  const dir = project(2000 * scale, TEXT_METRICS, judge.config);
  const times: Record<string, number> = {};
  async function time(command: string, ...more: string[]): Promise<any> {
    const { cpu, stdout } = await measure(['eval', ...command.split(' '), ...more, '-o', 'json'], dir);
    times[command] = Math.round(cpu * 1000);
    return JSON.parse(stdout);
  }
  const writeRubric = (): void => {
    const dimensions = Array.from({ length: 2 * scale }, (_, n) => ({
      id: `d${n}`,
      description: sentence(30),
      weight: 3,
    }));
    writeFileSync(join(dir, 'rubric.json'), JSON.stringify({ dimensions }));
  };
  try {
    await time('run start');
    await time('run start --baseline previous');
    await time('run compare previous');
    await time('run output export --output-file baseline.json');
    await time('run compare baseline.json');
    await time('run start --no-wait');
    await time('run cancel');
    await time('run resume');
    await time('run delete --force', (await time('run list')).items[0].id);

    writeRubric();
    await time('evaluator create r --from-file rubric.json');
    writeRubric();
    const verbs = ['update r --from-file rubric.json', 'list', 'list --builtin', 'show r', 'versions list r'];
    for (const verb of [...verbs, 'download r', 'delete r --force']) await time(`evaluator ${verb}`);

    const request = ['--target', 'bot', '--agent-instruction', 'Books ferries', '--max-samples', String(100 * scale)];
    const { id } = (await time('generate --dataset', ...request)).items[0];
    for (const verb of ['show --force', 'delete --force']) await time(`job ${verb} --dataset`, id);
    await time('job cancel --dataset', (await time('generate --dataset --no-wait', ...request)).items[0].id);
    await time('job list --dataset');
  } finally {
    await judge.close();
  }
  return times;
}

const parts: Record<string, () => Promise<string>> = {
  async rows() {
    const { seconds, cpu, megabytes } = await runAll(project(ROWS, TEXT_METRICS), ROWS);
    const rates = `${Math.round(ROWS / seconds)} rows/s, ${Math.round(ROWS / cpu)} rows per CPU-second`;
    return `${ROWS} rows with F1, BLEU and GLEU: ${rates}, ${megabytes.toFixed(0)} MB at peak (goal: 5000 rows/s, 300 MB)`;
  },
  judged: () => judged(1000),
  fast: () => judged(250),
  compare,
  async commands() {
    const [usual, large] = [await timeCommands(1), await timeCommands(10)];
    const lines = Object.entries(usual).map(([command, ms]) => `  ${command}: ${ms}, ${large[command]}`);
    return ['Milliseconds of CPU on a usual input, and on one ten times the size', ...lines].join('\n');
  },
  async help() {
    const runs: Awaited<ReturnType<typeof measure>>[] = [];
    while (runs.length < HELP_RUNS) runs.push(await measure(['eval', 'run', 'start', '--help'], tempDir()));
    const ms = (key: 'seconds' | 'cpu'): string => (median(runs.map((run) => run[key])) * 1000).toFixed(0);
    return `--help, median of ${HELP_RUNS}: ${ms('seconds')} ms, ${ms('cpu')} ms of CPU (goal: 150 ms)`;
  },
};

console.log(
  `${cpus()[0]?.model}, ${availableParallelism()} cores, load ${loadavg()[0]!.toFixed(1)}, Node ${process.version}`,
);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts))
  console.log(await parts[name]!());
