import { resolve } from 'node:path';
import { loadCommandConfig } from '../config/load.ts';
import { folderId } from '../data-folder/id.ts';
import { lockDataDir } from '../data-folder/lock.ts';
import { UserError } from '../model/errors.ts';
import { importJobs } from '../store/import-jobs.ts';
import { importResults } from '../store/import-results.ts';
import { openStore, storeFiles } from '../store/store.ts';
import { print, printJson, type GlobalOptions } from './output.ts';

export async function importFolder(folder: string | undefined, options: GlobalOptions): Promise<void> {
  const config = loadCommandConfig(options.config);
  if (!config.store) {
    throw new UserError('invalid_config', 'There is no PostgreSQL to import into.', 'Set store.url in the config.');
  }
  const dataDir = folder === undefined ? config.data_dir : resolve(folder);
  const files = storeFiles(dataDir);
  if (files.length === 0) {
    throw new UserError('no_data', `There is no history in ${dataDir}.`, 'Name a data folder, such as .turnmark.');
  }
  using _lock = lockDataDir(dataDir);
  await using from = await openStore({ data_dir: dataDir });
  await using to = await openStore(config);
  const showsProgress = process.stderr.isTTY && options.output !== 'json';
  const turns = await importResults(from, to, (count) => showsProgress && process.stderr.write(`${count} turns\r`));
  const counts = { turns, ...(await importJobs(from, to, folderId(dataDir))) };
  if (options.output === 'json') return printJson({ data_dir: dataDir, ...counts });
  const copied = Object.entries(counts).map(([name, count]) => `${name}: ${count}`);
  print(`Copied from ${dataDir}, apart from what the store had already: ${copied.join(', ')}.`);
  print(`Once the dashboard shows it all, remove ${files.join(', ')} there: retention no longer reaches them.`);
}
