// Fills the two marked parts of docs/evaluators.md. The rest of that page is written by hand.
import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { allBuiltins } from '../../src/evaluate/catalogue.ts';
import type { Evaluator, EvaluatorKind } from '../../src/evaluate/evaluator.ts';
import { COMMON_JUDGES, fixedTokens } from '../judge-tokens.ts';

const PAGE = 'docs/evaluators.md';
const HEADINGS: Record<EvaluatorKind, string> = {
  check: 'Checks',
  judge: 'Judges',
  safety: 'Safety',
  metric: 'Metrics',
  grader: 'Graders',
};

function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(header), `${'|---'.repeat(header.length)}|`, ...rows.map(line)].join('\n');
}

const code = (names: string[]): string => names.map((name) => `\`${name}\``).join(', ');

function evaluatorRow({ name, summary, inputs, scale }: Evaluator): string[] {
  const optional = inputs.optional.length > 0 ? `(${code(inputs.optional)})` : '';
  const range = scale.type === 'boolean' ? '' : ` of ${scale.min}–${scale.max}`;
  const comparison = scale.type === 'boolean' ? '' : scale.direction === 'increase' ? '≥' : '≤';
  return [
    `\`${name}\``,
    summary,
    `${code(inputs.required)} ${optional}`.trim() || 'its slots',
    name === 'score_model' ? '≥`pass_threshold`' : `${comparison}${scale.threshold}${range}`,
  ];
}

type Parameter = { key: string; meaning: string };

function parametersOf({ parameters }: Evaluator): Parameter[] {
  const { properties = {}, required = [] } = z.toJSONSchema(parameters, { io: 'input', unrepresentable: 'any' });
  return Object.entries(properties).flatMap(([key, property]) => {
    if (typeof property !== 'object' || !(property.description || property.enum)) return [];
    const choices = property.enum ? `One of ${code(property.enum.map(String))}. ` : '';
    // A schema that converts its input leaves its default out of the JSON Schema.
    const { data } = z.safeParse((parameters as z.ZodObject).shape[key], undefined);
    const fallback = required.includes(key)
      ? ' (required)'
      : data === undefined
        ? ''
        : ` (\`${JSON.stringify(data)}\`)`;
    return [{ key, meaning: `${fallback}: ${choices}${property.description ?? ''}`.trimEnd() }];
  });
}

/** Evaluators with the same parameters share an item, and so do parameters with the same meaning. */
function parameterList(all: Evaluator[]): string {
  const itemsOf = (evaluator: Evaluator): string =>
    [...Map.groupBy(parametersOf(evaluator), ({ meaning }) => meaning)]
      .map(([meaning, same]) => `\n  - ${code(same.map(({ key }) => key))}${meaning}`)
      .join('');
  return [...Map.groupBy(all, itemsOf)]
    .filter(([items]) => items)
    .map(([items, same]) => `- ${code(same.map(({ name }) => name))}${items}`)
    .join('\n');
}

async function reference(): Promise<string> {
  const all = await allBuiltins();
  const header = ['Evaluator', 'Measures', 'Inputs (optional)', 'Passes at'];
  const kinds = [...Map.groupBy(all, ({ kind }) => kind)].map(
    ([kind, evaluators]) => `### ${HEADINGS[kind]}\n\n${table(header, evaluators.map(evaluatorRow))}`,
  );
  const names = (test: (evaluator: Evaluator) => boolean): string => code(all.filter(test).map(({ name }) => name));
  const levels = `Every evaluator scores turns. These cannot score a single model call: ${names((each) => !each.levels.includes('operation'))}.
These also score whole conversations: ${names((each) => each.levels.includes('conversation'))}.`;
  return [...kinds, `### Levels\n\n${levels}`, `### Parameters\n\n${parameterList(all)}`].join('\n\n');
}

async function tokens(): Promise<string> {
  const sets: [string, string[], string, boolean?][] = [
    ['The four default judges', COMMON_JUDGES.slice(0, 4), '4 calls, 5,229'],
    ['The seven common judges', COMMON_JUDGES, '7 calls, 10,948'],
    ['The same with `separate_calls`', COMMON_JUDGES, '7 calls, 10,948', true],
    ['`output_quality`', ['output_quality'], '1 call, about 4,000'],
    ['`relevance` alone', ['relevance'], '1 call, 1,715'],
  ];
  const rows: string[][] = [];
  for (const [title, names, foundry, separateCalls] of sets) {
    const { calls, prompt, schema } = await fixedTokens(names, separateCalls);
    rows.push([title, String(calls), (prompt + schema).toLocaleString('en-US'), foundry]);
  }
  return table(['Judges', 'Calls', 'Tokens', "Foundry's templates"], rows);
}

export async function generate(): Promise<Record<string, string>> {
  let page = readFileSync(PAGE, 'utf8');
  for (const [name, text] of Object.entries({ reference: await reference(), tokens: await tokens() })) {
    const part = new RegExp(`(<!-- generated: ${name} -->)[^]*?(<!-- end of ${name} -->)`);
    page = page.replace(part, (_whole, start, end) => `${start}\n\n${text}\n\n${end}`);
  }
  return { [PAGE]: page };
}
