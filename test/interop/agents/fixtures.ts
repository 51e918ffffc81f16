import { JS_RECIPES } from './js-recipes.ts';
import { FRAMEWORK_SCENARIOS, MESSY_SCENARIOS } from './messy-scenarios.ts';
import { request, type Scenario } from './plan.ts';
import { PYTHON_RECIPES } from './python-recipes.ts';
import type { Recipe } from './recipe.ts';
import { SCENARIOS } from './scenarios.ts';

export const RECIPES = [...PYTHON_RECIPES, ...JS_RECIPES];

export const idOf = ({ environment, name }: Recipe) => `${environment === 'js' ? 'js' : 'python'}/${name}`;

export interface Case {
  name: string;
  scenario: Scenario;
  folder: string;
}

const ALL_SCENARIOS = { ...SCENARIOS, ...FRAMEWORK_SCENARIOS, ...MESSY_SCENARIOS };

/** The library that produces test/fixtures/messy: it has no agent spans to show where a turn begins and ends. */
const MESSY_RECIPE = 'genai-openai';
const MESSY_EXCEPTIONS: Record<string, string> = { reasoning: 'genai-openai-responses' };

/** The scenarios of one recipe, each with its folder under test/fixtures. */
export function casesOf(recipe: Recipe) {
  const messy = Object.keys(MESSY_SCENARIOS).filter((name) => (MESSY_EXCEPTIONS[name] ?? MESSY_RECIPE) === recipe.name);
  const named = [...new Set([...recipe.scenarios, ...messy])].map((name) => ({ name, scenario: ALL_SCENARIOS[name] }));
  const variants = Object.entries(recipe.variants ?? {}).map(([name, env]) => ({
    name: `tools-${name}`,
    scenario: { ...SCENARIOS.tools, env },
  }));
  return [...named, ...variants].map(({ name, scenario }): Case => ({
    name,
    scenario: recipe.inRequestSpan
      ? { ...scenario, steps: scenario.steps.map((step) => (step.op === 'ask' ? request(step) : step)) }
      : scenario,
    folder: messy.includes(name) ? `messy/${name}` : `${idOf(recipe)}/${name}`,
  }));
}

/** Cases that can share one process, since they start it with the same variables. */
export function byProcess(cases: Case[]) {
  return [...Map.groupBy(cases, ({ scenario }) => JSON.stringify([scenario.contentOff, scenario.env])).values()];
}

export const recipeNamed = (id: string) => RECIPES.find((recipe) => idOf(recipe) === id)!;
