import type { Command, Option } from 'commander';
import { createProgram } from '../../src/cli/program.ts';

/** A command's arguments and options. `described` maps each option that is already on the page to its command there. */
function parametersOf(command: Command, name: string, described: Map<string, string>): string {
  const help = command.createHelp();
  const identityOf = (option: Option): string => `${option.flags} ${help.optionDescription(option)}`;
  const visible = command.options.filter((option) => !option.hidden);
  // A single repeated option is quicker to read again than to look up.
  const repeated = [...Map.groupBy(visible, (option) => described.get(identityOf(option)))].filter(
    ([first, options]) => first && options.length > 1,
  );
  const own = visible.filter((option) => !repeated.some(([, options]) => options.includes(option)));
  for (const option of own) described.set(identityOf(option), described.get(identityOf(option)) ?? name);
  const item = (term: string, text: string): string => `- \`${term}\`: ${text.replaceAll('<', '\\<')}`;
  return [
    ...help.visibleArguments(command).map((each) => item(each.name(), help.argumentDescription(each))),
    ...own.map((option) => item(option.flags, help.optionDescription(option))),
    ...repeated.map(([first, options]) => `- ${options.map(({ long }) => `\`${long}\``).join(', ')}: see \`${first}\``),
  ].join('\n');
}

function sections(parent: Command, path: string[], described: Map<string, string>): string[] {
  const visible = parent.createHelp().visibleCommands(parent);
  return parent.commands
    .filter((command) => visible.includes(command))
    .flatMap((command) => {
      const words = [...path, command.name()];
      const usage = command.registeredArguments.map((each) =>
        each.required ? `<${each.name()}>` : `[${each.name()}]`,
      );
      const heading = `${path.length > 0 ? '###' : '##'} \`${[...words, ...usage].join(' ')}\``;
      const description = `${command.description().replace(/^./, (letter) => letter.toUpperCase())}.`;
      const parameters = parametersOf(command, words.join(' '), described);
      const below = sections(command, words, described);
      // A group without options says nothing that its commands do not.
      if (below.length > 0 && !parameters) return path.length > 0 ? below : [heading, ...below];
      return [heading, description, parameters, ...below].filter(Boolean);
    });
}

export async function generate(): Promise<Record<string, string>> {
  const program = await createProgram();
  const described = new Map<string, string>();
  const page = `# Command reference

<!-- Generated from src/cli by \`npm run generate\`. -->

Write \`turnmark\` before each command. Every command takes \`--help\`, which shows an example, and these options:

${parametersOf(program, 'turnmark', described)}

A command exits 0 when it is done and 1 when it cannot run. [Gates](eval.md#gates) also exit 2 and 3.

${sections(program, [], described).join('\n\n')}
`;
  return { 'docs/cli.md': page };
}
