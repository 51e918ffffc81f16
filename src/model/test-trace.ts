// A run that tests an agent chooses the id of each trace, and signs it with a key from the store. So a sidecar can leave
// the trace out of live scoring by its id alone, also in a replay and in Application Insights history, while a caller of
// the app who makes up a `traceparent` cannot.
//
//   2 bytes of marker | 3 bytes that name the run's inbox | 3 bytes of counter | 8 bytes of signature
import { createHmac, randomBytes, randomInt } from 'node:crypto';

/** Only one ordinary trace in 65,536 has this prefix, so the others need no check of the signature. */
const MARKER = '7e57';
const MARKER_VALUE = Number.parseInt(MARKER, 16);
const COUNTER_VALUES = 2 ** 24;

export const newInboxId = (): string => randomBytes(3).toString('hex');

/** Whether the trace id that lies at this position on the wire may be a test's. */
export const hasTestMarkerAt = (bytes: Buffer, position: number): boolean =>
  bytes.readUInt16BE(position) === MARKER_VALUE;

/** Makes and recognises the trace ids of the tests that one store's runs send. */
export class TestTraceIds {
  readonly #key: string;
  #counter = randomInt(COUNTER_VALUES);

  constructor(key: string) {
    this.#key = key;
  }

  next(inbox: string): string {
    this.#counter = (this.#counter + 1) % COUNTER_VALUES;
    return this.#signed(MARKER + inbox + this.#counter.toString(16).padStart(6, '0'));
  }

  has(traceId: string): boolean {
    return traceId.startsWith(MARKER) && this.#signed(traceId.slice(0, 16)) === traceId;
  }

  hasAt(bytes: Buffer, position: number): boolean {
    return hasTestMarkerAt(bytes, position) && this.has(bytes.toString('hex', position, position + 16));
  }

  /** Undefined for a trace that is not a test. */
  inboxOf(traceId: string): string | undefined {
    return this.has(traceId) ? traceId.slice(4, 10) : undefined;
  }

  #signed(start: string): string {
    return start + createHmac('sha256', this.#key).update(start).digest('hex').slice(0, 16);
  }
}
