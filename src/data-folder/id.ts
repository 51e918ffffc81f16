import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createDataDir } from './database.ts';

/** Names a data folder, and so its sidecar, in the store. It is made at the first call, and outlasts restarts. */
export function folderId(dataDir: string): string {
  const file = join(dataDir, 'id');
  if (!existsSync(file)) {
    createDataDir(dataDir);
    writeFileSync(`${file}.new`, randomBytes(8).toString('hex'), { mode: 0o600, flush: true });
    renameSync(`${file}.new`, file);
  }
  return readFileSync(file, 'utf8').trim();
}
