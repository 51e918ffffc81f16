import { gunzipSync } from 'node:zlib';
import type { Payload, Signal } from '../model/log.ts';
import { checkRequest, REQUEST_LIMITS } from './check.ts';
import { takenFromZlib } from './zlib.ts';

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

/** For bytes that were checked before they were stored. `plain` saves inflating them again where it is at hand. */
export function createPayload(
  { signal, origin, items, bytes, gzipped }: Omit<Payload, 'plain' | 'plainSize'>,
  plain?: Buffer,
): Payload {
  makeRoomFor(bytes.length);
  const plainSize = Math.max(gzipped ? statedLength(bytes) : 0, bytes.length);
  return { signal, origin, items, bytes, gzipped, plainSize, plain: () => (plain ??= gzipped ? gunzip(bytes) : bytes) };
}

/** A placeholder entry for the log, which readers have nothing to do for. */
export const EMPTY_PAYLOAD: Payload = createPayload({
  signal: 'metrics',
  origin: 'result',
  items: 0,
  gzipped: false,
  bytes: Buffer.alloc(0),
});

/** Checks an app's protobuf request. `gzipped` is the same request as it arrived, where it arrived compressed. */
export function checkedPayload(signal: Signal, plain: Buffer, gzipped?: Buffer): Payload {
  const items = checkRequest(signal, plain, REQUEST_LIMITS);
  return createPayload(
    { signal, origin: 'app', items, bytes: gzipped ?? plain, gzipped: gzipped !== undefined },
    plain,
  );
}
