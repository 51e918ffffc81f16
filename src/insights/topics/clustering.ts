import { centreOf, Centres, dot, type Point } from './vectors.ts';

export interface ClusteringSettings {
  /** The number of axes. */
  size: number;
  /** How many clusters to aim for. */
  usual: number;
  /** Points that no centre is near get clusters beyond the usual number, up to this many in all. */
  most: number;
  /** The similarity from which a point is near a centre. */
  nearSimilarity: number;
  /** A cluster needs this many points to be founded. */
  fewestPoints: number;
  /** A new cluster whose centre is this similar to an older one's is the same topic, and is dropped. */
  sameSimilarity: number;
}

export interface Clustering {
  /** The known centres first, in their order, and then the new ones. */
  centres: Float32Array[];
  /** The index of each point's centre, or -1. */
  assigned: number[];
}

const MOST_ROUNDS = 8;
/** A point is far from a centre below this share of the similarity at which it is near. */
const FAR = 0.6;
/** How many points are tried as the seed of a new cluster. */
const CANDIDATES = 300;
/** How many points are sampled to rate a candidate. */
const JUDGES = 1500;

function evenSample<Item>(items: Item[], most: number): Item[] {
  const step = Math.max(1, items.length / most);
  return Array.from({ length: Math.min(most, items.length) }, (_, index) => items[Math.floor(index * step)]!);
}

function nearestOf(points: Point[], centres: Float32Array[]): ReturnType<Centres['nearest']>[] {
  const all = new Centres(centres);
  return points.map((point) => all.nearest(point));
}

/** For each centre, its similarity to each point. */
function similarityTable(centres: Float32Array[], points: Point[]): Float32Array[] {
  const all = new Centres(centres);
  const table = centres.map(() => new Float32Array(points.length));
  for (const [at, point] of points.entries()) {
    const similarities = all.similaritiesOf(point);
    for (let index = 0; index < table.length; index++) table[index]![at] = similarities[index]!;
  }
  return table;
}

/**
 * Proposes further centres. Each is the point that brings the most others closer to a centre than they were, so dense
 * regions that nothing covers yet come first. It uses no randomness, so a replay gives the same topics.
 */
function seeds(points: Point[], known: Float32Array[], settings: ClusteringSettings): Float32Array[] {
  const { size, usual, most, nearSimilarity, fewestPoints } = settings;
  const judges = evenSample(points, JUDGES);
  const closeness = nearestOf(judges, known).map(({ similarity }) => similarity);
  const worstCovered = [...judges.keys()].sort((a, b) => closeness[a]! - closeness[b]!);
  const pool = known.length > 0 ? worstCovered.slice(0, Math.ceil(judges.length / 2)) : worstCovered;
  const tried = evenSample(pool, CANDIDATES).map((index) => centreOf([judges[index]!], size));
  const toJudges = similarityTable(tried, judges);
  const candidates = tried.map((centre, index) => ({ centre, similarities: toJudges[index]! }));
  const gainOf = (similarities: Float32Array, isBeyondUsual: boolean): number => {
    let [gain, newlyNear] = [0, 0];
    for (let index = 0; index < judges.length; index++) {
      const similarity = similarities[index]!;
      if (similarity <= closeness[index]!) continue;
      gain += similarity ** 2 - closeness[index]! ** 2;
      if (similarity >= nearSimilarity && closeness[index]! < FAR * nearSimilarity) newlyNear++;
    }
    return isBeyondUsual && newlyNear < fewestPoints ? 0 : gain;
  };
  const chosen: Float32Array[] = [];
  while (known.length + chosen.length < most) {
    const gains = candidates.map(({ similarities }) => gainOf(similarities, known.length + chosen.length >= usual));
    const gain = Math.max(0, ...gains);
    if (gain < 1e-3) break;
    const { centre, similarities } = candidates.splice(gains.indexOf(gain), 1)[0]!;
    chosen.push(centre);
    for (const [index, similarity] of similarities.entries())
      closeness[index] = Math.max(closeness[index]!, similarity);
  }
  return chosen;
}

function membersOf(points: Point[], { centres, assigned }: Clustering): Point[][] {
  const members = centres.map((): Point[] => []);
  for (const [index, point] of points.entries()) members[assigned[index]!]?.push(point);
  return members;
}

/** Spherical k-means from the given centres. A centre with too few points to place it stays where it is. */
function refine(points: Point[], start: Float32Array[], { size, fewestPoints }: ClusteringSettings): Clustering {
  let centres = start;
  let assigned = nearestOf(points, centres).map(({ index }) => index);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const before = assigned;
    centres = membersOf(points, { centres, assigned }).map((members, index) =>
      members.length >= fewestPoints ? centreOf(members, size) : centres[index]!,
    );
    assigned = nearestOf(points, centres).map(({ index }) => index);
    if (assigned.filter((index, at) => index !== before[at]).length <= points.length / 100) break;
  }
  return { centres, assigned };
}

/** Starts from the `known` centres and keeps every one of them in its place in the list, so that topics keep their ids. */
export function cluster(points: Point[], known: Float32Array[], settings: ClusteringSettings): Clustering {
  const { fewestPoints, sameSimilarity } = settings;
  const trial = refine(points, [...known, ...seeds(points, known, settings)], settings);
  const members = membersOf(points, trial);
  const kept = trial.centres.slice(0, known.length);
  for (const [index, centre] of trial.centres.entries()) {
    if (index < known.length || members[index]!.length < fewestPoints) continue;
    if (kept.every((other) => dot(centre, other) < sameSimilarity)) kept.push(centre);
  }
  return kept.length === trial.centres.length ? trial : refine(points, kept, settings);
}
