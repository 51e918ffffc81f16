// Times what users call, on a large input and on a tenth of it, and prints the slowest first. Needs a build.
// `node bench/interfaces.ts [turns] [dialects] [evaluators] [commands] [routes] [traffic] [conversations] [pages]` runs only the
// named parts, and `postgres` runs them on that store.
import { writeFileSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { createClient } from '../src/api/client.ts';
import { builtinEvaluators } from '../src/evaluate/catalogue.ts';
import { loadCaptures } from '../test/support/captures.ts';
import { tempDir } from '../test/support/cli.ts';
import { encodeSpans, newTraceId, REFERENCE_TYPES } from '../test/support/otlp.ts';
import { until } from '../test/support/server.ts';
import { INSTRUMENTATION_KEY, startAppInsights } from '../test/support/sinks.ts';
import { datasetRows, PARAMETERS, READS_SOURCES, RULE, TEXTS, TRACES, turnOf } from './interfaces-inputs.ts';
import { closePeers, commandsIn, figures, postgres, SCALES, score, serve, timed, traces } from './interfaces-timing.ts';
import { pages } from './interfaces-pages.ts';
import { conversations, traffic } from './interfaces-volume.ts';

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
    const all = [...(await builtinEvaluators()), { name: 'rule', kind: 'check' }];
    const evals = all.map(({ name }) => ({
      name,
      source: { type: 'traces', service_name: name },
      evaluators: [{ evaluator: name === 'rule' ? name : `builtin.${name}`, ...PARAMETERS[name] }],
    }));
    const sidecar = await serve({ evals, evaluators: [RULE], assembly: { quiet: '1ms' } });
    for (const { name, kind } of all) {
      await score(sidecar, traces(turnOf('Warming up.'), name));
      const isJudge = kind === 'judge' || kind === 'safety';
      for (const text of isJudge ? ['prose'] : ['prose', 'japanese', 'digits']) {
        for (const scale of SCALES) {
          const bodies = traces(turnOf(TEXTS[text]!(scale), TEXTS[text]!(scale / 10)), name);
          await timed(sidecar, `evaluator: ${name}, 1 MB of ${text}`, () => score(sidecar, bodies));
        }
      }
      for (const shape of READS_SOURCES.includes(name)
        ? ['1 MB of sources', '1 MB of records', '200 messages', '5,000 spans']
        : []) {
        for (const bodies of SCALES.map((scale) => traces(TRACES[shape]!(scale), name)))
          await timed(sidecar, `evaluator: ${name}, ${shape}`, () => score(sidecar, bodies));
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
      const run = commandsIn(cwd, { TRACE: spans[0].traceId });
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
      const result_id = (await sidecar.storedTurns())[0]!.results[0]!.id;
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

  traffic,
  conversations,
  pages,
};

const given = process.argv.slice(2).filter((name) => name !== 'postgres');
const names = given.length > 0 ? given : Object.keys(PARTS);
const unknown = names.find((name) => !(name in PARTS));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are: ${Object.keys(PARTS).join(', ')}`);
try {
  for (const name of names) await PARTS[name]!();
} finally {
  await closePeers();
}

console.log(
  `${cpus().length} x ${cpus()[0]!.model}, load ${loadavg()[0]!.toFixed(1)}, Node ${process.version}, ${postgres ? 'PostgreSQL' : 'SQLite'}\n`,
);
console.log('| Call | CPU, ms | At a tenth of the size | Longest stall, ms |\n|---|---|---|---|');
for (const [name, [small, large]] of [...figures].toSorted(([, a], [, b]) => b[1]!.cpu - a[1]!.cpu)) {
  const cells = [large!.cpu, small!.cpu, large!.stall].map((value) => (Number.isNaN(value) ? '' : value.toFixed(0)));
  console.log(`| ${name} | ${cells.join(' | ')} |`);
}
