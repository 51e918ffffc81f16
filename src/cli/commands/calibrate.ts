import { InvalidArgumentError, Option, type Command } from 'commander';
import type { CalibrateFlags } from '../calibrate.ts';
import { whole } from '../eval/declare/subcommand.ts';

function number(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('Expected a number.');
  return Number(text);
}

export function register(program: Command): void {
  program
    .command('calibrate')
    .description('measure how well evaluators agree with labelled rows')
    .argument('[file...]', 'JSONL or CSV rows with human.<metric> columns: a number, true, false, pass or fail')
    .option(
      '--evaluator <name[=label]>',
      'an evaluator to measure; repeatable (default: the evaluator that each label is named after)',
      (entry: string, earlier: string[] | undefined) => [...(earlier ?? []), entry],
    )
    .option('--eval <name>', "take the evaluators' settings from this eval (default: the first that uses each)")
    .option('--model <name>', 'judge with this model, on the configured endpoint')
    .option('--separate-calls', 'give each judge a call of its own')
    .option('--max-rows <count>', 'score a fixed sample of the rows', whole(1))
    .option('--label-threshold <number>', 'the worst rating that counts as a pass', number)
    .option('--worst <count>', 'how many disagreements to show', whole(0), 5)
    .addOption(
      new Option('--self-test', 'test the judge model on ten obvious answers; exits 2 if it is unfit').conflicts([
        'evaluator',
        'eval',
        'maxRows',
        'labelThreshold',
      ]),
    )
    .addHelpText(
      'after',
      `
Examples:
  turnmark calibrate --self-test
  turnmark calibrate labelled.jsonl
  turnmark calibrate labelled.csv --evaluator context_overlap=groundedness`,
    )
    .action(async (files: string[], _options: unknown, command: Command) => {
      const { runCalibrate } = await import('../calibrate.ts');
      await runCalibrate(files, command.optsWithGlobals<CalibrateFlags>());
    });
}
