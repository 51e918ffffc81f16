// No container engine is needed: the Dockerfile's steps run in a folder for each stage, which stands in for `/`.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { chatSpans, encodeSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';

const NOBODY = 65_534;
const user = process.getuid!() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

function runSteps(folder: string, env: NodeJS.ProcessEnv) {
  const allowed = readFileSync('.dockerignore', 'utf8').match(/(?<=^!).+/gm)!;
  const lines = readFileSync('Dockerfile', 'utf8').replaceAll('\\\n', '').split('\n');
  let [root, workdir] = ['', '/'];
  for (const [keyword, ...words] of lines.map((line) => line.split(' '))) {
    if (keyword === 'FROM') {
      [root, workdir] = [join(folder, words[2] ?? 'image'), '/'];
      mkdirSync(join(root, 'usr/local/bin'), { recursive: true });
    } else if (keyword === 'WORKDIR') {
      mkdirSync(join(root, (workdir = words[0])), { recursive: true });
    } else if (keyword === 'COPY') {
      const stage = /--from=(\S+)/.exec(words.join(' '))?.[1];
      const sources = words.filter((word) => !word.startsWith('--'));
      const target = sources.pop()!;
      for (const source of sources) {
        if (!stage) expect(allowed).toContain(source);
        const from = stage ? join(folder, stage, source) : source;
        const to = join(
          root,
          target.startsWith('/') ? '' : workdir,
          target,
          statSync(from).isFile() ? basename(from) : '',
        );
        cpSync(from, to, { recursive: true, verbatimSymlinks: true });
      }
    } else if (keyword === 'RUN') {
      if (user.uid) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, folder]);
      const command = words.map((word) => (word.startsWith('/') ? root + word : word)).join(' ');
      execFileSync('sh', ['-c', command], { cwd: join(root, workdir), env, ...user });
    }
  }
  return { root, workdir: join(root, workdir) };
}

test("the Dockerfile's steps give a Turnmark that scores a turn and stops cleanly, for a user other than root", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'turnmark-image-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  chmodSync(folder, 0o755);
  const prefix = dirname(dirname(process.execPath));
  const PATH = `${join(prefix, 'bin')}:/usr/bin:/bin`;
  const registry = execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' }).trim();
  const network = { npm_config_registry: registry, NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS };
  const { root, workdir } = runSteps(folder, {
    PATH,
    HOME: folder,
    npm_config_audit: 'false',
    npm_config_update_notifier: 'false',
    ...network,
  });
  rmSync(join(folder, 'build'), { recursive: true });
  expect(existsSync(join(root, 'app/node_modules/vitest'))).toBe(false);

  const free = '{listen: "127.0.0.1:0"}';
  const config = readFileSync(join(workdir, 'turnmark.yaml'), 'utf8')
    .replace('/data', join(root, 'data'))
    .replace('0.0.0.0:13133', '127.0.0.1:0');
  writeFileSync(join(workdir, 'turnmark.yaml'), `${config}receivers: {http: ${free}, grpc: ${free}}\nadmin: ${free}\n`);
  const child = spawn(join(root, 'usr/local/bin/turnmark'), ['serve'], { cwd: workdir, env: { PATH }, ...user });
  const exited = once(child, 'close');
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  await until(() => output.includes('Eval ') || child.exitCode !== null);
  const urlOf = (label: string) => new RegExp(`${label} +(\\S+)`).exec(output)![1];
  expect(child.exitCode, output).toBeNull();

  expect((await fetch(`${urlOf('Probes')}/readyz`)).ok).toBe(true);
  expect(await (await fetch(urlOf('Dashboard'))).text()).toContain('Turnmark');
  const body = encodeSpans(chatSpans({ response: 'Write to skipper@ferries.org.' }));
  await fetch(`${urlOf('OTLP/HTTP')}/v1/traces`, {
    method: 'POST',
    body,
    headers: { 'content-type': 'application/x-protobuf' },
  });
  await until(() => output.includes('FAIL pii_leak'));
  child.kill('SIGTERM');
  expect(await exited).toEqual([0, null]);
  expect(statSync(join(root, 'data/log.db')).uid).not.toBe(0);
});
