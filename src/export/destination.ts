import { extname } from 'node:path';
import type { ExporterConfig } from '../config/sections/exporters.ts';
import type { Payload, Signal } from '../model/log.ts';

/** Why records left an exporter without being delivered. */
export type DropReason =
  // These records are set aside, so that they can be sent again.
  | 'refused'
  | 'too_old'
  | 'too_large'
  | 'always_failing'
  | 'signal_unsupported'
  | 'unencodable'
  | 'crashed'
  // These records are not kept.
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
  /** Set if the refusal names the bad records, so that the batch need not be halved to find them. */
  losses?: Loss[];
}

export type Reply = Accepted | Failure;

/** What one request carries. It is encoded once, however often it is sent. */
export interface ExportRequest {
  signal: Signal;
  /** How many spans, log records or metric points the request accounts for. */
  items: number;
  send(abort: AbortSignal): Promise<Reply>;
  /** Splits the request in two. Returns undefined for a single record. */
  halves(): [ExportRequest, ExportRequest] | undefined;
  toOtlp(): Buffer;
}

/**
 * State that a destination saved at its last stop, such as metric totals. Empty if it was lost, and undefined on first
 * use.
 */
export type Memory = Buffer | undefined;

/** Encodes and sends. Retrying, splitting, counting and setting aside are done for it, in `retry-sender.ts`. */
export interface Destination {
  /** The signals that it has an address for. */
  signals: Signal[];
  /** Whether all signals go to one address, so that one probe covers them all. */
  hasOneAddress?: boolean;
  /** Encodes a payload. It is called in the order of the log, and may leave out metric points that add nothing. */
  pack(payload: Payload): ExportRequest[];
  /** Sends a request that any working destination accepts. */
  probe(signal: Signal, abort: AbortSignal): Promise<Reply>;
  /** Whether `failure` means that the destination works, but takes no records of this signal at all. */
  lacks?(signal: Signal, failure: Failure, abort: AbortSignal): Promise<boolean>;
  /** The state to save for the next process. It is read only at a stop with no backlog. */
  memory?(): Buffer;
}

/** What `KIND/destination.ts` in this folder exports, for each kind that the config knows. */
interface DestinationModule {
  openDestination(config: ExporterConfig, memory: Memory): Destination;
}

/** A kind's code is found by its name, and loaded only where it is configured. */
export async function loadDestination(config: ExporterConfig, memory?: Memory): Promise<Destination> {
  const file = `${config.kind.replaceAll('_', '-')}/destination${extname(import.meta.url)}`;
  const kind: DestinationModule = await import(new URL(file, import.meta.url).href);
  return kind.openDestination(config, memory);
}
