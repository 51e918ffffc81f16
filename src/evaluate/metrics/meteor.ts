import { nltkTokens } from './nltk-tokens.ts';
import { stemOf } from './stem.ts';
import { loadThesaurus, type Thesaurus } from './wordnet.ts';

export interface MeteorWeights {
  alpha: number;
  beta: number;
  gamma: number;
}

export const METEOR_WEIGHTS: MeteorWeights = { alpha: 0.9, beta: 3, gamma: 0.5 };

const UNMATCHED = -1;

/** For each response word, the position of its partner in the reference. Like NLTK, it pairs from the ends. */
function align(response: string[], reference: string[], synonymsOf: Thesaurus): Int32Array {
  const partners = new Int32Array(response.length).fill(UNMATCHED);
  const isTaken = new Uint8Array(reference.length);

  function pair(keyOf: (word: string) => string, matchesOf: (word: string) => string[]): void {
    const free = Map.groupBy(
      reference.keys().filter((position) => !isTaken[position]),
      (position) => keyOf(reference[position]!),
    );
    for (let index = response.length - 1; index >= 0 && free.size > 0; index--) {
      if (partners[index] !== UNMATCHED) continue;
      let latest: number[] | undefined;
      for (const key of matchesOf(response[index]!)) {
        const positions = free.get(key);
        if ((positions?.at(-1) ?? UNMATCHED) > (latest?.at(-1) ?? UNMATCHED)) latest = positions;
      }
      if (latest) isTaken[(partners[index] = latest.pop()!)] = 1;
    }
  }

  const stem = remembering(stemOf);
  pair(
    (word) => word,
    (word) => [word],
  );
  pair(stem, (word) => [stem(word)]);
  // NLTK looks up the stems, not the words.
  pair(
    stem,
    remembering((word) => synonymsOf(stem(word))),
  );
  return partners;
}

function remembering<Value>(compute: (word: string) => Value): (word: string) => Value {
  const known = new Map<string, Value>();
  return (word) => known.get(word) ?? known.set(word, compute(word)).get(word)!;
}

function meteor(
  responseText: string,
  referenceText: string,
  thesaurus: Thesaurus,
  { alpha, beta, gamma }: MeteorWeights,
): number {
  const response = nltkTokens(responseText).map((token) => token.toLowerCase());
  const reference = nltkTokens(referenceText).map((token) => token.toLowerCase());
  const partners = align(response, reference, thesaurus);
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
  const thesaurus = await loadThesaurus();
  return (response, reference) => meteor(response, reference, thesaurus, weights);
}
