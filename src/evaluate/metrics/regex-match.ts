import type { RE2JS } from 're2js';
import { z } from 'zod';
import { messageOf, UserError } from '../../model/errors.ts';
import type { Outcome } from '../../model/result.ts';
import { createTurn, type Turn } from '../../model/turn.ts';
import type { CodeEvaluator } from '../definition.ts';
import { fail, lacking, pass } from '../outcomes.ts';
import { bestOf, withEachReference } from '../references.ts';
import { PASS_OR_FAIL } from '../scales.ts';
import { fieldOf, fieldsIn, parseTemplate } from '../template.ts';
import { asInPython } from './python-pattern.ts';
import { isAscii } from './words.ts';

interface Matcher {
  fields: string[];
  compiledFor(turn: Turn, isAsciiText: boolean): RE2JS;
}

/** Throws for a pattern that is not valid. One with slots is compiled again for each turn. */
function matcherOf(pattern: string, engine: typeof RE2JS): Matcher {
  const template = parseTemplate(pattern);
  const compile = (source: string, isAsciiText: boolean): RE2JS => engine.compile(asInPython(source, isAsciiText));
  const sample = template.render(createTurn({}), () => 'x');
  const [forAscii, forUnicode] = [compile(sample, true), compile(sample, false)];
  return {
    fields: template.fields,
    compiledFor(turn, isAsciiText) {
      if (template.fields.length === 0) return isAsciiText ? forAscii : forUnicode;
      const source = template.render(turn, (value) => engine.quote(value));
      return compile(source, isAsciiText);
    },
  };
}

function score(turn: Turn, matchers: Matcher[]): Outcome {
  const response = turn.response ?? '';
  const isAsciiText = isAscii(response);
  let missing: Outcome | undefined;
  for (const [index, matcher] of matchers.entries()) {
    const blank = matcher.fields.find((field) => (fieldOf(turn, field) ?? '') === '');
    if (blank !== undefined) missing = lacking(blank);
    else if (matcher.compiledFor(turn, isAsciiText).test(response))
      return pass(`Pattern ${index + 1} occurs in the answer.`);
  }
  return missing ?? fail('No pattern occurs in the answer.');
}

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
    const { RE2JS: engine } = await import('re2js');
    const matchers = patterns.map((pattern, index) => {
      try {
        return matcherOf(pattern, engine);
      } catch (error) {
        throw new UserError(
          'invalid_config',
          `Pattern ${index + 1} of regex_match is not valid: ${messageOf(error)}`,
          'Patterns use RE2 syntax, which has no lookahead or backreferences.',
        );
      }
    });
    const fields = fieldsIn(patterns);
    return (turn) => bestOf(withEachReference(turn, fields, null).map((each) => score(each, matchers)));
  },
};
