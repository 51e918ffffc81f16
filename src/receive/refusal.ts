import { messageOf } from '../model/errors.ts';
import { LogUnavailableError, PayloadTooLargeError } from '../model/log.ts';
import { MalformedRequestError } from '../otlp/schema.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';

/** Each way to refuse a request, with its HTTP status and gRPC code. Clients retry only the last two. */
export const REFUSALS = {
  malformed: { status: 400, code: 3 },
  unauthenticated: { status: 401, code: 16 },
  not_found: { status: 404, code: 12 },
  wrong_method: { status: 405, code: 12 },
  too_large: { status: 413, code: 8 },
  unsupported: { status: 415, code: 12 },
  too_slow: { status: 503, code: 14 },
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

const refusedRequests = counter('refused_requests', 'Requests turned away.', ['reason']);

export function tooLarge(maxBytes: number): Refusal {
  return new Refusal(
    'too_large',
    `The request is over receivers.max_request_size (${maxBytes} bytes). Send smaller batches.`,
  );
}

/** A fault of our own is `unavailable`, so that the client keeps its data. */
export function toRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof MalformedRequestError) return new Refusal('malformed', error.message);
  if (error instanceof PayloadTooLargeError) return new Refusal('too_large', error.message);
  if (error instanceof LogUnavailableError) return new Refusal('unavailable', error.message);
  return new Refusal('unavailable', `Cannot store the request: ${messageOf(error)}`);
}

export function reportRefusal({ reason, message }: Refusal): void {
  refusedRequests.inc({ reason });
  warnOccasionally(`refused-${reason}`, { reason }, `Refused a request. ${message}`);
}
