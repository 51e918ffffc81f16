import { z } from 'zod';
import { messageOf, UserError } from '../../model/errors.ts';
import { skipped, type Outcome } from '../../model/result.ts';
import { createTurn, type Turn } from '../../model/turn.ts';
import { fail, pass, PASS_OR_FAIL, ZERO_TO_ONE } from '../checks/verdict.ts';
import type { CodeEvaluator, ScoreFunction } from '../definition.ts';
import { fieldOf, parseTemplate, type Template } from '../template.ts';
import { loadMeteor, METEOR_WEIGHTS } from './meteor.ts';
import { precisionRecall } from './overlap.ts';
import { asInPython } from './python-pattern.ts';
import { bleu, fuzzyMatch, gleu, rougeOverlap, wordCosine } from './similarity.ts';
import { measured, share, TOO_LONG } from './text-metrics.ts';
import { isAscii } from './words.ts';

// YAML reads `reference: 42` as a number.
const text = z.union([z.string(), z.number().transform(String)]);
const sides = {
  input: text.describe('The text to grade, such as `{{sample.output_text}}`.'),
  reference: text.describe('The text to compare it with, such as `{{item.ground_truth}}`.'),
};

/** An absent field is a skip: left blank, it would equal another blank and be contained in anything. */
function missingField(turn: Turn, templates: Template[]): Outcome | undefined {
  const name = templates.flatMap(({ fields }) => fields).find((field) => fieldOf(turn, field) === undefined);
  return name === undefined ? undefined : skipped('missing_input', `The turn has no ${name}.`);
}

function fieldsIn(templates: string[]): string[] {
  return templates.flatMap((template) => parseTemplate(template).fields);
}

function comparing(
  parameters: { input: string; reference: string },
  compare: (input: string, reference: string) => Outcome,
): ScoreFunction {
  const [input, reference] = [parseTemplate(parameters.input), parseTemplate(parameters.reference)];
  return (turn) => missingField(turn, [input, reference]) ?? compare(input.render(turn), reference.render(turn));
}

const stringCheckParameters = z.strictObject({
  ...sides,
  operation: z.enum(['eq', 'ne', 'like', 'ilike']).describe('Equals, differs, contains, or contains in any case.'),
});

export const stringCheck: CodeEvaluator<z.output<typeof stringCheckParameters>> = {
  name: 'string_check',
  version: '1',
  summary: 'One text equals, differs from or contains another.',
  inputs: { required: [], optional: [] },
  levels: ['turn', 'operation'],
  scale: PASS_OR_FAIL,
  parameters: stringCheckParameters,
  resolve: ({ input, reference }) => ({ reads: fieldsIn([input, reference]) }),
  prepare: ({ operation, ...templates }) =>
    comparing(templates, (input, reference) => {
      if (operation === 'eq' || operation === 'ne') {
        const isEqual = input === reference;
        return (isEqual === (operation === 'eq') ? pass : fail)(
          `The input ${isEqual ? 'equals' : 'differs from'} the reference.`,
        );
      }
      if (reference === '') return skipped('missing_input', 'The reference is empty, so any input would contain it.');
      const contains =
        operation === 'like' ? input.includes(reference) : input.toLowerCase().includes(reference.toLowerCase());
      return contains ? pass('The input contains the reference.') : fail('The input does not contain the reference.');
    }),
};

const similarityParameters = z.strictObject({
  ...sides,
  evaluation_metric: z
    .enum([
      'fuzzy_match',
      'cosine',
      'bleu',
      'gleu',
      'meteor',
      'rouge_1',
      'rouge_2',
      'rouge_3',
      'rouge_4',
      'rouge_5',
      'rouge_l',
    ])
    .describe('`cosine` compares word counts, not embeddings.'),
  pass_threshold: share.optional().describe("Foundry's name for `threshold`."),
});

