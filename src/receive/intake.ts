import { EventEmitter } from 'node:events';
import type { Payload, Signal, TelemetryLog } from '../model/log.ts';
import { counter } from '../telemetry/metrics.ts';
import { BodyReader } from './body.ts';
import { payloadOf, type Body } from './content.ts';
import { Refusal, reportRefusal, toRefusal } from './refusal.ts';

/** Past this much waiting for its commit, further requests wait before they are inflated. */
const MAX_UNCOMMITTED_BYTES = 16 * 2 ** 20;

const receivedItems = counter('received_items', 'Spans, log records and metric points acknowledged.', ['signal']);
const receivedBytes = counter('received_bytes', 'Bytes of requests acknowledged.');

/** What both receivers do with a request: check it, store it, and only then let it be acknowledged. */
export class Intake extends EventEmitter<{ accepted: [Payload]; unavailable: [] }> {
  readonly bodies: BodyReader;
  acceptedItems: number = 0;
  /** Whether the disk can take this many more bytes. */
  hasRoomFor: (bytes: number) => boolean = () => true;
  readonly #log: Pick<TelemetryLog, 'append'>;
  readonly #maxRequestBytes: number;
  #uncommittedBytes = 0;
  #commit: PromiseWithResolvers<void> | undefined;

  constructor(log: Pick<TelemetryLog, 'append'>, maxRequestBytes: number) {
    super();
    this.#log = log;
    this.#maxRequestBytes = maxRequestBytes;
    this.bodies = new BodyReader(maxRequestBytes);
  }

  async accept(signal: Signal, body: Body): Promise<void> {
    while (this.#uncommittedBytes > MAX_UNCOMMITTED_BYTES) await (this.#commit ??= Promise.withResolvers()).promise;
    const payload = payloadOf(signal, body, this.#maxRequestBytes);
    if (payload.items === 0) return;
    if (!this.hasRoomFor(payload.bytes.length)) throw new Refusal('unavailable', "The data folder's disk is full.");
    const size = payload.plain().length;
    this.#uncommittedBytes += size;
    try {
      await this.#log.append(payload);
    } finally {
      this.#uncommittedBytes -= size;
      this.#commit?.resolve();
      this.#commit = undefined;
    }
    this.acceptedItems += payload.items;
    receivedItems.inc({ signal }, payload.items);
    receivedBytes.inc(body.bytes.length);
    this.emit('accepted', payload);
    payload.release();
  }

  /** Counts and logs a failed request, and says how to answer it. */
  refuse(error: unknown): Refusal {
    const refusal = toRefusal(error);
    reportRefusal(refusal);
    if (refusal.reason === 'unavailable') this.emit('unavailable');
    return refusal;
  }
}
