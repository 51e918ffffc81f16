import type { Turn } from '../../model/turn.ts';
import { counter } from '../../telemetry/metrics.ts';
import { warnAboutSetup } from '../../telemetry/setup-warnings.ts';

const MAX_DIMENSION_VALUES = 200;
/** Stands for every value beyond the limit. */
const OTHER_VALUE = '(other)';
/** A value that has not been seen for this long, such as an old prompt version, no longer counts toward the limit. */
const FORGET_AFTER_MS = 24 * 3_600_000;

const dimensionOverflows = counter(
  'dimension_overflows',
  `Turns whose dimension was stored as ${OTHER_VALUE}, because it has too many values.`,
  ['dimension'],
);

/** Bounds the distinct values of each dimension, since everything that splits by one grows with their number. */
export class DimensionLimit {
  /** For each dimension, when each value was last seen, oldest first. */
  readonly #lastSeen = new Map<string, Map<string, number>>();

  apply({ dimensions }: Turn, now: number): void {
    for (const key in dimensions) {
      if (this.#admits(key, dimensions[key]!, now)) continue;
      dimensions[key] = OTHER_VALUE;
      dimensionOverflows.inc({ dimension: key });
      const message =
        `The dimension "${key}" has more than ${MAX_DIMENSION_VALUES} values in a day, so further ones are stored as ` +
        `${OTHER_VALUE}. Choose an attribute with fewer values.`;
      warnAboutSetup({ cause: 'too_many_values', subject: key, message });
    }
  }

  #admits(key: string, value: string, now: number): boolean {
    let lastSeen = this.#lastSeen.get(key);
    if (!lastSeen) this.#lastSeen.set(key, (lastSeen = new Map()));
    if (!lastSeen.delete(value) && lastSeen.size >= MAX_DIMENSION_VALUES) {
      const [oldest, seenAt] = lastSeen.entries().next().value!;
      if (now - seenAt < FORGET_AFTER_MS) return false;
      lastSeen.delete(oldest);
    }
    lastSeen.set(value, now);
    return true;
  }
}
