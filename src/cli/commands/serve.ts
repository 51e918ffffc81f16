import type { Command } from 'commander';
import type { GlobalOptions } from '../output.ts';

export function register(program: Command): void {
  program
    .command('serve')
    .description('run the sidecar: receive OTLP, score turns, export both')
    .addHelpText('after', '\nExample:\n  APPLICATIONINSIGHTS_CONNECTION_STRING=... turnmark serve')
    .action(async (_options, command: Command) => {
      const { serve } = await import('../serve/serve.ts');
      await serve(command.optsWithGlobals<GlobalOptions>());
    });
}
