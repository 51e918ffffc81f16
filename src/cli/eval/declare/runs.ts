import { Option, type Command } from 'commander';
import { FORCE_DELETE, FORCE_WRITE, list, perform, subcommand, whole, withPaging } from './subcommand.ts';

const starting = (): Promise<typeof import('../run-start.ts')> => import('../run-start.ts');
const runs = (): Promise<typeof import('../runs.ts')> => import('../runs.ts');
const output = (): Promise<typeof import('../run-output.ts')> => import('../run-output.ts');

const BASELINE = ['--baseline <run>', "compare with a run's id, an exported file, or `previous`"] as const;
const RUN = ['--run <run>', 'the run (default: the latest)'] as const;

function withGates(command: Command): Command {
  return command
    .option(
      '--fail-on <gate>',
      'exit 2 on pass-rate=0.8, any-failure, regression or regression=0.05, each also as <evaluator>.<gate>; repeatable',
      list,
    )
    .option('--min-coverage <share>', "exit 3 if under this share of a gate's rows were scored (default: 0.95)");
}

function withWait(command: Command): Command {
  return withGates(command.option(...BASELINE))
    .option('--wait', 'wait for the run, and summarize it', true)
    .option('--no-wait', 'start the run and return');
}

function withFilters(command: Command): Command {
  return command
    .option(...RUN)
    .addOption(new Option('--failed-only', 'only rows that failed; --status adds others'))
    .option('--status <statuses>', 'only rows that are any of passed, failed, errored and skipped', list);
}

function declareOutput(run: Command): void {
  const group = subcommand(run, 'output', "Read a run's rows and their results", 'list --failed-only');
  withPaging(withFilters(subcommand(group, 'list [run]', 'List rows', '--failed-only', '--output-file rows.csv')))
    .option('--output-file <file>', 'write every row to this file, or with -, to stdout')
    .addOption(
      new Option('--format <format>', "default: by the file's extension, else json").choices(['json', 'jsonl', 'csv']),
    )
    .action(perform(output, 'listItems'));
  subcommand(group, 'show <item>', 'Show one row, with the reasons for its scores', '7')
    .option(...RUN)
    .action(perform(output, 'showItem'));
  const examples = ['--format csv --output-file summary.csv', '--output-file baseline.json'];
  withFilters(subcommand(group, 'export [run]', 'Write a run for spreadsheets, CI or a later comparison', ...examples))
    .addOption(
      new Option('--format <format>', "csv is one line of totals (default: by the file's extension)").choices([
        'csv',
        'json',
        'jsonl',
        'junit',
        'markdown',
      ]),
    )
    .option('--output-file <file>', 'the file to write (default: stdout)')
    .option(BASELINE[0], `in markdown, ${BASELINE[1]}`)
    .option('--min-coverage <share>', 'in junit and markdown, report evaluators with lower coverage (default: 0.95)')
    .option(...FORCE_WRITE)
    .action(perform(output, 'exportRun'));
}

export function declareRuns(root: Command): void {
  const run = subcommand(root, 'run', 'Start runs, and read their results', 'start --eval support-agent-eval');
  run.option('--eval <name or id>', 'the eval (default: the only one)');
  const examples = ['--fail-on pass-rate=0.8', '--fail-on regression --baseline baseline.json'];
  withWait(subcommand(run, 'start', "Score an eval's rows", ...examples))
    .option('--name <name>', "the run's name")
    .addOption(
      new Option('--dataset <name or path>', "score this dataset instead of the eval's own").conflicts('traces'),
    )
    .option('--traces <path...>', 'score these saved OTLP files or folders instead')
    .option('--max-samples <count>', 'the most rows to score', whole(0))
    .option('--judge <name>', 'score with this entry of `judges`; `default` means `judge`')
    .option('--judge-model <model>', "score with this model on the judge's endpoint")
    .addOption(
      new Option(
        '--rescore <run>',
        "score a run's answers again without asking the agent: its id, or `previous`",
      ).conflicts(['dataset', 'traces', 'maxSamples', 'repeat']),
    )
    .option('--repeat <count>', 'run each row this many times, and report the flaky ones', whole(1, 100))
    .option('--dry-run', 'register and check everything, and estimate the judge tokens; score nothing')
    .option('--no-resume', 'start afresh even if the last run of these stored answers was interrupted')
    .action(perform(starting, 'startRun'));
  withWait(subcommand(run, 'resume [run]', 'Score the rows that a run left unfinished or errored', '')).action(
    perform(starting, 'resumeRun'),
  );
  withPaging(subcommand(run, 'list', 'List runs', '--eval support-agent-eval')).action(perform(runs, 'listRuns'));
  withGates(subcommand(run, 'show [run]', 'Summarize a run', '--wait --fail-on any-failure').option(...BASELINE))
    .option('--wait', 'wait for it to finish')
    .action(perform(starting, 'showRun'));
  withGates(
    subcommand(
      run,
      'compare <baseline> [candidate]',
      'Compare two runs or exported files, row by row',
      'baseline.json',
    ),
  )
    .option('--all', 'list every row that changed, or that one run lacks')
    .option(
      '--rows <kinds>',
      'list every row of these kinds: all, regressed, newly_failed, lost, improved, newly_passed, unchanged, unscored, baseline_only, candidate_only',
      list,
    )
    .action(perform(runs, 'compare'));
  subcommand(run, 'cancel [run]', 'Stop a run, keeping its finished rows', '').action(perform(runs, 'cancelRun'));
  subcommand(run, 'delete <run>', 'Delete a run', 'run_5f2c81d09a47')
    .option(...FORCE_DELETE)
    .action(perform(runs, 'deleteRun'));
  declareOutput(run);
}
