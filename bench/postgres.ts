// Three sidecars score every synthetic turn under five checks into one PostgreSQL, all on this machine.
// `node bench/postgres.ts [REQUESTS]`, after a build, prints the table in docs/store.md.
import { cpus } from 'node:os';
import { startPostgres } from '../scripts/postgres/server.ts';
import { storeSchema } from '../src/config/sections/store.ts';
import { ResultPruner } from '../src/store/results/pruner.ts';
import { RESULTS } from '../src/store/results/schema.ts';
import { openStore } from '../src/store/store.ts';
import { until } from '../test/support/server.ts';
import { flood, httpSender, some } from './sidecar/load.ts';
import { startSink } from './sidecar/sink.ts';
import { startTurnmark } from './sidecar/targets.ts';
import { toOtlp } from './sidecar/throughput.ts';
import { FIVE_CHECKS, turnsIn } from './sidecar/turns.ts';
import { requests } from './sidecar/workload.ts';

const SIDECARS = 3;
const requestsEach = Number(process.argv[2] ?? 150);
const warmUp = Math.ceil(requestsEach / 3);
const whole = (value: number): string => Number(value.toPrecision(3)).toLocaleString('en');

await using started = new AsyncDisposableStack();
const postgres = started.adopt(await startPostgres(), (server) => server.remove());
const sink = started.adopt(await startSink(), (server) => server.close());
const store = { url: postgres.url };
const config = { store, exporters: toOtlp(sink), evals: FIVE_CHECKS };
const sidecars = await Array.fromAsync({ length: SIDECARS }, async () => started.use(await startTurnmark(config)));
const supply = requests();
const number = async (select: string): Promise<number> =>
  Number((await postgres.query(`SELECT ${select} AS value`))[0]!.value);

async function storedBy({ admin }: { admin: string }): Promise<number> {
  const metrics = await (await fetch(`${admin}/metrics`)).text();
  return Number(/^turnmark_time_to_score_seconds_count\S* (\d+)/m.exec(metrics)?.[1] ?? 0);
}

async function score(count: number): Promise<{ turns: number; seconds: number; server: number; sidecar: number }> {
  const batches = sidecars.map(() => [...some(supply, count)]);
  const before = await Promise.all(sidecars.map(storedBy));
  const sidecarCpu = (): number => sidecars.reduce((sum, sidecar) => sum + sidecar.cpuSeconds(), 0);
  const start = { time: performance.now(), server: postgres.cpuSeconds(), sidecar: sidecarCpu() };
  const sending = sidecars.map(async (sidecar, index) => {
    await flood(httpSender(sidecar), batches[index]!);
    const wanted = before[index]! + turnsIn(batches[index]!);
    await until(
      async () => (await new Promise((go) => setTimeout(go, 200)), (await storedBy(sidecar)) >= wanted),
      600_000,
    );
  });
  await Promise.all(sending);
  return {
    turns: turnsIn(batches.flat()),
    seconds: (performance.now() - start.time) / 1000,
    server: postgres.cpuSeconds() - start.server,
    sidecar: sidecarCpu() - start.sidecar,
  };
}

await score(warmUp);
const { turns, seconds, server, sidecar } = await score(requestsEach);
const pruner = new ResultPruner(
  started.use(await openStore({ data_dir: '', store: storeSchema.parse(store) })).database(RESULTS),
);
const storedTurns = (): Promise<number> => number('(SELECT count(*) FROM turnmark.turns)');
const stored = await storedTurns();
const bytes = await number(`(SELECT sum(pg_total_relation_size(oid)) FROM pg_class
  WHERE relkind = 'r' AND relnamespace = 'turnmark'::regnamespace)`);

const counted = await pruner.bytes();

async function removeBefore(time: number): Promise<void> {
  while (await pruner.removeTextBefore(time));
  while (await pruner.removeScoresBefore(time));
}

// A store at its limit removes as many turns as it takes.
const steadyFrom = Date.now();
await Promise.all([score(warmUp + requestsEach), removeBefore(steadyFrom)]);
const steadySeconds = (Date.now() - steadyFrom) / 1000;

const left = await storedTurns();
const removal = { time: performance.now(), server: postgres.cpuSeconds() };
await removeBefore(Infinity);
const removalSeconds = (performance.now() - removal.time) / 1000;

console.log(`${cpus().length} x ${cpus()[0]!.model}, Node ${process.version}, PostgreSQL ${await number("split_part(current_setting('server_version'), '.', 1)")}

| Measure | Figure |
|---|---|
| Turns a second, from first request to last stored result | ${whole(turns / seconds)} |
| The same while retention removes as many | ${whole(stored / steadySeconds)} |
| Turns per CPU-second of the sidecars | ${whole(turns / sidecar)} |
| Turns per CPU-second of PostgreSQL | ${whole(turns / server)} |
| Turns that retention removes, text and then scores: a second; per CPU-second | ${whole(left / removalSeconds)}; ${whole(left / (postgres.cpuSeconds() - removal.server))} |
| Bytes a turn in PostgreSQL, with indexes; as \`retention.max_size\` counts them | ${whole(bytes / stored)}; ${whole((counted.text + counted.scores) / stored)} |`);
