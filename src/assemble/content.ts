import type { Attributes } from '../model/attributes.ts';
import { isObject } from '../model/json.ts';
import { toMilliseconds } from '../otlp/records.ts';
import type { ContentEvent } from './dialects/gen-ai-events.ts';
import { kindOfLogs, read, type Claim } from './dialects/index.ts';
import type { MessagePool } from './message-pool.ts';
import { asText } from './messages/values.ts';
import type { Reading } from './reading.ts';
import type { SpanNode } from './trace.ts';
import { addFilterAttributes } from './turns/filter-attributes.ts';

/** Roughly what a span takes once its content is in the pool: its ids, its reading and its short attributes. */
const SETTLED_BYTES = 1000;

const LONG_TEXT = 512;
/** A smaller span takes no more room than its messages would. */
const EARLY_BYTES = 2048;

/**
 * Clears a record's long texts. V8 allocates these records in the old generation, where even a dead one keeps its texts
 * alive until a full collection. With long prompts, that took 250 MB more.
 */
function dropLongTexts(fields: unknown): void {
  if (!isObject(fields)) return;
  for (const key in fields) if (typeof fields[key] === 'string' && fields[key].length > LONG_TEXT) fields[key] = '';
}

/** The gen_ai records of one span. */
export class Content {
  readonly node: SpanNode;
  readonly offset: number;
  readonly resource: Attributes;
  claim: Claim | undefined = undefined;
  logs: ContentEvent[] | undefined = undefined;
  /** Milliseconds by the app's clock. */
  start = Infinity;
  end = 0;
  receivedAt = 0;
  size = 0;
  /** One of its records was too large to be decoded whole. */
  isCut = false;
  #reading: Reading | undefined = undefined;
  /** What was read from the records before `settle` released them. */
  #settled: Reading | undefined = undefined;
  #seenLogs: Map<string, number | undefined> | undefined = undefined;

  constructor(node: SpanNode, offset: number, resource: Attributes) {
    this.node = node;
    this.offset = offset;
    this.resource = resource;
  }

  /** Messages are parsed on first use, so a wrapper that no turn asks about costs nothing. */
  get reading(): Reading {
    return (this.#reading ??= read(this.claim, this.logs, this.#settled));
  }

  get kind(): Reading['kind'] {
    return this.claim?.kind ?? this.#settled?.kind ?? kindOfLogs(this.logs);
  }

  get isSettled(): boolean {
    return this.#settled !== undefined;
  }

  /** Reads a model span that holds its whole call now, so that its JSON need not wait for the turn to close. */
  readEarly(): void {
    const { claim } = this;
    if (claim?.kind !== 'model' || this.logs || this.#settled || this.size < EARLY_BYTES) return;
    const { input, output, damage } = this.reading;
    if (!input || !output || damage) return;
    dropLongTexts(claim.span.attributes);
    this.#settled = this.reading;
  }

  /**
   * Reads the records now, moves their messages to the pool, and releases the records. It keeps them while log records
   * may still complete the messages, and where no content was found, so that a skip can name the unread attributes.
   */
  settle(pool: MessagePool): void {
    const { claim, reading, logs } = this;
    const isWhole = reading.input !== undefined && reading.output !== undefined;
    const isUnread = reading.kind === 'model' && !reading.input && !reading.output;
    if (!claim && !(isWhole && reading.kind === 'model')) return;
    if (reading.awaitsLogs || isUnread || (logs && !reading.output && !reading.failed && !reading.tool)) return;
    pool.share(reading);
    if (claim) {
      const attributes: Attributes = {};
      addFilterAttributes(attributes, claim.span.attributes, claim.mapping);
      this.claim = { ...claim, span: { ...claim.span, attributes, events: [], links: [] } };
      for (const part of [claim.span, ...claim.span.events]) dropLongTexts(part.attributes);
    }
    for (const log of logs ?? []) for (const fields of [log, log.attributes, log.body]) dropLongTexts(fields);
    this.#settled = reading;
    this.logs = this.#seenLogs = undefined;
    this.size = SETTLED_BYTES;
  }

  setSpan(claimed: Claim): void {
    this.claim = claimed;
    this.start = toMilliseconds(claimed.span.startTime);
    this.end = toMilliseconds(claimed.span.endTime);
    this.#reading = undefined;
  }

  /** Adds a log record. Returns false if it repeats one from an earlier request. */
  addLog(event: ContentEvent): boolean {
    // Several calls can be logged under one ordinary span. A later record starts another call, so read them all again.
    if (!this.claim && toMilliseconds(event.time) > this.end) this.#settled = undefined;
    if (this.#settled?.input && this.#settled.output && !this.#settled.damage) return false;
    const logs = (this.logs ??= []);
    if (logs.length > 0 && logs[0]!.request !== event.request) {
      this.#seenLogs ??= new Map(logs.map((log) => [identityOf(log), log.request]));
      const identity = identityOf(event);
      if (!this.#seenLogs.has(identity)) this.#seenLogs.set(identity, event.request);
      event.isRepeat = this.#seenLogs.get(identity) !== event.request;
    }
    if (event.isRepeat && event.name !== 'gen_ai.user.message') return false;
    if (event.isRepeat && logs.at(-1)!.isRepeat) logs.pop();
    logs.push(event);
    this.#reading = undefined;
    if (!this.claim) {
      this.start = Math.min(this.start, toMilliseconds(event.time));
      this.end = Math.max(this.end, toMilliseconds(event.time));
    }
    return !event.isRepeat;
  }
}

function identityOf({ name, time, body, attributes }: ContentEvent): string {
  return `${time} ${name} ${asText(body)} ${asText(attributes)}`;
}
