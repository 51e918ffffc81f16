import type { Attributes, AttributeValue } from '../model/attributes.ts';

export const SpanKind = { UNSPECIFIED: 0, INTERNAL: 1, SERVER: 2, CLIENT: 3, PRODUCER: 4, CONSUMER: 5 } as const;
export const StatusCode = { UNSET: 0, OK: 1, ERROR: 2 } as const;

/** The bit of `Span.flags` that says the parent is in another process. */
export const REMOTE_PARENT_FLAG = 0x200;

export interface Scope {
  name: string;
  version: string;
  attributes: Attributes;
}

export interface SpanEvent {
  name: string;
  time: bigint;
  attributes: Attributes;
}

export interface SpanLink {
  traceId: string;
  spanId: string;
  attributes: Attributes;
}

/** Ids are lower-case hex, or empty where absent. Times are nanoseconds since the epoch. */
export interface Span {
  /** One object for all the records that a request holds under it. Likewise `scope`. */
  resource: Attributes;
  scope: Scope;
  traceId: string;
  spanId: string;
  parentSpanId: string;
  traceState: string;
  flags: number;
  name: string;
  kind: number;
  startTime: bigint;
  endTime: bigint;
  attributes: Attributes;
  droppedAttributes: number;
  events: SpanEvent[];
  droppedEvents: number;
  links: SpanLink[];
  statusCode: number;
  statusMessage: string;
  /** Its size on the wire, as a measure of the memory that it holds. */
  size: number;
  /** Its long values were left out, since they would take too much memory. */
  isCut?: boolean;
}

export interface LogRecord {
  resource: Attributes;
  scope: Scope;
  traceId: string;
  spanId: string;
  /** When it happened, else when it was observed. */
  time: bigint;
  severityNumber: number;
  severityText: string;
  eventName: string;
  body: AttributeValue;
  attributes: Attributes;
  size: number;
  /** Its long values were left out, since they would take too much memory. */
  isCut?: boolean;
}

export function toMilliseconds(nanoseconds: bigint): number {
  return Number(nanoseconds / 1000n) / 1000;
}
