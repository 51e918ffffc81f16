// Looks an answer's words and numbers up in its sources. The answer is indexed and the sources are streamed past it,
// so a long history costs one pass and no memory.
import { textBefore } from '../../../privacy/finding.ts';
import { NUMBER_WORD_FILTER, readingsOf, VALUES_OF_WORDS } from './numbers.ts';
import type { Sentence, Span } from './sentences.ts';
import { filterFor, openingAt, scanTerms, type TermVisitor } from '../../../model/terms.ts';

/** A stem that the answer uses. */
export interface Term {
  isFound: boolean;
  /** The terms that follow it in the answer, and whether some source has them close after it too. */
  followers: Map<Term, boolean>;
  /** The numbers that the sources give with it, as in "30 days" or `"days": 30`. Only for what the answer counts. */
  amounts?: Set<number>;
}

export interface Word extends Span {
  term: Term;
}

export interface Amount extends Span {
  /** Set for a number that is spelled out. */
  spelled?: number;
  /** The word right after it. */
  unit?: Term;
}

export interface ReadSentence extends Sentence {
  /** Without function words. */
  words: Word[];
  numbers: Amount[];
}

export interface Reading {
  sentences: ReadSentence[];
  /** Every quantity that some source holds. */
  values: Set<number>;
  /** The numbers inside its codes, dates and times. These bear out "flight 139", but neither "$139" nor "139 days". */
  parts: Set<number>;
}

/** Two words still count as a pair with this many characters, and this many of the answer's words, between them. */
const PAIR_REACH = 30;
const RECENT_WORDS = 4;
/** A number still belongs to a word this many characters on, as in "5 working days". */
const UNIT_REACH = 12;

/** A capital inside a sentence, or a number. A sentence without either has no name or amount to look up. */
const MAY_BE_SPECIFIC = /\d|.[A-Z\u00c0-\u00de\u0100-\u052f]|[ -](?:minute|hour|day|week|month|year|percent)/;
const CURRENCY_CODE = /USD|EUR|GBP|CHF|INR|JPY/;
/** Shared between readings, one at a time, because allocating a filter costs more than reading a short source. */
const filter = filterFor('');

interface Lookup {
  /** The words that are never looked up. */
  ignored: Set<number>;
  /** Whether only numbers, their units and capitalised words are looked up. */
  isSpecificsOnly: boolean;
}

function isPartOfLabel(source: string, start: number, end: number): boolean {
  const before = source[start - 1] ?? '';
  if (before === '_' || (before >= 'A' && before <= 'Z')) return !CURRENCY_CODE.test(textBefore(source, start, 3));
  return (
    before === '-' && (end - start === 2 ? /[A-Z]-$|\d{4}-(?:\d\d-)?$/ : /[A-Z]-$/).test(textBefore(source, start, 8))
  );
}

function indexAnswer(
  answer: string,
  sentences: Sentence[],
  { ignored, isSpecificsOnly }: Lookup,
  terms: Map<number, Term>,
): ReadSentence[] {
  let read: ReadSentence;
  const visitor: TermVisitor = {
    word(stem, whole, from, to) {
      const start = read.start + from;
      const end = read.start + to;
      const spelled = VALUES_OF_WORDS.get(whole)?.[0];
      // "One" is more often a pronoun, and the "five" of "twenty-five" is not five.
      if (spelled !== undefined && spelled > 1 && spelled < 100 && answer[start - 1] !== '-')
        read.numbers.push({ start, end, spelled });
      const amount = read.numbers.at(-1);
      const isUnit = amount?.end === start - 1 && ' -'.includes(answer[amount.end]!);
      if (isSpecificsOnly && !isUnit && (from === 0 || (answer[start]! >= 'a' && answer[start]! <= 'z'))) return;
      if (ignored.has(whole) || spelled !== undefined || end - start < 2) return;
      let term = terms.get(stem);
      if (!term) terms.set(stem, (term = { isFound: false, followers: new Map() }));
      filter[openingAt(answer, start)] = 1;
      if (!isSpecificsOnly) read.words.at(-1)?.term.followers.set(term, false);
      read.words.push({ term, start, end });
      if (!isUnit) return;
      amount.unit = term;
      term.amounts ??= new Set();
    },
    number: (from, to) => void read.numbers.push({ start: read.start + from, end: read.start + to }),
  };
  return sentences.map(({ start, end, isClaim }) => {
    read = { start, end, isClaim, words: [], numbers: [] };
    const text = answer.slice(start, end);
    if (!isSpecificsOnly || MAY_BE_SPECIFIC.test(text)) scanTerms(text, visitor);
    return read;
  });
}

export function readAgainst(answer: string, sentences: Sentence[], sources: () => string[], lookup: Lookup): Reading {
  const terms = new Map<number, Term>();
  filter.set(NUMBER_WORD_FILTER);
  const reading: Reading = {
    sentences: indexAnswer(answer, sentences, lookup, terms),
    values: new Set(),
    parts: new Set(),
  };
  const hasNumbers = reading.sentences.some(({ numbers }) => numbers.length > 0);
  if (!hasNumbers && terms.size === 0) return reading;
  const hasUnits = terms.values().some(({ amounts }) => amounts);

  let source = '';
  const recent: { term: Term; end: number }[] = [];
  // The last few values, with where the latest ended: "6 to 9 minutes" gives both to the minutes.
  let values: number[] = [];
  let valuesEnd = 0;
  let key: { amounts: Set<number>; end: number } | undefined;
  function addValues(read: number[], start: number, end: number): void {
    if (hasUnits) values = start - valuesEnd > UNIT_REACH || values.length > 8 ? read : [...values, ...read];
    valuesEnd = end;
    for (const value of read) {
      reading.values.add(value);
      if (key && start - key.end < 5) key.amounts.add(value);
    }
  }
  const visitor = {
    word(stem: number, whole: number, start: number, end: number): void {
      const spelled = hasNumbers ? VALUES_OF_WORDS.get(whole) : undefined;
      if (spelled) addValues(spelled, start, end);
      const term = terms.get(stem);
      if (!term) return;
      term.isFound = true;
      if (term.amounts) {
        if (start - valuesEnd <= UNIT_REACH && !/[",.;]/.test(source.slice(valuesEnd, start)))
          for (const value of values) term.amounts.add(value);
        if (source[end] === '"' || source[end] === ':') key = { amounts: term.amounts, end };
      }
      if (lookup.isSpecificsOnly) return;
      for (const earlier of recent) {
        if (start - earlier.end > PAIR_REACH) continue;
        if (earlier.term.followers.has(term)) earlier.term.followers.set(term, true);
        if (term.followers.has(earlier.term)) term.followers.set(earlier.term, true);
      }
      if (recent.push({ term, end }) > RECENT_WORDS) recent.shift();
    },
    number(start: number, end: number): void {
      if (!hasNumbers) return;
      const read = readingsOf(source.slice(start, end));
      if (read[0]! < 0 || isPartOfLabel(source, start, end)) for (const value of read) reading.parts.add(value);
      else addValues(read, start, end);
    },
  };
  for (source of sources()) {
    [values, valuesEnd, key, recent.length] = [[], 0, undefined, 0];
    scanTerms(source, visitor, filter);
  }
  return reading;
}
