/** Targeted calls go out in proportion to this power of the risk. A higher one finds more, and widens the interval. */
const SHARPNESS = 2.5;
const REMEMBERED_TURNS = 512;
/** How often the comparison is worked out again, unless the rate moves by more than a tenth. */
const TURNS_PER_COMPARISON = 32;

/** `uniform` is the same for every turn of the moment. `total` adds the turn's own chance of being targeted. */
export interface Chances {
  uniform: number;
  total: number;
}

/** The part of a budget's `rate` that stays a uniform sample. Where most turns are judged anyway, little is targeted. */
export function uniformChance(rate: number, targetedShare: number): number {
  return rate - targetedShare * Math.min(rate, 1 - rate);
}

/** Turns risks into chances of being judged whose mean is the budget's rate, by comparing each with recent turns'. */
export class Steering {
  readonly #recent: number[] = [];
  #count = 0;
  #last = { share: 0, ceiling: Infinity, count: 0 };

  chances(risk: number, rate: number, targetedShare: number): Chances {
    const priority = risk ** SHARPNESS + Number.EPSILON;
    this.#recent[this.#count++ % REMEMBERED_TURNS] = priority;
    const uniform = uniformChance(rate, targetedShare);
    if (uniform === rate) return { uniform, total: rate };
    const share = (rate - uniform) / (1 - uniform);
    const isStale = this.#count - this.#last.count > Math.min(TURNS_PER_COMPARISON, this.#last.count / 8);
    if (isStale || Math.abs(share - this.#last.share) > share / 10) {
      this.#last = { share, ceiling: this.#ceiling(share), count: this.#count };
    }
    return { uniform, total: uniform + (1 - uniform) * Math.min(1, priority / this.#last.ceiling) };
  }

  /** The priority from which a turn is certain to be targeted, such that `share` of the recent turns would be. */
  #ceiling(share: number): number {
    const wanted = share * this.#recent.length;
    let ceiling = Infinity;
    // Turns above the ceiling cannot use their whole part, so each round hands what they leave to the others.
    for (let round = 0; round < 8; round++) {
      let [certain, rest] = [0, 0];
      for (const priority of this.#recent) {
        if (priority >= ceiling) certain++;
        else rest += priority;
      }
      const next = rest / (wanted - certain);
      if (!(next > 0 && next < ceiling)) break;
      ceiling = next;
    }
    return ceiling;
  }
}
