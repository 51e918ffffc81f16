// Scripts that put no spaces between words. Each character is a token, or a whole sentence would be one.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const UNSPACED_CHARACTER = new RegExp(`[${UNSPACED}]\\p{M}{0,8}`, 'gu');
const WORD = new RegExp(
  `[${UNSPACED}]\\p{M}{0,8}|[[\\p{L}\\p{N}]--[${UNSPACED}]][[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]{0,999}`,
  'gv',
);
const OTHER_SCRIPT = String.raw`[[\p{L}\p{Nd}]--[\p{sc=Latin}\p{sc=Common}]]`;
const ROUGE_WORD = new RegExp(
  `[a-z\\d]+|[${UNSPACED}]\\p{M}{0,8}|${OTHER_SCRIPT}[[${OTHER_SCRIPT}\\p{M}]--[${UNSPACED}]]{0,999}`,
  'gv',
);
const WIDE_PUNCTUATION = /[\u3001-\u3003\u3008-\u301f・，：；！？（）．]/g;
const ARTICLE = /(?<![\p{L}\p{N}])(?:an?|the)(?![\p{L}\p{N}])/gu;

export function isAscii(text: string): boolean {
  return !/[\u0080-\uffff]/.test(text);
}

export function splitAtSpaces(text: string): string[] {
  const spaced = isAscii(text) ? text : text.replace(UNSPACED_CHARACTER, ' $& ');
  return spaced.match(/\S+/g) ?? [];
}

/** Lower-case runs of letters and digits, in any script. */
export function plainWords(text: string): string[] {
  return text.toLowerCase().match(isAscii(text) ? /[a-z\d]+/g : WORD) ?? [];
}

/** Foundry's F1 words: punctuation is deleted rather than split at, and English articles do not count. */
export function f1Words(text: string): string[] {
  const bare = text.toLowerCase().replace(/[!-/:-@[-`{-~]/g, '');
  return splitAtSpaces(bare.replace(WIDE_PUNCTUATION, ' ').replace(ARTICLE, ' '));
}

/** Foundry's ROUGE words for Latin text, where an accented letter separates. It drops other scripts; here they count. */
export function rougeWords(text: string): string[] {
  return isAscii(text) ? plainWords(text) : (text.toLowerCase().match(ROUGE_WORD) ?? []);
}
