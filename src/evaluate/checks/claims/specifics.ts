// Finds the numbers, names and links of an answer, and says of each whether its sources have it.
import type { Unsupported } from '../../../model/unsupported.ts';
import { matchesOf, textBefore } from '../../../privacy/finding.ts';
import { datesIn } from './dates.ts';
import { isComputed, isMultiple, isRestated, MOST_OPERANDS, readingsOf, timeOfDay } from './numbers.ts';
import type { Amount, Reading, ReadSentence } from './reading.ts';
import type { Span } from './sentences.ts';

export interface Specific extends Unsupported {
  isSupported: boolean;
}

export interface Setting {
  answer: string;
  sources: () => string[];
  reading: Reading;
  /** False where capitals do not mark names, or where names would have been translated. */
  checksNames: boolean;
  /** Whether the sources are records, not sentences. */
  isData: boolean;
}

const LINK =
  /\b(?:https?:\/\/|www\.)[^\s<>"'`)\]*]{1,2000}|(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}/g;
const CODE = /\b(?=[A-Z-]{0,20}\d)(?=[\d-]{0,20}[A-Z])[A-Z\d][A-Z\d-]{3,40}[A-Z\d]\b/g;
/** A firm that goes by its initials, as in "shipped with DHL". Elsewhere, capitals are mostly a common abbreviation. */
const INITIALS =
  /(?<=\b(?:(?:shipped|sent|delivered|operated|handled|insured|issued) (?:with|by|via)|(?:carrier|courier) is) )(?!SMS|API|USB|VPN)[A-Z]{3,4}\b/g;
const MONEY_BEFORE = /(?:[$€£¥₹]|\b(?:USD|EUR|GBP|CHF)) ?$/;
const MONEY_AFTER = /^ ?(?:[€£円元]|(?:USD|EUR|GBP|CHF|dollars?|euros?)\b)/i;
const UNIT_AFTER =
  /^[ -]?(?:%|percent|(?:business |working )?(?:minute|hour|day|week|month|year|Tag|Woche|Monat|Jahr)|kg|km|[日年])/;
const ENGLISH_UNIT_AFTER = /^[ -]?(?:%|percent|(?:business |working )?(?:minute|hour|day|week|month)s)/;
const CLOCK_AFTER = /^ ?(?:[ap]\.?m\b|Uhr|o'clock)/i;
/** Numbers that point into the sources or the answer itself, or that only give an example. */
const POINTER_BEFORE =
  /(?:\b(?:passages?|sources?|documents?|steps?|options?|doc)[ #]?(?:\d{1,2}(?:,| and| &|, and) ){0,4}|\[\^?|\b(?:e\.g\.|for example|such as),? [^.)]{0,20})$/i;
const MONTH_BEFORE = /\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.? $/;
const SPEAKS_OF_SUM = /total|together|\bsum\b|combined|in all|differen|remain|\bleft\b|\bmore\b|\bless\b|fewer|gesamt/i;
const UNIT_OR_TITLE =
  /^(?:Fahrenheit|Celsius|Rep|Sen|Gov|Prof|Mrs|Sat|Sun|Option|Step|Spring|Summer|Autumn|Fall|Winter)$/;
const CALENDAR =
  /^(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Jan|Feb|Mar(?:ch)?$|Apr|May$|June?$|July?$|Aug|Sep|Oct|Nov|Dec)/;
/** Enough for any answer that a person reads. Each costs a search of the sources. */
const MOST_SEARCHES = 100;

const overlaps = (spans: Span[], { start, end }: Span): boolean =>
  spans.some((other) => start < other.end && other.start < end);

/** Links and codes, which have to be in a source letter for letter. */
function literalsIn(text: string, offset: number, isInSources: (literal: string) => boolean): Specific[] {
  const found: Specific[] = [];
  const add = (kind: 'link' | 'number', index: number, written: string, essence: string): void => {
    const span = { start: offset + index, end: offset + index + written.length };
    if (!overlaps(found, span)) found.push({ ...span, kind, isSupported: isInSources(essence) });
  };
  for (const { 0: link, index } of /[@/]|www/.test(text) ? matchesOf(LINK, text).slice(0, MOST_SEARCHES) : []) {
    const written = link.replace(/[.,;:!?]{1,3}$/, '');
    if (!/[@./]example\.(?:com|org|net)\b/.test(written))
      add('link', index, written, written.replace(/^(?:https?:\/\/)?(?:www\.)?/, '').replace(/\/?(?:#.*)?$/, ''));
  }
  for (const { 0: code, index } of matchesOf(CODE, /\d/.test(text) ? text : '').slice(0, MOST_SEARCHES))
    if (/\d.*\d.*\d|\d[A-Z]+\d|^[A-Z\d]{6,}$/.test(code) && !/^\d+-?[A-Z]{1,3}$|^\d{4}-\d\d-\d\dT/.test(code))
      add('number', index, code, code);
  return found;
}

/** Whether a source has the initials of the title that starts here, as BLS for "Bureau of Labor Statistics", or Feb for February. */
function isAbbreviatedIn(sources: string[], title: string): boolean {
  if (CALENDAR.test(title) && /^\w+$/.test(title)) {
    const short = new RegExp(`\\b${title.slice(0, 3)}(?:${title.slice(3, 4)})?\\b`);
    return sources.some((source) => short.test(source));
  }
  const initials = /^[A-Z][a-z]+(?:(?: of| for| and| the){0,2} [A-Z][a-z]+){1,6}/.exec(title)?.[0].match(/[A-Z]/g);
  const abbreviation =
    initials && new RegExp(`\\b${initials.slice(0, 4).join('\\.?')}${initials.length < 4 ? '\\b' : ''}`);
  return sources.some((source) => abbreviation?.test(source));
}

function namesIn(
  { words, start: opening }: ReadSentence,
  answer: string,
  hasCodes: () => boolean,
  isAbbreviated: (title: string) => boolean,
): Specific[] {
  const names: Specific[] = [];
  for (const { start, end, term } of words) {
    const code = answer.charCodeAt(start);
    if (start === opening || (code >= 97 && code <= 122) || !/^\p{Lu}\p{Ll}{2}/u.test(answer.slice(start, start + 3)))
      continue;
    const last = names.at(-1);
    if (last?.end === start - 1 && answer[last.end] === ' ')
      Object.assign(last, { end, isSupported: last.isSupported && term.isFound });
    else names.push({ kind: 'name', start, end, isSupported: term.isFound });
  }
  return names.filter(({ start, end, isSupported }) => {
    if (isSupported) return true;
    const [before, after] = [answer.slice(Math.max(opening, start - 40), start), answer.slice(end, end + 40)];
    // Capitals also open a quotation or a cell, and mark a label such as "Total Price:".
    const isLabel =
      (/(?:^\W*(?:\p{Lu}\S* )*|[:|("“—–-][ *]*)$/u.test(before) && !/\b(?:Dr|Mrs?|Ms)\. $/.test(before)) ||
      /^[\w ()]{0,30}\**:/.test(after);
    // "Seattle" may be what a source calls SEA, and "Monday" what it calls 2027-01-04.
    const isSpelledOut =
      (CALENDAR.test(answer.slice(start, end)) && isAbbreviated(answer.slice(start, end))) ||
      /^ \([A-Z]{2,4}\)/.test(after) ||
      ((CALENDAR.test(answer.slice(start, end)) || /\b(?:to|from|in|via|at|and) $/.test(before)) && hasCodes());
    return (
      !UNIT_OR_TITLE.test(answer.slice(start, end)) &&
      !isLabel &&
      !isSpelledOut &&
      !isAbbreviated(answer.slice(start, start + 80))
    );
  });
}

/** The specifics of each sentence. `isCut` says that there were too many to look them all up. */
export function specificsOf({ answer, sources, reading, checksNames, isData }: Setting): {
  bySentence: Specific[][];
  isCut: boolean;
} {
  let searches = 0;
  let lowered: string | undefined;
  const isHeld = (literal: string): boolean =>
    ++searches > MOST_SEARCHES ||
    sources().some((source) => source.includes(literal)) ||
    (lowered ??= sources()
      .join('\n')
      .toLowerCase()
      .replaceAll(/[- \\]/g, '')).includes(literal.toLowerCase().replaceAll('-', ''));
  const searched = new Map<string, boolean>();
  const isInSources = (literal: string): boolean =>
    searched.get(literal) ?? searched.set(literal, isHeld(literal)).get(literal)!;
  let isCut = false;
  let sawCodes: boolean | undefined;
  const hasCodes = (): boolean =>
    (sawCodes ??= sources().some((source) => /"[A-Z]{2,3}"|\d{4}-\d\d-\d\d/.test(source)));

  const { values, parts } = reading;
  const operands = values.size <= MOST_OPERANDS ? [...values].filter((value) => value > 0) : [];
  const stated: number[] = [];
  const doubted: { specific: Specific; value: number; before: string; after: string; known: Set<number> }[] = [];

  function numberAt({ start, end, spelled, unit }: Amount): Specific[] {
    const [written, before, after] = [
      answer.slice(start, end),
      textBefore(answer, start, 36),
      answer.slice(end, end + 24),
    ];
    if (spelled && !UNIT_AFTER.test(after)) {
      stated.push(spelled);
      return [];
    }
    if (POINTER_BEFORE.test(before) || /^[ -]words?\b/.test(after)) return [];
    const isTime = written.includes(':');
    // A source may be a list without spaces, but an answer's "1,250" is one number.
    const readings = spelled ? [spelled] : readingsOf(written).slice(0, isTime ? 1 : 2);
    const value = readings[0]!;
    if (CLOCK_AFTER.test(after) && !isTime) readings.push(timeOfDay(Math.floor(value), Math.round((value % 1) * 100)));
    if (written.endsWith(':00')) readings.push(Number.parseInt(written));
    const isMoney = MONEY_BEFORE.test(before) || MONEY_AFTER.test(after);
    // Where the sources count the same thing, "90 days" is not borne out by a "$90" elsewhere.
    const amounts = unit?.amounts ?? values;
    const known =
      amounts.size > 0 &&
      amounts.size <= 2 &&
      /^ (?!per |degrees)/.test(after) &&
      !isMoney &&
      !isTime &&
      value < 1900 &&
      !CLOCK_AFTER.test(after) &&
      !/[A-Za-z/-]$|[A-Z][a-z]+ $/.test(before)
        ? amounts
        : values;
    const isQuantity = readings.some((each) => known.has(each));
    const mayBeLabel = known === values && !isMoney && !ENGLISH_UNIT_AFTER.test(after);
    const isSupported = isQuantity || (mayBeLabel && readings.some((each) => parts.has(each)));
    if (isQuantity && value > 0) stated.push(value);
    // A small number without a unit is usually the agent's own count of something.
    if (
      !isSupported &&
      known === values &&
      (value === 0 ||
        (Number.isInteger(value) &&
          value > 0 &&
          value <= 10 &&
          !isMoney &&
          !UNIT_AFTER.test(after) &&
          !CLOCK_AFTER.test(after) &&
          !MONTH_BEFORE.test(before)))
    ) {
      stated.push(value);
      return [];
    }
    const specific: Specific = { kind: 'number', start: start - Number(/[$€£¥₹]$/.test(before)), end, isSupported };
    if (!isSupported && !isTime) doubted.push({ specific, value, before, after, known });
    return [specific];
  }

  const dates = isData ? datesIn(answer, sources) : [];
  let nextDate = 0;
  const all = reading.sentences.map((sentence) => {
    const text = answer.slice(sentence.start, sentence.end);
    const literals = literalsIn(text, sentence.start, isInSources);
    for (let date; (date = dates[nextDate]) && date.start < sentence.end; nextDate++) {
      const isExample = POINTER_BEFORE.test(textBefore(answer, date.start, 36));
      if (date.start < sentence.start || literals.length > MOST_SEARCHES || overlaps(literals, date)) continue;
      if (!isExample) literals.push(date);
    }
    if (isData && checksNames && sentence.isClaim && /[A-Z]{3}/.test(text))
      for (const { 0: name, index } of matchesOf(INITIALS, text).slice(0, MOST_SEARCHES)) {
        const start = sentence.start + index;
        literals.push({ kind: 'name', start, end: start + name.length, isSupported: isInSources(name) });
      }
    isCut ||= literals.length >= MOST_SEARCHES;
    const numbers = sentence.numbers.filter((span) => !overlaps(literals, span)).flatMap(numberAt);
    const names =
      checksNames && sentence.isClaim
        ? namesIn(
            sentence,
            answer,
            hasCodes,
            (title) => ++searches > MOST_SEARCHES || isAbbreviatedIn(sources(), title),
          )
        : [];
    return [...literals, ...numbers, ...names.filter((span) => !overlaps(literals, span))];
  });
  const shown = stated.slice(-MOST_OPERANDS);
  for (const { specific, value, before, after, known } of doubted.slice(0, MOST_SEARCHES)) {
    const isSum = SPEAKS_OF_SUM.test(before + after);
    specific.isSupported =
      isRestated(value, before, after, known) ||
      isComputed(value, known === values ? shown : [...known]) ||
      (isSum && isComputed(value, [...operands, ...shown])) ||
      // "Two kettles cost $99.98" need not show the price of one.
      (known === values && shown.some((count) => isMultiple(value, count, values)));
    // One result may go into the next, as a subtotal does.
    if (specific.isSupported && shown.length < 2 * MOST_OPERANDS) shown.push(value);
  }
  return { bySentence: all, isCut: isCut || searches > MOST_SEARCHES };
}
