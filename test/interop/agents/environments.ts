import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, globSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';

export type Environment = 'frameworks' | 'clients' | 'js';

const UV = 'uv==0.14.0';

export function run(command: string, args: string[], cwd?: string) {
  execFileSync(command, args, { cwd, stdio: [0, 2, 2] });
}

/** A folder under .tools, installed again whenever `pins` change. */
export function installed(name: string, pins: string, install: (dir: string) => void) {
  mkdirSync('.tools', { recursive: true });
  const dir = join(realpathSync('.tools'), name);
  const stamp = join(dir, 'installed-pins');
  // Test files run side by side. SQLite's lock makes the second wait, and is freed if the first is killed.
  using lock = new DatabaseSync(`${dir}.lock`, { timeout: 1_800_000 });
  lock.exec('BEGIN EXCLUSIVE');
  if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== pins) {
    install(dir);
    writeFileSync(stamp, pins);
  }
  return dir;
}

function uv(...args: string[]) {
  const dir = installed('uv', UV, (target) => {
    run('python3', ['-m', 'venv', target]);
    run(join(target, 'bin/pip'), ['install', '--quiet', UV]);
  });
  run(join(dir, 'bin/uv'), ['--quiet', '--no-python-downloads', ...args]);
}

export function pythonEnvironment(name: string, requirements = join(import.meta.dirname, `python/${name}.txt`)) {
  return installed(`python-${name}`, readFileSync(requirements, 'utf8'), (dir) => {
    uv('venv', '--allow-existing', '--python', 'python3', dir);
    uv('pip', 'sync', '--python', dir, requirements);
  });
}

/** The scripts are copied beside their packages, so that they cannot resolve any of Turnmark's own. */
function nodeEnvironment() {
  const source = join(import.meta.dirname, 'js');
  const files = globSync(['**/*.mjs', 'package-lock.json'], { cwd: source }).toSorted();
  return installed('js-agents', files.map((file) => readFileSync(join(source, file), 'utf8')).join(''), (dir) => {
    cpSync(source, dir, { recursive: true });
    run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], dir);
  });
}

/** The folder of a pinned set of real libraries, installed on first use. */
export function environmentDir(name: Environment) {
  return name === 'js' ? nodeEnvironment() : pythonEnvironment(name);
}

/** The first of a recipe's packages, with its pinned version. */
export function emitterOf({ environment, packages }: { environment: Environment; packages: string[] }) {
  const name = packages[0].replace(/\[.*/, '');
  const read = (file: string) => readFileSync(join(import.meta.dirname, file), 'utf8');
  if (environment === 'js') return `${name}@${JSON.parse(read('js/package.json')).dependencies[name]}`;
  return read(`python/${environment}.txt`)
    .split('\n')
    .find((line) => line.startsWith(`${name}==`))!;
}
