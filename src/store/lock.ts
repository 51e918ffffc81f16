import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../model/errors.ts';
import { openDatabase } from './database.ts';
import { dropBallast } from './disk-space.ts';

const ADDRESS_FILE = 'admin-address';

/** Undefined where another process holds it. The system lets go of the lock however its holder ends. */
function tryLock(dataDir: string, patienceMs: number): Disposable | undefined {
  const database = openDatabase(join(dataDir, 'lock.db'), { migrations: [] });
  try {
    database.exec(`PRAGMA busy_timeout = ${patienceMs}; BEGIN IMMEDIATE`);
    return database;
  } catch {
    database.close();
    return undefined;
  }
}

/** Makes this process the only writer of a data folder's log and results. */
export function lockDataDir(dataDir: string): Disposable {
  // Opening the databases may need that room.
  if (existsSync(join(dataDir, 'lock.db'))) dropBallast(dataDir);
  // A command that only looks whether a sidecar is running holds the lock for a moment.
  const lock = tryLock(dataDir, 300);
  if (lock) return lock;
  throw new UserError(
    'data_in_use',
    `Another Turnmark is using ${dataDir}.`,
    'Stop it, or give this one its own data_dir.',
  );
}

export function publishAdminUrl(dataDir: string, url: string): void {
  writeFileSync(join(dataDir, ADDRESS_FILE), url.replace('//0.0.0.0:', '//127.0.0.1:').replace('//[::]:', '//[::1]:'), {
    mode: 0o600,
  });
}

/** Where the sidecar that is running on this folder answers, if one is. */
export function runningAdminUrl(dataDir: string): string | undefined {
  const file = join(dataDir, ADDRESS_FILE);
  if (!existsSync(file)) return undefined;
  using lock = tryLock(dataDir, 0);
  return lock ? undefined : readFileSync(file, 'utf8');
}
