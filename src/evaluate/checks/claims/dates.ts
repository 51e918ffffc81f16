// Whether a date in an answer is one of its sources'. A large record holds nearly every number up to 31, so the day is
// looked up together with its month.
import { matchesOf } from '../../../privacy/finding.ts';
import type { Specific } from './specifics.ts';

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const MONTH =
  '(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)';
const DAY = String.raw`(\d\d?)(?:st|nd|rd|th)?\b`;
const DATE = new RegExp(
  String.raw`\b(?:(\d{4})-(\d\d)-(\d\d)(?!\d)|(${MONTH})\.? ${DAY}(?![:.,]\d)|(?<![:.,$])${DAY} (?:of )?(${MONTH})\b(?! \d\d?\b))`,
  'g',
);
const MAY_HOLD_DATE = /Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec|\d-\d\d-\d/;
const ISO_DATE = /\d{4}-\d\d-\d\d/;

const twoDigits = (value: number): string => String(value).padStart(2, '0');

/** Every usual way to write the day, including as the end of a range or as "the 20th". */
function spellingsOf(month: number, day: number): RegExp {
  const [name, m, d] = [`${MONTHS[month - 1]}[a-z]{0,6}\\.?`, `0?${month}`, `0?${day}`];
  const spellings = [
    `${m}[-/.]${d}|${d}[-/.]${m}|\\d{4}${twoDigits(month)}${twoDigits(day)}`,
    `${name} (?:\\d\\d?\\w{0,2}\\W{1,3}(?:to |and |or )?){0,3}${d}`,
    `${d}\\w{0,2}(?:\\W{1,3}(?:to |and |or )?\\d\\d?\\w{0,2}){0,3}\\.? (?:of )?${name}`,
    `the ${d}(?:st|nd|rd|th)`,
  ];
  return new RegExp(`(?<![\\d$])(?:${spellings.join('|')})(?!\\d)`, 'i');
}

/** Empty where no source has a date as programs write it, since a timestamp or "tomorrow" may then stand for any. */
export function datesIn(answer: string, sources: () => string[]): Specific[] {
  const dates = MAY_HOLD_DATE.test(answer) ? matchesOf(DATE, answer) : [];
  if (dates.length === 0 || !sources().some((source) => ISO_DATE.test(source))) return [];
  const holds = (text: string): boolean => sources().some((source) => source.includes(text));
  const known = new Map<string, boolean>();
  return dates.flatMap((match) => {
    const [written, year, digits, isoDay, before, dayAfter, dayBefore, after] = match;
    const month = Number(digits ?? MONTHS.indexOf((before ?? after)!.slice(0, 3).toLowerCase()) + 1);
    const day = Number(isoDay ?? dayAfter ?? dayBefore);
    if (month < 1 || month > 12 || day < 1 || day > 31) return [];
    const iso = `-${twoDigits(month)}-${twoDigits(day)}`;
    if (!known.has(iso)) {
      const spellings = holds(iso) ? undefined : spellingsOf(month, day);
      known.set(iso, !spellings || sources().some((source) => spellings.test(source)));
    }
    if (year && !known.has(year)) known.set(year, holds(year));
    const isSupported = known.get(iso)! && (!year || known.get(year)!);
    return { kind: 'number', start: match.index, end: match.index + written.length, isSupported };
  });
}
