import { nltkTokens } from './nltk-tokens.ts';
import { stemOf } from './stem.ts';

export interface MeteorWeights {
  alpha: number;
  beta: number;
  gamma: number;
}

export const METEOR_WEIGHTS: MeteorWeights = { alpha: 0.9, beta: 3, gamma: 0.5 };

const UNMATCHED = -1;

/** For each response word, the position of its partner in the reference. Like NLTK, it pairs from the ends. */
function align(response: string[], reference: string[]): Int32Array {
  const partners = new Int32Array(response.length).fill(UNMATCHED);
  const isTaken = new Uint8Array(reference.length);
  const stems = new Map<string, string>();
  const stem = (word: string): string => stems.get(word) ?? stems.set(word, stemOf(word)).get(word)!;

  for (const keyOf of [(word: string) => word, stem]) {
    const free = Map.groupBy(
      reference.keys().filter((position) => !isTaken[position]),
      (position) => keyOf(reference[position]!),
    );
    for (let index = response.length - 1; index >= 0; index--) {
      const position = partners[index] === UNMATCHED ? free.get(keyOf(response[index]!))?.pop() : undefined;
      if (position === undefined) continue;
      partners[index] = position;
      isTaken[position] = 1;
    }
  }
  return partners;
}

function meteor(responseText: string, referenceText: string, { alpha, beta, gamma }: MeteorWeights): number {
  const response = nltkTokens(responseText).map((token) => token.toLowerCase());
  const reference = nltkTokens(referenceText).map((token) => token.toLowerCase());
  const partners = align(response, reference);
  let matches = 0;
  let chunks = 0;
  partners.forEach((position, index) => {
    if (position === UNMATCHED) return;
    matches++;
    if (position === 0 || partners[index - 1] !== position - 1) chunks++;
  });
  if (matches === 0) return 0;
  const precision = matches / response.length;
  const recall = matches / reference.length;
  const mean = (precision * recall) / (alpha * precision + (1 - alpha) * recall);
  return mean * (1 - gamma * (chunks / matches) ** beta);
}

export async function loadMeteor(weights: MeteorWeights): Promise<(response: string, reference: string) => number> {
  return (response, reference) => meteor(response, reference, weights);
}
