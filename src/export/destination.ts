import type { ExporterConfig } from '../config/sections/exporters.ts';
import type { Payload, Signal } from '../model/log.ts';

/** Why records left an exporter without being delivered. */
export type DropReason =
  // Set aside, so that they can be sent again.
  | 'refused'
  | 'too_old'
  | 'too_large'
  | 'always_failing'
  | 'signal_unsupported'
  | 'unencodable'
  | 'crashed'
  // Gone.
  | 'rejected_in_part'
  | 'sampled_out'
  | 'nothing_to_send'
  | 'no_endpoint'
  | 'backlog_full';

export interface Loss {
  reason: DropReason;
  items: number;
  /** The records as an OTLP request, where it is known which they are and they are worth keeping. */
  otlp?: Buffer;
}

/** The destination dealt with the request: what is neither in `losses` nor in `rest` was delivered. */
export interface Accepted {
  kind: 'accepted';
  losses?: Loss[];
  /** To be sent again, after `waitMs` if the server named a time. */
  rest?: ExportRequest;
  waitMs?: number;
}

/** Nothing was taken. `problem` and `fix` are for the user, and quote nothing that was sent or received. */
export interface Failure {
  /**
   * `refused`, `too_large`: the request seems to be at fault. `unavailable`, `misconfigured`: the destination or the
   * settings seem to be. `throttled`: never the request's fault.
   */
  kind: 'refused' | 'too_large' | 'unavailable' | 'throttled' | 'misconfigured';
  problem: string;
  fix: string;
  status?: number;
  waitMs?: number;
  /** Where a refusal names each record's fault, which saves searching for the bad ones. */
  losses?: Loss[];
}

export type Reply = Accepted | Failure;

/** What one request carries. It is encoded once, however often it is sent. */
export interface ExportRequest {
  signal: Signal;
  /** How many spans, log records or metric points are done with once it is. */
  items: number;
  send(abort: AbortSignal): Promise<Reply>;
  /** Undefined for a single record. */
  halves(): [ExportRequest, ExportRequest] | undefined;
  toOtlp(): Buffer;
}

/** What a destination knew when it last stopped. Empty where that was lost; undefined where it has never run. */
export type Memory = Buffer | undefined;

/** Encodes and sends. Retrying, splitting, counting and setting aside are done for it, in `retry-sender.ts`. */
export interface Destination {
  /** The signals that it has an address for. */
  signals: Signal[];
  /** Then one probe answers for them all. */
  hasOneAddress?: boolean;
  /** Called in the order of the log. It may leave out metric points that add nothing. */
  pack(payload: Payload): ExportRequest[];
  /** Sends a request that any working destination accepts. */
  probe(signal: Signal, abort: AbortSignal): Promise<Reply>;
  /** Whether `failure` means that the destination works, but takes no records of this signal at all. */
  lacks?(signal: Signal, failure: Failure, abort: AbortSignal): Promise<boolean>;
  /** Asked for at a stop with everything delivered, and given to the next process. */
  memory?(): Buffer;
}

/** What `KIND/destination.ts` in this folder exports, for each kind that the config knows. */
interface DestinationModule {
  openDestination(config: ExporterConfig, memory: Memory): Destination;
}

/** A kind's code is found by its name, and loaded only where it is configured. */
export async function loadDestination(config: ExporterConfig, memory?: Memory): Promise<Destination> {
  const kind: DestinationModule = await import(`./${config.kind.replaceAll('_', '-')}/destination.ts`);
  return kind.openDestination(config, memory);
}
