import type { Command } from 'commander';
import type { GlobalOptions } from '../output.ts';

export function register(program: Command): void {
  program
    .command('explain')
    .description('say what became of a trace, and why it has or lacks each score')
    .argument('<trace-id>', 'the trace id, which Application Insights calls operation_Id')
    .addHelpText('after', '\nExample:\n  turnmark explain 4bf92f3577b34da6a3ce929d0e0e4736')
    .action(async (traceId: string, _options, command: Command) => {
      const { explain } = await import('../diagnose/explain.ts');
      await explain(traceId, command.optsWithGlobals<GlobalOptions>());
    });
}
