import { z } from 'zod';
import { skipped, type Outcome } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { CodeEvaluator } from '../definition.ts';
import { asText } from '../template.ts';
import { ZERO_TO_ONE } from './verdict.ts';

const THRESHOLD = 0.62;

function termsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

function score(turn: Turn, threshold: number): Outcome {
  const sources = [...turn.context, ...turn.toolCalls.map(({ result }) => asText(result))];
  const known = new Set(sources.flatMap(termsOf));
  if (known.size === 0) return skipped('no_context', 'The turn has no context and no tool results.');
  const terms = termsOf(turn.response ?? '');
  if (terms.length === 0) return skipped('not_applicable', 'The answer has no words or numbers.');
  const found = terms.filter((term) => known.has(term)).length;
  const share = found / terms.length;
  const explanation = `${found} of the answer's ${terms.length} words and numbers occur in its context or tool results.`;
  return { status: 'scored', score: share, passed: share >= threshold, explanation };
}

export const contextOverlap: CodeEvaluator = {
  name: 'context_overlap',
  version: '1',
  summary: "The share of the answer's words and numbers that occur in its context or tool results.",
  inputs: { required: ['response'], optional: ['context', 'tool_calls'] },
  levels: ['turn', 'operation'],
  scale: { ...ZERO_TO_ONE, threshold: THRESHOLD },
  parameters: z.strictObject({}),
  prepare:
    (_parameters, threshold = THRESHOLD) =>
    (turn) =>
      score(turn, threshold),
};
