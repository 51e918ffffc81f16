// Just enough knowledge of languages to leave function words out, and to notice that two texts cannot be compared.
import { skipped, type Outcome } from '../../model/result.ts';

export const OTHER_LANGUAGE: Outcome = skipped(
  'missing_input',
  'The answer is in another language than its sources, so their words cannot be compared.',
);

export const FUNCTION_WORDS: Record<string, string> = {
  en: `the a an and or but if then than so as of to in on at by for with from into onto over under about after before
    between through during without within up down out off is are was were be been being am has have had having do does
    did will would can could may might must shall should not no nor it its this that these those there here they them
    their he him his she her we us our you your i me my who whom whose which what when where why how while also too very
    just only both each any all some such other more most many much few own same because until since though although
    however therefore additionally furthermore moreover overall finally including include includes s t d ll re ve m yes`,
  de: `der die das den dem des ein eine einen einem einer und oder aber wenn ist sind war wird werden wurde hat haben kann
    können nicht kein keine sie ihr ihre ihren ihnen wir ich es sich mit von zu zum zur für auf aus bei nach im in an am
    auch noch nur dass wie als bis über innerhalb beträgt gibt`,
  nl: `de het een en of maar als is zijn was wordt worden heeft hebben kan kunt kunnen niet geen u uw je jouw wij we ik met
    van te voor op uit bij naar in aan ook nog dat die dit deze er om tot binnen`,
  fr: `le la les un une des du de et ou mais si est sont était sera a ont peut pouvez ne pas vous votre vos nous je il elle
    avec pour sur dans par en au aux ce cette qui que qu l d à plus sous`,
  es: `el la los las un una de del y o pero si es son está están fue ha han puede no usted su sus tu con para por en al
    este esta que se lo más como tiene`,
  it: `il lo la i gli le un una di del della dei e o ma se è sono ha hanno può non suo sua tuo con per su in da al alla
    questo che si più come entro`,
  pt: `o a os as um uma de do da dos das e ou mas se é são está foi tem pode não você seu sua com para por em no na ao este
    que mais como`,
};

const LANGUAGES_BY_WORD = Map.groupBy(
  Object.entries(FUNCTION_WORDS).flatMap(([language, words]) => words.split(/\s+/).map((word) => ({ language, word }))),
  ({ word }) => word,
);
const SCRIPTS = Object.entries({
  ja: /[\p{sc=Hiragana}\p{sc=Katakana}]/gu,
  zh: /\p{sc=Han}/gu,
  ko: /\p{sc=Hangul}/gu,
  cyrillic: /\p{sc=Cyrillic}/gu,
  greek: /\p{sc=Greek}/gu,
  arabic: /\p{sc=Arabic}/gu,
  hebrew: /\p{sc=Hebrew}/gu,
  devanagari: /\p{sc=Devanagari}/gu,
  thai: /\p{sc=Thai}/gu,
  other: /[\u0980-\u0dff\u0e80-\u137f\u1780-\u17ff\u0530-\u058f]/g,
});
const SAMPLE = 160;
const MOST_DOCUMENTS = 8;

/** A language's code or a script's name, by the text's opening. Undefined where that has too little to go by. */
export function languageOf(text: string): string | undefined {
  const sample = text.slice(0, SAMPLE).toLowerCase();
  if (/[\u0370-\u1dff\u3040-\ud7af]/.test(sample)) {
    const script = SCRIPTS.find(([, letters]) => (sample.match(letters)?.length ?? 0) > sample.length / 8);
    if (script) return script[0];
  }
  const words = sample.match(/[a-zß-ÿ\u0100-\u024f\u1e00-\u1eff]+/g) ?? [];
  const votes: Record<string, number> = { en: 0 };
  let best = 'en';
  for (const word of words) {
    for (const { language } of LANGUAGES_BY_WORD.get(word) ?? []) {
      votes[language] = (votes[language] ?? 0) + 1;
      if (votes[language] > votes[best]!) best = language;
    }
  }
  const accented = words.filter((word) => /[^a-z]/.test(word)).length;
  if (votes[best]! < words.length / 5 && accented > 1 && accented >= words.length / 5) return 'other latin';
  return votes[best]! >= (best === 'en' ? 1 : 2) || (votes[best] === 1 && accented > 0) ? best : undefined;
}

/** Whether an answer in `language` shares no language with its documents. Data without sentences counts as English. */
export function isForeignTo(language: string | undefined, documents: string[]): boolean {
  const isLatin = (code: string): boolean => code in FUNCTION_WORDS;
  return !documents.slice(0, MOST_DOCUMENTS).some((document) => {
    const theirs = languageOf(document);
    if (language === undefined) return theirs === undefined || isLatin(theirs);
    return theirs === undefined ? language === 'en' : theirs === language;
  });
}

/** The languages in which `refusal` and `user_frustration` know some phrases. They know far more in English. */
export const PHRASE_LANGUAGES: Set<string> = new Set([...Object.keys(FUNCTION_WORDS), 'ja', 'zh']);
