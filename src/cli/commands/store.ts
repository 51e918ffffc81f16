import type { Command } from 'commander';
import type { GlobalOptions } from '../output.ts';

export function register(program: Command): void {
  const example = '\nExample:\n  turnmark store import .turnmark';
  program
    .command('store')
    .description('work with the store of results, runs, schedules and labels')
    .addHelpText('after', example)
    .command('import')
    .description("copy a data folder's history into the PostgreSQL of store.url; it is safe to repeat")
    .argument('[folder]', 'a data folder on which no sidecar is running (default: data_dir)')
    .addHelpText('after', example)
    .action(async (folder: string | undefined, _options, command: Command) => {
      const { importFolder } = await import('../store-import.ts');
      await importFolder(folder, command.optsWithGlobals<GlobalOptions>());
    });
}
