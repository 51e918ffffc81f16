// Reads words and numbers out of a text in one pass, without making a string of any. Every turn's whole history goes
// through here, so this loop is most of what `claims_supported` costs.

export interface TermVisitor {
  /** `stem` is a hash that the forms of one word share. `whole` is a hash of the word as written, in lower case. */
  word(stem: number, whole: number, start: number, end: number): void;
  number(start: number, end: number): void;
}

/** A stem is at most this many letters of a word without its ending. That suits most languages, with no dictionary. */
const STEM_LENGTH = 5;
const NONE = 0;
const DIGIT = 1;
const IDEOGRAPH = 2;
const [D, E, G, I, N, S, Y] = Buffer.from('deginsy');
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

function classOf(code: number): number {
  const known = CLASSES[code]!;
  return known === 0xffff ? (CLASSES[code] = classify(code)) : known;
}

/** Zeros after a text's end, so that looking ahead needs no check. */
const PADDING = 3;
const SCRATCH = new Uint16Array(0x10000);
const SCRATCH_BYTES = Buffer.from(SCRATCH.buffer);

/** V8 keeps strings in several forms, which makes `charCodeAt` slow in a loop that sees them all. A copy is faster. */
function unitsOf(text: string): Uint16Array {
  const units = text.length + PADDING <= SCRATCH.length ? SCRATCH : new Uint16Array(text.length + PADDING);
  (units === SCRATCH ? SCRATCH_BYTES : Buffer.from(units.buffer)).write(text, 'utf16le');
  for (let index = 0; index < PADDING; index++) units[text.length + index] = 0;
  return units;
}

/** Thirty bits, which V8 keeps as a small integer. */
const mix = (hash: number, letter: number): number => (Math.imul(hash, 0x01000193) ^ letter) & 0x3fffffff;

/** The length of a word without a final -s, -ed, -ing, -e or -y. */
function lengthWithoutEnding(units: Uint16Array, start: number, end: number): number {
  if (end - start <= 3) return end - start;
  if ((units[end - 1]! | 32) === S && (units[end - 2]! | 32) !== S) end--;
  const last = units[end - 1]! | 32;
  const second = units[end - 2]! | 32;
  if (end - start > 5 && last === G && second === N && (units[end - 3]! | 32) === I) end -= 3;
  else if (end - start > 4 && last === D && second === E) end -= 2;
  else if (end - start > 3 && last === E) end--;
  const final = units[end - 1]! | 32;
  return end - start > 3 && (final === Y || final === I) ? end - start - 1 : end - start;
}

function openingOf(first: number, secondCode: number, thirdCode: number): number {
  const second = classOf(secondCode);
  const third = second > IDEOGRAPH && second < 0xac00 ? classOf(thirdCode) : NONE;
  return (first * 961 + second * 31 + (third > IDEOGRAPH ? third : NONE)) & FILTER_MASK;
}

/** A few bits of the first letters of the word at `start`, which all words with one stem share. */
export function openingAt(text: string, start: number): number {
  return openingOf(classOf(text.charCodeAt(start)), text.charCodeAt(start + 1) || 0, text.charCodeAt(start + 2) || 0);
}

/** Builds a bit filter that accepts the words of `text` and few others, so that most words of a source need no hash. */
export function filterFor(text: string): Uint8Array {
  const filter = new Uint8Array(FILTER_MASK + 1);
  scanTerms(text, { word: (_stem, _whole, start) => void (filter[openingAt(text, start)] = 1), number() {} });
  return filter;
}

/** A visitor must not scan another text meanwhile, since all scans share one buffer. */
export function scanTerms(text: string, visitor: TermVisitor, filter?: Uint8Array): void {
  const units = unitsOf(text);
  const { length } = text;
  for (let index = 0; index < length;) {
    const start = index;
    const code = units[index]!;
    let letter = classOf(code);
    if (letter === NONE) {
      // In JSON text, the n of an escaped line break belongs to no word.
      index += code === BACKSLASH && 'nrt'.includes(text[index + 1] ?? ' ') ? 2 : 1;
    } else if (letter === DIGIT) {
      do index++;
      while (
        classOf(units[index]!) === DIGIT ||
        (classOf(units[index + 1]!) === DIGIT && '.,:'.includes(text[index]!))
      );
      visitor.number(start, index);
    } else if (letter === IDEOGRAPH) {
      // These scripts have no spaces, so each two characters in a row stand for a word.
      if (classOf(units[++index]!) !== IDEOGRAPH) continue;
      const pair = mix(mix(1, code), units[index]!);
      visitor.word(pair, pair, start, index + 1);
    } else if (filter && filter[openingOf(letter, units[start + 1]!, units[start + 2]!)] === 0) {
      do index++;
      while (classOf(units[index]!) > IDEOGRAPH);
    } else {
      let whole = 1;
      for (; letter > IDEOGRAPH; letter = classOf(units[++index]!)) whole = mix(whole, letter);
      // A Korean word is short, and ends in its particle.
      const stemLength = Math.min(code >= 0xac00 ? 2 : STEM_LENGTH, lengthWithoutEnding(units, start, index));
      let stem = stemLength === index - start ? whole : 1;
      if (stem === 1) for (let at = start; at < start + stemLength; at++) stem = mix(stem, classOf(units[at]!));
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
