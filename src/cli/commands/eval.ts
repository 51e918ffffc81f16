import type { Command } from 'commander';
import { declareCatalogue } from '../eval/declare/catalogue.ts';
import { declareProject } from '../eval/declare/project.ts';
import { declareRuns } from '../eval/declare/runs.ts';
import { subcommand } from '../eval/declare/subcommand.ts';

export function register(program: Command): void {
  const root = subcommand(
    program,
    'eval',
    "Score datasets and past traces, and gate builds; takes azd ai eval's commands",
    'init --source traces --target support-agent',
    'run start --fail-on pass-rate=0.8',
  )
    .option('--path <path>', 'the evals file or its folder (default: where init wrote, else ./evals)')
    .option('--project-endpoint <url>', "a running sidecar's admin address (default: the local data folder)")
    .option('--no-prompt', 'never ask')
    .option('-C, --cwd <folder>', 'work in this folder')
    .option('-e, --environment <name>', "read the variables of this azd environment's .env file");
  declareProject(root);
  declareRuns(root);
  declareCatalogue(root);
}
