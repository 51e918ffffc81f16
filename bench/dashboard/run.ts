// The CPU time of the request behind each dashboard view, on a million stored results. Needs a build.
// node bench/dashboard/run.ts [SHAPE] [postgres]
import { once } from 'node:events';
import { join } from 'node:path';
import { startPostgres } from '../../scripts/postgres/server.ts';
import { loadConfig } from '../../src/config/load.ts';
import { spawnCli, tempDir } from '../../test/support/cli.ts';
import { cpuSecondsOf, REPEATS, requestCpu } from '../request-cpu.ts';
import { writeSampleData, type Shape } from './sample-data.ts';

const HOUR_MS = 3_600_000;
const results = 1_000_000;

const SHAPES: Record<string, Shape> = {
  '90 days': { results, spanMs: 90 * 24 * HOUR_MS, services: 3, evaluators: 9 },
  '1 hour': { results, spanMs: HOUR_MS, services: 3, evaluators: 9 },
  '7 days, 25 services': { results, spanMs: 7 * 24 * HOUR_MS, services: 25, evaluators: 9 },
  '1 day, 1 evaluator': { results, spanMs: 24 * HOUR_MS, services: 3, evaluators: 1 },
};

const RANGES = ['1h', '24h', '7d', '90d'];
const REQUESTS = [
  ...RANGES.map((range) => `overview?range=${range}`),
  ...RANGES.map((range) => `overview?range=${range}&split=service_name`),
  ...RANGES.map((range) => `overview?range=${range}&split=app.locale`),
  'overview?range=7d&split=app.tenant',
  'overview?range=7d&dimensions={"app.locale":"nl"}',
  'overview?range=7d&split=app.tenant&dimensions={"app.locale":"nl"}',
  'choices',
  'turns',
  'turns?status=failed',
  'turns?status=failed&evaluator=secret_leak',
  'turns?status=failed&evaluator=pii_leak&service_name=harbour-help&model=gpt-4.1',
  'turns?status=errored&service_name=harbour-help&model=gpt-4.1&agent_version=2.3.1',
  'turns?status=skipped',
  'turns?agent_version=2.3.1',
  'turns/50000',
];

const only = process.argv.slice(2).find((argument) => argument !== 'postgres');
const table: Record<string, Record<string, number>> = {};
for (const [name, shape] of Object.entries(SHAPES).filter(([each]) => (only ?? each) === each)) {
  await using started = new AsyncDisposableStack();
  const postgres = process.argv.includes('postgres')
    ? started.adopt(await startPostgres(), (server) => server.remove())
    : undefined;
  const cwd = tempDir({ 'turnmark.yaml': { store: postgres && { url: postgres.url } } });
  await writeSampleData(loadConfig(join(cwd, 'turnmark.yaml')), shape);
  // PostgreSQL does this by itself within a minute or so.
  await postgres?.query('VACUUM ANALYZE');
  const ui = started.adopt(spawnCli(['ui', '--port', '0', '-o', 'json'], { cwd }), async ({ child, exited }) => {
    child.kill();
    await exited;
  });
  const api = `${JSON.parse(String(await once(ui.child.stdout, 'data'))).url}/api/v1`;
  const cpuSeconds = (): number => cpuSecondsOf(ui.child.pid!) + (postgres?.cpuSeconds() ?? 0);
  (table['first request, which starts the thread'] ??= {})[name] = await requestCpu(`${api}/overview`, cpuSeconds, 1);
  for (const request of REQUESTS) (table[request] ??= {})[name] = await requestCpu(`${api}/${request}`, cpuSeconds);
}
console.log(`Milliseconds of CPU, the mean of ${REPEATS}`);
console.table(table);
