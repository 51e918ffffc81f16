import { InvalidArgumentError, type Command } from 'commander';
import type { EvalOptions, Session } from '../session.ts';

/** Declares a subcommand. Write each example without the command's own name. */
export function subcommand(parent: Command, usage: string, description: string, ...examples: string[]): Command {
  const command = parent.command(usage).description(description);
  const words: string[] = [];
  for (let step: Command | null = command; step; step = step.parent) words.unshift(step.name());
  const lines = examples.map((example) => `  ${[...words, example].join(' ')}`.trimEnd());
  return command.addHelpText('after', `\nExample:\n${lines.join('\n')}`);
}

type Action = (session: Session<never>, ...args: never[]) => Promise<void>;

/** Loads the action's code only when it runs. It is given the session, and then the command's arguments. */
export function perform<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, Action>>,
  name: Name,
): (this: Command) => Promise<void> {
  return async function () {
    const [{ Session }, module] = await Promise.all([import('../session.ts'), load()]);
    await using session = await Session.open(this.optsWithGlobals<EvalOptions>());
    await module[name](session as Session<never>, ...(this.processedArgs as never[]));
  };
}

/** Parses an option that may be repeated, or may hold several values separated by commas. */
export function list(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((value) => value.trim())];
}

export function whole(least: number, most: number = Infinity): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least}${most === Infinity ? '' : ` to ${most}`}.`);
  };
}

export function withPaging(command: Command): Command {
  return command
    .option('--limit <count>', 'the most to list (default: 50)', whole(1))
    .option('--after <token>', 'go on from the page that gave this token')
    .option('--all', 'list every page');
}

export const FORCE_DELETE = ['--force', 'delete without asking'] as const;
export const FORCE_WRITE = ['--force', 'overwrite the file'] as const;
