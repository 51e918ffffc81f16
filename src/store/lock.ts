import { join } from 'node:path';
import { UserError } from '../model/errors.ts';
import { openDatabase } from './database.ts';

/** Makes this process the only writer of a data folder. The system lets go of the lock however the process ends. */
export function lockDataDir(dataDir: string): Disposable {
  const database = openDatabase(join(dataDir, 'lock.db'), { migrations: [] });
  try {
    database.exec('PRAGMA busy_timeout = 0; BEGIN IMMEDIATE');
  } catch {
    database.close();
    throw new UserError(
      'data_in_use',
      `Another Turnmark is using ${dataDir}.`,
      'Stop it, or give this one its own data_dir.',
    );
  }
  return database;
}
