import type { Command } from 'commander';
import type { UiOptions } from '../ui.ts';

export function register(program: Command): void {
  program
    .command('ui')
    .description('open the dashboard on a data folder, without receiving or scoring live turns')
    .argument('[folder]', "a project or a data folder (default: the config's data_dir)")
    .option('--port <port>', "listen on this port (default: admin.listen's, or a free one where that is taken)")
    .option('--no-open', 'print the address without opening a browser')
    .addHelpText('after', '\nExample:\n  turnmark ui .turnmark')
    .action(async (folder: string | undefined, _options, command: Command) => {
      const { ui } = await import('../ui.ts');
      await ui(folder, command.optsWithGlobals<UiOptions>());
    });
}
