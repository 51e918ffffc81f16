import { stemOf } from '../../evaluate/metrics/stem.ts';
import { plainWords } from '../../evaluate/metrics/words.ts';
import { isFunctionWord, languageOf } from '../../model/language.ts';

/** A word that can carry a topic. */
export interface Term {
  /** Shared by the forms of one word, such as "arrive" and "arrived". */
  key: string;
  word: string;
}

/** The start of a long message says what it is about. */
export const LONGEST_SUBJECT = 600;
const LONGEST_WORD = 30;
/** Outside English, words that start alike are taken to be forms of one word. */
const STEM_LENGTH = 6;

/** Addresses and anything with a digit in it identify a case or a person, never a topic. */
const IDENTIFIER = /[\w.+-]{0,64}(?:@|:\/\/)\S+|[a-z_#-]{0,32}\d[\w-]*/gi;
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

export function termsOf(text: string): Term[] {
  const words = wordsOf(text.slice(0, LONGEST_SUBJECT).replace(IDENTIFIER, ' ').replace(NEGATION, 'not'));
  const language = languageOf(words);
  const isEnglish = language === null || language === 'en';
  return words
    .filter((word) => word.length > 1 && word.length <= LONGEST_WORD && !isFunctionWord(word, language ?? 'en'))
    .map((word) => ({ key: isEnglish ? stemOf(word) : word.slice(0, STEM_LENGTH), word }));
}
