// A real PostgreSQL on loopback, installed from conda-forge with micromamba. Run this file to have one until Ctrl-C.
import { execFile, execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePort } from '../free-port.ts';

const PASSWORD = 'only-for-tests';
/** PostgreSQL refuses to run as root. */
const ACCOUNT = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

export interface Postgres {
  url: string;
  port: number;
  /** Runs a statement as the superuser, on a connection of its own. */
  query(text: string): Promise<Record<string, unknown>[]>;
  /** User and system time of all its processes. */
  cpuSeconds(): number;
  start(): Promise<void>;
  /** SIGKILL reaches every process of the server, as a crash of its machine would. */
  stop(signal?: 'SIGINT' | 'SIGKILL'): Promise<void>;
  remove(): Promise<void>;
}

function installedPrograms(): string {
  const prefix = resolve('.tools/postgres');
  if (!existsSync(join(prefix, 'bin/postgres'))) {
    execFileSync('micromamba', ['create', '-q', '-y', '-p', prefix, '-c', 'conda-forge', 'postgresql'], {
      stdio: [0, 2, 2],
    });
  }
  return realpathSync(join(prefix, 'bin'));
}

const childrenOf = (pid: number): number[] =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);

/** Each of the server's processes leads a group of its own, so they are found by their parent. */
function killWithChildren({ pid }: ChildProcess): void {
  process.kill(pid!, 'SIGSTOP');
  for (const id of [...childrenOf(pid!), pid!]) process.kill(id, 'SIGKILL');
}

/** With `tls`, a key and certificate in PEM, it also takes encrypted connections. */
export async function startPostgres(tls?: { key: string; cert: string }): Promise<Postgres> {
  const programs = installedPrograms();
  const folder = mkdtempSync(join(tmpdir(), 'turnmark-postgres-'));
  const own = (file: string): string => (ACCOUNT && chownSync(file, ACCOUNT.uid, ACCOUNT.gid), file);
  const write = (name: string, text: string): string => {
    writeFileSync(join(folder, name), text, { mode: 0o600 });
    return own(join(folder, name));
  };
  const data = join(own(folder), 'data');
  const options = { ...ACCOUNT, cwd: folder };
  const initial = ['-D', data, '-U', 'turnmark', '-A', 'scram-sha-256', '-E', 'UTF8', '--no-locale', '--no-sync'];
  await promisify(execFile)(join(programs, 'initdb'), [...initial, '--pwfile', write('password', PASSWORD)], options);

  const port = await freePort();
  const settings = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    // Files in the data folder, since a killed server would leave other kinds of shared memory behind.
    dynamic_shared_memory_type: 'mmap',
    ...(tls && { ssl: 'on', ssl_cert_file: write('cert.pem', tls.cert), ssl_key_file: write('key.pem', tls.key) }),
  };
  const args = ['-D', data, ...Object.entries(settings).map(([key, value]) => `--${key}=${value}`)];
  let child: ChildProcess | undefined;
  let exited: Promise<unknown> | undefined;
  const isRunning = (): boolean => child?.exitCode === null && child.signalCode === null;
  process.on('exit', () => child?.kill('SIGQUIT'));

  const server: Postgres = {
    url: `postgres://turnmark:${PASSWORD}@127.0.0.1:${port}/postgres`,
    port,
    async query(text) {
      const client = new pg.Client(server.url).on('error', () => {});
      try {
        await client.connect();
        return (await client.query(text)).rows;
      } finally {
        await client.end();
      }
    },
    cpuSeconds() {
      // The last two of these four fields count the children that have ended.
      const ticksOf = (pid: number): string[] =>
        readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(11, 15);
      return (
        [child!.pid!, ...childrenOf(child!.pid!)].flatMap(ticksOf).reduce((sum, ticks) => sum + Number(ticks), 0) / 100
      );
    },
    async start() {
      let output = '';
      for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(100)) {
        // After a kill, a start is refused until the last of the old processes is gone.
        if (!isRunning()) {
          child = spawn(join(programs, 'postgres'), args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
          child.stderr!.on('data', (text) => (output = (output + text).slice(-4000)));
          exited = once(child, 'exit');
        }
        if (await server.query('SELECT 1').catch(() => undefined)) return;
      }
      throw new Error(`PostgreSQL did not start:\n${output}`);
    },
    async stop(signal = 'SIGINT') {
      if (!isRunning()) return;
      if (signal === 'SIGKILL') killWithChildren(child!);
      else child!.kill(signal);
      await exited;
    },
    async remove() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}

if (import.meta.main) {
  const server = await startPostgres();
  console.log(server.url);
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  await server.remove();
}
