import type { Command } from 'commander';
import type { GlobalOptions } from '../output.ts';

export function register(program: Command): void {
  program
    .command('demo')
    .description('run the sidecar with a sample agent whose scripted replies include bad ones')
    .option('--once', 'exit after one round and its summary')
    .addHelpText('after', '\nExample:\n  turnmark demo --once')
    .action(async (_options, command: Command) => {
      const { demo } = await import('../demo/demo.ts');
      await demo(command.optsWithGlobals<GlobalOptions & { once?: boolean }>());
    });
}