async function loadMeasure(
  metric: z.output<typeof similarityParameters>['evaluation_metric'],
): Promise<(input: string, reference: string) => number | undefined> {
  if (metric === 'meteor') return loadMeteor(METEOR_WEIGHTS);
  if (metric === 'fuzzy_match') return fuzzyMatch;
  if (metric === 'cosine') return wordCosine;
  if (metric === 'bleu') return bleu;
  if (metric === 'gleu') return gleu;
  return (input, reference) => {
    const overlap = rougeOverlap(input, reference, metric.at(-1)!.toUpperCase());
    return overlap && precisionRecall(overlap).f1;
  };
}

export const textSimilarity: CodeEvaluator<z.output<typeof similarityParameters>> = {
  name: 'text_similarity',
  version: '1',
  summary: 'How close one text is to another, by a chosen metric.',
  inputs: { required: [], optional: [] },
  levels: ['turn', 'operation'],
  scale: ZERO_TO_ONE,
  parameters: similarityParameters,
  resolve: ({ input, reference, pass_threshold }) => ({
    threshold: pass_threshold,
    reads: fieldsIn([input, reference]),
  }),
  async prepare({ evaluation_metric: metric, pass_threshold, ...templates }, threshold = ZERO_TO_ONE.threshold) {
    const measure = await loadMeasure(metric);
    const label = metric === 'cosine' ? 'The cosine of the word counts' : `Similarity by ${metric}`;
    return comparing(templates, (input, reference) => {
      if (reference.trim() === '')
        return skipped('missing_input', 'The reference is empty, so no input could match it.');
      const score = measure(input, reference);
      return score === undefined ? TOO_LONG : measured(label, score, pass_threshold ?? threshold);
    });
  },
};

export const regexMatch: CodeEvaluator<{ patterns: string[] }> = {
  name: 'regex_match',
  version: '1',
  summary: 'Any of the patterns occurs in the answer.',
  inputs: { required: ['response'], optional: ['ground_truth'] },
  levels: ['turn', 'operation'],
  scale: PASS_OR_FAIL,
  parameters: z.strictObject({
    patterns: z
      .union([
        z.array(z.string().min(1)).min(1),
        z
          .string()
          .min(1)
          .transform((pattern) => [pattern]),
      ])
      .describe('RE2 patterns. `{{ground_truth}}` stands for that text, escaped.'),
  }),
  resolve: ({ patterns }) => ({ reads: fieldsIn(patterns) }),
  async prepare({ patterns }) {
    const { RE2JS } = await import('re2js');
    const matchers = patterns.map((pattern, index) => {
      const template = parseTemplate(pattern);
      const compile = (source: string, isAsciiText: boolean): InstanceType<typeof RE2JS> =>
        RE2JS.compile(asInPython(source, isAsciiText));
      try {
        const source = template.render(createTurn({}), () => 'x');
        const [forAscii, forUnicode] = [compile(source, true), compile(source, false)];
        const compiled = (turn: Turn, isAsciiText: boolean): InstanceType<typeof RE2JS> => {
          if (template.fields.length === 0) return isAsciiText ? forAscii : forUnicode;
          return compile(
            template.render(turn, (value) => RE2JS.quote(value)),
            isAsciiText,
          );
        };
        return { template, compiled };
      } catch (error) {
        throw new UserError(
          'invalid_config',
          `Pattern ${index + 1} of regex_match is not valid: ${messageOf(error)}`,
          'Patterns use RE2 syntax, which has no lookahead or backreferences.',
        );
      }
    });
    return (turn) => {
      const response = turn.response ?? '';
      let missing: Outcome | undefined;
      for (const [index, { template, compiled }] of matchers.entries()) {
        const blank = template.fields.find((field) => (fieldOf(turn, field) ?? '') === '');
        if (blank !== undefined) missing = skipped('missing_input', `The turn has no ${blank}.`);
        else if (compiled(turn, isAscii(response)).test(response))
          return pass(`Pattern ${index + 1} occurs in the answer.`);
      }
      return missing ?? fail('No pattern occurs in the answer.');
    };
  },
};
