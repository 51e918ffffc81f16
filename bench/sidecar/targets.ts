import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { collectorBinary } from '../../scripts/collector/build.ts';
import { BIN, tempDir } from '../../test/support/cli.ts';
import { cpuSecondsOf } from '../request-cpu.ts';

const FREE_PORT = '127.0.0.1:0';

/** A process under test. Its use of the machine is read from /proc, so the benchmark needs Linux. */
export interface Target extends AsyncDisposable {
  http: string;
  grpc: string;
  admin: string;
  startMs: number;
  /** Whether it is this build of Turnmark, which indexes its turns in the background. */
  indexes?: boolean;
  /** User and system time, of all its threads. */
  cpuSeconds(): number;
  memoryMb(which: 'now' | 'peak'): number;
  /** Stops it cleanly, and gives the size of the files that it leaves. */
  stopAndWeigh(): Promise<number>;
}

async function launch(
  command: string,
  args: string[],
  files: Record<string, unknown>,
  readUrls: (output: string) => object | undefined,
): Promise<Target> {
  const cwd = tempDir(files);
  const startedAt = performance.now();
  const child = spawn(command, args, { cwd, env: {} });
  const { promise: ready, resolve, reject } = Promise.withResolvers<object>();
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      if (output.length < 1e5) output += chunk;
      const urls = readUrls(output);
      if (urls) resolve(urls);
    });
  }
  const exited = once(child, 'close').then(() => reject(new Error(`${command} ended early:\n${output}`)));
  const urls = await ready;
  const proc = (file: string): string => readFileSync(`/proc/${child.pid}/${file}`, 'utf8');
  return {
    ...(urls as Pick<Target, 'http' | 'grpc' | 'admin'>),
    startMs: performance.now() - startedAt,
    cpuSeconds: () => cpuSecondsOf(child.pid!),
    memoryMb: (which) =>
      (Number(new RegExp(`${which === 'now' ? 'VmRSS' : 'VmHWM'}:\\s+(\\d+)`).exec(proc('status'))![1]) * 1024) / 1e6,
    async stopAndWeigh() {
      child.kill('SIGTERM');
      await exited;
      return readdirSync(cwd, { recursive: true, encoding: 'utf8' }).reduce(
        (sum, name) => sum + statSync(join(cwd, name)).size,
        0,
      );
    },
    async [Symbol.asyncDispose]() {
      child.kill(process.env.BENCH_PROFILE ? 'SIGTERM' : 'SIGKILL');
      await exited;
      rmSync(cwd, { recursive: true });
    },
  };
}

/** With BENCH_PROFILE set to a folder, each run leaves a CPU profile there. */
export function startTurnmark(config: object, bin: string = BIN): Promise<Target> {
  const listener = { listen: FREE_PORT };
  const settings = { receivers: { http: listener, grpc: listener }, admin: listener, ...config };
  const profile = process.env.BENCH_PROFILE ? ['--cpu-prof', '--cpu-prof-dir', process.env.BENCH_PROFILE] : [];
  return launch(process.execPath, [...profile, bin, 'serve', '-o', 'json'], { 'turnmark.yaml': settings }, (output) => {
    const line = /^\{"status":"ready".*\n/m.exec(output);
    return line ? { ...JSON.parse(line[0]).urls, indexes: bin === BIN } : undefined;
  });
}

/** It forwards through a queue that is synced to disk before each acknowledgement, as Turnmark's log is. */
export function startCollector(
  endpoint: string,
  compression: string,
  { protocol = 'http', merges = false } = {},
): Promise<Target> {
  const queue = {
    storage: 'file_storage',
    queue_size: 1_000_000,
    ...(merges && { batch: { flush_timeout: '20ms', min_size: 512 } }),
  };
  const config = {
    extensions: { file_storage: { directory: '.', fsync: true } },
    receivers: {
      otlp: {
        protocols: { [protocol]: { endpoint: FREE_PORT, ...(protocol === 'grpc' && { max_recv_msg_size_mib: 64 }) } },
      },
    },
    exporters: { otlp_http: { endpoint, compression, sending_queue: queue } },
    service: {
      extensions: ['file_storage'],
      telemetry: { metrics: { level: 'none' } },
      pipelines: { traces: { receivers: ['otlp'], exporters: ['otlp_http'] } },
    },
  };
  return launch(collectorBinary(), ['--config', 'collector.yaml'], { 'collector.yaml': config }, (output) => {
    const address = /Starting (?:HTTP|GRPC) server.*(127\.0\.0\.1:[1-9]\d*)/.exec(output)?.[1];
    return address && output.includes('Everything is ready') ? { [protocol]: `http://${address}` } : undefined;
  });
}

export function startRelay(endpoint: string): Promise<Target> {
  return launch(process.execPath, [fileURLToPath(new URL('relay.ts', import.meta.url)), endpoint], {}, (output) => {
    const url = /^ready (\S+)\n/m.exec(output)?.[1];
    return url ? { http: url } : undefined;
  });
}
