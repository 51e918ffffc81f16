// Notices a text that a check cannot read, or cannot compare with another.
import { FUNCTION_WORDS, languageOf } from '../../model/language.ts';
import { skipped, type Outcome } from '../../model/result.ts';
import { isAscii, plainWords } from '../metrics/words.ts';

export const OTHER_LANGUAGE: Outcome = skipped(
  'missing_input',
  'The answer is in another language than its sources, so their words cannot be compared.',
);

/** The languages in which `refusal` and `user_frustration` know some phrases. They know far more in English. */
export const PHRASE_LANGUAGES: Set<string> = new Set(['en', 'de', 'nl', 'fr', 'es', 'it', 'pt', 'ja', 'zh']);

const SAMPLE = 160;
const MOST_DOCUMENTS = 8;

/** The language of a text's opening: "other" where it is unknown but plainly not English, and undefined where it may be. */
export function openingLanguage(text: string): string | undefined {
  const sample = text.slice(0, SAMPLE);
  const words = plainWords(sample);
  const language = languageOf(words);
  if (language !== null && language !== 'en') return language;
  const foreign = isAscii(sample) ? 0 : words.filter((word) => !isAscii(word)).length;
  return foreign > 1 && foreign >= words.length / (language ? 3 : 5) ? 'other' : (language ?? undefined);
}

/** Whether an answer in `language` shares no language with its documents. Data without sentences counts as English. */
export function isForeignTo(language: string | undefined, documents: string[]): boolean {
  return !documents.slice(0, MOST_DOCUMENTS).some((document) => {
    const theirs = openingLanguage(document);
    if (language === undefined) return theirs === undefined || theirs in FUNCTION_WORDS;
    return theirs === undefined ? language === 'en' : theirs === language;
  });
}
