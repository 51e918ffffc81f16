import { gunzipSync } from 'node:zlib';
import type { Payload, Signal } from '../model/log.ts';
import { checkRequest, REQUEST_LIMITS } from './check.ts';
import { noteBuffer } from './memory.ts';

/** Inflates in one allocation, sized by the length that gzip keeps in its last four bytes. */
export function gunzip(bytes: Buffer, maxOutputLength?: number): Buffer {
  const stated = bytes.length >= 4 ? bytes.readUInt32LE(bytes.length - 4) : 0;
  // The sender wrote that length, so it is only a hint.
  const chunkSize = Math.min(Math.max(stated + 64, 1024), bytes.length * 64 + 1024, 16 * 2 ** 20);
  const plain = gunzipSync(bytes, { chunkSize, maxOutputLength });
  noteBuffer(plain.length);
  return plain;
}

/** For bytes that were checked before they were stored. `plain` saves inflating them again where it is at hand. */
export function createPayload(
  { signal, origin, items, bytes, gzipped }: Omit<Payload, 'plain'>,
  plain?: Buffer,
): Payload {
  noteBuffer(bytes.length);
  return { signal, origin, items, bytes, gzipped, plain: () => (plain ??= gzipped ? gunzip(bytes) : bytes) };
}

/** Gzip keeps the plain length in its last four bytes. */
export function plainSize({ gzipped, bytes }: Payload): number {
  return gzipped && bytes.length >= 4 ? Math.max(bytes.readUInt32LE(bytes.length - 4), bytes.length) : bytes.length;
}

/** Checks an app's protobuf request. `gzipped` is the same request as it arrived, where it arrived compressed. */
export function checkedPayload(signal: Signal, plain: Buffer, gzipped?: Buffer): Payload {
  const items = checkRequest(signal, plain, REQUEST_LIMITS);
  return createPayload(
    { signal, origin: 'app', items, bytes: gzipped ?? plain, gzipped: gzipped !== undefined },
    plain,
  );
}
