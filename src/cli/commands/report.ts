import { Option, type Command } from 'commander';
import type { ReportOptions } from '../report.ts';

export function register(program: Command): void {
  program
    .command('report')
    .description('say where failures concentrate and what changed, without calling a judge')
    .option('--since <duration>', 'how far to look back', '7d')
    .option('--eval <name>', 'only this eval')
    .option('--evaluator <name>', 'only this evaluator')
    .addOption(new Option('--format <format>', 'how to write it').choices(['text', 'markdown']).default('text'))
    .option('--endpoint <url>', 'ask the sidecar at this admin address instead of reading the store')
    .addHelpText('after', '\nExample:\n  turnmark report --since 7d --format markdown > review.md')
    .action(async (_options, command: Command) => {
      const { report } = await import('../report.ts');
      await report(command.optsWithGlobals<ReportOptions>());
    });
}
