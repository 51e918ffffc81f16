import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UserError } from '../model/errors.ts';
import { VERSION } from '../model/version.ts';
import { openDatabase } from './database.ts';
import { dropBallast } from './disk-space.ts';

const SQLITE_BUSY = 5;

const addressFile = (dataDir: string): string => join(dataDir, 'admin-address');
/** Of the sidecar that last ran here. 0.1.0 wrote none. */
const versionFile = (dataDir: string): string => join(dataDir, 'version');

/** Undefined where another process holds it. The system lets go of the lock however its holder ends. */
function tryLock(dataDir: string, patienceMs: number): Disposable | undefined {
  const database = openDatabase(join(dataDir, 'lock.db'), { migrations: [] });
  try {
    database.exec(`PRAGMA busy_timeout = ${patienceMs}; BEGIN IMMEDIATE`);
    return database;
  } catch (error) {
    database.close();
    if (((error as { errcode: number }).errcode & 0xff) === SQLITE_BUSY) return undefined;
    throw new UserError('data_unusable', `Cannot lock ${dataDir}: ${messageOf(error)}`);
  }
}

/** Makes this process the only writer of a data folder's log and results. */
export function lockDataDir(dataDir: string): Disposable {
  // Opening the databases may need that room.
  if (existsSync(join(dataDir, 'lock.db'))) dropBallast(dataDir);
  // A command that only looks whether a sidecar is running holds the lock for a moment.
  const lock = tryLock(dataDir, 300);
  if (!lock) {
    throw new UserError(
      'data_in_use',
      `Another Turnmark is using ${dataDir}.`,
      'Stop it, or give this one its own data_dir.',
    );
  }
  // Commands send the admin token to that address, so it must not outlast the sidecar that answered there.
  const forgetAddress = (): void => rmSync(addressFile(dataDir), { force: true });
  const held = new DisposableStack();
  held.use(lock);
  held.defer(forgetAddress);
  forgetAddress();
  return held;
}

export function publishAdminUrl(dataDir: string, url: string): void {
  writeFileSync(versionFile(dataDir), VERSION, { mode: 0o600 });
  writeFileSync(addressFile(dataDir), url.replace('//0.0.0.0:', '//127.0.0.1:').replace('//[::]:', '//[::1]:'), {
    mode: 0o600,
  });
}

/** Where the sidecar that is running on this folder answers, if one is. */
export function runningAdminUrl(dataDir: string): string | undefined {
  const file = addressFile(dataDir);
  if (!existsSync(file)) return undefined;
  const url = readFileSync(file, 'utf8');
  using lock = tryLock(dataDir, 0);
  return lock ? undefined : url;
}

export function isOtherVersionRunning(dataDir: string): boolean {
  const file = versionFile(dataDir);
  const isOurs = existsSync(file) && readFileSync(file, 'utf8') === VERSION;
  return !isOurs && runningAdminUrl(dataDir) !== undefined;
}

/** Such a sidecar would stop scoring if its files were upgraded under it, and its API may do less than a command says. */
export function refuseUnderOtherVersion(dataDir: string): void {
  if (!isOtherVersionRunning(dataDir)) return;
  throw new UserError(
    'data_in_use',
    `Another version of Turnmark is running on ${dataDir}, so this one cannot use that folder.`,
    'Stop that sidecar, and start `turnmark serve` of this version.',
  );
}
