/** One evaluator's verdict on one turn. */
export interface Observation {
  /** Indexes into the list of facets, ascending. A facet is one value of one dimension, such as `tool = search`. */
  facets: number[];
  failed: boolean;
  /** How many turns of the real traffic this one stands for. */
  weight: number;
  /** Turns of one conversation share this number, and must be next to each other in a list of observations. */
  conversation: number;
  time: number;
}

/** The weighted passes or failures in a group of turns. */
export interface Cell {
  weight: number;
  /** The sum over conversations of each one's squared weight, which is the variance of `weight`. */
  variance: number;
}

export interface Counts {
  failed: Cell;
  passed: Cell;
}

/** Adds up a cell. Turns of one conversation tend to fail together, so they count as one piece of evidence. */
class CellSum implements Cell {
  weight: number = 0;
  variance: number = 0;
  #conversation: number = -1;
  #conversationWeight: number = 0;

  add({ weight, conversation }: Observation): void {
    if (conversation !== this.#conversation) this.#conversationWeight = 0;
    this.#conversation = conversation;
    this.weight += weight;
    this.variance += weight * (2 * this.#conversationWeight + weight);
    this.#conversationWeight += weight;
  }
}

export class CountsSum implements Counts {
  readonly failed: CellSum = new CellSum();
  readonly passed: CellSum = new CellSum();

  add(observation: Observation): void {
    (observation.failed ? this.failed : this.passed).add(observation);
  }
}

export function countsOf(observations: Observation[]): Counts {
  const counts = new CountsSum();
  for (const observation of observations) counts.add(observation);
  return counts;
}

export function weightOf({ failed, passed }: Counts): number {
  return failed.weight + passed.weight;
}

export function rateOf(counts: Counts): number {
  return counts.failed.weight / weightOf(counts) || 0;
}

/** The number of equally weighted, independent turns that would say as much as the cell does. */
export function effectiveSize({ weight, variance }: Cell): number {
  return weight > 0 ? weight ** 2 / variance : 0;
}

/** `all` minus `part`. If a conversation has turns in both, the variance comes out too high, which is safe. */
export function restOf(all: Counts, part: Counts): Counts {
  const less = (whole: Cell, { weight, variance }: Cell): Cell =>
    whole.weight - weight > 1e-9 * whole.weight
      ? { weight: whole.weight - weight, variance: whole.variance - variance }
      : { weight: 0, variance: 0 };
  return { failed: less(all.failed, part.failed), passed: less(all.passed, part.passed) };
}

/** The weight that one independent turn has in a cell. An empty cell borrows it from its neighbour. */
function unitWeight(cell: Cell, neighbour: Cell): number {
  return cell.weight > 0 ? cell.variance / cell.weight : neighbour.variance / neighbour.weight;
}

/** The logarithm of the chance that a standard normal value exceeds `z`, from a tight upper bound of Mills' ratio. */
function logNormalTail(z: number): number {
  return -(z ** 2) / 2 - Math.log((Math.sqrt(2 * Math.PI) * (z + Math.sqrt(z ** 2 + 8 / Math.PI))) / 2);
}

/**
 * How unlikely it is that `group` fails this much more than `rest` by chance, as minus the logarithm of the p-value.
 *
 * It is the likelihood-ratio test (G-test) of a two-by-two table with Yates' correction. Each cell enters at its
 * effective size, so sampling weights and long conversations never make the evidence look stronger than it is.
 */
export function evidenceOf(group: Counts, rest: Counts): number {
  if (rest.passed.weight === 0 || rateOf(group) <= rateOf(rest)) return 0;
  const a = effectiveSize(group.failed);
  const b = effectiveSize(group.passed);
  const c = effectiveSize(rest.failed);
  const d = effectiveSize(rest.passed);
  const odds =
    (unitWeight(group.passed, rest.passed) * unitWeight(rest.failed, group.failed)) /
    (unitWeight(group.failed, rest.failed) * unitWeight(rest.passed, group.passed));
  // Both rates are equal once `shift` turns have moved: (a - shift)(d - shift) = odds (b + shift)(c + shift).
  const linear = a + d + odds * (b + c);
  const constant = a * d - odds * b * c;
  const shift = (2 * constant) / (linear + Math.sqrt(linear ** 2 - 4 * (1 - odds) * constant));
  if (!(shift > 0.5)) return 0;
  const term = (size: number, sign: number): number => {
    const seen = size - sign * 0.5;
    return seen * Math.log(seen / (size - sign * shift));
  };
  const deviance = 2 * (term(a, 1) + term(b, -1) + term(c, -1) + term(d, 1));
  return -logNormalTail(Math.sqrt(Math.max(0, deviance)));
}

export const FEWEST_FAILURES = 3;
const LEAST_RATIO = 1.25;

/** Whether a difference would matter to a reader. With enough traffic, the smallest one passes a test. */
export function isMaterial(group: Counts, rest: Counts): boolean {
  return effectiveSize(group.failed) > FEWEST_FAILURES - 0.5 && rateOf(group) >= LEAST_RATIO * rateOf(rest);
}
