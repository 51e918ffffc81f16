import type { Command } from 'commander';
import type { GlobalOptions } from '../output.ts';

export function register(program: Command): void {
  const example = '\nExample:\n  turnmark labels export > labels.jsonl';
  program
    .command('labels')
    .description('work with the verdicts marked right or wrong in the dashboard')
    .addHelpText('after', example)
    .command('export')
    .description('print the labelled turns as JSON Lines, for `turnmark calibrate`')
    .addHelpText('after', example)
    .action(async (_options, command: Command) => {
      const { exportLabels } = await import('../labels.ts');
      await exportLabels(command.optsWithGlobals<GlobalOptions>());
    });
}
