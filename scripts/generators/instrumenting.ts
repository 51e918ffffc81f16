// Fills docs/instrumenting.md from the recipes that the interop tests run, and from the fixtures that they made.
import { existsSync, readFileSync } from 'node:fs';
import { emitterOf } from '../../test/interop/agents/environments.ts';
import { casesOf, RECIPES } from '../../test/interop/agents/fixtures.ts';
import type { Recipe } from '../../test/interop/agents/recipe.ts';

const DOC = 'docs/instrumenting.md';
const AGENTS = 'test/interop/agents';

type ExpectedTurn = Record<string, unknown> & { tool_calls?: { result: unknown }[] };

const isFilled = (list: unknown): boolean => Array.isArray(list) && list.length > 0;

/** Each column names the scenarios that can show the field, and what shows it. */
const COLUMNS: [title: string, scenarios: string[], yields: (turn: ExpectedTurn) => unknown][] = [
  ['Question, answer', ['simple'], (turn) => turn.scorable],
  ['Streamed answer', ['stream'], (turn) => turn.scorable],
  ['System prompt', ['simple'], (turn) => turn.system],
  ['Tool calls, results', ['tools', 'agent'], (turn) => turn.tool_calls?.some(({ result }) => result)],
  ['Tool schemas', ['tools', 'agent'], (turn) => isFilled(turn.tool_definitions)],
  ['Documents', ['retrieval', 'file-search', 'rag'], (turn) => isFilled(turn.context)],
  ['Conversation id', ['history', 'session', 'multiturn'], (turn) => turn.conversation_id],
  ['Response id', ['simple'], (turn) => turn.response_id],
];

/** Set-ups that no script here runs, by their folder in test/fixtures/captures. */
const SAVED_ONLY = {
  'google-adk': 'Google ADK',
  'microsoft-langchain': 'LangChain.js, Microsoft distro',
  'traceloop-anthropic': 'Anthropic client, Traceloop',
  'vercel-ai5': 'Vercel AI SDK 5',
};

function row(title: string, folderOf: (scenario: string) => string | undefined): string {
  const cells = COLUMNS.map(([, scenarios, yields]) => {
    const files = scenarios
      .map((name) => `test/fixtures/${folderOf(name)}/expected.json`)
      .filter((file) => existsSync(file));
    const turns: ExpectedTurn[] = files.flatMap((file) => JSON.parse(readFileSync(file, 'utf8')).turns);
    return files.length === 0 ? '' : turns.some(yields) ? 'yes' : 'no';
  });
  return `| ${[title, ...cells].join(' | ')} |`;
}

const languageOf = (recipe: Recipe): string => (recipe.environment === 'js' ? 'JavaScript' : 'Python');

function fieldTable(): string {
  const live = (language: string): string[] => [
    `| **${language}** |`,
    ...RECIPES.filter((recipe) => languageOf(recipe) === language).map((recipe) => {
      const anchor = recipe.title
        .toLowerCase()
        .replaceAll(/[^\w -]/g, '')
        .replaceAll(' ', '-');
      return row(`[${recipe.title}](#${anchor})`, (name) => casesOf(recipe).find((each) => each.name === name)?.folder);
    }),
  ];
  return [
    `| Library | ${COLUMNS.map(([title]) => title).join(' | ')} |`,
    `|---${'|---'.repeat(COLUMNS.length)}|`,
    ...live('Python'),
    ...live('JavaScript'),
    '| **[JavaScript, saved captures only](#javascript-saved-captures-only)** |',
    ...Object.entries(SAVED_ONLY).map(([folder, title]) => row(title, (name) => `captures/${folder}/${name}`)),
  ].join('\n');
}

function recipeSection(recipe: Recipe): string {
  const isJs = recipe.environment === 'js';
  const script = readFileSync(`${AGENTS}/${isJs ? 'js' : 'python'}/${recipe.script}`, 'utf8');
  const code = recipe.preload
    ? `// instrumentation.mjs\n${readFileSync(`${AGENTS}/js/recipes/${recipe.preload}`, 'utf8')}`
    : /^(?:#|\/\/) recipe\n(.*?)^(?:#|\/\/) end$/ms.exec(script)?.[1];
  const packages = recipe.packages.map((name) => (/[<[]/.test(name) ? `'${name}'` : name));
  const commands = [
    `${isJs ? 'npm' : 'pip'} install ${packages.join(' ')}`,
    ...Object.entries({ ...recipe.env, ...recipe.contentOn }).map(([name, value]) => `export ${name}=${value}`),
    isJs
      ? `node ${recipe.preload ? '--import ./instrumentation.mjs ' : ''}app.mjs`
      : `${recipe.instrumentors ? 'opentelemetry-instrument ' : ''}python app.py`,
  ];
  const remarks = [
    `Tested with \`${emitterOf(recipe)}\`.`,
    !recipe.contentOn && 'Content is on by default.',
    recipe.note,
  ];
  return [
    `### ${recipe.title}`,
    code && `\`\`\`${isJs ? 'js' : 'python'}\n${code}\`\`\``,
    `\`\`\`sh\n${commands.join('\n')}\n\`\`\``,
    remarks.filter(Boolean).join(' '),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function javaRecipe(name: string): string {
  const source = readFileSync(`test/interop/survey/java/${name}/App.java`, 'utf8');
  return `\`\`\`java\n${/\/\/ recipe\n(.*?)^ *\/\/ end$/ms.exec(source)![1]!.replaceAll(/^ {2}/gm, '')}\`\`\``;
}

export function generate(): Record<string, string> {
  const recipes = (language: string): string =>
    RECIPES.filter((recipe) => languageOf(recipe) === language)
      .map(recipeSection)
      .join('\n\n');
  const doc = readFileSync(DOC, 'utf8').replaceAll(
    /(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)/gs,
    (_, start, name, end) => `${start}${name === 'fields' ? fieldTable() : recipes(name) || javaRecipe(name)}\n${end}`,
  );
  return { [DOC]: doc };
}
