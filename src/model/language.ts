/**
 * The commonest words of each language in the Latin script. They identify the language, and say nothing of the topic.
 */
export const FUNCTION_WORDS: Record<string, string> = {
  en: `a about after again all also am an and any anything are as at be because been before being but by can could d did do
    does doing for from had has have having he hello her here hey hi him his how i if in into is it its just like ll m may me
    might much my need of ok okay on or our please re s she should so some something sure t thank thanks that the their them then
    there these they this those to us ve very want was we were what when where which who why will with would yes you your`,
  de: `aber als am an auch auf aus bei bin bis bitte danke das dass dem den der des die du ein eine einem einen einer es
    für gibt habe haben hallo hat ich ihnen ihr ihre ihren im in ist ja kann kein keine können mein meine meinem meinen
    meiner mich mir mit möchte nach nicht noch nur oder sich sie sind und von wann war warum was welche wenn werden wie
    wir wird wo wurde zu zum zur über`,
  nl: `aan al als alstublieft bedankt ben bij binnen dat de deze die dit een en er geen graag hallo heb hebben heeft het
    hoe ik in is ja je jouw jullie kan kun kunnen kunt maar me met mij mijn moet naar niet nog of om ook op te tot u uit
    uw van voor waar waarom wanneer was wat we welke wij wil worden wordt zijn`,
  fr: `a ai au aux avec avez bonjour c ce ces cette comment d dans de des du elle en est et il j je l la le les leur ma
    mais me merci mes mon n ne nous ont ou oui où par pas peut peux plus pour pourquoi pouvez puis qu quand que quel
    quelle qui s sera si sont sous suis sur un une vos votre voudrais vous y à était`,
  es: `a al como con cuál cuándo cuánto cómo de del dónde el en es esta este está están favor fue gracias ha han hay he
    hola la las lo los me mi mis más necesito no o para pero por puede puedo que quiero qué se si son su sus sí tengo
    tiene tu un una usted y yo`,
  it: `a al alla che ci ciao come con da dei del della di dove e entro gli grazie ha hanno ho i il in la le lo ma mi mia
    mio nel non per perché più posso può qual quando quanto questo se si sono su sua suo tuo un una vorrei è`,
  pt: `a ao as com como da das de do dos e em essa esse esta está eu foi mais mas me meu minha na no não o obrigado olá
    onde os ou para pode por posso preciso qual quando quanto que quero se seu sim sua são tem tenho um uma você é`,
  sv: `att av den det du en ett för har hej hur i inte jag kan med men mig min mina mitt ni när och om på ska som tack till vad
    var varför vi vill är`,
  pl: `aby ale chcę co czy dla dlaczego do dziękuję gdzie i jak jest kiedy mam mi mnie mogę moja moje mój na nie o od po proszę
    się są to w z za że`,
  tr: `ama ben benim bir bu için ile istiyorum lütfen merhaba mi mu mı nasıl ne neden nedir nerede teşekkürler var ve çok`,
  id: `ada apa apakah atau bagaimana bisa dan dari dengan di ini ingin itu kami kapan ke mengapa saya sudah tidak tolong untuk
    yang`,
};

const LANGUAGES = Object.keys(FUNCTION_WORDS);
/** As indexes into `LANGUAGES`. */
const LANGUAGES_OF_WORD = new Map<string, number[]>();
for (const [language, words] of Object.values(FUNCTION_WORDS).entries()) {
  for (const word of words.split(/\s+/))
    LANGUAGES_OF_WORD.set(word, [...(LANGUAGES_OF_WORD.get(word) ?? []), language]);
}

/** Scripts with their main language. Kana come before Han, because Japanese is written in both. */
const SCRIPTS: [string, RegExp][] = [
  ['ja', /[\p{sc=Hiragana}\p{sc=Katakana}]/u],
  ['ko', /\p{sc=Hangul}/u],
  ['zh', /\p{sc=Han}/u],
  ['uk', /[іїєґ]/u],
  ['ru', /\p{sc=Cyrillic}/u],
  ['fa', /[پچژگ]/u],
  ['ar', /\p{sc=Arabic}/u],
  ['he', /\p{sc=Hebrew}/u],
  ['el', /\p{sc=Greek}/u],
  ['hi', /\p{sc=Devanagari}/u],
  ['th', /\p{sc=Thai}/u],
];

export function isFunctionWord(word: string, language: string | null): boolean {
  const languages = LANGUAGES_OF_WORD.get(word);
  return languages !== undefined && (language === null || languages.includes(LANGUAGES.indexOf(language)));
}

/** The ISO 639-1 code of the language of these lower-case words, or null where they do not show it. */
export function languageOf(words: string[]): string | null {
  const otherScript = words.filter((word) => word.charCodeAt(0) > 0x36f);
  if (otherScript.length > words.length / 3) {
    const text = otherScript.join('');
    return SCRIPTS.find(([, script]) => script.test(text))?.[0] ?? null;
  }
  const votes = LANGUAGES.map(() => 0);
  let voters = 0;
  for (const word of words) {
    const languages = LANGUAGES_OF_WORD.get(word);
    if (!languages) continue;
    voters++;
    for (const language of languages) votes[language]! += 1 / languages.length;
  }
  const most = Math.max(...votes);
  if (votes.filter((share) => most - share < 0.75).length > 1) return null;
  const best = LANGUAGES[votes.indexOf(most)]!;
  // Many of these are English words too, as in "$50 per passenger", so one of them alone proves little.
  return best === 'en' || voters > 1 || words.length < 3 || /[^a-z\d]/.test(words.join('')) ? best : null;
}
