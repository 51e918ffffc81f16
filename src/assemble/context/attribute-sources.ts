import type { SpanNode } from '../trace.ts';
import { lineage } from '../turns/placement.ts';

/** A span that has the attribute. Times are milliseconds by the app's clock. */
export interface Source {
  node: SpanNode;
  value: string;
  start: number;
  end: number;
}

interface Subtree {
  sources: Source[];
  isUniform: boolean;
}

/** Comparing every turn with more spans than this would take quadratic time in a batch job's trace. */
const MAX_RIVALS = 256;

/** If spans disagree, takes the value of those that were running at `time`, provided that those agree. */
function valueAt({ sources, isUniform }: Subtree, time: number): string | undefined {
  if (isUniform) return sources[0]!.value;
  if (sources.length > MAX_RIVALS) return undefined;
  const running = sources.filter(({ start, end }) => start <= time && time <= end);
  return running.every(({ value }) => value === running[0]!.value) ? running[0]?.value : undefined;
}

/** The spans of one trace that have one attribute. It finds the value that belongs to a turn. */
export class AttributeSources {
  readonly #reach: 'local' | 'trace';
  readonly #byNode = new Map<SpanNode, Source>();
  /** The sources below each span, and under `undefined` those of the whole trace. Built when first needed. */
  #subtrees: Map<SpanNode | undefined, Subtree> | undefined;

  /** With `local`, a value applies only within the request and the service that set it. */
  constructor(reach: 'local' | 'trace') {
    this.#reach = reach;
  }

  get size(): number {
    return this.#byNode.size;
  }

  add(source: Source): void {
    this.#byNode.set(source.node, source);
  }

  /** Call this when a span arrives, because it may connect parts of the trace. */
  invalidate(): void {
    this.#subtrees = undefined;
  }

  keepLatest(count: number): void {
    for (const node of this.#byNode.keys()) if (this.#byNode.size > count) this.#byNode.delete(node);
  }

  /** The value on the first of `nodes` that has one. */
  on(nodes: SpanNode[]): string | undefined {
    for (const node of nodes) {
      const source = this.#byNode.get(node);
      if (source) return source.value;
    }
    return undefined;
  }

  /** The value on one of `ancestors`, nearest first, or else on the spans that share the nearest ancestor. */
  nearest(ancestors: SpanNode[], time: number): string | undefined {
    const own = this.on(ancestors);
    if (own !== undefined) return own;
    const subtrees = (this.#subtrees ??= this.#index());
    const subtree = subtrees.get(ancestors.find((node) => subtrees.has(node)));
    return subtree && valueAt(subtree, time);
  }

  #index(): Map<SpanNode | undefined, Subtree> {
    const subtrees = new Map<SpanNode | undefined, Subtree>();
    for (const source of this.#byNode.values()) {
      for (const node of this.#reach === 'trace' ? [...lineage(source.node), undefined] : lineage(source.node)) {
        let subtree = subtrees.get(node);
        if (!subtree) subtrees.set(node, (subtree = { sources: [], isUniform: true }));
        subtree.sources.push(source);
        subtree.isUniform &&= source.value === subtree.sources[0]!.value;
        if (this.#reach === 'local' && node!.isLocalRoot) break;
      }
    }
    return subtrees;
  }
}
