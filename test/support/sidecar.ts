import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { onTestFinished, TestRunner } from 'vitest';
import { storeSchema } from '../../src/config/sections/store.ts';
import type { TurnRecord } from '../../src/store/results/reader.ts';
import { spawnCli, tempDir } from './cli.ts';
import { encodeSpans, type Signal } from './otlp.ts';
import { until } from './server.ts';
import { countSqliteTurns, readSqlite, sqliteTurns, storedTurns } from './stored-turns.ts';

const FREE_PORT = { listen: '127.0.0.1:0' };

export interface SidecarOptions {
  /** Keys of turnmark.yaml. Listeners are on free ports unless given. */
  config?: Record<string, any>;
  env?: Record<string, string>;
  /** The folder of an earlier sidecar, to start again on its data. */
  dir?: string;
}

/** Runs the built `turnmark serve`. Started inside a test, it is killed when the test ends. */
export async function startSidecar({ config = {}, env, dir = tempDir() }: SidecarOptions = {}) {
  const settings = {
    admin: FREE_PORT,
    ...config,
    receivers: { http: FREE_PORT, grpc: FREE_PORT, ...config.receivers },
  };
  writeFileSync(join(dir, 'turnmark.yaml'), JSON.stringify(settings, null, 2));
  const { child, output, exited } = spawnCli(['serve', '-o', 'json'], { cwd: dir, env });
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), exited);
  if (TestRunner.getCurrentTest()) onTestFinished(() => stop('SIGKILL').then(() => {}));
  await until(() => output.stdout.endsWith('}\n'));
  const started = JSON.parse(output.stdout);
  if (started.error) throw new Error(started.error.message);
  const urls: { http: string; grpc: string; admin: string; health?: string } = started.urls;
  const dataDir: string = started.data_dir;

  const post = (signal: Signal, body: Uint8Array | string, headers: Record<string, string> = {}) =>
    fetch(`${urls.http}/v1/${signal}`, {
      method: 'POST',
      body,
      headers: { 'content-type': 'application/x-protobuf', ...headers },
    });
  const location = { data_dir: dataDir, store: config.store && storeSchema.parse(config.store) };
  const read = <Value>(query: (file: { database: DatabaseSync }) => Value) => readSqlite(dataDir, query);
  /** Stored turns with their results, oldest first. On PostgreSQL, use `storedTurns`. */
  const turns = () => sqliteTurns(dataDir);

  return {
    dir,
    dataDir,
    location,
    urls,
    child,
    output,
    exited,
    stop,
    post,
    read,
    turns,
    storedTurns: () => storedTurns(location),
    /** Sends spans as `encodeSpans` takes them, and fails unless they are acknowledged. */
    async sendSpans(spans: any[], resource?: object) {
      const response = await post('traces', encodeSpans(spans, resource));
      if (!response.ok) throw new Error(`The sidecar answered ${response.status}: ${await response.text()}`);
    },
    /** Waits until at least `count` turns are stored and none has a pending result. */
    async scoredTurns(count: number) {
      const isDone = (found) =>
        found.length >= count &&
        found.every(({ results }) => results.every(({ outcome }) => outcome.status !== 'pending'));
      if (!location.store) await until(() => countSqliteTurns(dataDir) >= count);
      let found: TurnRecord[] = [];
      await until(async () => isDone((found = location.store ? await storedTurns(location) : turns())));
      return found;
    },
    /** The sum of a metric's series that have these labels. */
    async metric(name: string, labels: Record<string, string> = {}) {
      const headers = config.admin?.token ? { authorization: `Bearer ${config.admin.token}` } : {};
      const text = await (await fetch(`${urls.admin}/metrics`, { headers })).text();
      return text
        .split('\n')
        .filter(
          (line) =>
            line.split(/[{ ]/)[0] === name &&
            Object.entries(labels).every(([key, value]) => line.includes(`${key}="${value}"`)),
        )
        .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },
  };
}
