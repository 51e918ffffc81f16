import { messageOf } from '../model/errors.ts';
import {
  LogUnavailableError,
  PayloadTooLargeError,
  type Payload,
  type Signal,
  type TelemetryLog,
} from '../model/log.ts';
import { jsonToProtobuf } from '../otlp/from-json.ts';
import { checkedPayload, gunzip } from '../otlp/payload.ts';
import { MalformedRequestError } from '../otlp/schema.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';

/** Each way to turn a request away, with its HTTP status and its gRPC code. Clients retry `unavailable` alone. */
export const REFUSALS = {
  malformed: { status: 400, code: 3 },
  unauthenticated: { status: 401, code: 16 },
  not_found: { status: 404, code: 12 },
  wrong_method: { status: 405, code: 12 },
  too_large: { status: 413, code: 8 },
  unsupported: { status: 415, code: 12 },
  unavailable: { status: 503, code: 14 },
} as const;

export const RETRY_AFTER_SECONDS = 1;

export class Refusal extends Error {
  readonly reason: keyof typeof REFUSALS;

  constructor(reason: keyof typeof REFUSALS, message: string) {
    super(message);
    this.reason = reason;
  }
}

export interface Body {
  bytes: Buffer;
  isJson: boolean;
  isGzipped: boolean;
}

const receivedItems = counter('received_items', 'Spans, log records and metric points acknowledged.', ['signal']);
const receivedBytes = counter('received_bytes', 'Bytes of requests acknowledged.');
const refusedRequests = counter('refused_requests', 'Requests turned away.', ['reason']);

const utf8 = new TextDecoder();

export function tooLarge(maxBytes: number): Refusal {
  return new Refusal(
    'too_large',
    `The request is over receivers.max_request_size (${maxBytes} bytes). Send smaller batches.`,
  );
}

/** Counts and logs a failed request. A fault of our own is `unavailable`, so that the client keeps its data. */
export function refusalFor(error: unknown): Refusal {
  let refusal: Refusal;
  if (error instanceof Refusal) refusal = error;
  else if (error instanceof MalformedRequestError) refusal = new Refusal('malformed', error.message);
  else if (error instanceof PayloadTooLargeError) refusal = new Refusal('too_large', error.message);
  else
    refusal = new Refusal(
      'unavailable',
      error instanceof LogUnavailableError ? error.message : `Cannot store the request: ${messageOf(error)}`,
    );
  refusedRequests.inc({ reason: refusal.reason });
  warnOccasionally(`refused-${refusal.reason}`, { reason: refusal.reason }, `Refused a request. ${refusal.message}`);
  return refusal;
}

/** What both receivers do with a request: check it, store it, and only then let it be acknowledged. */
export class Intake {
  readonly maxRequestBytes: number;
  acceptedItems: number = 0;
  readonly #log: TelemetryLog;

  constructor(log: TelemetryLog, maxRequestBytes: number) {
    this.#log = log;
    this.maxRequestBytes = maxRequestBytes;
  }

  async accept(signal: Signal, body: Body): Promise<void> {
    const payload = this.#check(signal, body);
    if (payload.items === 0) return;
    await this.#log.append(payload);
    this.acceptedItems += payload.items;
    receivedItems.inc({ signal }, payload.items);
    receivedBytes.inc(body.bytes.length);
  }

  #check(signal: Signal, { bytes, isJson, isGzipped }: Body): Payload {
    const plain = isGzipped && bytes.length > 0 ? this.#inflate(bytes) : bytes;
    if (isJson && plain.length > 0) return checkedPayload(signal, jsonToProtobuf(signal, utf8.decode(plain)));
    return checkedPayload(signal, plain, isGzipped ? bytes : undefined);
  }

  #inflate(bytes: Buffer): Buffer {
    try {
      return gunzip(bytes, this.maxRequestBytes);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(this.maxRequestBytes);
      throw new Refusal('malformed', `The body is not valid gzip: ${messageOf(error)}.`);
    }
  }
}
