// Reads words and numbers out of a text in one pass, without making a string of any. Every turn's whole history goes
// through here, so this loop is most of what `claims_supported` costs.

export interface TermVisitor {
  /** `stem` is a hash that the forms of one word share. `whole` is a hash of the word as written, in lower case. */
  word(stem: number, whole: number, start: number, end: number): void;
  number(start: number, end: number): void;
}

/** A stem is at most this many letters of a word without its ending. That suits most languages, with no dictionary. */
const STEM_LENGTH = 5;
const [NONE, DIGIT, IDEOGRAPH] = [0, 1, 2];
const BACKSLASH = 92;
const FILTER_MASK = 0xfff;

/** For each UTF-16 unit: one of the three classes above, or the letter in lower case without its accent. */
const CLASSES = new Uint16Array(0x10000).fill(0xffff);

function classify(code: number): number {
  const character = String.fromCharCode(code);
  if (code >= 48 && code <= 57) return DIGIT;
  if (/[\p{sc=Han}\p{sc=Katakana}ー\p{sc=Thai}]/u.test(character)) return IDEOGRAPH;
  // Hiragana mostly spells endings and particles.
  if (!/[\p{L}\p{M}]/u.test(character) || /\p{sc=Hiragana}/u.test(character)) return NONE;
  return character
    .toLowerCase()
    .normalize(code < 0x2000 ? 'NFD' : 'NFC')
    .charCodeAt(0);
}

function classAt(text: string, index: number): number {
  if (index >= text.length) return NONE;
  const code = text.charCodeAt(index);
  const known = CLASSES[code]!;
  return known === 0xffff ? (CLASSES[code] = classify(code)) : known;
}

/** Thirty bits, which V8 keeps as a small integer. */
const mix = (hash: number, letter: number): number => (Math.imul(hash, 0x01000193) ^ letter) & 0x3fffffff;

/** The length of a word without a final -s, -ed, -ing, -e or -y. */
function lengthWithoutEnding(text: string, start: number, end: number): number {
  const endsIn = (letter: number, back: number): boolean => (text.charCodeAt(end - back) | 32) === letter;
  if (end - start > 3 && endsIn(115, 1) && !endsIn(115, 2)) end--;
  if (end - start > 5 && endsIn(103, 1) && endsIn(110, 2) && endsIn(105, 3)) end -= 3;
  else if (end - start > 4 && endsIn(100, 1) && endsIn(101, 2)) end -= 2;
  else if (end - start > 3 && endsIn(101, 1)) end--;
  return end - start > 3 && (endsIn(121, 1) || endsIn(105, 1)) ? end - start - 1 : end - start;
}

/** A few bits of the first letters of the word at `start`, which all words with one stem share. */
export function openingAt(text: string, start: number): number {
  const second = classAt(text, start + 1);
  const third = second > IDEOGRAPH && second < 0xac00 ? classAt(text, start + 2) : NONE;
  return (classAt(text, start) * 961 + second * 31 + (third > IDEOGRAPH ? third : NONE)) & FILTER_MASK;
}

/** Builds a bit filter that accepts the words of `text` and few others, so that most words of a source need no hash. */
export function filterFor(text: string): Uint8Array {
  const filter = new Uint8Array(FILTER_MASK + 1);
  scanTerms(text, { word: (_stem, _whole, start) => void (filter[openingAt(text, start)] = 1), number() {} });
  return filter;
}

export function scanTerms(text: string, visitor: TermVisitor, filter?: Uint8Array): void {
  for (let index = 0; index < text.length;) {
    const start = index;
    let letter = classAt(text, index);
    if (letter === NONE) {
      // In JSON text, the n of an escaped line break belongs to no word.
      index += text.charCodeAt(index) === BACKSLASH && 'nrt'.includes(text[index + 1] ?? ' ') ? 2 : 1;
    } else if (letter === DIGIT) {
      do index++;
      while (classAt(text, index) === DIGIT || (classAt(text, index + 1) === DIGIT && '.,:'.includes(text[index]!)));
      visitor.number(start, index);
    } else if (letter === IDEOGRAPH) {
      // These scripts have no spaces, so each two characters in a row stand for a word.
      if (classAt(text, ++index) !== IDEOGRAPH) continue;
      const pair = mix(mix(1, text.charCodeAt(start)), text.charCodeAt(index));
      visitor.word(pair, pair, start, index + 1);
    } else if (filter && filter[openingAt(text, start)] === 0) {
      // This is the hot loop, so lower-case ASCII letters skip the lookup table.
      let code: number;
      do code = ++index < text.length ? text.charCodeAt(index) : 0;
      while ((code >= 97 && code <= 122) || (code > 64 && classAt(text, index) > IDEOGRAPH));
    } else {
      let whole = 1;
      for (; letter > IDEOGRAPH; letter = classAt(text, ++index)) whole = mix(whole, letter);
      // A Korean word is short, and ends in its particle.
      const longest = text.charCodeAt(start) >= 0xac00 ? 2 : STEM_LENGTH;
      const length = Math.min(longest, lengthWithoutEnding(text, start, index));
      let stem = length === index - start ? whole : 1;
      if (stem === 1) for (let at = start; at < start + length; at++) stem = mix(stem, classAt(text, at));
      visitor.word(stem, whole, start, index);
    }
  }
}

/** The hashes of the words in `text` as they are written, in order. */
export function hashesOf(text: string): number[] {
  const hashes: number[] = [];
  scanTerms(text, { word: (_stem, whole) => void hashes.push(whole), number() {} });
  return hashes;
}
