import { z } from 'zod';
import type { Outcome } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import { contextOf, NO_CONTEXT, SOURCE_NAMES, toolResultsOf } from '../context.ts';
import type { CodeEvaluator } from '../definition.ts';
import { plainWords } from '../metrics/words.ts';
import { ZERO_TO_ONE } from '../scales.ts';
import { asText } from '../template.ts';
import { NO_CLAIMS } from './claims/analysis.ts';
import { sentencesOf } from './claims/sentences.ts';
import { isForeignTo, openingLanguage, OTHER_LANGUAGE } from './languages.ts';

/** Chosen on labelled rows: see docs/metrics.md. */
const THRESHOLD = 0.62;

/** `1,250.00` in an answer is the `1250` of a tool's JSON, and an escaped line break is no part of a word. */
function termsOf(text: string): string[] {
  return plainWords(text.replace(/(?<=\d)(?:,(?=\d{3}(?!\d))|\.00?(?!\d))/g, '').replace(/\\[nt]/g, ' '));
}

function score(turn: Turn, threshold: number): Outcome {
  const answer = turn.response ?? '';
  if (!sentencesOf(answer).some(({ isClaim }) => isClaim)) return NO_CLAIMS;
  const context = contextOf(turn);
  if (!context) return NO_CONTEXT;
  if (isForeignTo(openingLanguage(answer), context.documents)) return OTHER_LANGUAGE;
  const terms = termsOf(answer);
  const results = context.source === 'retrieved_documents' ? toolResultsOf(turn).map(asText) : [];
  const known = new Set(termsOf([...context.documents, ...results].join('\n')));
  const found = terms.filter((term) => known.has(term)).length;
  const share = found / terms.length;
  const sources = SOURCE_NAMES[context.source] + (results.length > 0 ? ' or tool results' : '');
  const explanation = `${found} of the answer's ${terms.length} words and numbers occur in ${sources}.`;
  return { status: 'scored', score: share, passed: share >= threshold, explanation };
}

export const contextOverlap: CodeEvaluator = {
  name: 'context_overlap',
  version: '2',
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
