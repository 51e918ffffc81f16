import { cluster } from './clustering.ts';
import { FEWEST_ASKERS, nameOf, usageOf } from './names.ts';
import type { Term } from './terms.ts';
import {
  Axes,
  centreOf,
  Centres,
  denseVector,
  vocabularyOf,
  wordVector,
  type Vector,
  type Vocabulary,
} from './vectors.ts';

/** What a turn is about. */
export interface Subject {
  terms: Term[];
  /** Present where a local embedding model is installed. */
  embedding?: Float32Array | undefined;
}

export interface SampledSubject extends Subject {
  /** The turn's id. A sample is in the order of these. */
  id: number;
  conversation: string;
  asker: string;
  /** The topic that it has now. */
  topic: number | null;
}

export interface Topic {
  id: number;
  name: string;
  centre: { positions: number[]; values: number[] };
  /** The number of fits in a row in which no turn belonged to it. */
  idleFits: number;
  /** Turns with a lower id may be about this topic and yet belong to the older one that it was split from. */
  countedFrom: number;
}

/** Plain JSON data. Apart from the names, it holds no text. */
export interface TopicModel {
  /** `words`, or the name of the embedding model whose vectors the centres are. */
  space: string;
  vocabulary: Vocabulary;
  topics: Topic[];
  lastId: number;
}

export const WORDS = 'words';
export const NO_TOPICS: TopicModel = { space: WORDS, vocabulary: {}, topics: [], lastId: 0 };

const SETTINGS = {
  words: { sameSimilarity: 0.6, nearSimilarity: 0.6, leastSimilarity: 0.1, components: 100 },
  embeddings: { sameSimilarity: 0.88, nearSimilarity: 0.75, leastSimilarity: 0.3, components: Infinity },
};
const settingsOf = (space: string): typeof SETTINGS.words => (space === WORDS ? SETTINGS.words : SETTINGS.embeddings);

const MOST_TOPICS = 120;
/** At the limit on topics, one that had no turn in this many fits is removed. */
const MOST_IDLE_FITS = 20;

function vectorOf({ terms, embedding }: Subject, vocabulary: Vocabulary): Vector {
  return embedding ? denseVector(embedding) : wordVector(terms, vocabulary);
}

/** Gives a subject the id of its topic, or null where none fits. */
export function classifierOf({ space, topics, vocabulary }: TopicModel): (subject: Subject) => number | null {
  const axes = new Axes(topics.map(({ centre }) => centre));
  const centres = new Centres(topics.map(({ centre }) => axes.centreAt(centre)));
  const { leastSimilarity } = settingsOf(space);
  return (subject) => {
    const { index, similarity } = centres.nearest(axes.project(vectorOf(subject, vocabulary)));
    return similarity >= leastSimilarity ? topics[index]!.id : null;
  };
}

/** More varied traffic gets more topics: 14 for 100 different messages, and 77 for 3,000. */
function usualCount(sample: Subject[]): number {
  const different = new Set(sample.map(({ terms }) => terms.map(({ key }) => key).join())).size;
  return Math.round(Math.sqrt(2 * different));
}

/** Whether nearly all of a topic's turns are in the later half of the sample, so that it was not there all along. */
function isLateArrival(members: SampledSubject[], sample: SampledSubject[]): boolean {
  return members.length > 0 && members[Math.floor(members.length / 10)]!.id > sample[Math.floor(sample.length / 2)]!.id;
}

/** Moves the known topics to fit `sample`, and adds topics for what they do not cover. `count` overrides their number. */
export function fitTopics(before: TopicModel, sample: SampledSubject[], space: string, count?: number): TopicModel {
  const { sameSimilarity, nearSimilarity, components } = settingsOf(space);
  const isSameSpace = space === before.space;
  const vocabulary = space === WORDS ? vocabularyOf(sample) : {};
  const vectors = sample.map((subject) => vectorOf(subject, vocabulary));
  const inSample = new Set(sample.map(({ topic }) => topic));
  const isFull = before.topics.length >= MOST_TOPICS;
  const known = before.topics.filter(({ id, idleFits }) =>
    isSameSpace ? !isFull || idleFits < MOST_IDLE_FITS : inSample.has(id),
  );
  const axes = new Axes([...vectors, ...(isSameSpace ? known.map(({ centre }) => centre) : [])]);
  const size = axes.positions.length;
  const points = vectors.map((vector) => axes.project(vector));
  // When the space changes, a topic carries over through the turns that it holds.
  const start = known.map(({ id, centre }) =>
    isSameSpace
      ? axes.centreAt(centre)
      : centreOf(
          points.filter((_, index) => sample[index]!.topic === id),
          size,
        ),
  );
  const { centres, assigned } = cluster(points, start, {
    size,
    usual: count ?? usualCount(sample),
    most: count ?? MOST_TOPICS,
    fewestPoints: FEWEST_ASKERS,
    sameSimilarity,
    nearSimilarity,
  });

  const members = Map.groupBy(sample, (_, index) => assigned[index]!);
  const everywhere = usageOf(sample);
  let { lastId } = before;
  const topics = centres.map((centre, index): Topic => {
    const ofTopic = members.get(index) ?? [];
    const id = known[index]?.id ?? ++lastId;
    return {
      id,
      name: nameOf(ofTopic, everywhere) ?? known[index]?.name ?? `topic ${id}`,
      centre: axes.vectorOf(centre, components),
      countedFrom: known[index]?.countedFrom ?? (isLateArrival(ofTopic, sample) ? 0 : sample[0]!.id),
      idleFits: ofTopic.length > 0 ? 0 : (known[index]?.idleFits ?? 0) + 1,
    };
  });
  // The words of a topic that is absent from this sample must still be known when it comes back.
  for (const { positions } of space === WORDS ? topics.map(({ centre }) => centre) : []) {
    for (const hash of positions) vocabulary[hash] ??= before.vocabulary[hash]!;
  }
  return { space, vocabulary, topics, lastId };
}
