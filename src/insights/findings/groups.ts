import {
  CountsSum,
  countsOf,
  evidenceOf,
  FEWEST_FAILURES,
  isMaterial,
  restOf,
  weightOf,
  type Counts,
  type Observation,
} from './contrast.ts';

/** The turns that have one facet, or both of a pair, and that fail more than chance explains. */
export interface Group {
  facets: number[];
  /** The evidence beyond what a search over this many groups needs. */
  strength: number;
}

/** The shares of the false-finding probability for single facets and for pairs. The search over time gets the rest. */
const SHARE_OF_SINGLES = 0.55;
const SHARE_OF_PAIRS = 0.3;

/** A pair is named only where each of its facets adds this much evidence (p < 0.002) to the other alone. */
const PAIR_EVIDENCE = 6.2;

/** Leaves out the facets that every turn has, since they tell no turn from another. */
function tellingFacets(observations: Observation[]): Map<number, Observation[]> {
  const members = new Map<number, Observation[]>();
  for (const observation of observations) {
    for (const facet of observation.facets) {
      const known = members.get(facet);
      if (known) known.push(observation);
      else members.set(facet, [observation]);
    }
  }
  for (const [facet, { length }] of members) if (length === observations.length) members.delete(facet);
  return members;
}

/** The weights of all single facets, and of all pairs, added up. */
function totalWeights(observations: Observation[], telling: Map<number, unknown>): { singles: number; pairs: number } {
  const totals = { singles: 0, pairs: 0 };
  for (const { facets, weight } of observations) {
    let count = 0;
    for (const facet of facets) if (telling.has(facet)) count++;
    totals.singles += weight * count;
    totals.pairs += (weight * count * (count - 1)) / 2;
  }
  return totals;
}

/**
 * The groups that fail more than the rest, strongest first.
 *
 * `chance` is the accepted probability of naming any group when none differs. It is divided among the groups by their
 * share of the traffic (a weighted Bonferroni correction), so thousands of rare values do not hide a large cause.
 */
export function failingGroups(observations: Observation[], chance: number): Group[] {
  const all = countsOf(observations);
  const members = tellingFacets(observations);
  const totals = totalWeights(observations, members);
  const strengthOf = (counts: Counts, chancePerWeight: number): number => {
    const rest = restOf(all, counts);
    return isMaterial(counts, rest) ? evidenceOf(counts, rest) + Math.log(chancePerWeight * weightOf(counts)) : 0;
  };

  const groups: Group[] = [];
  const singles: (Counts | undefined)[] = [];
  for (const [facet, ofFacet] of members) {
    // Skip facets with too few failures. That is most of them, since most facets are rare documents.
    if (ofFacet.reduce((count, { failed }) => count + Number(failed), 0) < FEWEST_FAILURES) continue;
    const counts = countsOf(ofFacet);
    singles[facet] = counts;
    const strength = strengthOf(counts, (chance * SHARE_OF_SINGLES) / totals.singles);
    if (strength > 0) groups.push({ facets: [facet], strength });
  }

  for (const [first, ofFirst] of members) {
    if (!singles[first]) continue;
    for (const [second, counts] of pairsWith(first, ofFirst, singles)) {
      const strength = strengthOf(counts, (chance * SHARE_OF_PAIRS) / totals.pairs);
      const addsTo = (facet: number): boolean => evidenceOf(counts, restOf(singles[facet]!, counts)) > PAIR_EVIDENCE;
      if (strength > 0 && addsTo(first) && addsTo(second)) groups.push({ facets: [first, second], strength });
    }
  }
  return groups.sort((a, b) => b.strength - a.strength);
}

/** Counts `first` together with each later facet. Only pairs that a failed turn has can matter. */
function pairsWith(first: number, observations: Observation[], singles: unknown[]): Map<number, Counts> {
  const pairs = new Map<number, CountsSum>();
  for (const failed of [true, false]) {
    for (const observation of observations) {
      if (observation.failed !== failed) continue;
      const { facets } = observation;
      for (let index = facets.length - 1; facets[index]! > first; index--) {
        const second = facets[index]!;
        if (failed && singles[second] && !pairs.has(second)) pairs.set(second, new CountsSum());
        pairs.get(second)?.add(observation);
      }
    }
  }
  return pairs;
}
