// Times what users call, on a large input and on a tenth of it, and prints the slowest first. Needs a build.
// `node bench/interfaces.ts [turns] [dialects] [evaluators] [commands] [routes]` runs only the named parts.
import { writeFileSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { createClient } from '../src/api/client.ts';
import { builtinEvaluators } from '../src/evaluate/catalogue.ts';
import { loadCaptures } from '../test/support/captures.ts';
import { runCli, tempDir } from '../test/support/cli.ts';
import { startJudge } from '../test/support/judge.ts';
import { encodeSpans, newTraceId, REFERENCE_TYPES } from '../test/support/otlp.ts';
import { until } from '../test/support/server.ts';
import { sqliteTurns } from '../test/support/stored-turns.ts';
import { startSidecar } from '../test/support/sidecar.ts';
import { INSTRUMENTATION_KEY, startAppInsights } from '../test/support/sinks.ts';
import { datasetRows, PARAMETERS, TEXTS, TRACES, turnOf } from './interfaces-inputs.ts';

/** Milliseconds of CPU: the process's, and the most that its main thread spent without returning to the event loop. */
type Usage = { cpu: number; stall: number };
type Sidecar = Awaited<ReturnType<typeof startSidecar>>;

const PROBE = `import { isMainThread } from 'node:worker_threads';
  const ms = ({ user, system }) => (user + system) / 1000;
  let [last, stall] = [0, 0];
  const tick = () => { const now = ms(process.threadCpuUsage()); stall = Math.max(stall, now - last); last = now; };
  const report = () => { tick(); console.error('\\nusage', ms(process.cpuUsage()), stall); stall = 0; };
  if (isMainThread) { setInterval(tick, 2).unref(); process.on('SIGUSR2', report).on('exit', report); }`;
const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(PROBE)}` };
const SCALES = [0.1, 1];
const figures = new Map<string, Usage[]>();
const judge = await startJudge();

const record = (name: string, usage: Usage): unknown => figures.set(name, [...(figures.get(name) ?? []), usage]);
const reports = (stderr: string): Usage[] =>
  [...stderr.matchAll(/^usage (\S+) (\S+)\n/gm)].map(([, cpu, stall]) => ({ cpu: Number(cpu), stall: Number(stall) }));

async function timed<Value>({ child, output }: Sidecar, name: string, act: () => Promise<Value>): Promise<Value> {
  const usage = (): Promise<Usage> => {
    output.stderr = '';
    child.kill('SIGUSR2');
    return until(() => reports(output.stderr)[0]!);
  };
  const [before, value, after] = [await usage(), await act(), await usage()];
  record(name, { cpu: after.cpu - before.cpu, stall: after.stall });
  return value;
}

async function serve(config: object, dir?: string): Promise<Sidecar> {
  const unlimited = { ...judge.config, budget: { turns_per_hour: 1e6, tokens_per_day: 1e10 } };
  const sidecar = await startSidecar({ config: { judge: unlimited, ...config }, env, ...(dir && { dir }) });
  process.once('exit', () => sidecar.child.kill('SIGKILL'));
  return sidecar;
}

/** Sends the requests, and waits until a new turn has all its results. */
async function score(sidecar: Sidecar, bodies: { signal: 'traces' | 'logs' | 'metrics'; bytes: Uint8Array }[]) {
  const newest = () => sqliteTurns(sidecar.dataDir, 1)[0];
  const before = newest()?.id;
  for (const { signal, bytes } of bodies) {
    const response = await sidecar.post(signal, bytes);
    if (!response.ok) throw new Error(await response.text());
  }
  await until(() => {
    const turn = newest();
    return turn && turn.id !== before && turn.results.every(({ outcome }) => outcome.status !== 'pending');
  });
}

const traces = (spans: object[], service = 'bench') => [
  { signal: 'traces' as const, bytes: encodeSpans(spans, { 'service.name': service }) },
];

const PARTS: Record<string, () => Promise<unknown>> = {
  /** The default checks and judges, and export to Application Insights. */
  async turns() {
    const sink = await startAppInsights();
    const connection_string = `InstrumentationKey=${INSTRUMENTATION_KEY};IngestionEndpoint=${sink.url}`;
    for (const content of ['keep', 'redact']) {
      const sidecar = await serve({ exporters: { app_insights: { connection_string, content } } });
      await score(sidecar, traces(turnOf(TEXTS.phones!(0.001))));
      for (const [name, spansAt] of Object.entries(TRACES)) {
        for (const bodies of SCALES.map((scale) => traces(spansAt(scale)))) {
          await timed(sidecar, `turn: ${name}, content: ${content}`, async () => {
            await score(sidecar, bodies);
            await until(async () => (await sidecar.metric('turnmark_backlog_bytes')) === 0);
          });
        }
      }
      await sidecar.stop();
    }
    await sink.close();
  },

  /** One capture of each instrumentation, with a megabyte added wherever it repeats the answer. */
  async dialects() {
    const sidecar = await serve({ judge: {}, assembly: { late_wait: '200ms' } });
    for (const { name, bodies, expected } of loadCaptures()) {
      const opening = /[\w ]{8,}/.exec(expected.turns[0]?.response ?? '')?.[0];
      if (!name.endsWith('/simple') || !opening || bodies.some(({ isJson }) => isJson)) continue;
      for (const scale of SCALES) {
        const [traceId, longer] = [Buffer.from(newTraceId(), 'hex').toString('base64'), opening + TEXTS.prose!(scale)];
        const grown = bodies.map(({ signal, bytes }) => {
          const type = REFERENCE_TYPES[signal];
          const request = JSON.parse(JSON.stringify(type.decode(bytes)), (key, value) =>
            key === 'traceId' ? traceId : key === 'stringValue' ? value.replace(opening, longer) : value,
          );
          return { signal, bytes: type.encode(type.fromObject(request)).finish() };
        });
        await timed(sidecar, `dialect: ${name}`, () => score(sidecar, grown));
      }
    }
    await sidecar.stop();
  },

  /** Each alone on a live turn, whose question, a tenth as long as the answer, serves as the reference. */
  async evaluators() {
    const all = await builtinEvaluators();
    const evals = all.map(({ name }) => ({
      name,
      source: { type: 'traces', service_name: name },
      evaluators: [{ evaluator: `builtin.${name}`, ...PARAMETERS[name] }],
    }));
    const sidecar = await serve({ evals, assembly: { quiet: '1ms' } });
    for (const { name, kind } of all) {
      await score(sidecar, traces(turnOf('Warming up.'), name));
      const isJudge = kind === 'judge' || kind === 'safety';
      for (const text of isJudge ? ['prose'] : ['prose', 'japanese', 'digits']) {
        for (const scale of SCALES) {
          const bodies = traces(turnOf(TEXTS[text]!(scale), TEXTS[text]!(scale / 10)), name);
          await timed(sidecar, `evaluator: ${name}, 1 MB of ${text}`, () => score(sidecar, bodies));
        }
      }
    }
    await sidecar.stop();
  },

  async commands() {
    for (const scale of SCALES) {
      const spans = TRACES['5,000 spans']!(scale);
      const cwd = tempDir({
        'rows.jsonl': datasetRows(20_000 * scale)
          .map((row) => JSON.stringify(row))
          .join('\n'),
        'a.traces.pb': encodeSpans(spans),
      });
      const sidecar = await serve({ targets: { agent: { command: ['cat'] } } }, cwd);
      await score(sidecar, traces(spans));
      const run = async (command: string): Promise<string> => {
        const args = command.replace('TRACE', spans[0].traceId).split(' ');
        const { code, stdout, stderr } = await runCli(args, { cwd, env });
        if (code !== 0 && command !== 'doctor') throw new Error(`${command}: ${stdout}${stderr}`);
        record(`turnmark ${command}`, { cpu: reports(stderr).at(-1)!.cpu, stall: NaN });
        return stdout;
      };
      const commands = `--help; doctor; inspect a.traces.pb; explain TRACE; calibrate rows.jsonl; labels export
        schedule create s --evaluator pii_leak --frequency day; schedule show s; schedule list; schedule run s
        schedule disable s; schedule enable s; schedule delete s
        eval dataset create rows --from-file rows.jsonl; eval dataset update rows --from-file rows.jsonl
        eval dataset list; eval dataset show rows; eval dataset versions list rows; eval dataset download rows --force
        eval dataset add more --trace-id TRACE; eval evaluator list --builtin; eval job list --dataset
        eval generate --target agent --evaluator --agent-instruction Refunds. --force
        eval create; eval list; eval show e; eval run start --dry-run; eval run start; eval run start --baseline previous
        eval run list; eval run show; eval run output list; eval run output show 1; eval run output list --output-file r.csv
        eval run output export --output-file b.json; eval run output export --format junit
        eval run output export --format markdown --baseline previous; eval run compare previous; eval run compare b.json
        eval delete e --force; eval dataset delete rows --force; delete conversation none --force; delete trace TRACE --force`;
      await run('eval init --name other --target agent --source traces');
      const evals = [{ name: 'e', dataset: 'rows', evaluators: [{ evaluator: 'builtin.f1_score' }] }];
      writeFileSync(join(cwd, 'evals/azure.eval.yaml'), JSON.stringify({ evals }));
      for (const command of commands.split(/; |\n\s+/)) await run(command);
      await sidecar.stop();
      await run('demo --once');
    }
  },

  /** The sidecar's own CPU. A run is scored in another process, which `commands` times. */
  async routes() {
    for (const scale of SCALES) {
      const sidecar = await serve({});
      const client = createClient({ endpoint: sidecar.urls.admin });
      const call = (name: keyof typeof client, input: object = {}): Promise<any> =>
        timed(sidecar, `route: ${name}`, () => client[name](input as never));
      const spans = TRACES['5,000 spans']!(scale);
      await score(sidecar, traces(spans));
      await Promise.all([client.getChoices({}), client.listEvals({})]);
      const turn = (await call('listTurns')).items[0].id;
      const result_id = sidecar.turns()[0]!.results[0]!.id;
      const [name, kind, evaluators] = ['rows', 'datasets', [{ evaluator: 'builtin.f1_score' }]];
      const { upload_id } = await call('uploadRows', { rows: datasetRows(10_000 * scale) });
      await call('publishDataset', { name, upload_id });
      await call('registerEval', { definition: { name, dataset: name, evaluators } });
      const { id: run } = await call('startRun', { eval: name });
      await until(async () => (await client.getRun({ run })).status === 'completed');
      const { id: job } = await call('startJob', { kind: 'evaluator', name, target: 'a', instruction: 'Refunds.' });
      await until(async () => (await client.getJob({ job })).finished_at);
      const schedule = {
        name: 's',
        evaluators: [{ evaluator: 'builtin.pii_leak' }],
        trigger: { frequency: 'day', interval: 1 },
      };
      const trace_id = spans[0].traceId;
      const inputs: [string, object][] = [
        ['getStatus getOverview getChoices listEvals listRuns listSchedules', {}],
        ['getTurn', { turn }],
        ['putLabel', { result_id, turn, mark: 'right' }],
        ['listLabels listLabelledRows', {}],
        ['deleteLabel', { result_id }],
        ['findUpload', { fingerprint: 'none' }],
        [
          'publishEvaluator',
          { name, definition: { type: 'rubric', dimensions: [{ id: 'a', description: 'Is clear.' }] } },
        ],
        ['addTurnsToDataset', { name, trace_ids: [trace_id] }],
        ['listDatasetRows', { name, limit: 1000 }],
        ['listAssets', { kind }],
        ['getEval previewRun', { eval: name }],
        ['listRunItems', { run, limit: 1000 }],
        ['getRunItem', { run, item: '1' }],
        ['compareRuns', { run, baseline: run }],
        ['getRun deleteRun', { run }],
        ['deleteEval', { eval: name }],
        ['listVersions getAsset deleteAsset', { kind, name }],
        ['listJobs', { kind: 'evaluator' }],
        ['getJob deleteJob', { job }],
        ['putSchedule estimateSchedule', schedule],
        ['getSchedule runSchedule disableSchedule enableSchedule deleteSchedule', { name: 's' }],
        ['deleteConversation', { conversation_id: 'none' }],
        ['deleteTrace', { trace_id }],
      ];
      for (const [names, input] of inputs) for (const each of names.split(' ')) await call(each as never, input);
      await sidecar.stop();
    }
  },
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = names.find((name) => !(name in PARTS));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are: ${Object.keys(PARTS).join(', ')}`);
for (const name of names) await PARTS[name]!();
await judge.close();

console.log(`${cpus().length} x ${cpus()[0]!.model}, load ${loadavg()[0]!.toFixed(1)}, Node ${process.version}\n`);
console.log('| Call | CPU, ms | At a tenth of the size | Longest stall, ms |\n|---|---|---|---|');
for (const [name, [small, large]] of [...figures].toSorted(([, a], [, b]) => b[1]!.cpu - a[1]!.cpu)) {
  const cells = [large!.cpu, small!.cpu, large!.stall].map((value) => (Number.isNaN(value) ? '' : value.toFixed(0)));
  console.log(`| ${name} | ${cells.join(' | ')} |`);
}
