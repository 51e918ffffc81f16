import { HOUR, type Arrival } from '../../test/sample/simulation.ts';

export const pick = <Item>(items: Item[], random: () => number): Item => items[Math.floor(random() * items.length)]!;

/** Turns that arrive at random, `perHour` of them on average. */
export function* traffic(
  { perHour, hours, from = 0 }: { perHour: number; hours: number; from?: number },
  random: () => number,
  turnAt: (at: number) => Omit<Arrival, 'at'>,
): Generator<Arrival> {
  for (let at = from; (at -= (Math.log(1 - random()) * HOUR) / perHour) < from + hours * HOUR;)
    yield { at, ...turnAt(at) };
}

/** The value of `statistic`, and the middle 95% of its values over resamples of `items`. */
export function withInterval<Item>(
  items: Item[],
  statistic: (sample: Item[]) => number,
  random: () => number,
  digits: number = 2,
): string {
  const values = Array.from({ length: 400 }, () => statistic(items.map(() => pick(items, random)))).toSorted(
    (a, b) => a - b,
  );
  return `${statistic(items).toFixed(digits)} (${values[10]!.toFixed(digits)} to ${values[389]!.toFixed(digits)})`;
}
