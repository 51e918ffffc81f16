import type { Command } from 'commander';
import type { GlobalOptions } from '../output.ts';

export function register(program: Command): void {
  const group = program
    .command('delete')
    .description('delete a trace, a conversation or a user from everything stored, the log too')
    .addHelpText('after', '\nExample:\n  turnmark delete conversation thread-4471 --force');
  for (const [kind, example] of [
    ['trace', '4bf92f3577b34da6a3ce929d0e0e4736'],
    ['conversation', 'thread-4471'],
    ['user', 'customer-2093'],
  ] as const) {
    group
      .command(kind)
      .description(`delete one ${kind}; what has already been exported is not recalled`)
      .argument('<id>', `the ${kind} id`)
      .option('--force', 'do not ask first')
      .addHelpText('after', `\nExample:\n  turnmark delete ${kind} ${example}`)
      .action(async (id: string, _options, command: Command) => {
        const { erase } = await import('../erase.ts');
        await erase(kind, id, command.optsWithGlobals<GlobalOptions & { force?: boolean }>());
      });
  }
}
