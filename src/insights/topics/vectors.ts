import type { Term } from './terms.ts';

/** Has length one, so the dot product of two is their cosine similarity. Positions that are not listed hold zero. */
export interface Vector {
  positions: ArrayLike<number>;
  values: ArrayLike<number>;
}

/** What is known of words: the weight of each that several conversations used, by its hash. No text is in it. */
export type Vocabulary = Record<number, number>;

/** A word must occur in this many conversations. A word from just one groups nothing, and may be somebody's name. */
const FEWEST_CONVERSATIONS = 2;

/** Words that few messages use weigh more (inverse document frequency). */
export function vocabularyOf(messages: { terms: Term[]; conversation: string }[]): Vocabulary {
  const conversations = Map.groupBy(messages, ({ conversation }) => conversation);
  const uses = new Map<number, { count: number; countedFor: unknown }>();
  for (const conversation of conversations.values()) {
    for (const { terms } of conversation) {
      for (const { key } of terms) {
        const use = uses.get(key);
        if (!use) uses.set(key, { count: 1, countedFor: conversation });
        else if (use.countedFor !== conversation) [use.count, use.countedFor] = [use.count + 1, conversation];
      }
    }
  }
  const shared = [...uses].filter(([, { count }]) => count >= FEWEST_CONVERSATIONS);
  const weightOf = (count: number): number => Number(Math.log(1 + conversations.size / count).toFixed(2));
  return Object.fromEntries(shared.map(([key, { count }]) => [key, weightOf(count)]));
}

/** An unknown word has no position, but it makes a message less like every topic. */
const UNKNOWN_WEIGHT = 3;

/** A position is a word's hash. */
export function wordVector(terms: Term[], vocabulary: Vocabulary): Vector {
  const [positions, weights]: [number[], number[]] = [[], []];
  let squares = 0;
  for (const hash of new Set(terms.map(({ key }) => key))) {
    const weight = vocabulary[hash];
    squares += (weight ?? UNKNOWN_WEIGHT) ** 2;
    if (weight === undefined) continue;
    positions.push(hash);
    weights.push(weight);
  }
  const length = Math.sqrt(squares);
  return { positions, values: weights.map((weight) => weight / length) };
}

const allPositions = new Map<number, number[]>();

export function denseVector(values: Float32Array): Vector {
  if (!allPositions.has(values.length)) allPositions.set(values.length, [...values.keys()]);
  return { positions: allPositions.get(values.length)!, values };
}

/** Gives the positions that some vectors use the numbers 0, 1, 2 and so on, so that centres can be plain arrays. */
export class Axes {
  readonly positions: number[] = [];
  readonly #axisOf = new Map<number, number>();

  constructor(vectors: Vector[]) {
    for (const { positions } of vectors) {
      for (let index = 0; index < positions.length; index++) {
        const position = positions[index]!;
        if (!this.#axisOf.has(position)) this.#axisOf.set(position, this.positions.push(position) - 1);
      }
    }
  }

  /** Drops what lies outside the axes. */
  project({ positions, values }: Vector): Point {
    const [axes, kept]: [number[], number[]] = [[], []];
    for (let index = 0; index < positions.length; index++) {
      const axis = this.#axisOf.get(positions[index]!);
      if (axis === undefined) continue;
      axes.push(axis);
      kept.push(values[index]!);
    }
    return { axes: new Int32Array(axes), values: new Float32Array(kept) };
  }

  centreAt(vector: Vector): Float32Array {
    return sumOf([this.project(vector)], this.positions.length);
  }

  /** The `most` largest components of a centre, rounded for storing. */
  vectorOf(centre: Float32Array, most: number): { positions: number[]; values: number[] } {
    const used: number[] = [];
    for (let axis = 0; axis < centre.length; axis++) if (centre[axis] !== 0) used.push(axis);
    const axes = used.sort((a, b) => Math.abs(centre[b]!) - Math.abs(centre[a]!)).slice(0, most);
    return {
      positions: axes.map((axis) => this.positions[axis]!),
      values: axes.map((axis) => Number(centre[axis]!.toFixed(4))),
    };
  }
}

/** A vector on a set of axes. */
export interface Point {
  axes: Int32Array;
  values: Float32Array;
}

function sumOf(points: Point[], size: number): Float32Array {
  const sum = new Float32Array(size);
  for (const { axes, values } of points) for (let at = 0; at < axes.length; at++) sum[axes[at]!]! += values[at]!;
  return sum;
}

export function dot(first: Float32Array, second: Float32Array): number {
  let sum = 0;
  for (let axis = 0; axis < first.length; axis++) sum += first[axis]! * second[axis]!;
  return sum;
}

/** The direction of the points' mean, with length one. */
export function centreOf(points: Point[], size: number): Float32Array {
  const sum = sumOf(points, size);
  const length = Math.sqrt(dot(sum, sum)) || 1;
  for (let axis = 0; axis < size; axis++) sum[axis]! /= length;
  return sum;
}

/** Centres laid out axis by axis, so that a point is compared with them all in a few runs of adjacent numbers. */
export class Centres {
  readonly #byAxis: Float32Array;
  readonly #similarities: Float64Array;

  constructor(centres: Float32Array[]) {
    const count = centres.length;
    this.#byAxis = new Float32Array(count * (centres[0]?.length ?? 0));
    this.#similarities = new Float64Array(count);
    for (const [index, centre] of centres.entries()) {
      for (let axis = 0; axis < centre.length; axis++) this.#byAxis[axis * count + index] = centre[axis]!;
    }
  }

  /** To each centre. The next call overwrites the list. */
  similaritiesOf({ axes, values }: Point): Float64Array {
    const [byAxis, sums] = [this.#byAxis, this.#similarities.fill(0)];
    for (let at = 0; at < axes.length; at++) {
      const start = axes[at]! * sums.length;
      const value = values[at]!;
      for (let index = 0; index < sums.length; index++) sums[index]! += value * byAxis[start + index]!;
    }
    return sums;
  }

  /** The index of the most similar centre, which is -1 where none has anything in common with the point. */
  nearest(point: Point): { index: number; similarity: number } {
    const similarities = this.similaritiesOf(point);
    const best = { index: -1, similarity: 0 };
    for (let index = 0; index < similarities.length; index++) {
      if (similarities[index]! > best.similarity) [best.index, best.similarity] = [index, similarities[index]!];
    }
    return best;
  }
}
