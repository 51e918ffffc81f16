import { gunzipSync } from 'node:zlib';
import type { Payload, Signal } from '../model/log.ts';
import { free, takenFromZlib } from './buffers.ts';
import { checkRequest, REQUEST_LIMITS } from './check.ts';

const LARGE_BUFFER_BYTES = 6 * 2 ** 20;

/**
 * Collects garbage before a large buffer is allocated, if `serve` has exposed the collector. V8 would otherwise let
 * several hundred megabytes of dead buffers pile up.
 */
export function makeRoomFor(bytes: number): void {
  if (bytes >= LARGE_BUFFER_BYTES) globalThis.gc?.();
}

/** The plain length, which gzip keeps in its last four bytes. The sender wrote it, so it may be wrong. */
export function statedLength(gzipped: Buffer): number {
  return gzipped.length < 4 ? 0 : gzipped.readUInt32LE(gzipped.length - 4);
}

/** Inflates in one allocation, where the stated length is right. */
export function gunzip(bytes: Buffer, maxOutputLength?: number): Buffer {
  const chunkSize = Math.min(Math.max(statedLength(bytes) + 64, 1024), bytes.length * 64 + 1024, 16 * 2 ** 20);
  const plain = takenFromZlib(gunzipSync(bytes, { chunkSize, maxOutputLength }));
  makeRoomFor(plain.length);
  return plain;
}

type Label = Pick<Payload, 'signal' | 'origin' | 'items' | 'gzipped'>;

export interface PayloadSource extends Label {
  /** Compressed where `gzipped` or `packed` says so. */
  bytes: Buffer;
  /** The inflated bytes, where they are at hand. */
  plain?: Buffer | undefined;
  /** For bytes that the log compressed: their length before that, and how to undo it. */
  packed?: { size: number; inflate(bytes: Buffer): Buffer } | undefined;
  /** Whether nothing else uses the memory of `bytes` and `plain`, so that it can be freed on release. */
  isOwned?: boolean;
  hasNoEvaluations?: boolean;
}

/** What all handles on one payload have in common. */
interface Contents {
  source: PayloadSource;
  plain: Buffer | undefined;
  handles: number;
}

class PayloadHandle implements Payload {
  readonly signal: Signal;
  readonly origin: Payload['origin'];
  readonly items: number;
  readonly gzipped: boolean;
  readonly plainSize: number;
  readonly hasNoEvaluations: boolean;
  #contents: Contents | undefined;

  constructor(contents: Contents) {
    const { signal, origin, items, gzipped, bytes, packed, hasNoEvaluations = false } = contents.source;
    this.signal = signal;
    this.origin = origin;
    this.items = items;
    this.gzipped = gzipped;
    this.plainSize = packed?.size ?? Math.max(gzipped ? statedLength(bytes) : 0, bytes.length);
    this.hasNoEvaluations = hasNoEvaluations;
    this.#contents = contents;
    contents.handles++;
  }

  get bytes(): Buffer {
    return this.gzipped ? this.#held().source.bytes : this.plain();
  }

  /** Inflates on first use, so that a reader which passes over a payload pays nothing for it. */
  plain(): Buffer {
    const contents = this.#held();
    const { bytes, packed } = contents.source;
    return (contents.plain ??= this.gzipped ? gunzip(bytes) : (packed?.inflate(bytes) ?? bytes));
  }

  share(): Payload {
    return new PayloadHandle(this.#held());
  }

  release(): void {
    const contents = this.#contents;
    this.#contents = undefined;
    if (!contents || --contents.handles > 0 || !contents.source.isOwned) return;
    free(contents.source.bytes);
    if (contents.plain) free(contents.plain);
  }

  /** Freed bytes would read as an empty request, which an exporter would count as delivered. */
  #held(): Contents {
    if (!this.#contents) throw new Error('A payload was used after its release');
    return this.#contents;
  }
}

/** For bytes that were checked before they were stored. */
export function createPayload(source: PayloadSource): Payload {
  makeRoomFor(source.bytes.length);
  return new PayloadHandle({ source, plain: source.plain, handles: 0 });
}

/** A placeholder entry for the log, which readers have nothing to do for. */
export function emptyPayload(): Payload {
  return createPayload({ signal: 'metrics', origin: 'result', items: 0, gzipped: false, bytes: Buffer.alloc(0) });
}

/** Checks an app's protobuf request. `gzipped` is the same request as it arrived, where it arrived compressed. */
export function checkedPayload(signal: Signal, plain: Buffer, gzipped?: Buffer, { isOwned = false } = {}): Payload {
  const checked = checkRequest(signal, plain, REQUEST_LIMITS);
  const bytes = gzipped ?? plain;
  return createPayload({ signal, origin: 'app', bytes, gzipped: gzipped !== undefined, plain, isOwned, ...checked });
}
