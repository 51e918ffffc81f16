import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export default function build() {
  execFileSync(process.execPath, ['scripts/build.ts'], { stdio: 'inherit' });
  // Vitest kills its workers, so their own exit handlers never get to remove what they wrote.
  const scratch = mkdtempSync(join(tmpdir(), 'turnmark-run-'));
  // One test runs commands as another user, in a folder below this one.
  chmodSync(scratch, 0o755);
  process.env.TMPDIR = scratch;
  return () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
}
