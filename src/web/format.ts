import { formatPercent } from '../model/format.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../model/time.ts';

export const NONE = '–';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const decimal = new Intl.NumberFormat('en', {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 3,
  roundingPriority: 'morePrecision',
});
const dateTime = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'medium' });

export function count(value: number): string {
  return whole.format(value);
}

export function compact(value: number): string {
  return value < 10_000 ? count(value) : short.format(value);
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

export function score(value: number | null): string {
  return value === null ? NONE : decimal.format(value);
}

export function percent(rate: number | null): string {
  return rate === null ? NONE : formatPercent(rate).replace(/^(0|100)\.0%/, '$1%');
}

export function interval(range: { low: number; high: number } | null): string {
  return range ? `${percent(range.low).slice(0, -1)}–${percent(range.high)}` : NONE;
}

export function signed(value: number, digits: number): string {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value < 0 ? '−' : '+'}${size}`;
}

function inUnits(value: number, units: [size: number, name: string][]): string {
  const [size, name] = units.findLast(([least]) => value >= least) ?? units[0]!;
  const amount = value / size;
  return `${amount < 10 && size > 1 ? Number(amount.toFixed(1)) : count(amount)} ${name}`;
}

export function duration(milliseconds: number): string {
  return inUnits(milliseconds, [
    [1, 'ms'],
    [1000, 's'],
    [MINUTE_MS, 'min'],
    [HOUR_MS, 'h'],
    [DAY_MS, 'd'],
  ]);
}

export function bytes(size: number): string {
  return inUnits(size, [
    [1, 'B'],
    [2 ** 10, 'KiB'],
    [2 ** 20, 'MiB'],
    [2 ** 30, 'GiB'],
  ]);
}

export function ago(time: number): string {
  const age = Date.now() - time;
  return age < 5000 ? 'just now' : `${duration(age).replace(/\.\d/, '')} ago`;
}

export function moment(time: number): string {
  return dateTime.format(time);
}

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.005 ? 'under $0.01' : `$${amount.toFixed(2)}`;
}

export function period(from: number, to: number): string {
  return dateTime.formatRange(from, to);
}
