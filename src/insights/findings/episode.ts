import { countsOf, evidenceOf, isMaterial, rateOf, restOf, type Observation } from './contrast.ts';

/** A stretch of time in which turns failed more than before and after it. */
export interface Episode {
  /** Null where it had begun before the range did. */
  since: number | null;
  /** Null where it still goes on. */
  until: number | null;
  rateOutside: number;
  strength: number;
}

const STEPS = 64;
/** The windows overlap heavily. In simulations they mislead as often as this many independent tests would. */
const INDEPENDENT_WINDOWS = 1200;
/** How much better a window must fit to be given an end, or a start, inside the range. */
const EDGE_PENALTY = 3;

export function isDuring({ since, until }: Pick<Episode, 'since' | 'until'>, { time }: Observation): boolean {
  return time >= (since ?? -Infinity) && time < (until ?? Infinity);
}

function logLikelihood(failed: number, total: number): number {
  const term = (part: number): number => (part > 1e-9 ? part * Math.log(part / total) : 0);
  return term(failed) + term(total - failed);
}

/** The start and end, as indexes, of the run of `byTime` whose higher failure rate best explains the data. */
function worstWindow(byTime: Observation[]): [number, number] {
  const size = byTime.length;
  const weights = new Float64Array(size + 1);
  const failures = new Float64Array(size + 1);
  for (const [index, { weight, failed }] of byTime.entries()) {
    weights[index + 1] = weights[index]! + weight;
    failures[index + 1] = failures[index]! + (failed ? weight : 0);
  }
  const [allWeight, allFailed] = [weights[size]!, failures[size]!];
  const turnsPerWeight = byTime.filter(({ failed }) => failed).length / allFailed;
  let best: [number, number] = [0, size];
  let bestFit = -Infinity;
  const consider = (start: number, end: number): void => {
    const weight = weights[end]! - weights[start]!;
    const failed = failures[end]! - failures[start]!;
    if (start >= end || failed * allWeight <= allFailed * weight) return;
    const fit =
      turnsPerWeight * (logLikelihood(failed, weight) + logLikelihood(allFailed - failed, allWeight - weight)) -
      EDGE_PENALTY * (Number(start > 0) + Number(end < size));
    if (fit > bestFit) [best, bestFit] = [[start, end], fit];
  };
  const at = (step: number): number => Math.round((step * size) / STEPS);
  for (let start = 0; start < STEPS; start++)
    for (let end = start + 1; end <= STEPS; end++) consider(at(start), at(end));
  // Then refine each edge to the exact turn.
  for (let start = 0; start < size; start++) consider(start, best[1]);
  for (let end = 1; end <= size; end++) consider(best[0], end);
  return best;
}

/** `chance` is the accepted probability of naming an episode when the failure rate was steady. */
export function findEpisode(observations: Observation[], chance: number): Episode | undefined {
  const byTime = observations.toSorted((a, b) => a.time - b.time);
  const [start, end] = worstWindow(byTime);
  const window = { since: start > 0 ? byTime[start]!.time : null, until: byTime[end]?.time ?? null };
  const during = countsOf(observations.filter((observation) => isDuring(window, observation)));
  const outside = restOf(countsOf(observations), during);
  const strength = evidenceOf(during, outside) + Math.log(chance / INDEPENDENT_WINDOWS);
  return strength > 0 && isMaterial(during, outside)
    ? { ...window, rateOutside: rateOf(outside), strength }
    : undefined;
}

/** A group is new if, at its usual share, this many of its turns would have come before its first one. */
const MISSING_TURNS = 15;

/** When a group's first turn came, if the range began well before that. */
export function firstAppearance(group: Observation[], all: Observation[]): number | null {
  const first = group.reduce((earliest, { time }) => Math.min(earliest, time), Infinity);
  const conversations = (observations: Observation[]): number =>
    new Set(observations.map(({ conversation }) => conversation)).size;
  const earlier = conversations(all.filter(({ time }) => time < first));
  const share = conversations(group) / conversations(all.filter(({ time }) => time >= first));
  return earlier * share >= MISSING_TURNS ? first : null;
}
