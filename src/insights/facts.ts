import { hash } from 'node:crypto';
import { refusal } from '../evaluate/checks/refusal.ts';
import { hasFailed } from '../evaluate/checks/tool-calls.ts';
import { plainWords } from '../evaluate/metrics/words.ts';
import type { Turn } from '../model/turn.ts';
import { facetList, facetOf, type ListedDimension, type TurnFacts } from '../store/analysis/facts.ts';
import { languageOf } from '../model/language.ts';
import { searchWords } from './search-words.ts';

const MOST_VALUES = 20;
const LANGUAGE_LENGTH = 300;
/** How much of a question, and of an answer, can be searched. */
const SEARCHED_LENGTH = 50_000;

/** Documents rarely come with an id, so one is known by a hash of its text. */
export function documentId(text: string): string {
  return hash('sha256', text.trim()).slice(0, 12);
}

/** What is recorded of a turn whose text is gone, or that is not a single turn. */
export const NO_FACTS: Omit<TurnFacts, 'turnId' | 'weight' | 'topicId'> = {
  language: null,
  facets: '',
  latencyMs: null,
  inputTokens: null,
  outputTokens: null,
  toolFailed: null,
  refused: null,
};

const scoreRefusal = await refusal.prepare({}, refusal.scale.threshold);

export function factsOf(turn: Turn): typeof NO_FACTS {
  const { query, response, toolCalls, context, startTime, endTime, usage } = turn;
  const answered = response ? scoreRefusal(turn) : undefined;
  const failed = toolCalls.filter(hasFailed);
  const listed = (dimension: ListedDimension, values: string[]): string[] =>
    [...new Set(values)].slice(0, MOST_VALUES).map((value) => facetOf(dimension, value));
  return {
    language: languageOf(plainWords(query?.slice(0, LANGUAGE_LENGTH) ?? '')),
    facets: facetList([
      ...listed(
        'tool',
        toolCalls.map(({ name }) => name),
      ),
      ...listed(
        'tool_error',
        failed.map(({ name }) => name),
      ),
      ...listed('document', context.slice(0, MOST_VALUES).map(documentId)),
    ]),
    latencyMs: endTime > startTime ? endTime - startTime : null,
    // A span that reports only one of the two counts leaves the other at 0.
    inputTokens: usage?.inputTokens || null,
    outputTokens: usage?.outputTokens || null,
    toolFailed: toolCalls.length === 0 ? null : failed.length > 0,
    refused: answered?.status === 'scored' ? !answered.passed : null,
  };
}

/** The empty word between the two keeps a phrase from running from the question into the answer. */
export function indexedWordsOf({ query, response }: Turn): string[] {
  const wordsOf = (text: string | null): string[] => searchWords(text?.slice(0, SEARCHED_LENGTH) ?? '');
  return [...wordsOf(query).slice(0, SEARCHED_LENGTH / 10), '', ...wordsOf(response)];
}
