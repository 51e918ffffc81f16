import type { Command } from 'commander';
import type { GlobalOptions } from '../output.ts';

export function register(program: Command): void {
  program
    .command('inspect')
    .description('print the turns in saved OTLP files or folders; calls nothing')
    .argument(
      '<path...>',
      "raw bodies (*.traces.pb, *.logs.pb, *.json, gzipped too), the Collector's JSON Lines, or Tempo and Jaeger exports",
    )
    .option('--full', 'do not shorten long texts')
    .addHelpText('after', '\nExample:\n  turnmark inspect ./saved-otlp -o json')
    .action(async (paths: string[], _options: unknown, command: Command) => {
      const { inspect } = await import('../inspect.ts');
      await inspect(paths, command.optsWithGlobals<GlobalOptions & { full?: boolean }>());
    });
}
