import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export default function build() {
  execFileSync(process.execPath, ['scripts/build.ts'], { stdio: 'inherit' });
  // Vitest kills its workers, so their own exit handlers never get to remove what they wrote.
  const scratch = mkdtempSync(join(tmpdir(), 'turnmark-run-'));
  // One test runs commands as another user, in a folder below this one.
  chmodSync(scratch, 0o755);
  process.env.TMPDIR = scratch;
  // Removing it can take seconds. If that blocked, Vitest would report its last worker as hanging.
  return () => rm(scratch, { recursive: true, force: true, maxRetries: 3 });
}
