import type { Attributes } from '../model/attributes.ts';
import { REMOTE_PARENT_FLAG, SpanKind, type LogRecord, type Span } from '../otlp/records.ts';
import { Content } from './content.ts';
import { TraceContext } from './context/trace-context.ts';
import type { ContentEvent } from './dialects/gen-ai-events.ts';
import { claim, hasFailed } from './dialects/index.ts';
import type { Mapping } from './dialects/mapped.ts';
import { conversationIdIn } from './dialects/standard-attributes.ts';
import { MessagePool } from './message-pool.ts';

export interface Arrival {
  offset: number;
  now: number;
}

/** A span's place in its trace. One exists as soon as any record names the span. */
export class SpanNode {
  readonly id: string;
  parent: SpanNode | undefined = undefined;
  hasArrived = false;
  isLocalRoot = false;
  /** It is a local root, and its request ended in an error. */
  hasFailed = false;
  name = '';
  /**
   * An ordinary span's attributes are kept only if it may be an ancestor of a model call. No other span affects a turn.
   */
  attributes: Attributes | undefined = undefined;
  /** Held until the turn closes. Most spans never have any. */
  content: Content | undefined = undefined;
  /** How many records with content had arrived below this span when it arrived. */
  weight = 0;

  constructor(id: string) {
    this.id = id;
  }
}

export interface PastTurn {
  /** A fingerprint of its query. */
  question: number;
  start: number;
  end: number;
  serviceName: string;
  /** The outermost agent span, or else the answering call. Whatever comes below it later is part of this turn. */
  spanId: string;
  wasAnswered: boolean;
  usedTools: boolean;
  /** All its calls looked like side calls. */
  wasSide: boolean;
}

/** What is remembered of a trace's closed turns, so that nothing of them is scored again. */
export interface Past {
  /** Their spans, and the parents that they were still waiting for. */
  spanIds: Set<string>;
  /** Spans known to reach a local root, for work that goes on after its request has ended. */
  rootedIds: string[];
  turns: PastTurn[];
}

/** Roughly what a `SpanNode`, its id and its map entry take. */
const NODE_BYTES = 200;
const TRACE_BYTES = 400;
const COMPACT_FROM_BYTES = 96 * 1024;
const MAX_PLAIN_SPAN_BYTES = 64 * 1024;

/** These give kind SERVER to every agent run, also to one whose parent is in the same process. */
const IN_PROCESS_SERVERS = new Set(['microsoft-otel-openai-agents', 'opentelemetry.instrumentation.openai_agents']);

/** A span mostly ends, and so arrives, after those below it. A handler that returns a stream does not. */
function mayBeAncestor(node: SpanNode, { kind, attributes }: Span): boolean {
  return node.weight > 0 || node.isLocalRoot || (kind !== SpanKind.CLIENT && !!conversationIdIn(attributes));
}

export type Outcome = 'kept' | 'repeated' | 'late';

/** The records of one trace that are not yet part of a closed turn. Adding one takes constant time. */
export class Trace {
  readonly id: string;
  readonly context: TraceContext;
  nodes: Map<string, SpanNode> = new Map();
  /** In order of arrival. */
  open: Content[] = [];
  past: Past | undefined;
  hasLocalRoot = false;
  /** When the latest request to anything but a model began, by the app's clock in nanoseconds. */
  lastOutgoing = 0n;
  lastArrival = 0;
  /** Measures how much has changed since the trace was last examined. */
  news = 0;
  #contentBytes = 0;
  #attributeBytes = 0;
  #pool: MessagePool | undefined = undefined;
  /** What has gained records since the last `compact`. */
  #unsettled: Content[] = [];
  /** How many of those have been read. */
  #readEarly = 0;

  constructor(id: string, past: Past | undefined, dimensions?: readonly string[]) {
    this.id = id;
    this.context = new TraceContext(dimensions);
    this.past = past;
    for (const spanId of past?.rootedIds ?? []) {
      const node = this.#node(spanId);
      node.hasArrived = node.isLocalRoot = this.hasLocalRoot = true;
    }
  }

  get bytes(): number {
    const contentBytes = this.#contentBytes + (this.#pool?.bytes ?? 0);
    return TRACE_BYTES + this.nodes.size * NODE_BYTES + this.#attributeBytes + contentBytes + this.context.bytes;
  }

