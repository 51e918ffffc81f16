import { splitSentences } from './sentences.ts';
import { isAscii, splitAtSpaces } from './words.ts';

const OPENING_QUOTE = /^"|(?<=[ ([{<`])(?:"|'')/g;
const OPENING_APOSTROPHE = /(?<!\w)'(?=\w)(?!(?:re|ve|ll|[mtsdn])\b)/gi;
const STANDS_ALONE = /``?|\.{2,}|--|''|[;@#$%&?!*()[\]{}<>]|[:,](?!\d)/g;
const CLITIC = /(?<=[^'\s])(?:'(?:[sSmMdD]|ll|LL|re|RE|ve|VE)?|n't|N'T)(?='?(?:\s|$))/g;
const FUSED_WORDS =
  /\b(can(?=not\b)|d(?='ye\b)|(?:gim|lem)(?=me\b)|gon(?=na\b)|got(?=ta\b)|more(?='n\b)|wan(?=na(?:\s|$)))('?[a-z]+)/gi;

/** A period is a token only at the end of its sentence, where quotes and brackets may follow it. */
function detachFinalPeriod(sentence: string): string {
  const index = sentence.lastIndexOf('.');
  const isFinal = index > 0 && sentence[index - 1] !== '.' && /^[\])}>"' ]*$/.test(sentence.slice(index + 1));
  return isFinal ? `${sentence.slice(0, index)} . ${sentence.slice(index + 1)}` : sentence;
}

/** The Penn Treebank's conventions: `don't` is `do` and `n't`, and opening and closing quotes differ. */
function spaceTreebankTokens(sentence: string): string {
  return detachFinalPeriod(sentence.replace(OPENING_QUOTE, ' `` ').replace(OPENING_APOSTROPHE, "' "))
    .replace(STANDS_ALONE, ' $& ')
    .replaceAll('"', " '' ")
    .replace(CLITIC, ' $&')
    .replace(FUSED_WORDS, ' $1 $2 ');
}

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** NIST's international rules: text parts where it enters or leaves ASCII, around symbols, and at punctuation not in a number. */
function spaceNistTokens(text: string): string {
  return text
    .replace(/&(amp|lt|gt|quot|apos);/g, (_entity, name: string) => ENTITIES[name]!)
    .replace(/[\u0080-\uffff]+/g, ' $& ')
    .replace(/([^\p{N}\s])(\p{P})/gu, '$1 $2 ')
    .replace(/(\p{P})([^\p{N}\s])/gu, ' $1 $2')
    .replace(/[\p{S}&&[\0-\uffff]]/gv, ' $& ');
}

/** The tokens that Foundry gives to BLEU, GLEU and METEOR. Like Foundry, it picks the rules by the text. */
export function nltkTokens(text: string): string[] {
  return splitAtSpaces(isAscii(text) ? splitSentences(text).map(spaceTreebankTokens).join(' ') : spaceNistTokens(text));
}
