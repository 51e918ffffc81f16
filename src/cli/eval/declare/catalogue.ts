import { Option, type Command } from 'commander';
import { FORCE_DELETE, FORCE_WRITE, list, perform, subcommand, whole } from './subcommand.ts';

const catalogue = (): Promise<typeof import('../catalogue.ts')> => import('../catalogue.ts');

const VERSION = ['--version <version>', 'default: the latest'] as const;

/** Datasets and evaluators have the same commands, which read the hidden option `kind`. */
function declareKind(root: Command, noun: 'dataset' | 'evaluator', name: string, file: string): Command {
  const group = subcommand(root, noun, `Manage registered ${noun}s`, `versions list ${name}`);
  group.setOptionValue('kind', `${noun}s`);
  const writers = [
    subcommand(group, 'create <name>', `Register a new ${noun}`, `${name} --from-file ${file}`),
    subcommand(group, 'update <name>', 'Register a new version, if it has changed', `${name} --from-file ${file}`),
  ];
  for (const command of writers) {
    command
      .requiredOption('--from-file <file>', noun === 'dataset' ? 'a JSONL, JSON or CSV file' : 'a rubric or a prompt')
      .action(perform(catalogue, command.name() === 'create' ? 'createAsset' : 'updateAsset'));
    if (noun === 'dataset') command.option('--version <version>', 'default: the next number');
  }
  const listing = subcommand(group, 'list', `List ${noun}s`, noun === 'dataset' ? '' : '--builtin');
  listing.action(perform(catalogue, 'listAssets'));
  if (noun === 'evaluator') listing.option('--builtin', 'list the built-in evaluators instead');
  subcommand(group, 'show <name>', 'Show one version', name)
    .option(...VERSION)
    .action(perform(catalogue, 'showAsset'));
  subcommand(group, 'download <name>', 'Write one version to a file', `${name} --output-file ${file}`)
    .option(...VERSION)
    .option('--output-file <file>', `default: <name>.${file.split('.').at(-1)}; with -, stdout`)
    .addOption(new Option('--output-dir <folder>', 'writes <name>-<version> there instead').conflicts('outputFile'))
    .option(...FORCE_WRITE)
    .action(perform(catalogue, 'downloadAsset'));
  subcommand(group, 'delete <name>', 'Delete versions; runs keep what they used', `${name} --version 1`)
    .option('--version <version>', 'default: every version')
    .option(...FORCE_DELETE)
    .action(perform(catalogue, 'deleteAsset'));
  const versions = subcommand(group, 'versions', `The versions of one ${noun}`, `list ${name}`);
  subcommand(versions, 'list <name>', 'List versions, newest first', name).action(perform(catalogue, 'listVersions'));
  return group;
}

export function declareCatalogue(root: Command): void {
  const dataset = declareKind(root, 'dataset', 'golden', 'golden.jsonl');
  dataset.commands
    .find((command) => command.name() === 'update')!
    .option('--drop-added', 'leave out the live turns that were added and that the file lacks');
  const examples = ['regressions --eval support-quality', 'regressions --trace-id 4bf92f3577b34da6a3ce929d0e0e4736'];
  subcommand(
    dataset,
    'add <name>',
    'Add production turns to a dataset, with credentials, e-mail addresses and phone and account numbers masked',
    ...examples,
  )
    .addOption(
      new Option('--trace-id <ids>', 'the turns of these traces; repeatable').argParser(list).conflicts('eval'),
    )
    .addOption(
      new Option('--level <level>', 'with --trace-id (default: the level that was scored)').choices([
        'turn',
        'conversation',
        'operation',
      ]),
    )
    .option('--eval <name>', 'the turns that failed this live eval, newest first')
    .option('--evaluator <name>', 'only those that failed this evaluator')
    .option('--lookback-hours <hours>', 'only those this recent', whole(1))
    .option('--limit <count>', 'the most turns to add (default: 100)', whole(1, 1000))
    .option('--keep-repeats', 'with --eval, also add turns that ask what a row already asks')
    .action(perform(() => import('../dataset-add.ts'), 'addToDataset'));
  declareKind(root, 'evaluator', 'support-rubric', 'rubric.json');
}
