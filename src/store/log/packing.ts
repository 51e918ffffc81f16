import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import type { Payload } from '../../model/log.ts';
import { noteBuffer } from '../../otlp/memory.ts';
import { createPayload } from '../../otlp/payload.ts';

/** Below this, setting up the compressor costs more than the write that it saves. */
const WORTH_PACKING_BYTES = 8 * 1024;
const FASTEST = { [constants.BROTLI_PARAM_QUALITY]: 0, [constants.BROTLI_PARAM_LGWIN]: 18 };

/** A payload as the log stores it. */
export interface Packed extends Pick<Payload, 'signal' | 'origin' | 'items'> {
  gzipped: number;
  /** The blob's length before the log compressed it. Null where it did not. */
  unpackedSize: number | null;
  blob: Uint8Array;
}

/**
 * Results are larger than the turns that they are about, and repeat so much that compressing them is cheaper than
 * writing them. That does not hold for an app's long prompts, which are stored as they arrived.
 */
export function pack({ signal, origin, items, gzipped, bytes }: Payload): Packed {
  const isPacked = origin === 'result' && !gzipped && bytes.length >= WORTH_PACKING_BYTES;
  const blob = isPacked ? brotliCompressSync(bytes, { params: FASTEST, chunkSize: bytes.length >> 3 }) : bytes;
  return { signal, origin, items, gzipped: Number(gzipped), unpackedSize: isPacked ? bytes.length : null, blob };
}

/** Inflates on first use, so that a reader which passes over results pays nothing for them. */
export function unpack({ signal, origin, items, gzipped, unpackedSize, blob }: Packed): Payload {
  if (unpackedSize === null) {
    const bytes = Buffer.from(blob.buffer, blob.byteOffset, blob.byteLength);
    return createPayload({ signal, origin, items, gzipped: gzipped === 1, bytes });
  }
  let inflated: Buffer | undefined;
  const plain = (): Buffer => {
    if (!inflated) noteBuffer(unpackedSize);
    return (inflated ??= brotliDecompressSync(blob, { chunkSize: unpackedSize + 1 }));
  };
  return {
    signal,
    origin,
    items,
    gzipped: false,
    plainSize: unpackedSize,
    plain,
    get bytes() {
      return plain();
    },
  };
}
