import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Command, CommanderError, Option } from 'commander';
import { followProxyVariables } from '../config/proxy.ts';
import { UserError } from '../model/errors.ts';
import { DESCRIPTION, VERSION } from '../model/version.ts';
import { printError, type GlobalOptions } from './output.ts';

/**
 * Each file in commands/ exports `register`, which declares a command. It imports what its action needs only when the
 * action runs, which keeps `--help` quick.
 */
interface CommandModule {
  register(program: Command): void;
}

const MANUAL = fileURLToPath(new URL('../../docs', import.meta.url));

export async function createProgram(): Promise<Command> {
  const program = new Command('turnmark')
    .description(DESCRIPTION)
    .option('--config <file>', 'the config file (default: ./turnmark.yaml if present)')
    .addOption(new Option('-o, --output <format>', 'print JSON alone, and never prompt').choices(['table', 'json']))
    .option('--debug', 'log in detail, and show stack traces')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', `\nExample:\n  turnmark demo\n\nThe manual is in ${MANUAL}.`)
    .exitOverride()
    .hook('preAction', async () => {
      followProxyVariables();
      if (program.opts<GlobalOptions>().debug) (await import('../telemetry/logger.ts')).logger.level = 'debug';
    });
  // Not commander's --version, which would swallow the option of that name on `eval` commands.
  program.option('-V', 'print the version').on('option:V', () => {
    process.stdout.write(`${VERSION}\n`);
    process.exit(0);
  });

  const folder = new URL('commands/', import.meta.url).href;
  const files = readdirSync(new URL(folder)).filter((name) => /^[\w-]+\.[jt]s$/.test(name));
  const modules: CommandModule[] = await Promise.all(files.map((name) => import(folder + name)));
  for (const module of modules) module.register(program);
  return program;
}

export async function main(argv: string[]): Promise<void> {
  // The reader of a pipe, such as `head`, may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
  const program = await createProgram();
  try {
    await program.parseAsync(argv.length === 3 && argv[2] === '--version' ? [...argv.slice(0, 2), '-V'] : argv);
  } catch (error) {
    const options = program.opts<GlobalOptions>();
    if (!(error instanceof CommanderError)) {
      printError(error, options);
      process.exitCode = 1;
    } else if (error.exitCode !== 0) {
      // Commander has already printed the error on stderr.
      const message = error.code === 'commander.help' ? 'Name a command.' : error.message.replace(/^error: /, '');
      if (options.output === 'json')
        printError(new UserError('usage', message, 'Add --help to see the usage.'), options);
      process.exitCode = 1;
    }
  }
}
