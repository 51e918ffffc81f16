// How interfaces.ts measures. With `postgres` among its arguments, every sidecar has a PostgreSQL store.
import { startPostgres } from '../scripts/postgres/server.ts';
import { sql } from '../src/store/database/sql.ts';
import { RESULTS } from '../src/store/results/schema.ts';
import { openStore } from '../src/store/store.ts';
import { runCli } from '../test/support/cli.ts';
import { startJudge } from '../test/support/judge.ts';
import { encodeSpans, type Signal } from '../test/support/otlp.ts';
import { until } from '../test/support/server.ts';
import { startSidecar } from '../test/support/sidecar.ts';
import { storeSection } from '../test/support/stores.ts';

/** Milliseconds of CPU: the process's with PostgreSQL's, and the most that its main thread spent without returning to the event loop. */
type Usage = { cpu: number; stall: number };
export type Sidecar = Awaited<ReturnType<typeof startSidecar>>;

const PROBE = `import { isMainThread } from 'node:worker_threads';
  const ms = ({ user, system }) => (user + system) / 1000;
  let [last, stall] = [0, 0];
  const tick = () => { const now = ms(process.threadCpuUsage()); stall = Math.max(stall, now - last); last = now; };
  const report = () => { tick(); console.error('\\nusage', ms(process.cpuUsage()), stall); stall = 0; };
  if (isMainThread) { setInterval(tick, 2).unref(); process.on('SIGUSR2', report).on('exit', report); }`;
const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(PROBE)}` };
export const SCALES = [0.1, 1];
export const figures = new Map<string, Usage[]>();
const judge = await startJudge();
export const postgres = process.argv.includes('postgres') ? await startPostgres() : undefined;
const serverCpu = (): number => 1000 * (postgres?.cpuSeconds() ?? 0);

export async function closePeers(): Promise<void> {
  await judge.close();
  await postgres?.remove();
}

export const record = (name: string, usage: Usage): unknown => figures.set(name, [...(figures.get(name) ?? []), usage]);
const reports = (stderr: string): Usage[] =>
  [...stderr.matchAll(/^usage (\S+) (\S+)\n/gm)].map(([, cpu, stall]) => ({ cpu: Number(cpu), stall: Number(stall) }));

export async function timed<Value>(
  { child, output }: Sidecar,
  name: string,
  act: () => Promise<Value>,
): Promise<Value> {
  const usage = async (): Promise<Usage> => {
    output.stderr = '';
    child.kill('SIGUSR2');
    const { cpu, stall } = await until(() => reports(output.stderr)[0]!);
    return { cpu: cpu + serverCpu(), stall };
  };
  const [before, value, after] = [await usage(), await act(), await usage()];
  record(name, { cpu: after.cpu - before.cpu, stall: after.stall });
  return value;
}

export async function serve(config: object, dir?: string): Promise<Sidecar> {
  const unlimited = { ...judge.config, budget: { turns_per_hour: 1e6, tokens_per_day: 1e10 } };
  const sidecar = await startSidecar({
    config: { judge: unlimited, store: postgres && storeSection(postgres.url), ...config },
    env,
    ...(dir && { dir }),
  });
  process.once('exit', () => sidecar.child.kill('SIGKILL'));
  return sidecar;
}

/** Gives a function that runs a command in `cwd`, and records its CPU under `label`, or else under the command itself. */
export function commandsIn(cwd: string, names: Record<string, string> = {}) {
  return async (command: string, label = `turnmark ${command}`): Promise<string> => {
    const args = command.split(' ').map((word) => names[word] ?? word);
    const before = serverCpu();
    const { code, stdout, stderr } = await runCli(args, { cwd, env });
    if (code !== 0 && command !== 'doctor') throw new Error(`${command}: ${stdout}${stderr}`);
    record(label, { cpu: reports(stderr).at(-1)!.cpu + serverCpu() - before, stall: NaN });
    return stdout;
  };
}

/** Sends the requests, and waits until `turns` more turns are stored and no result is pending. */
export async function score(
  sidecar: Sidecar,
  bodies: { signal: Signal; bytes: Uint8Array }[],
  turns = 1,
): Promise<void> {
  await using store = await openStore(sidecar.location);
  const state = () =>
    store.database(RESULTS).get<{ turns: number; pending: number }>(sql`
      SELECT (SELECT count(*) FROM turns) AS turns, (SELECT count(*) FROM results WHERE status = 'pending') AS pending`);
  const wanted = (await state())!.turns + turns;
  for (const { signal, bytes } of bodies) {
    const response = await sidecar.post(signal, bytes);
    if (!response.ok) throw new Error(await response.text());
  }
  await until(async () => {
    const now = (await state())!;
    return now.turns >= wanted && now.pending === 0;
  }, 300_000);
}

export const traces = (spans: object[], service = 'bench') => [
  { signal: 'traces' as const, bytes: encodeSpans(spans, { 'service.name': service }) },
];
