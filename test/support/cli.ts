import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { CommandHosts } from './command-hosts.ts';

export const BIN = fileURLToPath(new URL('../../dist/cli/bin.js', import.meta.url));

const scratch = mkdtempSync(join(tmpdir(), 'turnmark-test-'));
// Under Vitest, build.ts removes the whole temporary folder.
if (!process.env.VITEST) process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** With the cache named here, the CLI's threads and child processes use it too. */
const BASE_ENV = {
  PATH: process.env.PATH,
  ...(process.env.VITEST && { NODE_COMPILE_CACHE: join(tmpdir(), 'compile-cache') }),
};

/** A new folder that holds `files`, by relative path. Values other than text and bytes are written as JSON. */
export function tempDir(files: Record<string, unknown> = {}) {
  const dir = mkdtempSync(join(scratch, 'dir-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    const isRaw = typeof content === 'string' || content instanceof Uint8Array;
    writeFileSync(join(dir, name), isRaw ? content : JSON.stringify(content));
  }
  return dir;
}

export interface CliOptions {
  cwd?: string;
  env?: Record<string, string>;
}

/** Starts the built CLI with none of this machine's variables, so that no real key or endpoint can reach it. */
export function spawnCli(args: string[], { cwd = tempDir(), env = {} }: CliOptions = {}) {
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: { ...BASE_ENV, ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const exited = once(child, 'close').then(([code]) => code as number | null);
  return { child, output, exited };
}

async function runInNewProcess(args: string[], options: CliOptions) {
  const { child, output, exited } = spawnCli(args, options);
  child.stdin.end();
  return { code: await exited, ...output };
}

/** `demo` registers OpenTelemetry's global tracer, which a process can do only once. */
const OWN_PROCESS = new Set(['serve', 'demo']);

/** Under `npm test`, a command gets a new process only if it is one of those, or if Node may read its variables. See command-hosts.ts. */
export async function runCli(args: string[], { cwd = tempDir(), env = {} }: CliOptions = {}) {
  const needsOwn =
    args.some((arg) => OWN_PROCESS.has(arg)) || Object.keys(env).some((name) => !name.startsWith('TURNMARK_'));
  const hosts: CommandHosts | undefined = needsOwn ? undefined : globalThis.commandHosts;
  const ended = await (hosts?.run(args, cwd, env) ?? runInNewProcess(args, { cwd, env }));
  return { ...ended, json: () => JSON.parse(ended.stdout) };
}
