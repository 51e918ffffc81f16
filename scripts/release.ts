import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** Version 0.1.0. */
const COMMIT = '4e9f3f4';

/** The path of the last release's command, built from this repository's history on first use. */
export function releasedBinary(): string {
  const folder = resolve('.tools', `release-${COMMIT}`);
  if (!existsSync(folder)) {
    const partial = `${folder}-${process.pid}`;
    mkdirSync(partial, { recursive: true });
    execFileSync('git', ['archive', '--output', join(partial, 'source.tar'), COMMIT]);
    execFileSync('tar', ['-xf', 'source.tar'], { cwd: partial });
    execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: partial, stdio: [0, 2, 2] });
    execFileSync('npm', ['run', 'build'], { cwd: partial, stdio: [0, 2, 2] });
    renameSync(partial, folder);
  }
  return join(folder, 'dist/cli/bin.js');
}