  addSpan(span: Span, arrival: Arrival, mappings: Mapping[]): Outcome {
    const node = this.#node(span.spanId);
    const isClosed = this.past?.spanIds.has(span.spanId) ?? false;
    if (node.hasArrived) return isClosed ? 'late' : 'repeated';
    node.hasArrived = true;
    node.name = span.name;
    node.isLocalRoot =
      span.parentSpanId === '' ||
      (span.flags & REMOTE_PARENT_FLAG) !== 0 ||
      (span.kind === SpanKind.SERVER && !IN_PROCESS_SERVERS.has(span.scope.name)) ||
      span.kind === SpanKind.CONSUMER;
    node.hasFailed = node.isLocalRoot && hasFailed(span);
    this.hasLocalRoot ||= node.isLocalRoot;
    if (span.parentSpanId !== '') node.parent = this.#node(span.parentSpanId);

    const claimed = claim(span, mappings);
    this.context.addSpan(node, span, claimed?.kind);
    if (!claimed && span.kind === SpanKind.CLIENT && span.startTime > this.lastOutgoing)
      this.lastOutgoing = span.startTime;
    if (isClosed) {
      // A wrapper span that arrives after its turn has closed would repeat that turn. Mark its parent as closed too.
      if (node.parent && !node.isLocalRoot) this.past!.spanIds.add(node.parent.id);
    } else if (claimed) {
      this.#hold(node, span, arrival).setSpan(claimed);
    }
    if (!node.content?.claim && mayBeAncestor(node, span) && span.size <= MAX_PLAIN_SPAN_BYTES) {
      node.attributes = span.attributes;
      this.#attributeBytes += span.size;
    }
    if (node.parent) node.parent.weight += node.weight;
    if (node.isLocalRoot || node.parent!.hasArrived) this.news += node.weight;
    return isClosed && claimed ? 'late' : 'kept';
  }

  addLog(log: LogRecord, event: ContentEvent, arrival: Arrival): Outcome {
    if (this.past?.spanIds.has(log.spanId) && !this.nodes.get(log.spanId)?.content) return 'late';
    const node = this.#node(log.spanId);
    if (node.content?.addLog(event) === false) return 'repeated';
    const content = this.#hold(node, log, arrival);
    if (!content.logs) content.addLog(event);
    return 'kept';
  }

  /** Holds the trace's repeated messages once. A small trace is only read, since it will soon close. */
  compact(): void {
    if (!this.#pool && (this.#contentBytes < COMPACT_FROM_BYTES || this.open.length < 2)) {
      for (; this.#readEarly < this.#unsettled.length; this.#readEarly++) this.#unsettled[this.#readEarly]!.readEarly();
      return;
    }
    const pool = (this.#pool ??= new MessagePool());
    for (const content of new Set(this.#unsettled.splice(0))) {
      const { size } = content;
      content.settle(pool);
      this.#contentBytes += content.size - size;
    }
  }

  release(contents: Content[]): void {
    for (const content of contents) {
      content.node.content = undefined;
      this.#contentBytes -= content.size;
    }
    this.open = this.open.filter((content) => content.node.content === content);
    if (contents.length === 0) return;
    this.#unsettled = this.#unsettled.filter((content) => content.node.content === content);
    this.#readEarly = 0;
    if (!this.#pool || !contents.some(({ isSettled }) => isSettled)) return;
    // Start a new pool, so that the messages of closed turns are freed.
    this.#pool = new MessagePool();
    for (const content of this.open) if (content.isSettled) this.#pool.share(content.reading);
  }

  /** Forgets the spans that no open record descends from. */
  prune(): void {
    const needed = new Map<string, SpanNode>();
    for (const content of this.open) {
      let node: SpanNode | undefined = content.node;
      for (; node && !needed.has(node.id); node = node.parent) needed.set(node.id, node);
    }
    this.#attributeBytes = Math.ceil((this.#attributeBytes * needed.size) / this.nodes.size);
    this.nodes = needed;
    this.context.prune(needed);
  }

  #node(id: string): SpanNode {
    let node = this.nodes.get(id);
    if (!node) this.nodes.set(id, (node = new SpanNode(id)));
    return node;
  }

  #hold(node: SpanNode, record: Span | LogRecord, { offset, now }: Arrival): Content {
    if (!node.content) {
      node.content = new Content(node, offset, record.resource);
      node.weight++;
      this.open.push(node.content);
    }
    node.content.receivedAt = now;
    if (record.isCut) node.content.isCut = true;
    node.content.size += record.size;
    this.#contentBytes += record.size;
    if (this.#unsettled.at(-1) !== node.content) this.#unsettled.push(node.content);
    this.news++;
    return node.content;
  }
}
