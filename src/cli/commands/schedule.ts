import type { Command } from 'commander';
import type * as Actions from '../schedule.ts';

type Action = keyof typeof Actions;

const DRY_RUN = 'count the rows and estimate the tokens of one run; save and score nothing';

export function register(program: Command): void {
  const schedule = program
    .command('schedule')
    .description('manage the evals of a running sidecar')
    .option('--endpoint <url>', "the sidecar's admin address (default: the one that runs on this config's data_dir)")
    .addHelpText('after', '\nExample:\n  turnmark schedule create nightly --evaluator relevance --frequency day');

  const add = (usage: string, description: string, example: string, action: Action): Command =>
    schedule
      .command(usage)
      .description(description)
      .addHelpText('after', `\nExample:\n  turnmark schedule ${example}`)
      .action(async function (this: Command) {
        await (await import('../schedule.ts'))[action](this.args[0]!, this.optsWithGlobals());
      });

  add(
    'create [name]',
    'create or replace a schedule',
    'create app-1 --service-name App-1 --evaluator relevance',
    'create',
  )
    .option('-f, --file <file>', 'an `evals[]` entry in YAML or JSON; the options below override it')
    .option('--evaluator <name...>', 'such as builtin.relevance; repeat it for more')
    .option('--service-name <name>', 'only turns of this service')
    .option('--sample-rate <share>', 'the share of traces to score, from 0 to 1')
    .option('--frequency <unit>', 'recur by minute, hour, day, week or month (default: score continuously)')
    .option('--interval <count>', 'with --frequency: how many units a window lasts')
    .option('--cron <expression>', 'recur by a cron expression')
    .option('--time-zone <zone>', 'with --cron: an IANA time zone (default: UTC)')
    .option('--resource-id <id>', 'read history from this Application Insights resource')
    .option('--description <text>', 'free text')
    .option('--dry-run', DRY_RUN);
  add('show <name>', 'show a schedule and how far it has come', 'show nightly', 'show');
  add('list', 'list the evals of the config and of the API', 'list -o json', 'list');
  add('enable <name>', 'score again, from now on', 'enable nightly', 'enable');
  add('disable <name>', 'stop scoring; the definition and its history stay', 'disable nightly', 'disable');
  add('run <name>', 'run a schedule now, and export its results', 'run backfill --dry-run', 'run')
    .option('--dry-run', DRY_RUN)
    .option('--no-wait', 'return once the run has started');
  add('delete <name>', 'delete a schedule; its runs and scores stay', 'delete nightly', 'remove');
}
