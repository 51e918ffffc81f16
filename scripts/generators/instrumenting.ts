// Fills docs/instrumenting.md from the recipes that the interop tests run, and from the fixtures that they made.
import { existsSync, readFileSync } from 'node:fs';
import { emitterOf } from '../../test/interop/agents/environments.ts';
import { casesOf, RECIPES } from '../../test/interop/agents/fixtures.ts';
import type { Recipe } from '../../test/interop/agents/recipe.ts';

const DOC = 'docs/instrumenting.md';
const AGENTS = 'test/interop/agents';

type ExpectedTurn = Record<string, unknown> & { tool_calls?: { result: unknown }[] };

const isFilled = (list: unknown): boolean => Array.isArray(list) && list.length > 0;

/** Each part of a turn, with the scenarios that can show it and the test of whether they do. */
const PARTS: [name: string, scenarios: string[], isShown: (turn: ExpectedTurn) => unknown][] = [
  ['messages', ['simple'], (turn) => turn.scorable],
  ['streamed answers', ['stream'], (turn) => turn.scorable],
  ['system prompt', ['simple'], (turn) => turn.system],
  ['tool results', ['tools', 'agent'], (turn) => turn.tool_calls?.some(({ result }) => result)],
  ['tool schemas', ['tools', 'agent'], (turn) => isFilled(turn.tool_definitions)],
  ['documents', ['retrieval', 'file-search', 'rag'], (turn) => isFilled(turn.context)],
  ['conversation id', ['history', 'session', 'multiturn'], (turn) => turn.conversation_id],
  ['response id', ['simple'], (turn) => turn.response_id],
];

/** Says what the recipe's fixtures lack. Few recipes were tried with documents, so those that have them say so. */
function gapsOf(recipe: Recipe): string[] {
  const byOutcome = Object.groupBy(PARTS, ([, scenarios, isShown]) => {
    const files = casesOf(recipe)
      .filter(({ name }) => scenarios.includes(name))
      .map(({ folder }) => `test/fixtures/${folder}/expected.json`)
      .filter((file) => existsSync(file));
    const turns: ExpectedTurn[] = files.flatMap((file) => JSON.parse(readFileSync(file, 'utf8')).turns);
    return files.length === 0 ? 'untried' : turns.some(isShown) ? 'shown' : 'missing';
  });
  const names = (parts: typeof PARTS = []): string[] => parts.map(([name]) => name);
  const missing = names(byOutcome.missing);
  const untried = names(byOutcome.untried).filter((name) => name !== 'documents');
  return [
    missing.length > 0 ? `Missing: ${missing.join(', ')}.` : '',
    untried.length > 0 ? `Not tried: ${untried.join(', ')}.` : '',
    names(byOutcome.shown).includes('documents') ? 'It exports documents.' : '',
  ];
}

const languageOf = (recipe: Recipe): string => (recipe.environment === 'js' ? 'JavaScript' : 'Python');

function recipeSection(recipe: Recipe): string {
  const isJs = recipe.environment === 'js';
  const script = readFileSync(`${AGENTS}/${isJs ? 'js' : 'python'}/${recipe.script}`, 'utf8');
  const code = recipe.preload
    ? readFileSync(`${AGENTS}/js/recipes/${recipe.preload}`, 'utf8')
    : /^(?:#|\/\/) recipe\n(.*?)^(?:#|\/\/) end$/ms.exec(script)?.[1];
  const packages = recipe.packages.map((name) => (/[<[]/.test(name) ? `'${name}'` : name));
  const commands = [
    `${isJs ? 'npm' : 'pip'} install ${packages.join(' ')}`,
    ...Object.entries({ ...recipe.env, ...recipe.contentOn }).map(([name, value]) => `export ${name}=${value}`),
    isJs
      ? `node ${recipe.preload ? '--import ./instrumentation.mjs ' : ''}app.mjs`
      : `${recipe.instrumentors ? 'opentelemetry-instrument ' : ''}python app.py`,
  ];
  const remarks = [`Tested with \`${emitterOf(recipe)}\`.`, recipe.note, ...gapsOf(recipe)];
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
    (_, start, name, end) => `${start}${recipes(name) || javaRecipe(name)}\n${end}`,
  );
  return { [DOC]: doc };
}
