import type { Attributes, AttributeValue } from '../../model/attributes.ts';
import type { Turn } from '../../model/turn.ts';
import { SpanKind, toMilliseconds, type Span } from '../../otlp/records.ts';
import { samplingProbability } from '../../otlp/sampling.ts';
import { conversationIdIn } from '../dialects/standard-attributes.ts';
import type { Kind } from '../reading.ts';
import type { Content } from '../content.ts';
import type { SpanNode } from '../trace.ts';
import { isConversationId } from '../turns/origin.ts';
import { lineage } from '../turns/placement.ts';
import { AttributeSources } from './attribute-sources.ts';

const USER = Symbol('user');
const CONVERSATION = Symbol('conversation');

const MAX_VALUE_LENGTH = 256;
/** Roughly what a source, its value and its map entry take. */
const SOURCE_BYTES = 250;
const SOURCES_AFTER_PRUNING = 1000;
const MAX_RESOURCES = 16;

/** A scalar, or a list of scalars, as short text. */
function labelOf(value: AttributeValue | undefined): string | undefined {
  if (value === undefined) return undefined;
  const items = Array.isArray(value) ? value : [value];
  if (items.some((item) => typeof item === 'object' || typeof item === 'function')) return undefined;
  // PostgreSQL cannot store a null character or half of a surrogate pair.
  return (
    (items as (string | number | boolean)[]).join(',').slice(0, MAX_VALUE_LENGTH).toWellFormed().replaceAll('\0', '') ||
    undefined
  );
}

/**
 * What a trace says about its turns apart from their messages: the conversation, the user, the declared dimensions
 * and the sampling rate. Apps set these on whichever span is at hand, which need not be above the model call.
 */
export class TraceContext {
  readonly #dimensions: readonly string[];
  #sources: Map<string | symbol, AttributeSources> | undefined;
  /** Only spans that a sampler might have dropped are here. */
  #probabilities: Map<SpanNode, number> | undefined;
  #resources: Set<Attributes> | undefined;
  bytes = 0;
  hasSpans = false;
  /** The resource of a span that a sampler might have dropped. */
  sampledResource: Attributes | undefined;

  constructor(dimensions: readonly string[] = []) {
    this.#dimensions = dimensions;
  }

  /** `kind` is undefined for a span of no dialect. */
  addSpan(node: SpanNode, span: Span, kind: Kind | undefined): void {
    const { attributes } = span;
    this.hasSpans = true;
    if (this.#sources) for (const sources of this.#sources.values()) sources.invalidate();
    this.#add(USER, node, span, labelOf(attributes['user.id']) ?? labelOf(attributes['enduser.id']));
    for (const key of this.#dimensions) this.#add(key, node, span, labelOf(attributes[key]));
    if (this.#dimensions.length > 0 && (this.#resources ??= new Set()).size < MAX_RESOURCES) {
      this.#resources.add(span.resource);
    }
    // Take the id only from spans of this request. A model call or agent may belong to another turn, and an outgoing
    // request carries the session of the service that it calls.
    if (kind === undefined ? span.kind !== SpanKind.CLIENT : kind !== 'model' && kind !== 'agent') {
      const id = conversationIdIn(attributes);
      if (isConversationId(id)) this.#add(CONVERSATION, node, span, id);
    }
    const probability = samplingProbability(span);
    if (probability < 1) {
      (this.#probabilities ??= new Map()).set(node, probability);
      this.sampledResource = span.resource;
    }
  }

  /** Keeps memory bounded in a trace that never ends. `kept` are the spans that open turns still need. */
  prune(kept: ReadonlyMap<string, SpanNode>): void {
    for (const node of this.#probabilities?.keys() ?? []) if (!kept.has(node.id)) this.#probabilities!.delete(node);
    this.bytes = 0;
    for (const sources of this.#sources?.values() ?? []) {
      sources.keepLatest(SOURCES_AFTER_PRUNING);
      this.bytes += sources.size * SOURCE_BYTES;
    }
  }

  /** Sets the conversation, user, dimensions and sampling rate of a turn. `answer` is the span that answered. */
  applyTo(turn: Turn, answer: SpanNode, contents: Content[]): void {
    turn.conversationId ??= this.#find(CONVERSATION, turn, answer) ?? conversationOfCalls(contents);
    const userId = this.#find(USER, turn, answer);
    if (userId !== undefined) turn.userId = userId;
    for (const key of this.#dimensions) {
      const value = this.#find(key, turn, answer) ?? labelOf(turn.resource[key]) ?? this.#inResources(key);
      if (value !== undefined) (turn.dimensions ??= {})[key] = value;
    }
    const probability = this.#probabilityOf(turn, answer);
    if (probability < 1) turn.upstreamProbability = probability;
  }

  #probabilityOf({ resource }: Turn, answer: SpanNode): number {
    const probabilities = this.#probabilities;
    if (!probabilities) return 1;
    // Each service samples for itself, so the caller's rate says nothing about this turn.
    const ancestors = lineage(answer);
    const rootAt = ancestors.findIndex((node) => node.isLocalRoot);
    const chances = ancestors.slice(0, rootAt + 1 || undefined).map((node) => probabilities.get(node) ?? 1);
    // When Node.js's distro keeps a root at 100%, it keeps every child too, but stamps each with the current, lower
    // rate.
    if (rootAt >= 0 && resource['telemetry.sdk.language'] === 'nodejs') return chances.at(-1)!;
    // A sampler draws once for a trace, so the chance that all these spans were kept is the lowest of their chances.
    return Math.min(...chances);
  }

  #add(key: string | symbol, node: SpanNode, span: Span, value: string | undefined): void {
    if (value === undefined) return;
    let sources = this.#sources?.get(key);
    if (!sources) {
      sources = new AttributeSources(key === CONVERSATION ? 'local' : 'trace');
      (this.#sources ??= new Map()).set(key, sources);
    }
    sources.add({ node, value, start: toMilliseconds(span.startTime), end: toMilliseconds(span.endTime) });
    this.bytes += SOURCE_BYTES;
  }

  #find(key: string | symbol, turn: Turn, answer: SpanNode): string | undefined {
    const middle = (turn.startTime + turn.endTime) / 2;
    return this.#sources?.get(key)?.nearest(lineage(answer), middle);
  }

  #inResources(key: string): string | undefined {
    const values = new Set([...(this.#resources ?? [])].map((resource) => labelOf(resource[key])));
    values.delete(undefined);
    return values.size === 1 ? [...values][0] : undefined;
  }
}

/** The id that the turn's own model calls give, where they agree. */
function conversationOfCalls(contents: Content[]): string | null {
  let found: string | null = null;
  for (const { claim } of contents) {
    const id = claim && conversationIdIn(claim.span.attributes);
    if (!isConversationId(id)) continue;
    if (found !== null && found !== id) return null;
    found = id;
  }
  return found;
}
