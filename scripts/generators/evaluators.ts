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
  return [header, header.map(() => '---'), ...rows].map(line).join('\n');
}

const code = (names: string[]): string => names.map((name) => `\`${name}\``).join(', ');

function evaluatorRow({ name, summary, inputs, levels, scale }: Evaluator): string[] {
  const range = scale.type === 'boolean' ? '0 or 1' : `${scale.min} to ${scale.max}`;
  const comparison = scale.type === 'boolean' ? '' : scale.direction === 'increase' ? '≥ ' : '≤ ';
  const optional = inputs.optional.length > 0 ? `(${code(inputs.optional)})` : '';
  return [
    `\`${name}\``,
    summary,
    `${code(inputs.required)} ${optional}`.trim() || 'its slots',
    name === 'score_model' ? 'its `range`' : range,
    name === 'score_model' ? '≥ `pass_threshold`' : `${comparison}${scale.threshold}`,
    levels.map((level) => level[0]!.toUpperCase()).join(' '),
  ];
}

function parameterRows({ name, parameters }: Evaluator): string[][] {
  const { properties = {}, required = [] } = z.toJSONSchema(parameters, { io: 'input', unrepresentable: 'any' });
  return Object.entries(properties).flatMap(([key, property]) => {
    if (typeof property !== 'object' || !(property.description || property.enum)) return [];
    const choices = property.enum ? `One of ${code(property.enum.map(String))}. ` : '';
    // A schema that converts its input leaves its default out of the JSON Schema.
    const { data } = z.safeParse((parameters as z.ZodObject).shape[key], undefined);
    const fallback = data === undefined ? '' : `\`${JSON.stringify(data)}\``;
    const meaning = `${choices}${property.description ?? ''}`.trim();
    return [[`\`${name}\``, `\`${key}\``, required.includes(key) ? 'required' : fallback, meaning]];
  });
}

async function reference(): Promise<string> {
  const all = await allBuiltins();
  const header = ['Evaluator', 'Measures', 'Inputs (optional)', 'Scale', 'Passes', 'Levels'];
  const kinds = [...Map.groupBy(all, ({ kind }) => kind)].map(
    ([kind, evaluators]) => `### ${HEADINGS[kind]}\n\n${table(header, evaluators.map(evaluatorRow))}`,
  );
  const parameters = table(['Evaluator', 'Parameter', 'Default', 'Meaning'], all.flatMap(parameterRows));
  return [...kinds, `### Parameters\n\n${parameters}`].join('\n\n');
}

async function tokens(): Promise<string> {
  const sets: [string, string[], string, boolean?][] = [
    ['The four default judges', COMMON_JUDGES.slice(0, 4), '4 calls, 5,229'],
    ['The seven common judges', COMMON_JUDGES, '7 calls, 10,948'],
    ['The same with `separate_calls`', COMMON_JUDGES, '7 calls, 10,948', true],
    ['`output_quality`', ['output_quality'], '1 call, about 4,000'],
    ['`tool_use_quality`', ['tool_use_quality'], ''],
    ['`relevance` alone', ['relevance'], '1 call, 1,715'],
  ];
  const rows: string[][] = [];
  for (const [title, names, foundry, separateCalls] of sets) {
    const { calls, prompt, schema } = await fixedTokens(names, separateCalls);
    const counts = [calls, prompt, schema, prompt + schema].map((count) => count.toLocaleString('en-US'));
    rows.push([title, ...counts, foundry]);
  }
  return table(['Judges', 'Calls', 'Prompt', 'Schema', 'Total', "Foundry's templates"], rows);
}

export async function generate(): Promise<Record<string, string>> {
  let page = readFileSync(PAGE, 'utf8');
  for (const [name, text] of Object.entries({ reference: await reference(), tokens: await tokens() })) {
    const part = new RegExp(`(<!-- generated: ${name} -->)[^]*?(<!-- end of ${name} -->)`);
    page = page.replace(part, (_whole, start, end) => `${start}\n\n${text}\n\n${end}`);
  }
  return { [PAGE]: page };
}
