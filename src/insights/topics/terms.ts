import { crc32 } from 'node:zlib';
import { stemOf } from '../../evaluate/metrics/stem.ts';
import { plainWords } from '../../evaluate/metrics/words.ts';
import { isFunctionWord, languageOf } from '../../model/language.ts';
import { rememberWords } from '../../model/remember-words.ts';
import { ASKS, ENGLISH_FILLER, REPLY_WORDS } from './filler.ts';

/** A word that can carry a topic. */
export interface Term {
  /** A hash that the forms of one word share, such as "arrive" and "arrived". */
  key: number;
  word: string;
}

/** The start of a long message says what it is about. */
export const LONGEST_SUBJECT = 600;
const LONGEST_WORD = 30;
/** Outside English, words that start alike are taken to be forms of one word. */
const STEM_LENGTH = 6;

/** Addresses and anything with a digit in it identify a case or a person, never a topic. */
const IDENTIFIER = /(?:(?<![\w.+-])[\w.+-]+)?(?:@|:\/\/)\S+|(?:(?<![a-z_#-])[a-z_#-]+)?\d[\w-]*/gi;
const STATES_IDENTIFIER = /(?:\b(?:is|ist|est|es|är)|:) [\w.+#-]{0,64}[\d@]/i;
const NEGATION = /\b(?:[a-z]{2,6}n['’]t|cannot)\b/gi;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
/** Japanese writes its particles and endings in hiragana. */
const HIRAGANA_ONLY = /^\p{sc=Hiragana}+$/u;

let segmenter: Intl.Segmenter | undefined;

function wordsOf(text: string): string[] {
  if (!UNSPACED.test(text)) return plainWords(text);
  segmenter ??= new Intl.Segmenter(undefined, { granularity: 'word' });
  return [...segmenter.segment(text.toLowerCase())]
    .filter(({ isWordLike, segment }) => isWordLike && !HIRAGANA_ONLY.test(segment))
    .map(({ segment }) => segment);
}

/** 30 bits, since V8 looks up such small integers without allocating. */
const termOf = (word: string, stem: string): Term => ({ key: crc32(stem) >>> 2, word });
const englishTerm = rememberWords((word) => termOf(word, stemOf(word)));
const otherTerm = rememberWords((word) => termOf(word, word.slice(0, STEM_LENGTH)));

export function termsOf(text: string): Term[] {
  const words = wordsOf(text.slice(0, LONGEST_SUBJECT).replace(IDENTIFIER, ' ').replace(NEGATION, 'not'));
  const language = languageOf(words);
  const isEnglish = language === null || language === 'en';
  return words
    .filter((word) => word.length > 1 && word.length <= LONGEST_WORD && !isFunctionWord(word, language ?? 'en'))
    .filter((word) => !(isEnglish && ENGLISH_FILLER.has(word)))
    .map(isEnglish ? englishTerm : otherTerm);
}

const FEWEST_TERMS = 2;
/** Such as the "order" and "number" around an identifier. */
const MOST_LABEL_TERMS = 5;

/**
 * Whether a message only answers or thanks the agent, as "yes please" and "my order number is 4471" do. It is then about
 * whatever was asked before.
 */
export function isFollowUp(text: string, terms: Term[] = termsOf(text)): boolean {
  if (terms.length < FEWEST_TERMS) return true;
  const start = text.slice(0, LONGEST_SUBJECT);
  if (ASKS.test(start)) return false;
  const opening = /\p{L}+/u.exec(start)?.[0].toLowerCase() ?? '';
  return REPLY_WORDS.has(opening) || (terms.length <= MOST_LABEL_TERMS && STATES_IDENTIFIER.test(start));
}
