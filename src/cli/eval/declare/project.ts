import { Option, type Command } from 'commander';
import { FORCE_DELETE, list, perform, subcommand, whole, withPaging } from './subcommand.ts';

const evals = (): Promise<typeof import('../evals.ts')> => import('../evals.ts');
const jobs = (): Promise<typeof import('../jobs.ts')> => import('../jobs.ts');

function level(): Option {
  return new Option('--evaluation-level <level>', 'what one row stands for').choices(['turn', 'conversation']);
}

function conversationMode(): Option {
  const description = 'written conversations, or seed rows for a simulated user';
  return new Option('--conversation-mode <mode>', description).choices(['static', 'simulation']);
}

function declareInit(root: Command): void {
  subcommand(
    root,
    'init',
    'Write an eval into evals/azure.eval.yaml; calls nothing',
    '--source traces --target support-agent --judge-model gpt-5.4-mini --no-prompt',
    '--target support-agent --dataset tests/golden.jsonl --evaluator builtin.relevance,builtin.pii_leak',
    '--target support-agent --conversation-mode simulation --max-turns 6',
  )
    .option('--name <name>', "the eval's name (default: <target>-eval, or <target>-trace-eval)")
    .option('--target <agent>', 'the agent (default: the one that azure.yaml declares; rows with answers need none)')
    .addOption(new Option('--source <source>', 'where the rows come from').choices(['traces', 'dataset']))
    .option('--dataset <path or name>', 'a JSONL, JSON or CSV file, or a registered dataset')
    .option(
      '--evaluator <names>',
      'builtin.<name> or a custom name; repeatable (default: builtin.task_adherence)',
      list,
    )
    .option('--judge-model <model>', 'the model that the evaluators judge with')
    .option('--max-traces <count>', 'the most traces in a run (default: 20)', whole(1))
    .addOption(level())
    .addOption(conversationMode())
    .option('--simulation-model <model>', "the model that plays the user (default: the judge's)")
    .option('--num-conversations <count>', 'conversations for each seed row, up to 5 (default: 1)', whole(1, 5))
    .option('--max-turns <count>', 'the most messages that a simulated user sends (default: 20)', whole(1, 20))
    .option('--force', 'replace an eval of the same name')
    .action(perform(() => import('../init.ts'), 'init'));
}

function declareGenerate(root: Command): void {
  subcommand(
    root,
    'generate',
    'Have a model write a dataset and a weighted rubric',
    '--target support-agent --agent-instruction "Handles refunds. Test policy and escalation."',
    '--target support-agent --dataset --from traces --max-samples 200',
  )
    .option('--target <agent>', 'the agent (default: the only one in the project)')
    .option('--generation-model <model>', "a model on the judge's endpoint (default: the judge's)")
    .addOption(
      new Option('--agent-instruction <text>', 'what the agent does, and what to test').conflicts(
        'agentInstructionFile',
      ),
    )
    .option('--agent-instruction-file <file>', 'the same, from a file')
    .option('--dataset', 'only the dataset')
    .option('--evaluator', 'only the rubric')
    .option('--dataset-name <name>', 'default: <target>-dataset')
    .option('--evaluator-name <name>', 'default: <target>-evaluator')
    .option('--max-samples <count>', 'how many rows, from 15 to 1000 (default: 15)', whole(15, 1000))
    .option('--from <sources>', 'any of traces, agent, prompt and file; repeatable', list)
    .option('--trace-days <days>', 'how far back to read traces (default: 7)', whole(1))
    .addOption(level())
    .addOption(conversationMode())
    .option('--output-dir <folder>', 'where the files go (default: datasets/ and evaluators/ beside the evals file)')
    .option('--wait', 'wait for the jobs, and write their files', true)
    .option('--no-wait', 'start the jobs and return; `job show` writes their files')
    .option('--force', 'overwrite the files')
    .action(perform(() => import('../generate.ts'), 'generate'));

  const job = subcommand(root, 'job', 'Look after generation jobs', 'list --dataset');
  const jobCommand = (usage: string, description: string, example: string): Command =>
    subcommand(job, usage, description, example)
      .addOption(new Option('--dataset', 'jobs that write datasets').conflicts('evaluator'))
      .option('--evaluator', 'jobs that write rubrics');
  withPaging(jobCommand('list', 'List jobs', '--dataset')).action(perform(jobs, 'listJobs'));
  jobCommand('show <job>', 'Show a job, and write its file if it has finished', 'job_5f2c81d09a47 --dataset')
    .option('--wait', 'wait for it to finish')
    .option('--output-dir <folder>', 'where the file goes')
    .option('--force', 'overwrite the file')
    .action(perform(jobs, 'showJob'));
  jobCommand('cancel <job>', 'Stop a job', 'job_5f2c81d09a47 --dataset').action(perform(jobs, 'cancelJob'));
  jobCommand('delete <job>', 'Delete a job, but not its file', 'job_5f2c81d09a47 --dataset')
    .option(...FORCE_DELETE)
    .action(perform(jobs, 'deleteJob'));
}

export function declareProject(root: Command): void {
  declareInit(root);
  declareGenerate(root);
  subcommand(root, 'create [name]', 'Register the declared datasets, evaluators and evals', '', 'support-agent-eval')
    .option('--from-file <file>', 'the evals file')
    .action(perform(evals, 'create'));
  withPaging(subcommand(root, 'list', 'List registered evals', '')).action(perform(evals, 'listEvals'));
  subcommand(root, 'show <eval>', 'Show a registered eval', 'support-agent-eval').action(perform(evals, 'showEval'));
  subcommand(root, 'delete <eval>', 'Delete an eval and its runs', 'support-agent-eval')
    .option(...FORCE_DELETE)
    .action(perform(evals, 'deleteEval'));
}
