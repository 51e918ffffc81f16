import type { Condition } from '../../api/insights-shapes.ts';
import type { DescribedTurn } from '../../store/analysis/samples.ts';
import { SOURCE_COLUMNS } from '../../store/results/slice.ts';

/** Turnmark works these out from the text, so they are less sure than what the app states. */
const INFERRED = new Set(['topic', 'language']);

export function dimensionsOf({ dimensions }: Pick<DescribedTurn, 'dimensions'>): Record<string, string> {
  return dimensions === null ? {} : JSON.parse(dimensions);
}

/** Numbers the values of all dimensions, for the search. */
export class Facets {
  readonly #conditions: Condition[] = [];
  readonly #declared = new Map<string | null, number[]>();
  readonly #indexes = new Map<string, Map<string, number>>();

  /** Ascending. */
  of(turn: DescribedTurn): number[] {
    const facets = [...this.#declaredIn(turn)];
    const add = (dimension: string, value: string | number | null): void => {
      const facet = value === null || value === '' ? undefined : this.#indexOf(dimension, String(value));
      if (facet !== undefined && !facets.includes(facet)) facets.push(facet);
    };
    for (const column of SOURCE_COLUMNS) {
      // An agent without a name of its own is stored under its service's.
      if (column !== 'agent_name' || turn.agent_name !== turn.service_name) add(column, turn[column]);
    }
    for (const facet of turn.facets ? turn.facets.slice(1, -1).split('\n') : []) {
      const at = facet.indexOf('=');
      add(facet.slice(0, at), facet.slice(at + 1));
    }
    add('language', turn.language);
    add('topic', turn.topicId);
    return facets.sort((a, b) => a - b);
  }

  conditionOf(facet: number): Condition {
    return this.#conditions[facet]!;
  }

  isInferred(facet: number): boolean {
    return INFERRED.has(this.conditionOf(facet).dimension);
  }

  /** Few turns have a set of dimensions of their own, so each set is parsed once. */
  #declaredIn(turn: DescribedTurn): number[] {
    let facets = this.#declared.get(turn.dimensions);
    if (!facets) {
      const given = Object.entries(dimensionsOf(turn)).filter(([, value]) => value !== '');
      this.#declared.set(
        turn.dimensions,
        (facets = given.map(([dimension, value]) => this.#indexOf(dimension, value))),
      );
    }
    return facets;
  }

  #indexOf(dimension: string, value: string): number {
    let values = this.#indexes.get(dimension);
    if (!values) this.#indexes.set(dimension, (values = new Map()));
    let index = values.get(value);
    if (index === undefined) values.set(value, (index = this.#conditions.push({ dimension, value }) - 1));
    return index;
  }
}
