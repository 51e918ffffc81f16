import { plainWords } from '../evaluate/metrics/words.ts';

const ACCENTS = /(?<=\p{sc=Latin})\p{M}+/gu;
const HANGUL = /\p{sc=Hangul}/gu;

/**
 * The words by which text is indexed and sought. Case, accents, character width and a plural s do not count.
 * Chinese, Japanese and Korean go by the character, so any part of a sentence is a phrase.
 */
export function searchWords(text: string): string[] {
  const plain = /[\u0080-\uffff]/.test(text)
    ? text.normalize('NFKD').replace(ACCENTS, '').normalize('NFC').replace(HANGUL, ' $& ')
    : text;
  return plainWords(plain).map((word) => (word.length > 3 && word.endsWith('s') ? word.slice(0, -1) : word));
}
