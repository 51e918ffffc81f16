import { readFileSync } from 'node:fs';
import { evalSchema } from '../../src/config/sections/eval.ts';
import { judgeSchema } from '../../src/config/sections/judge.ts';
import { createEvaluators } from '../../src/evaluate/evaluators.ts';
import type { Scorer } from '../../src/model/scorer.ts';
import { wilsonInterval } from '../../src/model/stats.ts';

const dir = process.env.TURNMARK_MODELS_DIR;
const models = dir ? { dir, cpu: 1 } : undefined;
export const evaluators = createEvaluators({ judge: judgeSchema.parse({}), models });

export function scorerOf(name: string, parameters: object = {}): Promise<Scorer> {
  const reference = { evaluator: `builtin.${name}`, initialization_parameters: parameters };
  return evaluators.compile(evalSchema.parse({ name: 'bench', evaluators: [reference] }), { declarations: [] });
}

export function readRows<Row>(file: string): Row[] {
  return readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as Row);
}

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

/** How many of `items` are so, with the 95% interval. */
export function shareOf<Item>(items: Item[], isSo: (item: Item) => boolean): string {
  const count = items.filter(isSo).length;
  const { low, high } = wilsonInterval(count / items.length, items.length);
  return `${count} of ${items.length}, ${percent(count / items.length)} (${percent(low)} to ${percent(high)})`;
}
