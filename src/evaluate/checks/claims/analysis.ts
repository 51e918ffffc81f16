// What words alone can tell about each sentence of an answer.
import { skipped, type Outcome } from '../../../model/result.ts';
import type { Turn } from '../../../model/turn.ts';
import { contextOf, NO_CONTEXT, toolResultsOf, type Context } from '../../context.ts';
import { textsOf } from '../../messages.ts';
import { asText } from '../../template.ts';
import { isForeignTo, openingLanguage } from '../languages.ts';
import { hasFailed, onlyReads } from '../tool-calls.ts';
import { actionReportedIn, hasOnlyLooked } from './actions.ts';
import { readAgainst, type ReadSentence } from './reading.ts';
import { sentencesOf, type Span } from './sentences.ts';
import { specificsOf, type Specific } from './specifics.ts';
import { contradictsStatusIn, reportsState } from './states.ts';
import { ignoredWords } from './ignored-words.ts';

export interface Claim extends Span {
  /** Counts of the sentence's content words: all of them, those that no source has, and the longest run of those. */
  words: number;
  newWords: number;
  longestNewRun: number;
  /** Its neighbouring words that are not close together in any source. */
  newPairs: number;
  specifics: Specific[];
  /** Whether it states something, and whether it does so in enough words to judge. */
  isClaim: boolean;
  isStatement: boolean;
}

export interface Analysis {
  answer: string;
  /** The turn's context, which is the answer's main source. */
  documents: string[];
  claims: Claim[];
  language: string | undefined;
  /** Why only numbers, names and links were compared, if so. */
  limit: 'data' | 'language' | undefined;
  /** Whether it has more links, codes and names than are looked up. */
  isCut: boolean;
  /** Whether its ordinary words were left unread, to save time. */
  isSpecificsOnly: boolean;
}

export const NO_CLAIMS: Outcome = skipped('not_applicable', 'The answer states nothing that needs a source.');
const HAS_SPECIFIC = /\d|:\/\/|@/;
const LEAST_WORDS = 2;
const LONGEST_WITHOUT_CLAIM = 500;
/** Against data, an answer's wording matters only to the local model, and only if the answer is at most this long. */
export const LONGEST_ON_DATA = 200;

function sourcesBeside({ source }: Context, turn: Turn): string[] {
  const { system, query, history, toolCalls, fields } = turn;
  // The arguments of an action that succeeded count as facts. Of a search's arguments, only a date does.
  const done = toolCalls.map((call) =>
    onlyReads(call.name) || hasFailed(call) ? asText(call.arguments).match(/\d{4}-\d\d-\d\d/g) : call.arguments,
  );
  const results = source === 'tool_results' ? [] : toolResultsOf(turn);
  const prompt = source === 'prompt_template' ? null : fields.prompt;
  const messages = textsOf(history, 'system', 'user', 'assistant');
  return [source === 'system_prompt' ? null : system, prompt, query, ...messages, ...results, ...done].map(asText);
}

/** An answer rewords a data record freely, so wording is compared only with sources that have sentences. */
function hasSentences(document: string): boolean {
  return /(?: [^\s"\d:]+){6} |[\u0e00-\u0e7f\u3040-\u9fff]{8}/.test(document.slice(0, 1500));
}

function isData({ source, documents }: Context, turn: Turn): boolean {
  if (source !== 'tool_results') return documents.every((text) => /^\s*[[{]/.test(text) && !hasSentences(text));
  const relied =
    turn.toolCalls.length > 0
      ? turn.toolCalls.filter((call) => !hasFailed(call)).map((call) => asText(call.result))
      : documents.slice(-1);
  const proseLength = relied.filter(hasSentences).join('').length;
  return proseLength * 2 <= relied.join('').length;
}

function claimOf({ start, end, isClaim, words }: ReadSentence, specifics: Specific[]): Claim {
  let [newWords, run, longestNewRun, newPairs] = [0, 0, 0, 0];
  for (const [index, { term }] of words.entries()) {
    run = term.isFound ? 0 : run + 1;
    newWords += Number(!term.isFound);
    longestNewRun = Math.max(longestNewRun, run);
    if (index > 0 && !words[index - 1]!.term.followers.get(term)) newPairs++;
  }
  const isStatement = isClaim && words.length >= LEAST_WORDS;
  return { start, end, words: words.length, newWords, longestNewRun, newPairs, specifics, isClaim, isStatement };
}

/** A record that was looked up may itself say that the order was cancelled. */
function markActions(answer: string, claims: Claim[], documents: string[]): void {
  const isRecorded = new Map<string, boolean>();
  for (const { start, end, specifics } of claims) {
    const action = actionReportedIn(answer.slice(start, end));
    if (action === undefined) continue;
    if (!isRecorded.has(action))
      isRecorded.set(
        action,
        documents.some((text) => text.toLowerCase().includes(action)),
      );
    if (!isRecorded.get(action)) specifics.unshift({ kind: 'sentence', start, end, isSupported: false });
  }
}

function markStates(answer: string, claims: Claim[], documents: string[]): void {
  const contradicts = contradictsStatusIn(documents);
  for (const { start, end, specifics, isClaim } of claims)
    if (isClaim && specifics[0]?.kind !== 'sentence' && contradicts(answer.slice(start, end)))
      specifics.unshift({ kind: 'contradiction', start, end, isSupported: false });
}

/** Without `readsAllWords`, a long answer whose wording cannot fail is read only for its numbers, names and links. */
export function analyse(turn: Turn, readsAllWords: boolean = false): Analysis | Outcome {
  const answer = turn.response ?? '';
  const context = contextOf(turn);
  // Without sources, the only question is whether the answer makes a claim. An answer this long always does.
  if (!context && answer.length > LONGEST_WITHOUT_CLAIM) return NO_CONTEXT;
  const sentences = sentencesOf(answer);
  if (!sentences.some(({ isClaim }) => isClaim) && !HAS_SPECIFIC.test(answer)) return NO_CLAIMS;
  if (!context) return NO_CONTEXT;

  const { documents } = context;
  const language = openingLanguage(answer);
  const limit = isData(context, turn) ? 'data' : isForeignTo(language, documents) ? 'language' : undefined;
  let all: string[] | undefined;
  const sources = (): string[] => (all ??= [...documents, ...sourcesBeside(context, turn)]);
  const needsWords = readsAllWords || !limit || (limit === 'data' && !HAS_SPECIFIC.test(answer));
  const isSpecificsOnly = !needsWords && answer.length > LONGEST_ON_DATA;
  const reading = readAgainst(answer, sentences, sources, { ignored: ignoredWords(language), isSpecificsOnly });
  const checksNames = language !== 'de' && (limit === 'data' ? (language ?? 'en') === 'en' : !limit);
  const { bySentence, isCut } = specificsOf({ answer, sources, reading, checksNames, isData: limit === 'data' });

  const claims = reading.sentences.map((sentence, index) => claimOf(sentence, bySentence[index]!));
  if (/ been | have |['’]ve /.test(answer) && hasOnlyLooked(turn)) markActions(answer, claims, documents);
  if (limit === 'data' && turn.toolCalls.length > 0 && reportsState(answer) && hasOnlyLooked(turn))
    markStates(answer, claims, documents);
  return { answer, documents, claims, language, limit, isCut, isSpecificsOnly };
}
