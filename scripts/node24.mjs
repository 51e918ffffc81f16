// Runs a command under Node 24, fetching it from conda-forge where the machine's own Node is older.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const paths = [join(root, 'node_modules', '.bin'), process.env.PATH];

if (Number.parseInt(process.versions.node, 10) < 24) {
  const prefix = join(root, '.tools', 'node24');
  const install = ['create', '-q', '-y', '-p', prefix, '-c', 'conda-forge', 'nodejs=24'];
  if (!existsSync(join(prefix, 'bin', 'node')) && spawnSync('micromamba', install, { stdio: [0, 2, 2] }).status !== 0) {
    console.error(
      `Turnmark needs Node 24 or later, and this is ${process.version}. Install it from https://nodejs.org.`,
    );
    process.exit(1);
  }
  paths.unshift(join(prefix, 'bin'));
}

const [command, ...args] = process.argv.slice(2);
const env = { ...process.env, PATH: paths.join(delimiter) };
const child = spawn(command, args, { stdio: 'inherit', env, shell: process.platform === 'win32' });
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
child.on('exit', (code) => process.exit(code ?? 1));
