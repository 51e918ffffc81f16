import type { Content } from '../content.ts';
import type { SpanNode } from '../trace.ts';

/** Where a span stands in its trace. Each field looks at the span itself and all its known ancestors. */
export interface Placement {
  /** The nearest local root, or else the ancestor that has not arrived. */
  scope: SpanNode;
  /** The farthest known ancestor, across services. */
  top: SpanNode;
  /** The outermost agent span. */
  agent: Content | undefined;
  nearestAgent: Content | undefined;
  /** The outermost agent or chain span. */
  wrapper: Content | undefined;
  /**
   * The *frame*, which makes one turn of everything below it: the outermost agent, or chain with a question and an
   * answer.
   */
  frame: Content | undefined;
  /** The innermost model call, with no tool or agent in between. */
  model: Content | undefined;
  /** The outermost tool or retrieval span. */
  tool: Content | undefined;
  /** It is below the judged span of a turn that has closed. */
  isLate: boolean;
}

/** Works out each span's placement once, from its parent's. */
export class Placements {
  readonly #known = new Map<SpanNode, Placement | undefined>();
  readonly #judgedSpans: Set<string> | undefined;

  constructor(judgedSpans: Set<string> | undefined) {
    this.#judgedSpans = judgedSpans;
  }

  of(node: SpanNode): Placement {
    const path: SpanNode[] = [];
    let above: SpanNode | undefined = node;
    // Marking each span on the way up also ends the walk where parents form a loop.
    for (; above && !this.#known.has(above); above = above.parent) {
      this.#known.set(above, undefined);
      path.push(above);
    }
    let placement = above && this.#known.get(above);
    for (let at = path.length - 1; at >= 0; at--) {
      placement = this.#below(placement, path[at]!);
      this.#known.set(path[at]!, placement);
    }
    return placement!;
  }

  /** The ids of the spans seen so far that reach a local root. */
  rootedIds(): string[] {
    const ids: string[] = [];
    for (const [node, placement] of this.#known) if (!node.content && placement!.scope.isLocalRoot) ids.push(node.id);
    // Return a copy, which has no spare capacity, because this list outlives the trace.
    return ids.slice();
  }

  #below(parent: Placement | undefined, node: SpanNode): Placement {
    const { content } = node;
    const isLate = parent?.isLate || (this.#judgedSpans?.has(node.id) ?? false);
    if (parent && !content && !node.isLocalRoot && isLate === parent.isLate) return parent;
    const kind = content?.kind;
    const agent = kind === 'agent' ? content : undefined;
    const isTool = kind === 'tool' || kind === 'retrieval';
    return {
      scope: node.isLocalRoot || !parent ? node : parent.scope,
      top: parent?.top ?? node,
      agent: parent?.agent ?? agent,
      nearestAgent: agent ?? parent?.nearestAgent,
      wrapper: parent?.wrapper ?? (kind === 'chain' ? content : agent),
      frame: parent?.frame ?? (kind === 'chain' && content!.reading.input && content!.reading.output ? content : agent),
      model: kind === 'model' ? content : agent || isTool ? undefined : parent?.model,
      tool: parent?.tool ?? (isTool ? content : undefined),
      isLate,
    };
  }
}

const MAX_ANCESTORS = 64;

/** The span and its ancestors, nearest first. */
export function lineage(node: SpanNode): SpanNode[] {
  const nodes: SpanNode[] = [];
  for (let at: SpanNode | undefined = node; at && nodes.length < MAX_ANCESTORS; at = at.parent) nodes.push(at);
  return nodes;
}
