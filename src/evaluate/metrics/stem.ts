import { stemmer } from 'stemmer';

const IRREGULAR = new Map([
  ...['sky', 'news', 'howe', 'inning', 'outing', 'canning', 'proceed', 'exceed', 'succeed'].map(
    (word) => [word, word] as const,
  ),
  ...['inning', 'outing', 'canning'].map((word) => [`${word}s`, word] as const),
  ...['d', 'l', 't'].map((letter) => [`${letter}ying`, `${letter}ie`] as const),
  ['skies', 'sky'],
]);
const LONGEST_WORD = 64;

/** Porter's stem of a lower-case word, with NLTK's amendments for short words and a final y. */
export function stemOf(word: string): string {
  if (word.length <= 2 || word.length > LONGEST_WORD) return word;
  const irregular = IRREGULAR.get(word);
  if (irregular) return irregular;
  if (/^.ie[sd]$/.test(word)) return word.slice(0, 3);
  const stem = stemmer(
    word.replace(/(?<=[aeiouy].*[^aeiou].*al)ly$/, '').replace(/(?<=[aeiouy].*[^aeiou].*ful)ly$/, ''),
  );
  if (/[aeiou]i$/.test(stem) && word[stem.length - 1] === 'y') return `${stem.slice(0, -1)}y`;
  if (/^[^aeiouy]{2,}y$/.test(stem)) return `${stem.slice(0, -1)}i`;
  return /^[aeiou][^aeiou]$/.test(stem) && /^..(?:e|ing)/.test(word) ? `${stem}e` : stem;
}
