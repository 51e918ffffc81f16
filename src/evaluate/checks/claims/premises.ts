// Picks the few source sentences that a model is shown with a claim. A model's cost grows with what it reads.
import { isObject, tryParseJson } from '../../../model/json.ts';
import { scanTerms } from '../../../model/terms.ts';
import { wordsOfName } from '../tool-calls.ts';
import { ignoredWords } from './ignored-words.ts';
import { spansOf } from './sentences.ts';

interface Passage {
  text: string;
  terms: Set<number | string>;
}

/** Only this much of the sources is searched for passages to show the model. */
const MOST_CHARACTERS = 100_000;
const LONGEST_PASSAGE = 300;
const LONGEST_PREMISE = 340;
const MOST_PASSAGES = 3;
/** A further passage is added only if it brings this share of what the first one matched. */
const LEAST_GAIN = 0.25;

/** A model was trained on sentences, so `{"warranty": "12 months"}` becomes "The warranty is 12 months." */
function statementsOf(value: unknown, key: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => statementsOf(item, key));
  if (isObject(value)) return Object.entries(value).flatMap(([name, inner]) => statementsOf(inner, name));
  const text = String(value);
  return key === '' || text.length > 60 ? [text] : [`The ${wordsOfName(key)} is ${text}.`];
}

function passageOf(text: string): Passage {
  const ignored = ignoredWords('en');
  const terms = new Set<number | string>();
  scanTerms(text, {
    word(stem, whole) {
      if (!ignored.has(whole)) terms.add(stem);
    },
    number: (start, end) => void terms.add(text.slice(start, end)),
  });
  return { text, terms };
}

function passagesOf(documents: string[]): Passage[] {
  let room = MOST_CHARACTERS;
  return documents
    .toReversed()
    .filter(({ length }) => length <= room && (room -= length) >= 0)
    .flatMap((document) => statementsOf((/^\s*[[{]/.test(document) && tryParseJson(document)) || document, ''))
    .flatMap((text) => spansOf(text).map(({ start, end }) => text.slice(start, end)))
    .flatMap(
      (sentence) =>
        sentence.match(new RegExp(`\\S.{0,${LONGEST_PASSAGE}}(?=\\s|$)|\\S{1,${LONGEST_PASSAGE}}`, 'g')) ?? [],
    )
    .map(passageOf);
}

/** For each claim, the passages that between them share its rarest words. Empty where none shares any. */
export function premisesFor(claims: string[], documents: string[]): string[] {
  const passages = passagesOf(documents);
  return claims.map((claim) => {
    const wanted = new Map(
      [...passageOf(claim).terms].map((term) => [
        term,
        1 / Math.sqrt(passages.filter(({ terms }) => terms.has(term)).length),
      ]),
    );
    const chosen = new Set<Passage>();
    let [firstGain, length] = [0, 0];
    while (chosen.size < MOST_PASSAGES) {
      let best: { passage?: Passage; gain: number } = { gain: firstGain * LEAST_GAIN };
      for (const passage of passages) {
        let gain = 0;
        for (const [term, weight] of wanted) if (passage.terms.has(term)) gain += weight;
        if (gain > best.gain && length + passage.text.length <= LONGEST_PREMISE) best = { passage, gain };
      }
      if (!best.passage) break;
      chosen.add(best.passage);
      firstGain ||= best.gain;
      length += best.passage.text.length;
      for (const term of best.passage.terms) wanted.delete(term);
    }
    return passages
      .filter((passage) => chosen.has(passage))
      .map(({ text }) => text)
      .join(' ');
  });
}
