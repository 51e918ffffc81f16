import { MESSY_SCENARIOS } from './messy-scenarios.ts';
import type { Scenario } from './plan.ts';
import { type Recipe, RECIPES } from './recipes.ts';
import { SCENARIOS } from './scenarios.ts';

export const ALL_SCENARIOS = { ...SCENARIOS, ...MESSY_SCENARIOS };

/** The library that produces test/fixtures/messy: it has no agent spans to show where a turn begins and ends. */
const MESSY_RECIPE = 'genai-openai';
const MESSY_EXCEPTIONS: Record<string, string> = { reasoning: 'genai-openai-responses' };

/** The scenarios of one recipe, each with its folder under test/fixtures. */
export function casesOf(recipe: Recipe) {
  const messy = Object.keys(MESSY_SCENARIOS).filter((name) => (MESSY_EXCEPTIONS[name] ?? MESSY_RECIPE) === recipe.name);
  const language = recipe.environment === 'js' ? 'js' : 'python';
  return [...new Set([...recipe.scenarios, ...messy])].map((name) => ({
    name,
    scenario: ALL_SCENARIOS[name],
    folder: messy.includes(name) ? `messy/${name}` : `${language}/${recipe.name}/${name}`,
  }));
}

/** Cases that can share one process, since they start it with the same variables. */
export function byProcess<Case extends { scenario: Scenario }>(cases: Case[]) {
  return [...Map.groupBy(cases, ({ scenario }) => JSON.stringify([scenario.contentOff, scenario.env])).values()];
}

export const recipeNamed = (name: string) => RECIPES.find((recipe) => recipe.name === name)!;
