import { countsOf, effectiveSize, isMaterial, restOf, type Counts, type Observation } from './contrast.ts';
import { findEpisode, firstAppearance, isDuring, type Episode } from './episode.ts';
import { failingGroups, type Group } from './groups.ts';

/** Where or when one evaluator's failures concentrate. */
export interface Cause<Row extends Observation = Observation> {
  /** Empty for a stretch of time in which everything failed more. */
  facets: number[];
  sameAs: number[][];
  strength: number;
  members: Row[];
  counts: Counts;
  rest: Counts;
  since: number | null;
  until: number | null;
  /** The rate in the same group outside that time; null where it had no turns then. */
  rateBefore: number | null;
}

/** The accepted probability that a whole report names a cause when there is none. */
export const FALSE_REPORT_CHANCE = 0.05;
const SHARE_OF_EPISODES = 0.15;
/** The accepted probability of wrongly saying that an established cause began inside the range. */
const FALSE_ONSET_CHANCE = 0.01;

/** A group is the more useful answer, so time alone is named only where it is this many times as strong. */
const TIME_ADVANTAGE = 2;

const MOST_CAUSES = 5;
const MOST_COMPARED = 12;
/** Two groups say the same thing when this share of the turns in either is in both. */
const SAME_OVERLAP = 0.6;
/**
 * Of two overlapping groups, prefer one that the app stated to one that Turnmark inferred, down to this share of its
 * strength.
 */
const STATED_SHARE_OF_STRENGTH = 0.9;

const isIn = ({ facets }: Group, observation: Observation): boolean =>
  facets.every((facet) => observation.facets.includes(facet));

/** Whether there are enough failures and passes for any difference to show. */
export function isSearchable(observations: Observation[]): boolean {
  const { failed, passed } = countsOf(observations);
  return Math.min(effectiveSize(failed), effectiveSize(passed)) >= 3;
}

function overlapOf(first: Group, second: Group, observations: Observation[]): number {
  let [both, either] = [0, 0];
  for (const observation of observations) {
    const count = Number(isIn(first, observation)) + Number(isIn(second, observation));
    if (count > 0) either += observation.weight;
    if (count > 1) both += observation.weight;
  }
  return both / either;
}

/** The strongest group with the others that describe the same turns, the best description first. */
function descriptionsOf(groups: Group[], observations: Observation[], isInferred: (facet: number) => boolean): Group[] {
  const strongest = groups[0]!;
  const same = groups
    .slice(0, MOST_COMPARED)
    .filter((group) => group === strongest || overlapOf(strongest, group, observations) >= SAME_OVERLAP);
  const stated = same.find(
    ({ facets, strength }) => !facets.some(isInferred) && strength >= STATED_SHARE_OF_STRENGTH * strongest.strength,
  );
  const best = stated ?? strongest;
  // A part of the best description, or that with more conditions, tells the reader nothing new.
  const includes = (whole: Group, part: Group): boolean => part.facets.every((facet) => whole.facets.includes(facet));
  return [best, ...same.filter((group) => !includes(group, best) && !includes(best, group))];
}

function timingOf(members: Observation[], all: Observation[]): Pick<Cause, 'since' | 'until' | 'rateBefore'> {
  const episode = findEpisode(members, FALSE_ONSET_CHANCE);
  if (episode) return { since: episode.since, until: episode.until, rateBefore: episode.rateOutside };
  return { since: firstAppearance(members, all), until: null, rateBefore: null };
}

/**
 * The groups that explain the failures best. A fault that is both recent and narrow is diluted over the whole range, so
 * where there is a bad stretch of time, groups are also sought within it.
 */
function bestGroups(observations: Observation[], episode: Episode | undefined, chance: number): Group[] {
  const overall = failingGroups(observations, chance);
  if (!episode) return overall;
  const during = failingGroups(
    observations.filter((observation) => isDuring(episode, observation)),
    chance,
  );
  const [overallStrength, duringStrength] = [overall[0]?.strength ?? 0, during[0]?.strength ?? 0];
  if (duringStrength > overallStrength) return during;
  // A group that was merely busy during a general outage explains far less than the time does.
  return duringStrength > 0 || overallStrength * TIME_ADVANTAGE > episode.strength ? overall : [];
}

function episodeCause<Row extends Observation>(episode: Episode, observations: Row[]): Cause<Row> {
  const { since, until, strength, rateOutside } = episode;
  const members = observations.filter((observation) => isDuring(episode, observation));
  const counts = countsOf(members);
  const rest = restOf(countsOf(observations), counts);
  return { facets: [], sameAs: [], strength, members, counts, rest, since, until, rateBefore: rateOutside };
}

function groupCause<Row extends Observation>(descriptions: Group[], all: Row[], unexplained: Row[]): Cause<Row> {
  const [best, ...same] = descriptions as [Group, ...Group[]];
  const members = all.filter((observation) => isIn(best, observation));
  const counts = countsOf(members);
  const others = restOf(countsOf(all), counts);
  return {
    facets: best.facets,
    sameAs: same.map(({ facets }) => facets),
    strength: best.strength,
    members,
    counts,
    // A stronger cause can lift the other turns' failure rate above this group's. In that case, compare without its
    // turns.
    rest: isMaterial(counts, others) ? others : countsOf(unexplained.filter((observation) => !isIn(best, observation))),
    ...timingOf(members, all),
  };
}

/**
 * Finds the strongest cause, takes its turns away, and searches the others again. So a group that only looks bad because
 * it overlaps a cause is never named, and a weaker cause is not hidden by a stronger one.
 */
export function findCauses<Row extends Observation>(
  observations: Row[],
  chance: number,
  isInferred: (facet: number) => boolean,
): Cause<Row>[] {
  const causes: Cause<Row>[] = [];
  let unexplained = observations;
  while (causes.length < MOST_CAUSES && isSearchable(unexplained)) {
    const episode = findEpisode(unexplained, chance * SHARE_OF_EPISODES);
    const groups = bestGroups(unexplained, episode, chance);
    const cause =
      groups.length > 0
        ? groupCause(descriptionsOf(groups, unexplained, isInferred), observations, unexplained)
        : episode && episodeCause(episode, unexplained);
    if (!cause) break;
    causes.push(cause);
    const explained = new Set(cause.members);
    unexplained = unexplained.filter((observation) => !explained.has(observation));
  }
  return causes;
}
