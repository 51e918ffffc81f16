import type { Command, Option } from 'commander';
import { createProgram } from '../../src/cli/program.ts';

function table(command: Command): string {
  const help = command.createHelp();
  const cell = (text: string): string => text.replaceAll('|', '\\|');
  const rows = [
    ...help
      .visibleArguments(command)
      .map((argument) => [help.argumentTerm(argument), help.argumentDescription(argument)]),
    ...command.options
      .filter((option: Option) => !option.hidden)
      .map((option) => [option.flags, help.optionDescription(option)]),
  ];
  return rows.length === 0
    ? ''
    : `\n| | |\n|---|---|\n${rows.map(([term, text]) => `| \`${cell(term!)}\` | ${cell(text!)} |\n`).join('')}`;
}

function sections(command: Command, path: string): string[] {
  const visible = command.createHelp().visibleCommands(command);
  return command.commands
    .filter((child) => visible.includes(child))
    .flatMap((child) => {
      const name = `${path} ${child.name()}`;
      const parameters = child.registeredArguments.map((argument) =>
        argument.required ? ` <${argument.name()}>` : ` [${argument.name()}]`,
      );
      const description = child.description().replace(/^./, (letter) => letter.toUpperCase());
      const heading = `${command.parent ? '###' : '##'} \`${name}${parameters.join('')}\``;
      return [`${heading}\n\n${description}.\n${table(child)}`, ...sections(child, name)];
    });
}

export async function generate(): Promise<Record<string, string>> {
  const program = await createProgram();
  const page = `# Command reference

<!-- Generated from src/cli by \`npm run generate\`. -->

Every command takes \`--help\`, which shows an example, and these options:
${table(program)}
Exit codes: 0 done, 1 could not run (usage, config, outage), 2 gate breached, 3 too few rows were scored to decide a gate.

${sections(program, 'turnmark').join('\n')}`;
  return { 'docs/cli.md': page };
}
