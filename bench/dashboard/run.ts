// Times the request behind each dashboard view, over HTTP, on a million stored results: node bench/dashboard/run.ts [SHAPE]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { writeSampleData, type Shape } from './sample-data.ts';

const BIN = fileURLToPath(new URL('../../dist/cli/bin.js', import.meta.url));
const HOUR_MS = 3_600_000;
const REPEATS = 7;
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
  ...['24h', '90d'].map((range) => `overview?range=${range}&split=app.locale`),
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

async function time(url: string): Promise<number> {
  const start = performance.now();
  const response = await fetch(url);
  const body = await response.text();
  if (!response.ok) throw new Error(`${url}: ${body}`);
  return Math.round(performance.now() - start);
}

const table: Record<string, Record<string, number>> = {};
for (const [name, shape] of Object.entries(SHAPES).filter(([each]) => (process.argv[2] ?? each) === each)) {
  const dataDir = mkdtempSync(join(tmpdir(), 'turnmark-bench-'));
  await writeSampleData({ data_dir: dataDir }, shape);
  const ui = spawn(process.execPath, [BIN, 'ui', dataDir, '--port', '0', '-o', 'json'], { cwd: dataDir });
  try {
    const { url } = JSON.parse(String(await once(ui.stdout, 'data')));
    (table['first request, which starts the thread'] ??= {})[name] = await time(`${url}/api/v1/overview`);
    for (const request of REQUESTS) {
      const times = [];
      for (let repeat = 0; repeat < REPEATS; repeat++) times.push(await time(`${url}/api/v1/${request}`));
      (table[request] ??= {})[name] = times.toSorted((a, b) => a - b)[REPEATS >> 1]!;
    }
  } finally {
    ui.kill();
    await once(ui, 'close');
    rmSync(dataDir, { recursive: true });
  }
}
console.log(`Milliseconds, the median of ${REPEATS}`);
console.table(table);
