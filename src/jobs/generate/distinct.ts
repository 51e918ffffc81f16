/** The share of their words at which two requests count as one. */
const ALIKE = 0.85;

const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

function wordsOf(text: string): Set<string> {
  const segments = Iterator.from(segmenter.segment(text.slice(0, 4000).normalize('NFKC').toLowerCase()));
  return new Set(segments.filter(({ isWordLike }) => isWordLike).map(({ segment }) => segment));
}

/** Gives a test that is true of a text unless it repeats an earlier one, give or take case, punctuation and a word. */
export function distinctTexts(): (text: string) => boolean {
  const seen: Set<string>[] = [];
  return (text) => {
    const words = wordsOf(text);
    const repeats = (other: Set<string>): boolean => {
      const shared = words.intersection(other).size;
      return shared >= ALIKE * (words.size + other.size - shared);
    };
    if (words.size === 0 || seen.some(repeats)) return false;
    seen.push(words);
    return true;
  };
}
