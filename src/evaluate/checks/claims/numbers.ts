// Whether a number in an answer is one of its sources', however either is written, or follows from them.
import { filterFor, hashesOf } from '../../../model/terms.ts';

const NUMBER_WORDS = `zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
  seventeen eighteen nineteen twenty`;

const TENS = 'thirty forty fifty sixty seventy eighty ninety hundred';
const AMOUNTS = { dozen: [12], half: [50, 0.5], thousand: [1000], noon: [12], decade: [10], fortnight: [14, 2] };

export const NUMBER_WORD_FILTER: Uint8Array = filterFor([NUMBER_WORDS, TENS, ...Object.keys(AMOUNTS)].join(' '));

/** The values that words in a source stand for, by the word's hash. */
export const VALUES_OF_WORDS = new Map<number, number[]>([
  ...hashesOf(NUMBER_WORDS).map((hash, value): [number, number[]] => [hash, [value]]),
  ...hashesOf(TENS).map((hash, index): [number, number[]] => [hash, [30 + 10 * index]]),
  ...Object.entries(AMOUNTS).map(([word, values]): [number, number[]] => [hashesOf(word)[0]!, values]),
]);

/**
 * Encodes a time of day, on a twelve-hour clock, as a negative number, so that it can be stored among the other
 * numbers.
 */
export function timeOfDay(hour: number, minute: number): number {
  return -1 - ((hour % 12) * 60 + minute);
}

/** Each value that the digits can mean: `1,250` is 1250 in English, 1.25 in German, and two numbers in a list. */
export function readingsOf(written: string): number[] {
  if (!/[.,:]/.test(written)) return [Number(written)];
  if (written.includes(':')) {
    const parts = written.split(/[:,]/).map(Number);
    return [timeOfDay(parts[0]!, parts[1]!), parts[0]! % 12 || 12, ...parts];
  }
  const english = Number(written.replaceAll(/,(?=\d{2,3}(?:,\d{3})*(?:\.|$))(?!\d\d(?:\.|$))/g, ''));
  const german = Number(written.replaceAll(/\.(?=\d{3}(?!\d))/g, '').replace(',', '.'));
  const parts =
    written.includes(',') || Number.isNaN(english)
      ? written.split(Number.isNaN(english) && Number.isNaN(german) ? /[.,]/ : ',')
      : [];
  return [english, german, ...parts.map(Number)].filter((value) => !Number.isNaN(value));
}

/** The factors for cents, percentages, thousands, millions and billions. */
const SCALES = [1, 100, 0.01, 1e3, 1e-3, 1e6, 1e-6, 1e9, 1e-9];
/** What a unit in the answer may have been converted from. */
const CONVERSIONS: [unit: RegExp, from: (value: number) => number[]][] = [
  [/^\W{0,2}(?:degrees? |°\s?)?(?:C\b|Celsius)/, (value) => [value * 1.8 + 32]],
  [/^\W{0,2}(?:degrees? |°\s?)?(?:F\b|Fahrenheit)/, (value) => [(value - 32) / 1.8]],
  [/^\W?(?:km|kilomet)/, (value) => [value / 1.609]],
  [/^\W?(?:miles?|mph)\b/, (value) => [value * 1.609]],
  [/^\W?(?:kg|kilos?|kilogram)/, (value) => [value * 2.205]],
  [/^\W?(?:lbs?|pounds?)\b/, (value) => [value / 2.205]],
  [/^\W?min/, (value) => [value / 60, value * 60]],
  [/^\W?hour/, (value) => [value * 60, value / 24]],
  [/^\W?day/, (value) => [value * 24, value / 7]],
  [/^\W?week/, (value) => [value * 7]],
  [/^\W?month/, (value) => [value / 12]],
  [/^\W?year/, (value) => [value * 12]],
];
const MAGNITUDE = /^ ?(?:%|percent|[kKMB]\b|bn|thousand|million|billion|Mio|万)/;
const ROUGHLY = /(?:about|around|roughly|approximately|nearly|almost|over|under|than|~) ?\W?$/i;

/** Whether `value`, written between `before` and `after`, is one of `known` that was rounded, rescaled or converted. */
export function isRestated(value: number, before: string, after: string, known: Set<number>): boolean {
  const decimals = String(value).split('.')[1]?.length ?? 0;
  const slack = ROUGHLY.test(before)
    ? value / 10
    : Math.min(0.5 / 10 ** decimals, MAGNITUDE.test(after) ? Infinity : value / 25);
  // Rescale only if the text suggests it. Otherwise nearly any number would match some other number times 100.
  const scales =
    decimals > 0 || MAGNITUDE.test(after) || value >= 1e5
      ? SCALES
      : /[$€£] ?$/.test(before) && value >= 10
        ? [1, 0.01]
        : [1];
  const converted = CONVERSIONS.find(([unit]) => unit.test(after))?.[1](value) ?? [];
  for (const source of known) {
    if (source <= 0) continue;
    if (scales.some((scale) => Math.abs(source * scale - value) <= (scale === 0.01 ? 1e-9 : slack))) return true;
    if (converted.some((each) => Math.abs(source - each) <= each / 40)) return true;
  }
  return false;
}

/** Among more numbers than this, some sum or difference would match nearly anything. */
export const MOST_OPERANDS = 12;

/** Whether `value` is the total of a run of `operands`, or the sum, difference, product or percentage of two. */
export function isComputed(value: number, operands: number[]): boolean {
  const equals = (result: number): boolean => Math.abs(result - value) < 0.006;
  return operands.some((a, index) => {
    let total = a;
    return operands
      .slice(index + 1)
      .some((b) => [a + b, Math.abs(a - b), a * b, (a * b) / 100, (total += b)].some(equals));
  });
}

/** Whether `value` is a small `count` of one of `known`. With too many of those, nearly any value would be. */
export function isMultiple(value: number, count: number, known: Set<number>): boolean {
  return count > 1 && count <= 10 && known.size <= 2 * MOST_OPERANDS && known.has(Number((value / count).toFixed(6)));
}
