import { Argument, Option, type Command } from 'commander';
import { TASKS, type Task } from '../../local-models/installed.ts';
import type { PullOptions } from '../models.ts';

export function register(program: Command): void {
  const example = (command: string): string => `\nExample:\n  turnmark models ${command}`;
  const group = program
    .command('models')
    .description('manage the small models that run on this machine')
    .addHelpText('after', example('pull entailment'));
  group
    .command('pull')
    .description('install a model from a model hub or a folder, and the runtime that it needs')
    .addArgument(new Argument('[task]', 'what the model is for (default: both)').choices(TASKS))
    .option('--repo <name>', 'another repository on the hub, as owner/model')
    .option('--revision <revision>', "a commit, tag or branch (default: a pinned commit, or another repository's main)")
    .addOption(new Option('--from <folder>', 'copy it from a folder instead').conflicts(['repo', 'revision']))
    .addHelpText('after', example('pull embedding'))
    .action(async (task: Task | undefined, _options, command: Command) => {
      await (await import('../models.ts')).pullModels(task, command.optsWithGlobals<PullOptions>());
    });
  group
    .command('list')
    .description('show which models are installed')
    .addHelpText('after', example('list'))
    .action(async (_options, command: Command) => (await import('../models.ts')).listModels(command.optsWithGlobals()));
  group
    .command('remove')
    .description('delete a model; the runtime goes with the last one')
    .addArgument(new Argument('<task>', 'what the model is for').choices(TASKS))
    .addHelpText('after', example('remove entailment'))
    .action(async (task: Task, _options, command: Command) => {
      await (await import('../models.ts')).removeModel(task, command.optsWithGlobals());
    });
}
