/**
 * Targeted calls go out in proportion to powers of the risk. The high power finds the failures. The low one covers the
 * turns in between, whose failures would otherwise have large weights and widen the interval.
 */
const PARTS = [
  { share: 0.7, power: 1.5 },
  { share: 0.3, power: 8 },
];
const LEAST_RISK = 1e-6;
const REMEMBERED_TURNS = 512;
/** How many turns pass before the chances are scaled to recent risks again, unless the rate moves by over a tenth. */
const TURNS_PER_COMPARISON = 64;

/** `uniform` is the same for every turn of the moment. `total` adds the turn's own chance of being targeted. */
export interface Chances {
  uniform: number;
  total: number;
}

/** The part of a budget's `rate` that stays a uniform sample. Where most turns are judged anyway, little is targeted. */
export function uniformChance(rate: number, targetedShare: number): number {
  return rate - targetedShare * Math.min(rate, 1 - rate);
}

/** The priority from which a turn is certain to be targeted, such that `share` of these turns would be. */
function ceilingOf(priorities: number[], share: number): number {
  let ceiling = Infinity;
  // A chance cannot exceed 1, so each round passes what the riskiest turns cannot use to the others.
  for (let round = 0; round < 8; round++) {
    let [certain, rest] = [0, 0];
    for (const priority of priorities) {
      if (priority >= ceiling) certain++;
      else rest += priority;
    }
    const next = rest / (share * priorities.length - certain);
    if (!(next > 0 && next < ceiling)) break;
    ceiling = next;
  }
  return ceiling;
}

/** Turns risks into chances of being judged whose mean is the budget's rate, by comparing each with recent turns'. */
export class Steering {
  /** For each recent turn, its risk to each of the powers. */
  readonly #recent: number[][] = [];
  #count = 0;
  #last = { share: 0, count: 0, scales: [] as number[], ceiling: Infinity };

  chances(risk: number, rate: number, targetedShare: number): Chances {
    const powers = PARTS.map(({ power }) => Math.max(risk, LEAST_RISK) ** power);
    this.#recent[this.#count++ % REMEMBERED_TURNS] = powers;
    const uniform = uniformChance(rate, targetedShare);
    if (uniform === rate) return { uniform, total: rate };
    const share = (rate - uniform) / (1 - uniform);
    const isStale = this.#count - this.#last.count > Math.min(TURNS_PER_COMPARISON, this.#last.count / 8);
    if (isStale || Math.abs(share - this.#last.share) > share / 10) this.#compare(share);
    return { uniform, total: uniform + (1 - uniform) * Math.min(1, this.#priorityOf(powers) / this.#last.ceiling) };
  }

  #compare(share: number): void {
    const scales = PARTS.map((part, at) => part.share / this.#recent.reduce((sum, powers) => sum + powers[at]!, 0));
    this.#last = { share, count: this.#count, scales, ceiling: Infinity };
    this.#last.ceiling = ceilingOf(
      this.#recent.map((powers) => this.#priorityOf(powers)),
      share,
    );
  }

  #priorityOf(powers: number[]): number {
    return powers.reduce((sum, value, at) => sum + value * this.#last.scales[at]!, 0);
  }
}
