import { nltkTokens } from './nltk-tokens.ts';
import { ngramOverlaps, precisionRecall, subsequenceOverlap, type Overlap } from './overlap.ts';
import { f1Words, plainWords, rougeWords } from './words.ts';

export function wordOverlap(response: string, reference: string): Overlap {
  return ngramOverlaps(f1Words(response), f1Words(reference), 1)[0]!;
}

/** Sentence BLEU with Chen and Cherry's fourth smoothing method. */
export function bleu(response: string, reference: string): number {
  const overlaps = ngramOverlaps(nltkTokens(response), nltkTokens(reference), 4);
  const words = overlaps[0]!;
  if (words.shared === 0) return 0;
  let emptyOrders = 0;
  let logSum = 0;
  for (const { shared, response: total } of overlaps) {
    const smoothed = shared > 0 ? shared : Math.log(words.response) / (5 * 2 ** ++emptyOrders);
    if (smoothed > 0) logSum += Math.log(smoothed / Math.max(1, total));
  }
  const brevityPenalty = Math.min(1, Math.exp(1 - words.reference / words.response));
  return brevityPenalty * Math.exp(logSum / overlaps.length);
}

export function gleu(response: string, reference: string): number {
  const overlaps = ngramOverlaps(nltkTokens(response), nltkTokens(reference), 4);
  const total = (key: keyof Overlap): number => overlaps.reduce((sum, overlap) => sum + overlap[key], 0);
  return total('shared') / Math.max(1, total('response'), total('reference'));
}

/** `variant` is `1` to `5`, or `L`. Undefined where two texts are too long to align. */
export function rougeOverlap(response: string, reference: string, variant: string): Overlap | undefined {
  const words = [rougeWords(response), rougeWords(reference)] as const;
  return variant === 'L' ? subsequenceOverlap(...words) : ngramOverlaps(...words, Number(variant)).at(-1);
}

/** The share of characters that need no insertion or deletion. Undefined where two texts are too long to align. */
export function fuzzyMatch(response: string, reference: string): number | undefined {
  if (response === reference) return 1;
  const overlap = subsequenceOverlap(Array.from(response), Array.from(reference));
  return overlap && precisionRecall(overlap).f1;
}

/** The cosine between the two texts' word counts. */
export function wordCosine(response: string, reference: string): number {
  const countsOf = (text: string): Map<string, number> => {
    const counts = new Map<string, number>();
    for (const word of plainWords(text)) counts.set(word, (counts.get(word) ?? 0) + 1);
    return counts;
  };
  const dot = (a: Map<string, number>, b: Map<string, number>): number =>
    a.entries().reduce((sum, [word, count]) => sum + count * (b.get(word) ?? 0), 0);
  const [a, b] = [countsOf(response), countsOf(reference)];
  return dot(a, b) / (Math.sqrt(dot(a, a) * dot(b, b)) || 1);
}
